package bind

import (
	"fmt"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/logic"
)

// maxWholeSize is the most atoms in all groundings of a formula that is evaluated
// whole. Such a formula is the one kind that no join can count.
const maxWholeSize = 5e8

// Circuit is a ground formula with the evidence taken out: a literal, or a
// conjunction or disjunction of two or more circuits.
type Circuit struct {
	Op       logic.Op
	Literal  network.Lit
	Operands []*Circuit
}

// The empty conjunction and disjunction are the constants.
var (
	AlwaysTrue  = &Circuit{Op: logic.And}
	AlwaysFalse = &Circuit{Op: logic.Or}
)

func constantCircuit(value bool) *Circuit {
	if value {
		return AlwaysTrue
	}
	return AlwaysFalse
}

// Holds evaluates the circuit.
func (c *Circuit) Holds(isTrue func(atom int32) bool) bool {
	if c.Op == logic.Atom {
		return isTrue(c.Literal.Atom()) != c.Literal.Negated()
	}
	decisive := c.Op == logic.Or
	return slices.ContainsFunc(c.Operands, func(o *Circuit) bool { return o.Holds(isTrue) == decisive }) == decisive
}

func combine(conjunction bool, operands ...*Circuit) *Circuit {
	neutral, decisive := constantCircuit(conjunction), constantCircuit(!conjunction)
	operands = slices.DeleteFunc(operands, func(c *Circuit) bool { return c == neutral })
	switch {
	case slices.Contains(operands, decisive):
		return decisive
	case len(operands) == 0:
		return neutral
	case len(operands) == 1:
		return operands[0]
	}
	return &Circuit{Op: neutral.Op, Operands: operands}
}

// instantiator grounds one sentence.
type instantiator struct {
	w        *World
	sentence *logic.Sentence
	binding  []int32
	// number gives an atom's number, or -1 if the atom is to be read from the evidence.
	number         func(pred *logic.Predicate, args []int32) int32
	touchesMissing bool
}

// EachCircuit visits every grounding of a sentence that touches no missing block.
// The binding is indexed by variable.
func (w *World) EachCircuit(f logic.Feature, number func(*logic.Predicate, []int32) int32, visit func(c *Circuit)) error {
	in := &instantiator{w: w, sentence: f.Whole, number: number}
	sizes, size := in.freeSizes()
	if size > maxWholeSize {
		return w.Program.Blame(int32(f.Weight), fmt.Errorf("about %.2g ground atoms would have to be evaluated, and the limit is %.0g", size, maxWholeSize))
	}
	for free := range facts.Tuples(sizes) {
		if err := w.Context.Err(); err != nil {
			return err
		}
		in.binding, in.touchesMissing = append(in.binding[:0], free...), false
		if c := in.build(f.Whole.Body, false); !in.touchesMissing {
			visit(c)
		}
	}
	return nil
}

func (in *instantiator) domain(v int) *facts.Domain {
	return in.w.DB.Domains[in.sentence.Vars[v].Type.ID]
}

func (in *instantiator) size(v int) int32 { return int32(in.domain(v).Len()) }

// freeSizes returns the size of each variable, with 1 for those that are
// quantified, and the number of atoms in all groundings.
func (in *instantiator) freeSizes() (sizes []int32, atoms float64) {
	for v := range in.sentence.Vars {
		sizes = append(sizes, in.size(v))
	}
	if slices.Contains(sizes, 0) {
		return sizes, 0
	}
	atoms = in.measure(in.sentence.Body, sizes)
	return sizes, atoms * facts.CountTuples(sizes)
}

// measure counts the atoms of one grounding, and sets the sizes of quantified
// variables to 1.
func (in *instantiator) measure(f *logic.Formula, sizes []int32) float64 {
	atoms := 0.0
	for _, operand := range f.Operands {
		atoms += in.measure(operand, sizes)
	}
	for _, v := range f.Bound {
		atoms *= float64(in.size(v))
		sizes[v] = 1
	}
	if f.Op == logic.Iff {
		atoms *= 2
	}
	return max(atoms, 1)
}

func (in *instantiator) build(f *logic.Formula, negated bool) *Circuit {
	var operands []*Circuit
	switch f.Op {
	case logic.Atom:
		return in.leaf(f.Literal, negated)
	case logic.Not:
		return in.build(f.Operands[0], !negated)
	case logic.Implies:
		return combine(negated, in.build(f.Operands[0], !negated), in.build(f.Operands[1], negated))
	case logic.Iff:
		left, right := f.Operands[0], f.Operands[1]
		return combine(false,
			combine(true, in.build(left, false), in.build(right, negated)),
			combine(true, in.build(left, true), in.build(right, !negated)))
	case logic.And, logic.Or:
		for _, operand := range f.Operands {
			operands = append(operands, in.build(operand, negated))
		}
	default:
		sizes := make([]int32, len(f.Bound))
		for i, v := range f.Bound {
			sizes[i] = in.size(v)
		}
		for values := range facts.Tuples(sizes) {
			facts.Place(in.binding, values, f.Bound)
			operands = append(operands, in.build(f.Operands[0], negated))
		}
	}
	return combine((f.Op == logic.And || f.Op == logic.ForAll) != negated, operands...)
}

func (in *instantiator) leaf(l logic.Literal, negated bool) *Circuit {
	if l.Test != nil {
		return constantCircuit(l.Holds(func(v int) string { return in.domain(v).Name(in.binding[v]) }) != negated)
	}
	negated = negated != l.Negated
	args := make([]int32, len(l.Args))
	for i, term := range l.Args {
		if term.IsVar() {
			args[i] = in.binding[term.Var]
		} else {
			args[i] = in.w.constant(l.Pred.Args[i], term.Constant)
		}
	}
	r := &in.w.Relations[l.Pred.ID]
	if r.present != nil && !r.present.Has(facts.Pick(slices.Clone(args), args, l.Pred.KeyArgs())) {
		in.touchesMissing = true
	}
	if atom := in.number(l.Pred, args); atom >= 0 {
		return &Circuit{Op: logic.Atom, Literal: network.NewLit(atom, negated)}
	}
	return constantCircuit(r.Truth.Has(args) != negated)
}
