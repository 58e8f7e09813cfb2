package flips

import (
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/logic"
)

// wholeFlips returns the terms of the formulas with quantifiers on one predicate.
func wholeFlips(w *bind.World, pred *logic.Predicate) ([]flipTerm, error) {
	var terms []flipTerm
	var others []logic.Feature
	for _, f := range w.Wholes {
		if !slices.Contains(f.Predicates(), pred) {
			continue
		}
		more, ok := quantifiedFlips(w, f, pred)
		terms = append(terms, more...)
		if !ok {
			others = append(others, f)
		}
	}
	if len(others) == 0 {
		return terms, nil
	}
	evaluated, err := evaluatedFlips(w, others, pred)
	return append(terms, evaluated), err
}

// evaluatedFlips evaluates the groundings of some formulas before and after each flip, and
// returns the differences as a term.
func evaluatedFlips(w *bind.World, features []logic.Feature, pred *logic.Predicate) (flipTerm, error) {
	arity := len(pred.Args)
	flips := facts.NewTable(arity + 1)
	sizes := append(w.DB.Sizes(pred), 0)
	for _, f := range features {
		sizes[arity] = max(sizes[arity], int32(f.Weight+1))
		atoms := facts.NewTable(arity)
		number := func(p *logic.Predicate, args []int32) network.Atom {
			if p != pred {
				return -1
			}
			row, _ := atoms.Add(args)
			return network.Atom(row)
		}
		err := w.EachCircuit(f, bind.Numbering{Number: number, Varying: pred}, func(c *bind.Circuit, times float64) {
			eachFlip(c, w, pred, atoms, func(atom []int32, gain float64) {
				flips.AddWeight(append(atom, int32(f.Weight)), gain*f.Scale*times)
			})
			atoms = facts.NewTable(arity)
		})
		if err != nil {
			return flipTerm{}, err
		}
	}
	args := slices.Collect(join.First(arity + 1).All())
	q := join.Query{Sizes: sizes, Atoms: []join.Atom{{Table: flips, Args: args}}}
	return flipTerm{Term: join.Term{Coefficient: 1, Query: q}, slots: args[arity:]}, nil
}

// eachFlip visits the atoms of a circuit whose truth, in an empty block, changes its value.
func eachFlip(c *bind.Circuit, w *bind.World, pred *logic.Predicate, atoms *facts.Table, visit func(atom []int32, gain float64)) {
	keyArgs := pred.KeyArgs()
	truth, blockOf := make([]bool, atoms.Len()), make([]int, atoms.Len())
	blocks, key := facts.NewTable(len(keyArgs)), make([]int32, len(keyArgs))
	observed := map[int]network.Atom{}
	for atom := range network.Atom(len(truth)) {
		truth[atom] = w.Relations[pred.ID].Truth.Has(atoms.Row(int(atom)))
		blockOf[atom], _ = blocks.Add(facts.Pick(key, atoms.Row(int(atom)), keyArgs))
		if truth[atom] {
			observed[blockOf[atom]] = atom
		}
	}
	e := newEvaluation(c, truth)
	for head := range network.Atom(len(truth)) {
		rival, hasRival := observed[blockOf[head]]
		if !hasRival {
			rival = head
		}
		e.set(rival, false)
		empty := network.TruthOf(e.holds())
		e.set(head, true)
		if filled := network.TruthOf(e.holds()); filled != empty {
			visit(atoms.Row(int(head)), float64(filled)-float64(empty))
		}
		e.set(head, false)
		e.set(rival, hasRival)
	}
}
