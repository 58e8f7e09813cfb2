package bayes

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/athanor/athanor/blp"
)

// Options adjusts Infer.
type Options struct {
	// NoExact samples even what could be solved exactly.
	NoExact bool
	// Samples is the number drawn for each sampled piece. Zero picks one by the
	// size of the piece.
	Samples int
	Seed    uint64
}

// Marginal is the distribution of one node given the evidence.
type Marginal struct {
	// P holds the probability of each state of a discrete node.
	P []float64
	// Mean and Variance describe a real node. Unless Normal is set, its
	// distribution may be a mixture.
	Mean, Variance float64
	Normal         bool
	// Errors holds the standard error of each P, or of Mean. It is nil if the
	// answer is exact.
	Errors []float64
}

type inference struct {
	*compiler
	evaluator
	Options
	ctx context.Context
	// wanted holds the result of each unobserved target, and nil for other nodes.
	wanted []*Marginal
	needed []bool
}

// Infer returns the distribution of each target. It fails if the evidence is
// impossible.
func (n *Network) Infer(ctx context.Context, targets []NodeID, options Options) ([]Marginal, error) {
	in := &inference{
		compiler: n.newCompiler(), Options: options, ctx: ctx,
		wanted: make([]*Marginal, len(n.Nodes)), needed: make([]bool, len(n.Nodes)),
	}
	marginals := make([]Marginal, len(targets))
	for i, v := range targets {
		node := &n.Nodes[v]
		switch {
		case !node.Observed:
			in.wanted[v] = &marginals[i]
		case node.Pred.Kind == blp.Real:
			marginals[i].Mean = node.Value
		default:
			marginals[i].P = make([]float64, len(node.Pred.States))
			marginals[i].P[int(node.Value)] = 1
		}
	}
	for _, piece := range in.pieces() {
		if err := in.solve(piece); err != nil {
			return nil, err
		}
	}
	for i, v := range targets {
		if in.wanted[v] != nil {
			marginals[i] = *in.wanted[v]
		}
	}
	return marginals, nil
}

// maxWideTargets is how many targets of a piece may prove too wide alone before
// the rest are sampled untried.
const maxWideTargets = 3

// solve tries the whole piece exactly, then each target with only what it
// depends on, and samples those that remain.
func (in *inference) solve(piece []NodeID) error {
	targets := slices.DeleteFunc(slices.Clone(piece), func(v NodeID) bool { return in.wanted[v] == nil })
	if done, err := in.exactly(piece, targets); done || err != nil {
		return err
	}
	var wide []NodeID
	for _, v := range targets {
		if len(targets) > 1 && len(wide) < maxWideTargets {
			done, err := in.exactly(in.ancestors(piece, v), []NodeID{v})
			if err != nil {
				return err
			}
			if done {
				continue
			}
		}
		wide = append(wide, v)
	}
	if len(wide) == 0 && len(targets) > 0 {
		return nil
	}
	return in.sample(in.ancestors(piece, wide...), wide)
}

// ancestors returns the nodes of a piece that its evidence and the targets need.
func (in *inference) ancestors(piece []NodeID, targets ...NodeID) []NodeID {
	for _, v := range targets {
		in.needed[v] = true
	}
	var kept []NodeID
	for _, v := range slices.Backward(piece) {
		if in.needed[v] || in.Nodes[v].Observed {
			kept = append(kept, v)
			in.Nodes[v].eachParent(func(parent NodeID) { in.needed[parent] = true })
		}
		in.needed[v] = false
	}
	slices.Reverse(kept)
	return kept
}

func (in *inference) exactly(piece, targets []NodeID) (done bool, err error) {
	if err := in.ctx.Err(); err != nil || in.NoExact && len(targets) > 0 {
		return false, err
	}
	k := in.compile(piece)
	if !k.prepare() {
		return false, nil
	}
	if err := in.check(piece, in.sum(k)); err != nil || len(targets) == 0 {
		return true, err
	}
	in.solver.Distribute()
	for _, v := range targets {
		if in.Nodes[v].Pred.Kind == blp.Discrete {
			in.wanted[v].P = slices.Clone(in.solver.Marginal(in.places[v]))
		}
	}
	for i, b := range k.blocks {
		results := make([]Marginal, len(b.unknowns))
		total, count := 0.0, 0
		in.components(k, i, func(share float64) {
			total, count = total+share, count+1
			for u := range results {
				m, step := &results[u], b.mean[u]-results[u].Mean
				m.Mean += step * share / total
				m.Variance += share * (*b.at(int32(u), int32(u)) + step*(b.mean[u]-m.Mean))
			}
		})
		for u, v := range b.unknowns {
			if _, asked := slices.BinarySearch(targets, v); asked {
				*in.wanted[v] = Marginal{Mean: results[u].Mean, Variance: results[u].Variance / total, Normal: count == 1}
				if sum := results[u].Mean + results[u].Variance; math.IsNaN(sum) || math.IsInf(sum, 0) {
					return true, in.outOfRange(v)
				}
			}
		}
	}
	return true, nil
}

func (n *Network) outOfRange(v NodeID) error {
	return fmt.Errorf("the distribution of %s passes the range or the precision of floating point", n.Atom(v))
}

// check names the evidence behind a probability of 0: the first observation that
// contradicts those before it.
func (c *compiler) check(piece []NodeID, logProbability float64) error {
	switch {
	case math.IsNaN(logProbability) || math.IsInf(logProbability, 1):
		return c.outOfRange(piece[len(piece)-1])
	case !math.IsInf(logProbability, -1):
		return nil
	}
	var e evaluator
	culprit := sort.Search(len(piece)-1, func(last int) bool {
		k := c.compile(piece[:last+1])
		return k.prepare() && math.IsInf(e.sum(k), -1)
	})
	message := "the evidence has probability 0: " + c.label(piece[culprit]) + " is impossible"
	if others := c.evidence(piece[:culprit+1], piece[culprit]); others != "" {
		message += " given " + others
	}
	return fmt.Errorf("%s", message)
}

// maxNamed is how many observations a message lists.
const maxNamed = 6

// evidence lists the last observations, but one, that bear on a piece.
func (n *Network) evidence(piece []NodeID, except NodeID) string {
	var observed []NodeID
	note := func(v NodeID) {
		if n.Nodes[v].Observed && v != except {
			observed = append(observed, v)
		}
	}
	for _, v := range piece {
		note(v)
		n.Nodes[v].eachParent(note)
	}
	slices.Sort(observed)
	observed = slices.Compact(observed)
	var labels []string
	for _, v := range observed[max(0, len(observed)-maxNamed):] {
		labels = append(labels, n.label(v))
	}
	if len(observed) > maxNamed {
		labels = append(labels, fmt.Sprintf("and %d more", len(observed)-maxNamed))
	}
	return strings.Join(labels, ", ")
}
