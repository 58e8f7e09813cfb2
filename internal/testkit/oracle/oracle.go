// Package oracle answers questions about small models by plain enumeration, and
// makes random ones. Only tests use it, as the slow twin of the engines.
package oracle

import (
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

// World holds the names of the true atoms.
type World map[string]bool

// Variable is an ordinary atom or a block. Each value lists the atom that it makes
// true, or "" for an ordinary atom's false.
type Variable struct {
	Pred   *logic.Predicate
	Values []string
}

// With returns the world in which a variable has a value.
func (w World) With(v Variable, value string) World {
	changed := maps.Clone(w)
	for _, atom := range v.Values {
		delete(changed, atom)
	}
	if value != "" {
		changed[value] = true
	}
	return changed
}

// Worlds yields every way to give values to some variables.
func (w World) Worlds(variables []Variable) iter.Seq[World] {
	return func(yield func(World) bool) {
		if len(variables) == 0 {
			yield(w)
			return
		}
		for _, value := range variables[0].Values {
			for world := range w.With(variables[0], value).Worlds(variables[1:]) {
				if !yield(world) {
					return
				}
			}
		}
	}
}

// Oracle enumerates the groundings of a model in one database.
type Oracle struct {
	Model *model.Model
	DB    *facts.Database
	// Data is the world in which just the true facts hold, and False holds the
	// atoms that are listed as false.
	Data, False World
	Variables   []Variable
	// Dropped holds atoms whose ground clauses do not count.
	Dropped World

	features []logic.Feature
}

// New prepares one of a model's databases.
func New(m *model.Model, db *facts.Database) (*Oracle, error) {
	expanded, err := m.Theory.Expand(db)
	o := &Oracle{Model: m, DB: db, Data: World{}, False: World{}, Dropped: World{}, features: slices.Concat(m.Theory.Features, expanded)}
	for _, p := range m.Signature.Predicates {
		blocks := facts.NewTable(len(p.KeyArgs()))
		first := len(o.Variables)
		for args := range facts.Tuples(db.Sizes(p)) {
			name := db.AtomName(p, args)
			if db.Relations[p.ID].True.Has(args) {
				o.Data[name] = true
			}
			o.False[name] = db.Relations[p.ID].False.Has(args)
			row, isNew := blocks.Add(facts.Pick(slices.Clone(args), args, p.KeyArgs()))
			if isNew {
				o.Variables = append(o.Variables, Variable{Pred: p})
				if !p.HasBlocks() {
					o.Variables[first+row].Values = []string{""}
				}
			}
			o.Variables[first+row].Values = append(o.Variables[first+row].Values, name)
		}
	}
	return o, err
}

// IsMissing reports whether a variable is a block without a true atom in the data.
func (o *Oracle) IsMissing(v Variable) bool {
	return v.Pred.HasBlocks() && !slices.ContainsFunc(v.Values, func(atom string) bool { return o.Data[atom] })
}

// DropMissing stops counting the ground clauses that touch a missing block.
func (o *Oracle) DropMissing() {
	o.Variables = slices.DeleteFunc(o.Variables, func(v Variable) bool {
		for _, atom := range v.Values {
			o.Dropped[atom] = o.IsMissing(v)
		}
		return o.IsMissing(v)
	})
}

// FalseCounts returns, for each weight, its false groundings times their scale.
func (o *Oracle) FalseCounts(w World) []float64 {
	counts := make([]float64, len(o.Model.Theory.Weights))
	for _, f := range o.features {
		sentence := f.Whole
		if sentence == nil {
			sentence = asSentence(f.Clause)
		}
		e := evaluator{Oracle: o, world: w, vars: sentence.Vars, binding: make([]int32, len(sentence.Vars))}
		var free []int
		for v := range sentence.Vars {
			if !binds(sentence.Body, v) {
				free = append(free, v)
			}
		}
		e.each(free, func() {
			e.touchesDropped = false
			if !e.holds(sentence.Body) && !e.touchesDropped {
				counts[f.Weight] += f.Scale
			}
		})
	}
	return counts
}

// LogWeight returns a world's log-weight, up to a constant. An infinite weight is hard.
func (o *Oracle) LogWeight(w World, weights []float64) float64 {
	total := 0.0
	for i, count := range o.FalseCounts(w) {
		if count != 0 {
			total -= weights[i] * count
		}
	}
	return total
}

// LogSum returns the logarithm of the total weight of the worlds that differ from
// one only in some variables.
func (o *Oracle) LogSum(w World, variables []Variable, weights []float64) float64 {
	total := 0.0
	for world := range w.Worlds(variables) {
		total += math.Exp(o.LogWeight(world, weights))
	}
	return math.Log(total)
}

// PseudoLikelihood returns the sum, over a predicate's variables, of the
// log-probability of each given all others, and their number.
func (o *Oracle) PseudoLikelihood(p *logic.Predicate, weights []float64) (sum float64, terms int) {
	observed := o.LogWeight(o.Data, weights)
	for _, v := range o.Variables {
		if v.Pred != p {
			continue
		}
		odds := 0.0
		for world := range o.Data.Worlds([]Variable{v}) {
			odds += math.Exp(o.LogWeight(world, weights) - observed)
		}
		sum, terms = sum-math.Log(odds), terms+1
	}
	return sum, terms
}

func asSentence(c *logic.Clause) *logic.Sentence {
	body := &logic.Formula{Op: logic.Exists, Operands: []*logic.Formula{{Op: logic.Or}}}
	for v, variable := range c.Vars {
		if variable.Existential {
			body.Bound = append(body.Bound, v)
		}
	}
	for _, l := range c.Literals {
		body.Operands[0].Operands = append(body.Operands[0].Operands, &logic.Formula{Literal: l})
	}
	return &logic.Sentence{Vars: c.Vars, Body: body}
}

func binds(f *logic.Formula, v int) bool {
	return slices.Contains(f.Bound, v) || slices.ContainsFunc(f.Operands, func(o *logic.Formula) bool { return binds(o, v) })
}

type evaluator struct {
	*Oracle
	world          World
	vars           []logic.Variable
	binding        []int32
	touchesDropped bool
}

func (e *evaluator) each(vars []int, visit func()) {
	if len(vars) == 0 {
		visit()
		return
	}
	for value := range int32(e.DB.Domains[e.vars[vars[0]].Type.ID].Len()) {
		e.binding[vars[0]] = value
		e.each(vars[1:], visit)
	}
}

func (e *evaluator) holds(f *logic.Formula) bool {
	if f.Op == logic.Atom {
		return e.literal(f.Literal)
	}
	var values []bool
	e.each(f.Bound, func() {
		for _, operand := range f.Operands {
			values = append(values, e.holds(operand))
		}
	})
	switch f.Op {
	case logic.Not:
		return !values[0]
	case logic.Implies:
		return !values[0] || values[1]
	case logic.Iff:
		return values[0] == values[1]
	case logic.And, logic.ForAll:
		return !slices.Contains(values, false)
	}
	return slices.Contains(values, true)
}

func (e *evaluator) literal(l logic.Literal) bool {
	valueOf := func(v int) string { return e.DB.Domains[e.vars[v].Type.ID].Name(e.binding[v]) }
	if l.Test != nil {
		return l.Holds(valueOf)
	}
	name := append(make([]byte, 0, 32), l.Pred.Name...)
	for i, term := range l.Args {
		value, _ := term.Eval(valueOf)
		name = append(append(name, "(,"[min(i, 1)]), value...)
	}
	if len(l.Args) > 0 {
		name = append(name, ')')
	}
	e.touchesDropped = e.touchesDropped || e.Dropped[string(name)]
	return e.world[string(name)] != l.Negated
}
