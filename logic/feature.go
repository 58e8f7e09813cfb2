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

// Predicates lists the predicate of each literal that has one.
func (f Feature) Predicates() []*Predicate {
	var all []*Predicate
	add := func(l Literal) {
		if l.Pred != nil {
			all = append(all, l.Pred)
		}
	}
	var walk func(node *Formula)
	walk = func(node *Formula) {
		add(node.Literal)
		for _, operand := range node.Operands {
			walk(operand)
		}
	}
	if f.Whole != nil {
		walk(f.Whole.Body)
		return all
	}
	for _, l := range f.Clause.Literals {
		add(l)
	}
	return all
}
