package bind

import (
	"context"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/logic"
)

// Count tells, for one weight, how many groundings a database has and how many
// are true. Groundings that touch a missing block are in neither.
type Count struct {
	Groundings, True float64
	// False counts the false groundings of its features, each times its scale.
	False float64
}

// Counts returns a Count for each weight. Unknown atoms are read as false.
func (p *Program) Counts(ctx context.Context, db *facts.Database, weights int) ([]Count, error) {
	db = db.View()
	for i, r := range db.Relations {
		db.Relations[i] = facts.NewRelation(r.True.Arity())
		db.Relations[i].True = r.True
	}
	w, err := p.Bind(ctx, db)
	if err != nil {
		return nil, err
	}
	counts, scales := make([]Count, weights), make([]float64, weights)
	for _, c := range w.Clauses {
		for _, m := range c.Members {
			scales[m.Weight] += m.Scale
		}
		// A test that holds makes a grounding true; it does not remove it.
		untested := &family{clause: c.clause, firstSlot: c.firstSlot, membership: c.membership}
		untested.clause.Factor = nil
		untested.clause.Literals = slices.DeleteFunc(slices.Clone(c.clause.Literals), func(l logic.Literal) bool { return l.Test != nil })
		all, err := w.bindFamily(untested)
		if err == nil {
			err = w.countByMember(all, all.Side, func(m *Member, n float64) { counts[m.Weight].Groundings += m.Scale * n })
		}
		if err == nil {
			err = w.countByMember(c, c.Unweighted(w.falseGroundings(c)), func(m *Member, n float64) { counts[m.Weight].False += m.Scale * n })
		}
		if err != nil {
			return nil, err
		}
	}
	for weight, scale := range scales {
		if scale != 0 {
			counts[weight].Groundings /= scale
		}
		// Negative scales count a formula's true groundings as their clauses' false ones.
		counts[weight].True = -counts[weight].False
		if scale > 0 {
			counts[weight].True += counts[weight].Groundings
		}
	}
	for _, f := range w.Wholes {
		f.Whole = &logic.Sentence{Vars: f.Whole.Vars, Body: f.Whole.Body}
		known := Numbering{Number: func(*logic.Predicate, []int32) network.Atom { return -1 }}
		err := w.EachCircuit(f, known, func(c *Circuit, times float64) {
			counts[f.Weight].Groundings += times
			if c == AlwaysTrue {
				counts[f.Weight].True += times
			} else {
				counts[f.Weight].False += f.Scale * times
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return counts, nil
}

// countByMember reports the matches of a query in parts, which may be negative.
func (w *World) countByMember(c *Clause, q join.Query, add func(m *Member, matches float64)) error {
	binding, slots := make([]int32, join.MaxVars), join.SetOf(c.Slots...)
	for _, term := range join.Reduce(w.Context, q, slots, 0) {
		plan := join.Compile(w.Context, term.Query, 0, slots)
		if err := CheckWork(plan.Work); err != nil {
			return w.Program.Blame(c.Members[0].Weight, err)
		}
		plan.Each(binding, func(matches float64) bool {
			if m := c.MemberAt(c.Slots, binding); m != nil {
				add(m, term.Coefficient*matches)
			}
			return true
		})
	}
	return w.Context.Err()
}

// Violation is a hard formula that the evidence breaks.
type Violation struct {
	Weight int
	// Example is one false ground clause, or empty if the formula has no such form.
	Example string
}

// Violations returns the hard weights that have a grounding which is false
// whatever the unknown atoms are.
func (p *Program) Violations(ctx context.Context, db *facts.Database, hard []bool) ([]Violation, error) {
	if !slices.Contains(hard, true) {
		return nil, nil
	}
	w, err := p.Bind(ctx, db)
	if err != nil {
		return nil, err
	}
	var found []Violation
	reported := map[int32]bool{}
	for _, c := range w.Clauses {
		if !slices.ContainsFunc(c.Members, func(m Member) bool { return hard[m.Weight] }) {
			continue
		}
		q, broken := w.falseGroundings(c), map[*Member]float64{}
		if err := w.countByMember(c, q, func(m *Member, n float64) { broken[m] += n }); err != nil {
			return nil, err
		}
		left := 0
		for m, n := range broken {
			if n > 0 && hard[m.Weight] && !reported[m.Weight] {
				left++
			}
		}
		if left == 0 {
			continue
		}
		binding := make([]int32, len(q.Sizes))
		join.Compile(w.Context, q, 0, join.First(len(q.Sizes))).Each(binding, func(float64) bool {
			if m := c.MemberAt(c.Slots, binding); m != nil && hard[m.Weight] && !reported[m.Weight] {
				reported[m.Weight] = true
				found = append(found, Violation{int(m.Weight), w.Spell(c, binding)})
				left--
			}
			return left > 0
		})
	}
	for _, f := range w.Wholes {
		if !hard[f.Weight] {
			continue
		}
		unknown := func(pred *logic.Predicate, args []int32) network.Atom {
			if r := &w.Relations[pred.ID]; r.Possible.Has(args) && !r.Truth.Has(args) {
				return 0
			}
			return -1
		}
		err := w.EachCircuit(f, Numbering{Number: unknown}, func(c *Circuit, _ float64) {
			if c == AlwaysFalse && !reported[int32(f.Weight)] {
				reported[int32(f.Weight)] = true
				found = append(found, Violation{Weight: f.Weight})
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return found, ctx.Err()
}
