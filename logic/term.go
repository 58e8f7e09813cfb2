package logic

// Term is a variable, a constant, or a computed function of other terms.
type Term struct {
	// Var indexes the Vars of the enclosing Clause or Sentence. It has meaning
	// only if Constant is empty and Func is nil.
	Var      int
	Constant string
	Func     *Func
	Args     []Term
}

// Var returns the term for variable i.
func Var(i int) Term { return Term{Var: i} }

// Const returns the term for a constant.
func Const(name string) Term { return Term{Constant: name} }

// IsVar reports whether the term is a plain variable.
func (t Term) IsVar() bool { return t.Constant == "" && t.Func == nil }

// EachVar calls visit for every occurrence of a variable in the term.
func (t Term) EachVar(visit func(v int)) {
	if t.IsVar() {
		visit(t.Var)
	}
	for _, arg := range t.Args {
		arg.EachVar(visit)
	}
}

// Eval returns the constant that the term denotes, given its variables' values.
// It reports false where a function is undefined.
func (t Term) Eval(valueOf func(v int) string) (string, bool) {
	switch {
	case t.IsVar():
		return valueOf(t.Var), true
	case t.Func == nil:
		return t.Constant, true
	}
	args, ok := evalAll(t.Args, valueOf)
	if !ok {
		return "", false
	}
	return t.Func.Apply(args)
}

func evalAll(terms []Term, valueOf func(v int) string) ([]string, bool) {
	values := make([]string, len(terms))
	for i, term := range terms {
		var ok bool
		values[i], ok = term.Eval(valueOf)
		if !ok {
			return nil, false
		}
	}
	return values, true
}

// Func is a function that is computed, not looked up in a database. Apply may
// be called from several goroutines at once.
type Func struct {
	Name string
	// Infix is the operator that spells the function, if it has one.
	Infix string
	Arity int
	// Apply reports false where the function is undefined.
	Apply func(args []string) (result string, defined bool)
}

// Test is a predicate that is computed, not looked up in a database. Holds may
// be called from several goroutines at once.
type Test struct {
	Name string
	// Infix is the operator that spells the test, if it has one.
	Infix string
	Arity int
	Holds func(args []string) bool
}

// Equal is the identity of constants. "x != y" is its negation.
var Equal = &Test{Name: "equals", Infix: "=", Arity: 2, Holds: func(args []string) bool { return args[0] == args[1] }}
