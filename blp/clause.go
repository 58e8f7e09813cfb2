package blp

import (
	"slices"

	"github.com/athanor/athanor/internal/engine/join"
)

func (n *termNode) isVariable() bool {
	return n.Name.Type == nameToken && len(n.Args) == 0 && startsVariable(n.Name.Value)
}

// firstVariable returns the first variable within the nodes that passes a test.
func firstVariable(nodes []*termNode, test func(name string) bool) (token, bool) {
	for _, node := range nodes {
		if node.isVariable() && test(node.Name.Value) {
			return node.Name, true
		}
		if name, found := firstVariable(node.Args, test); found {
			return name, true
		}
	}
	return token{}, false
}

func (r *reader) requireGround(atom *termNode) error {
	if name, found := firstVariable(atom.Args, func(string) bool { return true }); found {
		return r.notConstant(name)
	}
	return nil
}

// terms converts nodes that should have the given types, of which any may be nil.
func (r *reader) terms(nodes []*termNode, types []*Type) ([]Term, error) {
	if len(nodes) == 0 {
		return nil, nil
	}
	terms := make([]Term, len(nodes))
	for i, node := range nodes {
		t := &terms[i]
		t.Name, t.Variable = textOf(node.Name), node.isVariable()
		if t.Variable {
			known := r.variables[t.Name]
			if known != nil && types[i] != nil && known != types[i] {
				return nil, r.errorf(node.Name, "%s has the type %s here, but %s before", t.Name, types[i].Name, known.Name)
			}
			if known == nil && t.Name != Anonymous {
				r.variables[t.Name] = types[i]
			}
			continue
		}
		inner, err := types[i].admit(t.Name, len(node.Args))
		if err != nil {
			return nil, r.errorf(node.Name, "%v", err)
		}
		t.Args, err = r.terms(node.Args, inner)
		if err != nil {
			return nil, err
		}
	}
	return terms, nil
}

func (r *reader) atom(node *termNode) (a Atom, err error) {
	a.Pred = r.program.Predicate(textOf(node.Name))
	if a.Pred == nil {
		return a, r.errorf(node.Name, "the predicate %s is not declared", node.Name.Value)
	}
	if len(node.Args) != len(a.Pred.Args) {
		return a, r.errorf(node.Name, "%v", a.Pred.wrongArity(len(node.Args)))
	}
	a.Args, err = r.terms(node.Args, a.Pred.Args)
	return a, err
}

func (r *reader) randomAtom(node *termNode) (Atom, error) {
	a, err := r.atom(node)
	if err == nil && a.Pred.Kind == Logical {
		err = r.errorf(node.Name, "%s is logical, so it is not a random variable", a)
	}
	return a, err
}

// observation reads an atom and its value, which is true if absent.
func (r *reader) observation(node *termNode, value token) (o Observation, err error) {
	o.Atom, err = r.randomAtom(node)
	if err != nil {
		return o, err
	}
	o.Pos = r.place(node.Name)
	if present(value) {
		o.Value, err = o.Pred.value(textOf(value))
		if err != nil {
			return o, r.errorf(value, "%v", err)
		}
	} else if !o.Pred.IsBoolean() {
		return o, r.errorf(node.Name, "%s needs \"=\" and a value", o.Atom)
	}
	return o, r.requireGround(node)
}

func (r *reader) addQuery(node *queryNode) error {
	q := Query{Pos: r.place(node.Atoms[0].Name)}
	for _, asked := range node.Atoms {
		if p := r.program.Predicate(textOf(asked.Name)); p != nil && len(asked.Args) == 0 {
			asked.Args = slices.Repeat([]*termNode{{Name: token{Type: nameToken, Value: Anonymous}}}, len(p.Args))
		}
		clear(r.variables)
		a, err := r.randomAtom(asked)
		if err != nil {
			return err
		}
		q.Atoms = append(q.Atoms, a)
	}
	for _, given := range node.Evidence {
		o, err := r.observation(given.Atom, given.Value)
		if err != nil {
			return err
		}
		q.Evidence = append(q.Evidence, o)
	}
	r.data.Queries = append(r.data.Queries, q)
	return nil
}

// addClause adds a fact, an observation, a rule or a Bayesian clause.
func (r *reader) addClause(node *clauseNode) error {
	name := node.Head.Name
	if present(node.Value) {
		if node.Table != nil {
			return r.errorf(node.Value, "an observation takes no distribution")
		}
		o, err := r.observation(node.Head, node.Value)
		if err == nil {
			r.data.Observations = append(r.data.Observations, o)
		}
		return err
	}
	head, err := r.atom(node.Head)
	if err != nil {
		return err
	}
	isLogical := head.Pred.Kind == Logical
	switch {
	case isLogical && (node.Table != nil || node.Neck.Value == "|"):
		return r.errorf(name, "%s is logical, so its rules take \":-\" and no distribution", name.Value)
	case !isLogical && node.Neck.Value == ":-":
		return r.errorf(node.Neck, "%s is Bayesian, so its clauses take \"|\"", name.Value)
	case isLogical && node.Body == nil:
		err = r.requireGround(node.Head)
		if err == nil {
			r.data.Facts = append(r.data.Facts, head)
		}
		return err
	case !r.mayDefine && node.Body == nil && node.Table == nil:
		return r.errorf(name, "%s needs \"=\" and a value", head)
	case !r.mayDefine:
		return r.errorf(name, "a clause belongs in the program, not in its data")
	case head.Pred.isNegated:
		return r.errorf(name, "%s follows \"not\" above, so it may have facts but no rules", name.Value)
	}
	head.Pred.hasRules = true
	c := &Clause{Head: head, Pos: r.place(name)}
	if err := r.setBody(c, node); err != nil {
		return err
	}
	if err := r.setRows(c, node); err != nil {
		return err
	}
	r.program.Clauses = append(r.program.Clauses, c)
	return nil
}

func (r *reader) setBody(c *Clause, node *clauseNode) error {
	if len(node.Body) > maxLiterals {
		return r.errorf(node.Head.Name, "the body has more than the limit of %d literals", maxLiterals)
	}
	// Tests come last, when their variables have types.
	c.Body = make([]Literal, len(node.Body))
	bound, anonymous := map[string]bool{}, 0
	needBinding := slices.Clone(node.Head.Args)
	for _, wantTests := range []bool{false, true} {
		for i, literal := range node.Body {
			isTest := present(literal.Operator) && literal.Operator.Value != ":"
			if isTest != wantTests {
				continue
			}
			l, err := r.literal(c.Head.Pred, literal)
			switch {
			case err != nil:
				return err
			case isTest:
				needBinding = append(needBinding, literal.Left, literal.Right)
			case l.Test == Fails:
				needBinding = append(needBinding, slices.DeleteFunc(slices.Clone(literal.Left.Args), func(n *termNode) bool {
					return n.Name.Value == Anonymous && n.isVariable()
				})...)
			default:
				EachVariable(l.Args, func(name string) {
					if name == Anonymous {
						anonymous++
					} else {
						bound[name] = true
					}
				})
			}
			c.Body[i] = l
		}
	}
	if name, found := firstVariable(needBinding, func(name string) bool { return !bound[name] }); found {
		return r.errorf(name, "no atom of the body binds %s; add one, or its type as in \"%[1]s: person\"", name.Value)
	}
	if len(bound)+anonymous > join.MaxVars {
		return r.errorf(node.Head.Name, "the clause has more than the limit of %d variables", join.MaxVars)
	}
	return nil
}

func (r *reader) literal(head *Predicate, node *literalNode) (l Literal, err error) {
	if present(node.Operator) {
		return r.comparison(node)
	}
	l.Atom, err = r.atom(node.Left)
	if err != nil {
		return l, err
	}
	name := node.Left.Name
	switch {
	case present(node.Not) && (l.Pred.Kind != Logical || l.Pred.hasRules):
		return l, r.errorf(name, "\"not\" takes a logical predicate without rules, which %s is not", name.Value)
	case present(node.Not):
		l.Test, l.Pred.isNegated = Fails, true
	case head.Kind == Logical && l.Pred.Kind != Logical:
		return l, r.errorf(name, "%s is Bayesian, so a logical rule cannot use it", name.Value)
	case head.Kind == Discrete && l.Pred.Kind == Real:
		return l, r.errorf(name, "%s is real, so it cannot have the discrete child %s", name.Value, head.Name)
	}
	return l, nil
}

func (r *reader) comparison(node *literalNode) (l Literal, err error) {
	if present(node.Not) {
		return l, r.errorf(node.Not, "\"not\" takes an atom")
	}
	sides := []*termNode{node.Left, node.Right}
	if node.Operator.Value == ":" {
		types, err := r.typesNamed(sides[1:])
		if err != nil {
			return l, err
		}
		l.Test, l.Type = OfType, types[0]
		l.Args, err = r.terms(sides[:1], types)
		return l, err
	}
	var shared *Type
	for _, side := range sides {
		if p := r.program.Predicate(textOf(side.Name)); side == node.Left && !side.isVariable() && p != nil && p.Kind != Logical && len(p.Args) == len(side.Args) {
			return l, r.errorf(node.Operator, "a body names the parent %s without a value; its states go in the table", p.Name)
		}
		if side.isVariable() && shared == nil {
			shared = r.variables[side.Name.Value]
		}
	}
	l.Test = Equal
	if node.Operator.Value == "!=" {
		l.Test = Unequal
	}
	l.Args, err = r.terms(sides, []*Type{shared, shared})
	return l, err
}
