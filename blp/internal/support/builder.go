package support

import (
	"fmt"
	"slices"
	"strings"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/blp/bayes"
	"github.com/athanor/athanor/logic"
)

// Builder grows the union of the support networks of the atoms that it is given.
// After an error it is of no further use.
type Builder struct {
	Network *bayes.Network

	model  *Model
	number int32
	goals  []*goal
	places map[bayes.NodeID]logic.Pos
	tuple  []int32
	path   []visit
}

// NewBuilder starts an empty network. Earlier builders must no longer be added to.
func (m *Model) NewBuilder() *Builder {
	m.networks++
	b := &Builder{model: m, number: m.networks, places: map[bayes.NodeID]logic.Pos{}}
	b.Network = &bayes.Network{Atom: func(node bayes.NodeID) blp.Atom { return m.atom(b.goals[node]) }}
	return b
}

// onPath is the node of a goal whose ancestors are still being added.
const onPath = -1

// visit is a goal on the path from an atom to its ancestors, with its next parent.
type visit struct {
	*goal
	cause, parent int
}

// Add adds a ground Bayesian atom and its ancestors, and returns its node. Errors
// about the atom itself point to pos.
func (b *Builder) Add(a blp.Atom, pos logic.Pos) (bayes.NodeID, error) {
	m := b.model
	known := len(m.shapes)
	b.tuple = m.number(b.tuple[:0], a.Args)
	m.givenTerms += len(m.shapes) - known
	root := m.goal(m.relations[a.Pred.ID], b.tuple)
	if root.network == b.number {
		return root.node, nil
	}
	if err := b.enter(root); err != nil {
		return 0, err
	}
	if root.answers == nil {
		return 0, logic.Errorf(pos, "%s is undefined: no clause derives it, so it is not a random variable", a)
	}
	for len(b.path) > 0 {
		v := &b.path[len(b.path)-1]
		var err error
		switch {
		case v.cause == len(v.causes):
			err = b.leave(v.goal)
		case v.parent == len(v.causes[v.cause].parents):
			v.cause, v.parent = v.cause+1, 0
		default:
			parent := v.causes[v.cause].parents[v.parent]
			v.parent++
			if parent.network != b.number {
				err = b.enter(parent)
			} else if parent.node == onPath {
				err = b.cycle(parent)
			}
		}
		if err != nil {
			return 0, err
		}
	}
	return root.node, nil
}

func (b *Builder) enter(g *goal) error {
	g.network, g.node = b.number, onPath
	b.path = append(b.path, visit{goal: g})
	return b.model.complete(g)
}

func (b *Builder) leave(g *goal) error {
	b.path = b.path[:len(b.path)-1]
	node := bayes.Node{Pred: g.relation.pred, Causes: make([]bayes.Cause, len(g.causes))}
	if len(g.causes) > 1 && node.Pred.Combine == "" {
		return logic.Errorf(g.causes[0].rule.clause.Pos, "%s has %d groundings, the first two from this clause and the one on line %d, but %s has no combining rule; declare it with \"combine %s\" or \"combine %s\"",
			b.model.atom(g), len(g.causes), g.causes[1].rule.clause.Pos.Line, node.Pred.Name, blp.NoisyOr, blp.Average)
	}
	for i, c := range g.causes {
		parents := make([]bayes.NodeID, len(c.parents))
		for j, parent := range c.parents {
			parents[j] = parent.node
		}
		node.Causes[i] = bayes.Cause{Clause: c.rule.clause, Discrete: parents[:c.rule.discrete], Real: parents[c.rule.discrete:]}
	}
	g.node = bayes.NodeID(len(b.goals))
	b.goals, b.Network.Nodes = append(b.goals, g), append(b.Network.Nodes, node)
	return nil
}

// maxCycleShown is how many atoms of a cycle a message lists.
const maxCycleShown = 12

// cycle reports that a goal on the path is its own ancestor.
func (b *Builder) cycle(g *goal) error {
	loop := b.path[slices.IndexFunc(b.path, func(v visit) bool { return v.goal == g }):]
	first := b.model.atom(g).String()
	names := []string{first}
	for i := len(loop) - 1; i > 0; i-- {
		if len(names) == maxCycleShown {
			names = append(names, fmt.Sprintf("%d more", i))
			break
		}
		names = append(names, b.model.atom(loop[i].goal).String())
	}
	last := loop[len(loop)-1]
	return logic.Errorf(last.causes[last.cause].rule.clause.Pos, "the network has a cycle: %s -> %s", strings.Join(names, " -> "), first)
}

// Observe adds atoms and fixes their values.
func (b *Builder) Observe(observations ...blp.Observation) error {
	for _, o := range observations {
		v, err := b.Add(o.Atom, o.Pos)
		if err != nil {
			return err
		}
		node := &b.Network.Nodes[v]
		if node.Observed && node.Value != o.Value {
			return logic.Errorf(o.Pos, "%s contradicts %s at %s", o, blp.Observation{Atom: o.Atom, Value: node.Value}, b.places[v])
		}
		node.Observed, node.Value, b.places[v] = true, o.Value, o.Pos
	}
	return nil
}
