package logic

// Variable is a typed variable of a Clause or Sentence.
type Variable struct {
	Name string
	Type *Type
	// Existential marks a variable of a Clause that is bound by EXIST: a
	// literal that mentions it stands for the disjunction over its type.
	Existential bool
}

// Literal is an atom or its negation. Exactly one of Pred and Test is set.
//
// In a Clause the arguments of a Pred are variables and constants only, and
// existential variables occur in no Test.
type Literal struct {
	Negated bool
	// Input, unless it is 0, says which input of a Factor the literal gives: the value of a
	// real atom, or the number that the argument of Numeric spells. Such a literal is negated,
	// so that a grounding without the value holds.
	Input int32
	Pred  *Predicate
	Test  *Test
	Args  []Term
}

// Holds evaluates a literal whose Test is set. A test on an undefined term is
// false, so its negation is true.
func (l Literal) Holds(valueOf func(v int) string) bool {
	args, defined := evalAll(l.Args, valueOf)
	return (defined && l.Test.Holds(args)) != l.Negated
}

// Clause is a disjunction of literals. It has one grounding for each choice of
// its variables that are not existential, even those that no literal mentions.
type Clause struct {
	Vars     []Variable
	Literals []Literal
	// Factor, if not nil, is how much each grounding counts for.
	Factor *Real
}
