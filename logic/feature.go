package logic

import "slices"

// Feature ties a count of true groundings to a weight. A world's log-probability
// is, up to a constant, the sum over features of weight × Scale × count.
//
// Exactly one of Clause and Whole is set.
type Feature struct {
	// Weight indexes the model's weights. Several features may share one.
	Weight int
	// Scale is positive for every feature of a hard formula.
	Scale  float64
	Clause *Clause
	// Whole is a quantified formula that no small set of clauses can count.
	// The arguments of its predicates are variables and constants only.
	Whole *Sentence
}

// Factor returns the real-valued term that weighs each grounding, or nil.
func (f Feature) Factor() *Real {
	if f.Whole != nil {
		return f.Whole.Factor
	}
	return f.Clause.Factor
}

// Inputs lists the literals that give the inputs of the Factor.
func (f Feature) Inputs() []Literal {
	var literals []Literal
	if f.Whole == nil {
		literals = slices.Clone(f.Clause.Literals)
	} else {
		for _, operand := range f.Whole.Body.Operands {
			literals = append(literals, operand.Literal)
		}
	}
	return slices.DeleteFunc(literals, func(l Literal) bool { return l.Input == 0 })
}

// EachLiteral visits the formula's atoms, from left to right.
func (f *Formula) EachLiteral(visit func(Literal)) {
	if f.Op == Atom {
		visit(f.Literal)
	}
	for _, operand := range f.Operands {
		operand.EachLiteral(visit)
	}
}

// EachLiteral visits the literals of the clause or the formula.
func (f Feature) EachLiteral(visit func(Literal)) {
	if f.Whole != nil {
		f.Whole.Body.EachLiteral(visit)
		return
	}
	for _, l := range f.Clause.Literals {
		visit(l)
	}
}

// Predicates lists the predicate of each literal that has one.
func (f Feature) Predicates() []*Predicate {
	all := make([]*Predicate, 0, 4)
	f.EachLiteral(func(l Literal) {
		if l.Pred != nil {
			all = append(all, l.Pred)
		}
	})
	return all
}
