package bayes

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/internal/engine/elimination"
)

// world gives every node a value.
type world struct {
	nodes  []Node
	values []float64
	random *rand.Rand
	odds   []float64
}

func (n *Network) newWorld(random *rand.Rand) *world {
	w := &world{nodes: n.Nodes, values: make([]float64, len(n.Nodes)), random: random}
	for v := range n.Nodes {
		w.values[v] = n.Nodes[v].Value
	}
	return w
}

// Draw samples a value for every node, as if there were no evidence.
func (n *Network) Draw(random *rand.Rand) []float64 {
	w := n.newWorld(random)
	for v := range n.Nodes {
		w.draw(NodeID(v))
	}
	return w.values
}

func (w *world) row(c *Cause) *blp.Row {
	row := 0
	for _, parent := range c.Discrete {
		row = row*len(w.nodes[parent].Pred.States) + int(w.values[parent])
	}
	return &c.Clause.Rows[row]
}

func (w *world) normal(c *Cause) (mean, variance float64) {
	row := w.row(c)
	mean = row.Intercept
	for i, parent := range c.Real {
		mean += row.Weights[i] * w.values[parent]
	}
	return mean, row.Variance
}

// anyCause returns the probability that some cause of a noisy-or node fires, and
// that none does.
func (w *world) anyCause(node *Node) (some, none float64) {
	none = 1
	for i := range node.Causes {
		p := w.row(&node.Causes[i]).P
		some, none = some+none*p[blp.True], none*p[blp.False]
	}
	return some, none
}

// draw gives a node a value from its distribution given its parents.
func (w *world) draw(v NodeID) {
	node := &w.nodes[v]
	if node.Pred.Combine == blp.NoisyOr {
		w.values[v] = blp.False
		if some, _ := w.anyCause(node); w.random.Float64() < some {
			w.values[v] = blp.True
		}
		return
	}
	cause := &node.Causes[0]
	if len(node.Causes) > 1 {
		cause = &node.Causes[w.random.IntN(len(node.Causes))]
	}
	if node.Pred.Kind == blp.Real {
		mean, variance := w.normal(cause)
		w.values[v] = mean + math.Sqrt(variance)*w.random.NormFloat64()
	} else {
		w.values[v] = float64(elimination.Pick(w.row(cause).P, w.random.Float64()))
	}
}

// logDensity returns that of some nodes' values given their parents'.
func (w *world) logDensity(nodes ...NodeID) float64 {
	total := 0.0
	for _, v := range nodes {
		node, value := &w.nodes[v], w.values[v]
		p := 0.0
		switch {
		case node.Pred.Combine == blp.NoisyOr:
			some, none := w.anyCause(node)
			p = some
			if value == blp.False {
				p = none
			}
		case node.Pred.Kind == blp.Discrete:
			for i := range node.Causes {
				p += w.row(&node.Causes[i]).P[int(value)] / float64(len(node.Causes))
			}
		default:
			logs := make([]float64, len(node.Causes))
			for i := range logs {
				mean, variance := w.normal(&node.Causes[i])
				logs[i] = -((value-mean)*(value-mean)/variance + math.Log(2*math.Pi*variance)) / 2
			}
			total, p = total+floats.LogSumExp(logs), 1/float64(len(logs))
		}
		total += math.Log(p)
	}
	return total
}

// resample moves one node given all others: a Gibbs step if it is discrete, and
// otherwise a Metropolis step that proposes from its parents.
func (w *world) resample(v NodeID, children []NodeID) {
	if w.nodes[v].Pred.Kind == blp.Real {
		old, before := w.values[v], w.logDensity(children...)
		w.draw(v)
		if !(math.Log(w.random.Float64()) < w.logDensity(children...)-before) {
			w.values[v] = old
		}
		return
	}
	w.odds = w.odds[:0]
	for state := range w.nodes[v].Pred.States {
		w.values[v] = float64(state)
		w.odds = append(w.odds, w.logDensity(v)+w.logDensity(children...))
	}
	elimination.Normalise(w.odds)
	w.values[v] = float64(elimination.Pick(w.odds, w.random.Float64()))
}
