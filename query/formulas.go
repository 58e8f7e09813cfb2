package query

import (
	"slices"

	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/ground"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

// askFormula adds a formula to the questions, and its atoms to those that are wanted.
func (p *problem) askFormula(q model.Query, wanted *ground.Wanted) {
	for _, l := range q.Literals {
		if slices.ContainsFunc(l.Args, logic.Term.IsVar) {
			wanted.Predicates = append(wanted.Predicates, l.Pred)
		} else {
			wanted.Atoms = append(wanted.Atoms, p.instance(l, nil))
		}
	}
	p.asked = append(p.asked, question{formula: &q})
}

// circuits returns what the evidence leaves of each queried formula.
func (p *problem) circuits() ([]*bind.Circuit, error) {
	var circuits []*bind.Circuit
	for _, q := range p.asked {
		if q.formula == nil {
			continue
		}
		circuit, err := p.Circuit(q.formula.Formula)
		if err != nil {
			return nil, logic.Errorf(q.formula.Pos, "the query %s: %w", q.formula.Text, err)
		}
		circuits = append(circuits, circuit)
	}
	return circuits, nil
}
