package support

import (
	"cmp"
	"context"
	"slices"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/blp/bayes"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/logic"
)

// Limits on a proof. They end a search that has no end, as when an atom has
// infinitely many ancestors.
const (
	// maxTermSize bounds the symbols of one term.
	maxTermSize = 1_000_000
	// maxNewTerms bounds the structured terms that proofs build.
	maxNewTerms = 500_000
	// maxItems bounds the goals, answers and groundings together, at about 4 GB.
	maxItems = 30_000_000
)

const (
	bytesPerItem  = 130
	itemsPerCheck = 1 << 18
)

// goal is a call of a relation, some of whose arguments may be unbound. Each is
// solved once, so recursion cannot loop. A ground goal is also an atom.
type goal struct {
	relation        *relation
	row, id         int32
	ground, started bool
	// node is the goal's place in the network whose number is network.
	node    bayes.NodeID
	network int32
	answers []*goal
	waiting []*waiter
	// causes holds the groundings of a ground Bayesian goal.
	causes []cause
}

func (g *goal) args() []int32 { return g.relation.calls.Row(int(g.row)) }

type cause struct {
	rule    *rule
	parents []*goal
}

// attempt is a rule that is being tried for a goal.
type attempt struct {
	owner   *goal
	rule    *rule
	binding []int32
}

// waiter is an attempt that goes on with each answer of the call in its first step.
type waiter struct {
	attempt
	steps  []step
	called *goal
	seen   int
	queued bool
}

// prover does tabled resolution from work lists, so a long chain of ancestors
// needs no deep stack.
type prover struct {
	ctx       context.Context
	unstarted []*goal
	ready     []*waiter
	// answered holds the pairs of a goal that is not ground and its answers.
	answered          *facts.Table
	goals             int32
	items, givenTerms int
	tuple, binding    []int32
	// inner is the binding of holds, which calls nothing in turn.
	inner [join.MaxVars]int32
	err   error
}

// goal returns the goal with the given arguments.
func (m *Model) goal(r *relation, args []int32) *goal {
	row, isNew := r.calls.Add(args)
	if isNew {
		r.goals = append(r.goals, &goal{relation: r, row: int32(row), id: m.goals, ground: !slices.Contains(args, unbound)})
		m.goals++
	}
	return r.goals[row]
}

// instance returns the goal that patterns stand for in an attempt.
func (m *Model) instance(a *attempt, r *relation, patterns []pattern, bound join.Set) *goal {
	m.tuple = m.build(m.tuple[:0], patterns, a.binding, bound)
	tooLarge := slices.ContainsFunc(m.tuple, func(id int32) bool { return id != unbound && m.shapes[id].size > maxTermSize })
	if tooLarge || len(m.shapes)-m.givenTerms > maxNewTerms {
		m.fail(a, "builds ever more or ever larger terms, beyond the limits of %d terms and %d symbols; an atom may have only finitely many ancestors and groundings",
			maxNewTerms, maxTermSize)
	}
	m.items++
	if m.items > maxItems {
		m.fail(a, "passes the limit of %d goals and groundings", maxItems)
	}
	if m.items%itemsPerCheck == 0 && m.err == nil {
		m.err = m.ctx.Err()
		if m.err == nil {
			m.err = memory.Check(float64(m.items)*bytesPerItem, "proving %s", r.pred.Name)
		}
	}
	return m.goal(r, m.tuple)
}

func (m *Model) fail(a *attempt, format string, args ...any) {
	var pos logic.Pos
	if a.rule.clause != nil {
		pos = a.rule.clause.Pos
	}
	m.err = logic.Errorf(pos, "proving %s "+format, append([]any{a.owner.relation.pred.Name}, args...)...)
}

func (m *Model) demand(g *goal) {
	if !g.started {
		g.started, m.unstarted = true, append(m.unstarted, g)
	}
}

// complete finds all answers of a goal, and of every goal that it calls.
func (m *Model) complete(g *goal) error {
	m.demand(g)
	for m.err == nil {
		if last := len(m.ready) - 1; last >= 0 {
			w := m.ready[last]
			m.ready = m.ready[:last]
			m.resume(w)
		} else if last := len(m.unstarted) - 1; last >= 0 {
			g := m.unstarted[last]
			m.unstarted = m.unstarted[:last]
			m.start(g)
		} else {
			break
		}
	}
	return cmp.Or(m.err, m.ctx.Err())
}

func (m *Model) start(g *goal) {
	for _, r := range g.relation.rules {
		m.binding = slices.Grow(m.binding[:0], r.vars)[:r.vars]
		if bound, ok := m.match(r.head, g.args(), m.binding, 0); ok {
			m.advance(&attempt{g, r, m.binding}, m.steps(r, bound))
		}
	}
}

func (m *Model) resume(w *waiter) {
	for ; w.seen < len(w.called.answers) && m.err == nil; w.seen++ {
		if _, ok := m.match(w.steps[0].call.args, w.called.answers[w.seen].args(), w.binding, w.steps[0].bound); ok {
			m.advance(&w.attempt, w.steps[1:])
		}
	}
	w.queued = false
}

// advance takes the remaining steps, and reports whether more proofs are wanted.
func (m *Model) advance(a *attempt, steps []step) bool {
	switch {
	case m.err != nil || a.owner.ground && a.owner.answers != nil && a.owner.relation.pred.Kind == blp.Logical:
		return false
	case len(steps) == 0:
		m.conclude(a)
		return true
	case steps[0].plan != nil:
		return steps[0].plan.Each(a.binding, func(float64) bool { return m.advance(a, steps[1:]) })
	}
	call := steps[0].call
	if call.relation.direct && varsOf(call.args).Within(steps[0].bound) {
		m.tuple = m.build(m.tuple[:0], call.args, a.binding, steps[0].bound)
		return !m.holds(call.relation, m.tuple) || m.advance(a, steps[1:])
	}
	called := m.instance(a, call.relation, call.args, steps[0].bound)
	if called.ground && called.answers != nil {
		return m.advance(a, steps[1:])
	}
	m.demand(called)
	w := &waiter{attempt: attempt{a.owner, a.rule, slices.Clone(a.binding)}, steps: steps, called: called}
	called.waiting = append(called.waiting, w)
	if called.answers != nil {
		m.wake(w)
	}
	return true
}

// holds decides an atom of a direct relation without a goal. A learned program
// asks that of every clause for every atom, and mostly in vain.
func (m *Model) holds(r *relation, args []int32) bool {
	for _, rule := range r.rules {
		if bound, ok := m.match(rule.head, args, m.inner[:], 0); ok && m.steps(rule, bound)[0].plan.Any(m.inner[:]) {
			return true
		}
	}
	return false
}

func (m *Model) wake(w *waiter) {
	if !w.queued {
		w.queued, m.ready = true, append(m.ready, w)
	}
}

// conclude records a proof. Only an atom's own goal records its groundings, so
// each substitution counts once however many calls reach the atom.
func (m *Model) conclude(a *attempt) {
	const all = ^join.Set(0)
	g := a.owner
	answer := m.instance(a, g.relation, a.rule.head, all)
	isNew := g.answers == nil
	if !g.ground {
		_, isNew = m.answered.Add([]int32{g.id, answer.id})
	} else if g.relation.pred.Kind != blp.Logical {
		c := cause{a.rule, make([]*goal, len(a.rule.parents))}
		for i, parent := range a.rule.parents {
			c.parents[i] = m.instance(a, parent.relation, parent.args, all)
		}
		g.causes = append(g.causes, c)
	}
	if !isNew {
		return
	}
	g.answers = append(g.answers, answer)
	for _, w := range g.waiting {
		m.wake(w)
	}
	if g.ground {
		g.waiting = nil
	}
}
