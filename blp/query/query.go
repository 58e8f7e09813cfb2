// Package query answers queries to a Bayesian logic program. Queries with the
// same evidence share one network and one elimination.
package query

import (
	"context"
	"errors"
	"slices"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/blp/bayes"
	"github.com/athanor/athanor/blp/internal/support"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
)

// maxJointStates bounds a joint distribution, whose cost is their square.
const maxJointStates = 2048

// Options adjusts Ask.
type Options struct {
	bayes.Options
	// Joint adds the joint distribution of each query's atoms.
	Joint bool
}

// Answer is the distribution of one atom.
type Answer struct {
	Atom blp.Atom
	bayes.Marginal
	// Observed marks an atom that is itself evidence.
	Observed bool
}

// Reply holds the answers to one query.
type Reply struct {
	Query   blp.Query
	Answers []Answer
	// Joint, if asked for, has a probability for each combination of the answers'
	// states, the last fastest.
	Joint bayes.Marginal
}

// Result holds a reply for each query, and the networks behind them.
type Result struct {
	Replies  []Reply
	networks []asked
}

// asked is a network with the nodes that were asked about.
type asked struct {
	*bayes.Network
	targets []bayes.NodeID
}

// Nodes returns the size of the networks: the atoms asked, the evidence and
// their ancestors.
func (r *Result) Nodes() int {
	total := 0
	for _, n := range r.networks {
		total += len(n.Nodes)
	}
	return total
}

// Ask answers the queries of the program and of the data, given the facts and
// observations of both.
func Ask(ctx context.Context, program *blp.Program, data *blp.Data, options Options) (*Result, error) {
	data = program.With(data)
	if len(data.Queries) == 0 {
		return nil, errors.New("there is no query to answer")
	}
	model := support.New(ctx, program, data)
	result := &Result{Replies: make([]Reply, len(data.Queries))}
	var groups [][]*Reply
	groupOf := map[string]int{}
	for i, q := range data.Queries {
		result.Replies[i].Query = q
		key := blp.Query{Evidence: q.Evidence}.String()
		if _, found := groupOf[key]; !found {
			groupOf[key], groups = len(groups), append(groups, nil)
		}
		groups[groupOf[key]] = append(groups[groupOf[key]], &result.Replies[i])
	}
	for _, replies := range groups {
		builder := model.NewBuilder()
		if err := builder.Observe(slices.Concat(data.Observations, replies[0].Query.Evidence)...); err != nil {
			return nil, err
		}
		network := asked{Network: builder.Network}
		for _, reply := range replies {
			nodes, err := reply.collect(model, builder)
			if err != nil {
				return nil, err
			}
			network.targets = append(network.targets, nodes...)
		}
		if err := network.answer(ctx, replies, options); err != nil {
			return nil, err
		}
		result.networks = append(result.networks, network)
	}
	return result, nil
}

// collect gives the reply an empty answer for each atom, and returns their nodes.
func (r *Reply) collect(model *support.Model, builder *support.Builder) (nodes []bayes.NodeID, err error) {
	for _, pattern := range r.Query.Atoms {
		atoms := []blp.Atom{pattern}
		if !(blp.Term{Args: pattern.Args}).IsGround() {
			atoms, err = model.Instances(pattern, r.Query.Pos)
			if err != nil {
				return nil, err
			}
			if len(atoms) == 0 {
				return nil, logic.Errorf(r.Query.Pos, "%s is undefined: no clause derives any instance of it", pattern)
			}
		}
		for _, a := range atoms {
			v, err := builder.Add(a, r.Query.Pos)
			if err != nil {
				return nil, err
			}
			nodes = append(nodes, v)
			r.Answers = append(r.Answers, Answer{Atom: a, Observed: builder.Network.Nodes[v].Observed})
		}
	}
	return nodes, nil
}

func (n asked) answer(ctx context.Context, replies []*Reply, options Options) error {
	for v, node := range n.Nodes {
		for _, cause := range node.Causes {
			if cause.Clause.Rows == nil {
				return logic.Errorf(cause.Clause.Pos, "%s needs this clause, which has no distribution; give it one after \"~\", or fit one", n.Atom(bayes.NodeID(v)))
			}
		}
	}
	extended, targets := *n.Network, slices.Clone(n.targets)
	if rest := n.targets; options.Joint {
		for _, reply := range replies {
			node, err := n.tuple(rest[:len(reply.Answers)], reply.Query.Pos)
			if err != nil {
				return err
			}
			targets, rest = append(targets, bayes.NodeID(len(extended.Nodes))), rest[len(reply.Answers):]
			extended.Nodes = append(extended.Nodes, node)
		}
		extended.Atom = func(v bayes.NodeID) blp.Atom {
			if int(v) >= len(n.Nodes) {
				return blp.Atom{Pred: extended.Nodes[v].Pred}
			}
			return n.Atom(v)
		}
	}
	marginals, err := extended.Infer(ctx, targets, options.Options)
	if err != nil {
		return err
	}
	for _, reply := range replies {
		for i := range reply.Answers {
			reply.Answers[i].Marginal, marginals = marginals[0], marginals[1:]
		}
	}
	for i, joint := range marginals {
		replies[i].Joint = joint
	}
	return nil
}

// tuple returns a node whose state is the combination of its parents' states.
func (n asked) tuple(parents []bayes.NodeID, pos logic.Pos) (bayes.Node, error) {
	var sizes []int32
	for _, v := range parents {
		if n.Nodes[v].Pred.Kind == blp.Real {
			return bayes.Node{}, logic.Errorf(pos, "a joint distribution takes discrete atoms, and %s is real", n.Atom(v))
		}
		sizes = append(sizes, int32(len(n.Nodes[v].Pred.States)))
	}
	if facts.CountTuples(sizes) > maxJointStates {
		return bayes.Node{}, logic.Errorf(pos, "the joint distribution has more than the limit of %d states", maxJointStates)
	}
	count := int(facts.CountTuples(sizes))
	pred := &blp.Predicate{Name: "the joint distribution", Kind: blp.Discrete, States: make([]string, count)}
	identity := &blp.Clause{Head: blp.Atom{Pred: pred}}
	// Each row is a window on one list with a 1 in its middle.
	window := make([]float64, 2*count)
	window[count] = 1
	for state := range count {
		identity.Rows = append(identity.Rows, blp.Row{P: window[count-state:][:count]})
	}
	return bayes.Node{Pred: pred, Causes: []bayes.Cause{{Clause: identity, Discrete: parents}}}, nil
}
