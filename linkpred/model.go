package linkpred

import (
	"slices"

	"github.com/athanor/athanor/graph"
)

// MaxLength is the most steps that the body of a rule may have.
const MaxLength = 6

// Model holds weighted rules for both ends of every relation. It is never
// changed, and is safe for concurrent use.
type Model struct {
	// relations holds the names, in bytewise order. Steps are numbered by it.
	relations []string
	// newPairsOnly says that training hid all triples between a question's two entities.
	newPairsOnly bool
	// leastMass is the share of a random walk below which it is dropped.
	leastMass float32
	steps     []stepModel
}

// Relations lists the relations that the model predicts, in bytewise order.
func (m *Model) Relations() []string { return slices.Clone(m.relations) }

// stepModel is what answers the questions of one step.
type stepModel struct {
	paths     []pathRule
	constants []constantRule
	// weights holds those that are not zero.
	weights []term
}

// Counts describes a rule on the training triples.
type Counts struct {
	// Support is the number of distinct pairs that satisfy the body.
	Support int64
	// Judged counts those whose asking entity has some answer, and Hits those that
	// satisfy the head.
	Judged, Hits int64
	// Estimated says that the counts come from a sample.
	Estimated bool
}

// Confidence is the share of the body's pairs for which the head holds.
func (c Counts) Confidence() float64 { return float64(c.Hits) / float64(max(1, c.Support)) }

// PCAConfidence is Confidence under the partial completeness assumption of AMIE
// (Galárraga and others 2013): an entity without any answer counts neither way.
func (c Counts) PCAConfidence() float64 { return float64(c.Hits) / float64(max(1, c.Judged)) }

// pathRule says that a step leads where a path does.
type pathRule struct {
	body graph.Path
	// coverage is the share of the relation's triples that the path explains.
	coverage float32
	counts   Counts
	// meanMass is the mean chance of a random walk along the path to end at a hit.
	meanMass float32
}

// constantRule says that a step leads to answer from the entities that the step
// body leads from to constant.
type constantRule struct {
	body             graph.Step
	constant, answer string
	counts           Counts
}

// denseWeights returns a weight for each feature of a step.
func (m *Model) denseWeights(step graph.Step) []vector {
	weights := make([]vector, int(firstPath(len(m.steps)))+len(m.steps[step].paths))
	for _, t := range m.steps[step].weights {
		weights[t.feature] = t.vector
	}
	return weights
}

func sparseWeights(weights []vector) (terms []term) {
	for f, w := range weights {
		if w != (vector{}) {
			terms = append(terms, term{feature(f), w})
		}
	}
	return terms
}
