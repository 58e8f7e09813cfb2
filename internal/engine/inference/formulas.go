package inference

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/exact"
	"github.com/athanor/athanor/internal/engine/mcmc"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/engine/sat"
	"github.com/athanor/athanor/logic"
)

// formulaGroup is the formulas that touch the same components. Its part holds those.
type formulaGroup struct {
	numbers  []int
	circuits []*bind.Circuit
}

// findFormulas answers each formula from the components that it touches. An exact answer
// is the marginal of a new atom that hard clauses define. Those would hold chains back,
// so chains count instead how often the formula holds.
func (m *Marginals) findFormulas(ctx context.Context, r *sat.Reduction, costs network.Costs, formulas []*bind.Circuit, o *Options) error {
	parts, groups := m.groupFormulas(r, formulas)
	if o.Method == mcmc.BeliefPropagation {
		// Messages say little of how atoms go together.
		sampling := *o
		sampling.Method = mcmc.Automatic
		o = &sampling
	}
	runs := make([]Run, len(parts))
	jobs := make([]int, len(parts))
	for job := range jobs {
		jobs[job] = job
	}
	err := solveWide(ctx, parts, jobs, o, func(ctx context.Context, job int, share float64) (wasCutShort bool, err error) {
		t := task{Options: o, net: parts[job].Network, costs: costs, stream: r.Atoms() + job}
		runs[job], err = groups[job].answer(ctx, t, share, m.Formulas)
		return runs[job].wasCutShort(), err
	})
	for _, run := range runs {
		m.add(run, 1)
	}
	return err
}

// answer fills in the group's estimates, given a task over its part.
func (g *formulaGroup) answer(ctx context.Context, sampled task, share float64, estimates []Estimate) (run Run, err error) {
	var left []int
	for i, circuit := range g.circuits {
		t, root := define(sampled, circuit)
		if err := t.solveDefined(ctx, share/float64(len(g.circuits))); err != nil {
			return run, err
		}
		if t.probabilities != nil {
			estimates[g.numbers[i]] = t.estimate(int(root))
			continue
		}
		left = append(left, g.numbers[i])
		sampled.request.Events = append(sampled.request.Events, func(state []network.Truth) bool {
			return circuit.Holds(func(atom network.Atom) bool { return state[atom] == network.True })
		})
	}
	if left == nil {
		return run, nil
	}
	sampled.request.Wanted = make([]bool, sampled.net.Atoms())
	if err := sampled.sample(ctx, share); err != nil {
		return run, err
	}
	for i, number := range left {
		estimates[number] = sampled.estimate(sampled.net.Atoms() + i)
	}
	return sampled.Run, nil
}

// solveDefined solves a task if that needs no chains.
func (t *task) solveDefined(ctx context.Context, share float64) error {
	if !t.NoExact {
		if solver := exact.New(t.net, t.costs, narrowCells); solver != nil {
			return t.useSolver(solver, &exact.Scratch{})
		}
	}
	return t.tryExact(ctx, share)
}

// groupFormulas answers the formulas that the fixed atoms decide, and groups the others.
func (m *Marginals) groupFormulas(r *sat.Reduction, formulas []*bind.Circuit) (parts []network.Part, groups []*formulaGroup) {
	var variablesOf [][]network.Variable
	var clausesOf [][]network.Clause
	componentOf := make([]int, r.Variables())
	r.EachComponent(nil, func(variables []network.Variable, clauses []network.Clause) {
		for _, v := range variables {
			componentOf[v] = len(variablesOf)
		}
		variablesOf = append(variablesOf, variables)
		clausesOf = append(clausesOf, clauses)
	})
	cutter, groupOf := network.NewCutter(r.Network), map[string]int{}
	for number, formula := range formulas {
		var touched []int
		formula = substitute(formula, func(l network.Lit) *bind.Circuit {
			if r.Fixed[l.Atom()] != network.Unknown {
				return bind.Constant(l.Holds(r.Fixed))
			}
			image := r.Images[l.Atom()] ^ l&1
			touched = append(touched, componentOf[r.VariableOf(image.Atom())])
			return &bind.Circuit{Op: logic.Atom, Literal: image}
		})
		if formula == bind.AlwaysTrue || formula == bind.AlwaysFalse {
			m.Formulas[number] = Estimate{Probability: float64(network.TruthOf(formula == bind.AlwaysTrue)), Exact: true}
			continue
		}
		slices.Sort(touched)
		touched = slices.Compact(touched)
		key := fmt.Sprint(touched)
		job, isKnown := groupOf[key]
		if !isKnown {
			var variables []network.Variable
			var clauses []network.Clause
			for _, component := range touched {
				variables = append(variables, variablesOf[component]...)
				clauses = append(clauses, clausesOf[component]...)
			}
			slices.Sort(variables)
			part := cutter.Cut(variables, clauses, nil)
			job = len(parts)
			groupOf[key] = job
			parts = append(parts, network.Part{Network: part.Clone(), Origins: slices.Clone(part.Origins)})
			groups = append(groups, &formulaGroup{})
		}
		g := groups[job]
		g.numbers = append(g.numbers, number)
		g.circuits = append(g.circuits, substitute(formula, func(l network.Lit) *bind.Circuit {
			atom, _ := slices.BinarySearch(parts[job].Origins, l.Atom())
			return &bind.Circuit{Op: logic.Atom, Literal: network.NewLit(network.Atom(atom), l.Negated())}
		}))
	}
	return parts, groups
}

// substitute replaces each literal of a circuit, and takes out the constants.
func substitute(c *bind.Circuit, replace func(l network.Lit) *bind.Circuit) *bind.Circuit {
	if c.Op == logic.Atom {
		return replace(c.Literal)
	}
	neutral := bind.Constant(c.Op == logic.And)
	decisive := bind.Constant(c.Op != logic.And)
	copied := &bind.Circuit{Op: c.Op}
	for _, operand := range c.Operands {
		operand = substitute(operand, replace)
		if operand == decisive {
			return decisive
		}
		if operand != neutral {
			copied.Operands = append(copied.Operands, operand)
		}
	}
	if copied.Operands == nil {
		return neutral
	}
	return copied
}

// define returns a task with a further atom, which is true exactly when a circuit holds.
func define(t task, c *bind.Circuit) (defined *task, root network.Atom) {
	d := definer{t.net.Clone(), network.Tally(len(t.costs))}
	t.net, t.costs = d.Network, append(slices.Clip(t.costs), math.Inf(1))
	return &t, d.either(d.literalOf(c)).Atom()
}

type definer struct {
	*network.Network
	hard network.Tally
}

func (d definer) literalOf(c *bind.Circuit) network.Lit {
	if c.Op == logic.Atom {
		return c.Literal
	}
	// A conjunction is the negation of the disjunction of the negations.
	negation := network.Lit(network.TruthOf(c.Op == logic.And))
	var literals []network.Lit
	for _, operand := range c.Operands {
		literals = append(literals, d.literalOf(operand)^negation)
	}
	return d.either(literals...) ^ negation
}

// either returns a new atom that is true exactly when one of some literals is.
func (d definer) either(literals ...network.Lit) network.Lit {
	// No two literals of a clause may share a variable, so the later one is copied.
	slices.Sort(literals)
	for i := len(literals) - 1; i > 0; i-- {
		if d.VariableOf(literals[i].Atom()) == d.VariableOf(literals[i-1].Atom()) {
			literals[i] = d.either(literals[i])
		}
	}
	slices.Sort(literals)
	defined := network.NewLit(d.AddVariable(1, network.Hint{Label: -1}), false)
	for _, l := range literals {
		d.AddClause(d.hard, l.Not(), defined)
	}
	d.AddClause(d.hard, append(literals, defined.Not())...)
	return defined
}
