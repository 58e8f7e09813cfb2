package linkpred

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
)

// Weights maximise the chance that a softmax over candidates gives to each
// training question's hidden answer. The optimiser is AdaGrad (Duchi, Hazan and
// Singer 2011). Stopping after a few passes, and averaging, take the place of a penalty.

const (
	passes = 4
	// ruleRate bounds the change of a weight in one update. The general features
	// have far more data, and need far larger weights.
	ruleRate, generalRate = 0.05, 0.2
	// priorSquares keeps the first updates of a rare feature small.
	priorSquares = 0.3
	// leastUpdates gives a relation with few triples more passes, up to maxPasses.
	leastUpdates, maxPasses = 400, 40
	// snapshots is how many weights of the later half are averaged.
	snapshots = 32
	// negligibleMiss is the error below which a rival is left out of the gradient.
	negligibleMiss = 1e-3
	// draftShare of the questions yield the weights that draw the others' rivals.
	draftShare = 5
)

// firstWeights trusts every kind of rule a little, and favours frequent answers.
// A relation with few triples stays near that.
func firstWeights(features int) []vector {
	weights := make([]vector, features)
	for f := pathSum; f <= candidateMax; f++ {
		weights[f] = vector{0.15, 0.15, 0.15}
	}
	weights[answered] = vector{a: 0.5, b: 0.5}
	return weights
}

// quota says how many of its questions a fit uses.
type quota struct {
	// questions is their number if each takes the usual work.
	// Otherwise it is scaled by the ratio, to the power thrift.
	questions int
	usualWork float64
}

// thrift would be 1/2 if every step gained alike from more questions. But the costly
// ones are those from hubs, which repeat themselves and have low ranks anyway.
const thrift = 0.8

// mostQuestions is as many as a quota can come to.
func (q quota) mostQuestions() int { return 3 * q.questions }

// fit returns a weight for each feature, and how many questions it used. It stops
// early if ctx ends.
func (s *sampler) fit(ctx context.Context, questions []question, limit quota, rules *ruleSet, random *rand.Rand) (weights []vector, used int) {
	first := firstWeights(int(firstPath(s.steps())) + len(rules.paths))
	s.reset()
	s.forget(rules.step) // or the work would depend on what this core did before
	extend := func(batch []question, by []vector) []vector {
		if len(batch) == 0 {
			return by
		}
		s.addExamples(ctx, batch, newScorer(s.index, rules, by), random)
		return s.descend(first, random)
	}
	draft, before := min(len(questions), limit.questions)/draftShare, s.work
	weights, used = extend(questions[:draft], first), limit.questions
	if limit.usualWork > 0 && s.work > before {
		used = int(float64(used) * math.Pow(limit.usualWork*float64(draft)/float64(s.work-before), thrift))
	}
	used = min(len(questions), max(2*draft, used))
	return extend(questions[draft:used], weights), len(s.examples)
}

// descent is the state of AdaGrad.
type descent struct {
	*exampleSet
	weights, gradient, squares []vector
	// touched lists the features with a gradient, perhaps more than once.
	touched []feature
	chances []float32
}

// descend returns the mean of the later weights on the way from the first ones.
func (set *exampleSet) descend(first []vector, random *rand.Rand) []vector {
	if len(set.examples) == 0 {
		return first
	}
	d := &descent{exampleSet: set, weights: slices.Clone(first), gradient: make([]vector, len(first)), squares: make([]vector, len(first))}
	rounds := max(passes, min(maxPasses, leastUpdates/len(set.examples)))
	left := rounds * len(set.examples)
	spacing := max(1, left/2/snapshots)
	mean, taken := make([]vector, len(first)), float32(0)
	for range rounds {
		random.Shuffle(len(set.examples), func(i, j int) { set.examples[i], set.examples[j] = set.examples[j], set.examples[i] })
		for _, e := range set.examples {
			d.differentiate(e)
			d.update()
			left--
			if left%spacing == 0 && left/spacing < snapshots {
				taken++
				for f, w := range d.weights {
					mean[f] = mean[f].plus(1/taken, w.plus(-1, mean[f]))
				}
			}
		}
	}
	return mean
}

// differentiate adds the gradient of an example's loss.
func (d *descent) differentiate(e example) {
	rivals := d.rivals[e.first:e.end]
	d.chances = d.chances[:0]
	for _, r := range rivals {
		d.chances = append(d.chances, r.logCount+weigh(d.terms[r.first:r.end], d.weights))
	}
	softmax(d.chances)
	d.chances[0]--
	for i, r := range rivals {
		miss := d.chances[i]
		if -negligibleMiss < miss && miss < negligibleMiss {
			continue
		}
		for _, t := range d.terms[r.first:r.end] {
			g := &d.gradient[t.feature]
			if g.a == 0 {
				d.touched = append(d.touched, t.feature)
			}
			*g = g.plus(miss, t.vector)
		}
	}
}

// update moves the weights against the gradient, and clears it.
func (d *descent) update() {
	for _, f := range d.touched {
		g, s := d.gradient[f], &d.squares[f]
		*s = vector{s.a + g.a*g.a, s.b + g.b*g.b, s.c + g.c*g.c}
		scaled := vector{g.a / root(priorSquares+s.a), g.b / root(priorSquares+s.b), g.c / root(priorSquares+s.c)}
		rate := float32(ruleRate)
		if f < generalFeatures {
			rate = generalRate
		}
		d.weights[f], d.gradient[f] = d.weights[f].plus(-rate, scaled), vector{}
	}
	d.touched = d.touched[:0]
}

// softmax turns scores into chances.
func softmax(scores []float32) {
	best, total := slices.Max(scores), float32(0)
	for i, score := range scores {
		scores[i] = float32(odds(score, best))
		total += scores[i]
	}
	for i := range scores {
		scores[i] /= total
	}
}

func odds(score, against float32) float64 { return math.Exp(float64(score) - float64(against)) }

func weigh(terms []term, weights []vector) (score float32) {
	for _, t := range terms {
		score += t.dot(weights[t.feature])
	}
	return score
}
