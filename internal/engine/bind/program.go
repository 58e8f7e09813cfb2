// Package bind applies the clauses of a theory to a database: each becomes a query
// over the facts, in that database's numbering. Flip counts and grounding both start
// here, so their cost follows the facts, not the number of substitutions.
package bind

import (
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/progress"
)

// Theory is what a Program is compiled from.
type Theory struct {
	// Features are the same in every database.
	Features []logic.Feature
	// Expand, if not nil, gives the features that depend on a database's constants.
	Expand func(db *facts.Database) ([]logic.Feature, error)
	// Describe, if not nil, names a weight's formula in messages.
	Describe func(weight int) (text string, pos logic.Pos)
}

// Program is a theory arranged for grounding. It is safe for concurrent use.
type Program struct {
	// Log, if it is set before use, is told how far counting or grounding has come.
	Log       progress.Log
	theory    Theory
	shared    features
	splitting func() splitting
}

type features struct {
	families []*family
	wholes   []logic.Feature
}

// family is one or more clauses that differ only in constants, as those of a +
// formula do. The places where they differ are extra variables, the slots, so one
// query serves them all.
type family struct {
	clause    logic.Clause
	firstSlot int
	membership
	// lastSlotting is that of the database that was bound last.
	lastSlotting atomic.Pointer[slotting]
}

// membership lists the clauses of a family.
type membership struct {
	Members []Member
	// choices holds the slots of each member, numbered in constants.
	choices   *facts.Table
	constants []facts.Domain
}

func familyOfOne(f logic.Feature) *family {
	return &family{clause: *f.Clause, firstSlot: len(f.Clause.Vars), membership: membership{Members: []Member{{int32(f.Weight), f.Scale}}}}
}

// Member is one clause of a family.
type Member struct {
	Weight int32
	Scale  float64
}

// minFamily is the number of clauses from which one grouped query beats several.
const minFamily = 4

// Of arranges a model's theory for grounding.
func Of(theory *cnf.Theory) *Program {
	return Compile(Theory{
		Features: theory.Features,
		Expand:   theory.Expand,
		Describe: func(weight int) (string, logic.Pos) { return theory.Weights[weight].Source, theory.Weights[weight].Pos },
	})
}

// Compile arranges features for grounding.
func Compile(theory Theory) *Program {
	shared := group(theory.Features)
	return &Program{theory: theory, shared: shared, splitting: sync.OnceValue(func() splitting { return newSplitting(shared.families) })}
}

// featuresIn returns all features that apply to a database.
func (p *Program) featuresIn(db *facts.Database) (features, error) {
	if p.theory.Expand == nil {
		return p.shared, nil
	}
	expanded, err := p.theory.Expand(db)
	if err != nil || len(expanded) == 0 {
		return p.shared, err
	}
	own := group(expanded)
	return features{slices.Concat(p.shared.families, own.families), slices.Concat(p.shared.wholes, own.wholes)}, nil
}

// Blame places an error at the formula that a weight belongs to.
func (p *Program) Blame(weight int32, err error) error {
	if p.theory.Describe == nil || err == nil {
		return err
	}
	if weight >= FirstSum {
		weight = p.Sums().Row(weight - FirstSum).Index[0]
	}
	text, pos := p.theory.Describe(int(weight))
	return logic.Errorf(pos, "%w, in the formula %s", err, text)
}

func group(all []logic.Feature) features {
	var grouped features
	var shapes [][]logic.Feature
	shapeNumbers := map[string]int{}
	var key []byte
	for _, f := range all {
		if f.Whole != nil {
			grouped.wholes = append(grouped.wholes, f)
			continue
		}
		key = appendShape(key[:0], f.Clause)
		number, known := shapeNumbers[string(key)]
		if !known {
			number = len(shapes)
			shapeNumbers[string(key)] = number
			shapes = append(shapes, nil)
		}
		shapes[number] = memory.Append(shapes[number], f)
	}
	for _, alike := range shapes {
		if len(alike) >= minFamily {
			var joined *family
			joined, alike = newFamily(alike)
			grouped.families = append(grouped.families, joined)
		}
		for _, f := range alike {
			grouped.families = append(grouped.families, familyOfOne(f))
		}
	}
	return grouped
}

// appendShape spells a clause without the constants of its predicates.
func appendShape(key []byte, c *logic.Clause) []byte {
	key = append(key, c.Factor.String()...)
	for _, v := range c.Vars {
		key = strconv.AppendBool(strconv.AppendInt(key, int64(v.Type.ID), 10), v.Existential)
	}
	for _, l := range c.Literals {
		key = strconv.AppendBool(append(key, '|', byte(l.Input)), l.Negated)
		if l.Test != nil {
			key = fmt.Appendf(key, "%p%#v", l.Test, l.Args)
			continue
		}
		key = strconv.AppendInt(key, int64(l.Pred.ID), 10)
		for _, arg := range l.Args {
			key = append(key, ',')
			if arg.IsVar() {
				key = strconv.AppendInt(key, int64(arg.Var), 10)
			}
		}
	}
	return key
}

// maxSlots keeps a family's variables well within what a query may have.
const maxSlots = 16

// newFamily joins clauses of one shape. It returns those that it cannot hold: a
// family has one weight for each choice of its slots.
func newFamily(alike []logic.Feature) (joined *family, left []logic.Feature) {
	first := alike[0].Clause
	type place struct{ literal, arg int }
	constant := func(f logic.Feature, at place) string { return f.Clause.Literals[at.literal].Args[at.arg].Constant }
	typeAt := func(at place) *logic.Type { return first.Literals[at.literal].Pred.Args[at.arg] }

	joined = &family{clause: logic.Clause{Vars: slices.Clone(first.Vars), Factor: first.Factor}, firstSlot: len(first.Vars)}
	var slots []place
	for i, l := range first.Literals {
		l.Args = slices.Clone(l.Args)
		for j, arg := range l.Args {
			at := place{i, j}
			if l.Test != nil || !slices.ContainsFunc(alike, func(f logic.Feature) bool { return constant(f, at) != arg.Constant }) {
				continue
			}
			slot := slices.IndexFunc(slots, func(other place) bool {
				return typeAt(other) == typeAt(at) &&
					!slices.ContainsFunc(alike, func(f logic.Feature) bool { return constant(f, at) != constant(f, other) })
			})
			if slot < 0 {
				slot, slots = len(slots), append(slots, at)
				joined.clause.Vars = append(joined.clause.Vars, logic.Variable{Type: typeAt(at)})
			}
			if len(slots) > maxSlots {
				return familyOfOne(alike[0]), alike[1:]
			}
			l.Args[j] = logic.Var(joined.firstSlot + slot)
		}
		joined.clause.Literals = append(joined.clause.Literals, l)
	}

	joined.choices, joined.constants = facts.NewTable(len(slots)), make([]facts.Domain, len(slots))
	joined.Members = make([]Member, 0, len(alike))
	tuple := make([]int32, len(slots))
	for _, f := range alike {
		for i, at := range slots {
			tuple[i] = joined.constants[i].Add(constant(f, at))
		}
		if _, isNew := joined.choices.Add(tuple); isNew {
			joined.Members = append(joined.Members, Member{int32(f.Weight), f.Scale})
		} else {
			left = append(left, f)
		}
	}
	return joined, left
}
