// Package ground lists the ground clauses that a database leaves open.
package ground

import (
	"context"
	"slices"
	"sort"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/logic"
)

// Grounding is the network that one database leaves open, with the names of its
// atoms.
//
// Some atoms have no name. Hard clauses or a block define each, and the clauses
// count under the weight after the theory's last.
type Grounding struct {
	*network.Network
	w *bind.World
	// The open ground atoms, or names, are numbered by predicate from firstNames.
	// Several names may be one atom, whose nameOf is the first.
	firstNames     []network.Atom
	open           []*facts.Finder
	atomOf, nameOf []network.Atom
	definitions    []definition
	baselines      []baseline
}

// Scope says what to ground.
type Scope struct {
	// Hard has an entry for each weight.
	Hard []bool
	// Wanted, if not nil, leaves out the clauses that cannot affect those atoms.
	Wanted *Wanted
	// Plain keeps every hard clause as a clause, so that it can be named or broken.
	// Otherwise equal atoms become one, and exclusive ones a block.
	Plain bool
	// Split lets what many clauses count alike, such as a weight for every absent word, be a
	// second clause with the same literals. Their tallies then stay short.
	Split bool
}

// Ground returns the ground clauses that a database leaves open.
func Ground(ctx context.Context, p *bind.Program, db *facts.Database, scope Scope) (*Grounding, error) {
	w, err := bindPruned(ctx, p, db, scope)
	if err != nil {
		return nil, err
	}
	if err := restrictTo(w, scope.Wanted); err != nil {
		return nil, err
	}
	g := &Grounding{Network: network.NewNetwork(sparse.NewSet()), w: w}
	g.nameAtoms()
	split := w
	if scope.Split {
		split, err = w.Split(scope.Hard)
		if err != nil {
			return nil, err
		}
	}
	jobs, err := planJobs(split)
	if err != nil {
		return nil, err
	}
	var definitions []definition
	if !scope.Plain {
		pairs, err := g.hardPairs(ctx, jobs, scope.Hard)
		if err != nil {
			return nil, err
		}
		if pairs.Len() > 0 {
			definitions = g.absorb(pairs)
		}
	}
	b := newBuilder(g.Network, scope.Hard, p.Sums())
	if err := g.runAll(ctx, jobs, b); err != nil {
		return nil, err
	}
	for _, f := range w.Wholes {
		if !slices.ContainsFunc(f.Predicates(), func(p *logic.Predicate) bool { return w.Relations[p.ID].HasOpenAtoms() }) {
			continue
		}
		err := w.EachCircuit(f, bind.Numbering{Number: g.Number}, func(c *bind.Circuit, times float64) {
			if c != bind.AlwaysTrue && c != bind.AlwaysFalse {
				b.addGroundings(b.disjuncts(c, false), int32(f.Weight), f.Scale*times)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	b.finish()
	g.definitions, g.baselines = slices.Concat(definitions, b.definitions), b.baselines
	if w.DB == db {
		return g, nil
	}
	open, broken, err := w.Decided(db, len(scope.Hard))
	for weight := range open {
		g.baselines[weight].open += open[weight]
		g.baselines[weight].broken += broken[weight]
	}
	return g, err
}

// bindPruned binds a database without the atoms that hard clauses rule out. Those that are
// named, by a query or by soft evidence, stay.
func bindPruned(ctx context.Context, p *bind.Program, db *facts.Database, scope Scope) (*bind.World, error) {
	if scope.Plain {
		return p.Bind(ctx, db)
	}
	keep := map[*logic.Predicate]*facts.Table{}
	add := func(pred *logic.Predicate, args []int32) {
		if keep[pred] == nil {
			keep[pred] = facts.NewTable(len(args))
		}
		keep[pred].Add(args)
	}
	for _, fact := range db.Soft {
		add(fact.Pred, fact.Args)
	}
	if scope.Wanted != nil && slices.Contains(scope.Hard, true) {
		for _, atom := range scope.Wanted.Atoms {
			add(atom.Pred, atom.Args)
		}
	}
	pruned, err := p.Prune(ctx, db, scope.Hard, keep)
	if err != nil {
		return nil, err
	}
	return p.Bind(ctx, pruned)
}

// Number returns an atom's number in the network, or -1 if it is not there.
func (g *Grounding) Number(pred *logic.Predicate, args []int32) network.Atom {
	if row := g.open[pred.ID].Find(args); row >= 0 {
		return g.atomOf[int(g.firstNames[pred.ID])+row]
	}
	return -1
}

// IsTrue reports whether the evidence makes an atom true, by listing it or by
// ruling out the rest of its block.
func (g *Grounding) IsTrue(pred *logic.Predicate, args []int32) bool {
	return g.w.Relations[pred.ID].Truth.Has(args)
}

// Name returns a ground atom that an atom stands for. Its predicate is nil for a
// defined atom.
func (g *Grounding) Name(atom network.Atom) Atom {
	if int(atom) >= len(g.nameOf) || g.nameOf[atom] < 0 {
		return Atom{}
	}
	name := g.nameOf[atom]
	id := sort.Search(len(g.firstNames), func(i int) bool { return g.firstNames[i] > name }) - 1
	return Atom{g.w.DB.Signature.Predicates[id], g.w.Relations[id].Open.Row(int(name - g.firstNames[id]))}
}

// EachName visits every open ground atom, with its number in the network.
func (g *Grounding) EachName(visit func(name Atom, atom network.Atom)) {
	for _, pred := range g.w.DB.Signature.Predicates {
		open := g.w.Relations[pred.ID].Open
		for row := range open.Len() {
			visit(Atom{pred, open.Row(row)}, g.atomOf[int(g.firstNames[pred.ID])+row])
		}
	}
}

// State returns the truth of every atom, given that of those with a name.
func (g *Grounding) State(truthOf func(pred *logic.Predicate, args []int32) network.Truth) []network.Truth {
	state := slices.Repeat([]network.Truth{network.Unknown}, g.Atoms())
	g.EachName(func(name Atom, atom network.Atom) {
		if state[atom] == network.Unknown {
			state[atom] = truthOf(name.Pred, name.Args)
		}
	})
	for _, d := range g.definitions {
		if slices.ContainsFunc(d.literals, func(l network.Lit) bool { return l.Holds(state) }) {
			state[d.defined.Atom()] = d.defined.Satisfying()
		} else if !slices.ContainsFunc(d.literals, func(l network.Lit) bool { return state[l.Atom()] == network.Unknown }) {
			state[d.defined.Atom()] = d.defined.Not().Satisfying()
		}
	}
	return state
}

// Groundings counts, for each weight, the groundings that the evidence leaves open
// and those of them that a state makes false, each times its feature's scale. A
// clause that was added to the network later counts only as false.
func (g *Grounding) Groundings(state []network.Truth, weights int) (open, broken []float64) {
	open, broken = make([]float64, weights), make([]float64, weights)
	for weight, base := range g.baselines {
		open[weight], broken[weight] = base.open, base.broken
	}
	byTally := make([]float64, g.Tallies.Len())
	g.CountFalse(byTally, state, 1)
	g.Tallies.Combine(broken, byTally)
	return open, broken
}
