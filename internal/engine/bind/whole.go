package bind

import (
	"fmt"
	"iter"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/logic"
)

// maxWholeSize is the most atoms that are evaluated for one formula with quantifiers:
// about a minute's work.
const maxWholeSize = 5e8

// maxCircuitSize bounds the unknown atoms in one grounding. They take about a hundred
// bytes each, and chains read them at every sweep.
const maxCircuitSize = 1e7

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

// Constant returns AlwaysTrue or AlwaysFalse.
func Constant(value bool) *Circuit {
	if value {
		return AlwaysTrue
	}
	return AlwaysFalse
}

// Holds evaluates the circuit.
func (c *Circuit) Holds(isTrue func(atom network.Atom) bool) bool {
	if c.Op == logic.Atom {
		return isTrue(c.Literal.Atom()) != c.Literal.Negated()
	}
	decisive := c.Op == logic.Or
	return slices.ContainsFunc(c.Operands, func(o *Circuit) bool { return o.Holds(isTrue) == decisive }) == decisive
}

// Combine returns the conjunction or disjunction of some circuits, whose slice it may keep.
func Combine(conjunction bool, operands ...*Circuit) *Circuit {
	neutral, decisive := Constant(conjunction), Constant(!conjunction)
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
	Numbering
	mayTouchMissing bool
	// free and outside are the support of the sentence, if any, and its value elsewhere.
	free    *support
	outside *Circuit
	// deciding holds the support of each quantifier that has one.
	deciding map[*logic.Formula]*support

	binding        []int32
	touchesMissing bool
	// open counts the unknown atoms of the present grounding. Estimates can be far too low.
	open int
}

// Numbering says which atoms of a circuit stay open.
type Numbering struct {
	// Number gives an atom's number, or -1 if it is to be read from the evidence.
	Number func(pred *logic.Predicate, args []int32) network.Atom
	// Varying, if not nil, is a predicate whose known atoms may have numbers too.
	Varying *logic.Predicate
}

// newInstantiator plans a sentence, and estimates the atoms that it will evaluate. It
// returns nil if a type is empty.
func (w *World) newInstantiator(f logic.Feature, numbering Numbering) (in *instantiator, atoms float64) {
	in = &instantiator{w: w, sentence: f.Whole, Numbering: numbering, deciding: map[*logic.Formula]*support{}}
	for v := range f.Whole.Vars {
		if in.domain(v).Len() == 0 {
			return nil, 0
		}
	}
	in.binding = make([]int32, len(f.Whole.Vars))
	in.mayTouchMissing = slices.ContainsFunc(f.Predicates(), func(p *logic.Predicate) bool { return w.HasMissingBlocks(p) })
	free := setOf(in.freeVars())
	groundings := facts.CountTuples(in.sizesOf(in.freeVars()))
	for _, value := range []bool{false, true} {
		s := in.supportOf(f.Whole.Body, value, 0, in.freeVars())
		if s != nil && s.work() < groundings {
			in.free, in.outside, groundings = s, Constant(!value), s.work()
		}
	}
	return in, groundings * in.plan(f.Whole.Body, free)
}

// CircuitAtoms estimates the atoms in all the groundings of a sentence that EachCircuit builds.
func (w *World) CircuitAtoms(f logic.Feature) float64 {
	_, atoms := w.newInstantiator(f, Numbering{})
	return atoms
}

// EachCircuit visits the groundings of a sentence that touch no missing block. Those that
// the evidence decides may come many at a time. Each other comes times its real factor.
func (w *World) EachCircuit(f logic.Feature, numbering Numbering, visit func(c *Circuit, times float64)) error {
	in, atoms := w.newInstantiator(f, numbering)
	if in == nil {
		return nil
	}
	if atoms > maxWholeSize {
		return w.Program.Blame(int32(f.Weight), fmt.Errorf("about %.2g ground atoms would have to be evaluated, and the limit is %.0g", atoms, maxWholeSize))
	}
	free, visited := in.freeVars(), 0.0
	var term *factor
	if f.Whole.Factor != nil {
		term = w.newFactor(f.Whole.Factor, f.Whole.Vars, f.Inputs())
	}
	for values := range in.valuesOf(free, in.free) {
		if err := w.Context.Err(); err != nil {
			return err
		}
		facts.Place(in.binding, values, free)
		in.touchesMissing, in.open = false, 0
		c := in.build(f.Whole.Body, false)
		if in.open > maxCircuitSize {
			return w.Program.Blame(int32(f.Weight), fmt.Errorf("one grounding has more than the limit of %.0g unknown atoms", maxCircuitSize))
		}
		times := 1.0
		if term != nil && c != AlwaysTrue && c != AlwaysFalse {
			if err := term.check(in.binding); err != nil {
				return w.Program.Blame(int32(f.Weight), err)
			}
			times = term.at(term.args, in.binding)
		}
		if !in.touchesMissing {
			visit(c, times)
		}
		visited++
	}
	if rest := facts.CountTuples(in.sizesOf(free)) - visited; rest > 0 {
		visit(in.outside, rest)
	}
	return w.Context.Err()
}

func (in *instantiator) domain(v int) *facts.Domain {
	return in.w.DB.Domains[in.sentence.Vars[v].Type.ID]
}

func (in *instantiator) sizesOf(vars []int) []int32 {
	sizes := make([]int32, len(vars))
	for i, v := range vars {
		sizes[i] = int32(in.domain(v).Len())
	}
	return sizes
}

// valuesOf yields the values of some variables that are in their support, or all if it is nil.
func (in *instantiator) valuesOf(vars []int, s *support) iter.Seq[[]int32] {
	if s == nil {
		return facts.Tuples(in.sizesOf(vars))
	}
	return RowsOf(s.list(slices.Clone(in.binding)))
}

func (in *instantiator) freeVars() []int {
	bound := BoundVars(in.sentence.Body)
	var free []int
	for v := range in.sentence.Vars {
		if !slices.Contains(bound, v) {
			free = append(free, v)
		}
	}
	return free
}

// BoundVars lists the variables of all quantifiers in a formula.
func BoundVars(f *logic.Formula) []int {
	bound := slices.Clone(f.Bound)
	for _, operand := range f.Operands {
		bound = append(bound, BoundVars(operand)...)
	}
	return bound
}

// plan finds the supports of a formula's quantifiers, given the outer variables, and
// estimates the atoms of one grounding.
func (in *instantiator) plan(f *logic.Formula, outer join.Set) float64 {
	atoms := 0.0
	for _, operand := range f.Operands {
		atoms += in.plan(operand, outer|setOf(f.Bound))
	}
	if f.Op == logic.Iff {
		atoms *= 2
	}
	if len(f.Bound) == 0 {
		return max(atoms, 1)
	}
	s := in.supportOf(f.Operands[0], f.Op == logic.Exists, outer, f.Bound)
	if s == nil {
		return atoms * facts.CountTuples(in.sizesOf(f.Bound))
	}
	in.deciding[f] = s
	return atoms * max(s.work(), 1)
}

func (in *instantiator) build(f *logic.Formula, negated bool) *Circuit {
	switch f.Op {
	case logic.Atom:
		return in.leaf(f.Literal, negated)
	case logic.Exists, logic.ForAll:
		var instances []*Circuit
		for values := range in.valuesOf(f.Bound, in.deciding[f]) {
			if in.open > maxCircuitSize {
				break
			}
			facts.Place(in.binding, values, f.Bound)
			instances = append(instances, in.build(f.Operands[0], negated))
		}
		return Combine((f.Op == logic.ForAll) != negated, instances...)
	}
	return Connect(f, negated, in.build)
}

// Connect returns the circuit of a connective, or of its negation, from those of its operands.
func Connect(f *logic.Formula, negated bool, build func(operand *logic.Formula, negated bool) *Circuit) *Circuit {
	switch f.Op {
	case logic.Not:
		return build(f.Operands[0], !negated)
	case logic.Implies:
		return Combine(negated, build(f.Operands[0], !negated), build(f.Operands[1], negated))
	case logic.Iff:
		left, right := f.Operands[0], f.Operands[1]
		return Combine(false,
			Combine(true, build(left, false), build(right, negated)),
			Combine(true, build(left, true), build(right, !negated)))
	}
	operands := make([]*Circuit, len(f.Operands))
	for i, operand := range f.Operands {
		operands[i] = build(operand, negated)
	}
	return Combine((f.Op == logic.And) != negated, operands...)
}

func (in *instantiator) leaf(l logic.Literal, negated bool) *Circuit {
	if l.Test != nil {
		return Constant(l.Holds(func(v int) string { return in.domain(v).Name(in.binding[v]) }) != negated)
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
	if atom := in.Number(l.Pred, args); atom >= 0 {
		in.open++
		return &Circuit{Op: logic.Atom, Literal: network.NewLit(atom, negated)}
	}
	return Constant(r.Truth.Has(args) != negated)
}
