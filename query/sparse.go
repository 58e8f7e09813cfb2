package query

import (
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/ground"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

// findCandidates lists, for each predicate that is queried whole, the atoms that may reach
// Options.MinProbability, where those are few. Only they need an answer.
func (p *problem) findCandidates(ctx context.Context) (map[*logic.Predicate][]ground.Atom, error) {
	if p.MinProbability == 0 || p.MAP || p.Samples > 0 {
		return nil, nil
	}
	w, err := p.program.Bind(ctx, p.evidence)
	if err != nil {
		return nil, err
	}
	// A probability that rounds to the threshold must not be lost.
	const rounding = 1e-9
	least := p.MinProbability * (1 - rounding)
	candidates := map[*logic.Predicate][]ground.Atom{}
	for _, q := range p.model.Queries {
		if !isWhole(q) || !p.evidence.Relations[q.Literals[0].Pred.ID].Open {
			continue
		}
		pred := q.Literals[0].Pred
		table, err := ground.Candidates(w, pred, p.weights, math.Log(least/(1-least)))
		if err != nil {
			return nil, err
		}
		if table != nil {
			candidates[pred] = sortedAtoms(pred, table)
		}
	}
	return candidates, nil
}

// isWhole reports whether a query asks for every atom of a predicate.
func isWhole(q model.Query) bool {
	return q.Formula == nil && len(q.Vars) == len(q.Literals[0].Pred.Args)
}

func sortedAtoms(pred *logic.Predicate, table *facts.Table) []ground.Atom {
	atoms := make([]ground.Atom, table.Len())
	for row := range atoms {
		atoms[row] = ground.Atom{Pred: pred, Args: table.Row(row)}
	}
	slices.SortFunc(atoms, func(a, b ground.Atom) int { return slices.Compare(a.Args, b.Args) })
	return atoms
}

// unknownAtoms counts those of an open predicate.
func (p *problem) unknownAtoms(pred *logic.Predicate) int {
	atoms, r := facts.CountTuples(p.evidence.Sizes(pred)), p.evidence.Relations[pred.ID]
	const maxCount = 1 << 53
	return int(min(atoms, maxCount)) - r.True.Len() - r.False.Len()
}
