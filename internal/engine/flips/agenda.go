package flips

import (
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/engine/network"
)

// plannedTerm is a flip term planned for runs with part of the head given.
type plannedTerm struct {
	*flipTerm
	*join.Plan
}

// agenda runs terms at the positions of an axis. A term with few matches runs only where
// it has one, so many rare formulas cost no more than their facts.
type agenda struct {
	common, rare []plannedTerm
	// rareAt lists the rare terms of each position.
	rareAt network.Lists[int32, int32]
	// work estimates the bindings that are tried at one position.
	work float64
}

// plan prepares a term for some number of runs.
func (c *counting) plan(t *flipTerm, given join.Set, runs float64) (plannedTerm, error) {
	plan := join.Compile(c.Context, t.Query, given, join.First(len(c.sizes))|join.SetOf(t.slots...))
	return plannedTerm{t, plan}, c.blame(t, bind.CheckWork(runs*plan.Work))
}

// newAgenda prepares terms for runs at some number of an axis's positions.
func (c *counting) newAgenda(terms []flipTerm, a *axis, runs int) (*agenda, error) {
	g, positions := &agenda{}, float64(a.len())
	pairs, binding := facts.NewTable(2), make([]int32, join.MaxVars)
	for i := range terms {
		planned, err := c.plan(&terms[i], a.vars(), float64(runs))
		if err != nil {
			return nil, err
		}
		g.work += planned.Work
		if planned.Matches > largeShare {
			g.common = append(g.common, planned)
			continue
		}
		fromFacts := join.Compile(c.Context, terms[i].Query, 0, a.vars())
		if fromFacts.Work > largeShare*positions {
			g.common = append(g.common, planned)
			continue
		}
		fromFacts.Each(binding, func(float64) bool {
			if position := a.find(binding); position >= 0 {
				pairs.Add([]int32{position, int32(len(g.rare))})
			}
			return true
		})
		g.rare = append(g.rare, planned)
	}
	g.rareAt = network.NewLists(a.len(), func(add func(key, item int32)) {
		for pair := range bind.RowsOf(pairs) {
			add(pair[0], pair[1])
		}
	})
	return g, nil
}

// eachCredit reports what each match adds. The binding holds the tuple of the position.
func (g *agenda) eachCredit(position int32, binding []int32, visit func(weight int32, amount float64)) {
	eachCredit(g.common, binding, visit)
	for _, i := range g.rareAt.Of(position) {
		eachCredit(g.rare[i:i+1], binding, visit)
	}
}

// eachCredit runs the terms under a binding, and reports what each match adds.
func eachCredit(terms []plannedTerm, binding []int32, visit func(weight int32, amount float64)) {
	var t *plannedTerm
	onMatch := func(matches float64) bool {
		if weight, amount := t.credit(binding, matches); amount != 0 {
			visit(weight, amount)
		}
		return true
	}
	for i := range terms {
		t = &terms[i]
		t.Each(binding, onMatch)
	}
}
