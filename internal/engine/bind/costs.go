package bind

import (
	"github.com/athanor/athanor/facts"
)

// Cost estimates the work that one weight causes.
type Cost struct {
	// Groundings counts the substitutions of its clauses, and Steps the bindings
	// that the joins are expected to try instead.
	Groundings, Steps float64
}

// Add adds another cost.
func (c *Cost) Add(other Cost) {
	c.Groundings += other.Groundings
	c.Steps += other.Steps
}

// CostsOf shares each clause's estimated steps among its weights.
func (w *World) CostsOf(weights int, stepsOf func(c *Clause) (float64, error)) ([]Cost, error) {
	costs := make([]Cost, weights)
	for _, c := range w.Clauses {
		steps, err := stepsOf(c)
		if err != nil {
			return nil, w.Program.Blame(c.Members[0].Weight, err)
		}
		for _, m := range c.Members {
			costs[m.Weight].Add(Cost{facts.CountTuples(c.Side.Sizes[:c.firstSlot]), steps / float64(len(c.Members))})
		}
	}
	for _, f := range w.Wholes {
		in, atoms := w.newInstantiator(f, Numbering{})
		if in != nil {
			costs[f.Weight].Add(Cost{facts.CountTuples(in.sizesOf(in.freeVars())), atoms})
		}
	}
	return costs, w.Context.Err()
}
