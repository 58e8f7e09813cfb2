package weights

import (
	"context"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/engine/ground"
	"github.com/athanor/athanor/internal/learning"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

// FormulaCost estimates what one formula of a model costs, over all databases.
type FormulaCost struct {
	// Text is the formula, or its first copy if it has + or *.
	Text    string
	Pos     logic.Pos
	Weights int
	// Groundings counts the substitutions of its clauses, and Steps the bindings that
	// the joins are expected to try instead.
	Groundings, Steps float64
}

// Estimate checks the options against a model, and returns the cost of each
// formula without learning anything. Without Targets it estimates generative learning.
func Estimate(ctx context.Context, m *model.Model, options Options) ([]FormulaCost, error) {
	options.Generative = options.Generative || len(options.Targets) == 0 && !options.SumOutMissing
	m, err := m.Resolve(ctx)
	if err != nil {
		return nil, err
	}
	l, err := newLearner(ctx, m, options)
	if err != nil {
		return nil, err
	}
	isCounted := l.isCounted()
	total := make([]bind.Cost, len(l.Hard))
	err = learning.EachDatabase(ctx, l.Log, "estimating", m.Databases,
		func(db *facts.Database) ([]bind.Cost, error) {
			if isCounted {
				return flips.Costs(ctx, l.Program, db, l.Predicted, len(total))
			}
			return ground.Costs(ctx, l.Program, model.Hide(db, l.Predicted, l.Assumptions.QueryEvidence, l.SumOutMissing), len(total))
		},
		func(costs []bind.Cost) {
			for i, cost := range costs {
				total[i].Add(cost)
			}
		})
	if err != nil {
		return nil, err
	}
	var formulas []FormulaCost
	for _, block := range m.Theory.Blocks {
		if len(formulas) == 0 || block.Pos != formulas[len(formulas)-1].Pos {
			formulas = append(formulas, FormulaCost{Text: block.Text, Pos: block.Pos})
		}
		f := &formulas[len(formulas)-1]
		for _, share := range block.Shares {
			f.Weights++
			f.Groundings += total[share.Weight].Groundings
			f.Steps += total[share.Weight].Steps
		}
	}
	return formulas, nil
}
