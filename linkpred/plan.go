package linkpred

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/internal/parallel"
)

// ladder lists the plans that are tried, cheapest first. Dense graphs and those
// with hubs gain little beyond the first, and sparse ones need the last. Within a
// plan, each relation's own samples decide which lengths are worth a place.
var ladder = []plan{
	{length: 5, rules: 50, leastMass: 4e-3},
	{length: 5, rules: 200, leastMass: 1.5e-3},
	{length: 6, rules: 800, leastMass: 5e-4},
}

// Work is counted in edges, entities and features that are looked at, never by the
// clock, so that a seed always gives the same model. A unit takes some 10 ns, and
// several times that in a graph which outgrows the cache.
const (
	// fullDensity is the plan's density unless that would pass maxFittingWork.
	fullDensity, maxFittingWork = 15, 4e9
	// maxQuestionWork keeps a question well under a millisecond.
	maxQuestionWork = 35_000
)

const (
	// A trial learns both ends of trialRelations relations, each from at most
	// trialQuestions, and is judged on at most trialJudgements.
	trialRelations, trialQuestions, trialJudgements = 5, 300, 200
	// lastUsefulRank is where a trial stops telling ranks apart.
	lastUsefulRank = 100
)

// trialRelation holds the forward questions of one relation in a trial.
type trialRelation struct {
	step graph.Step
	// heldOut has its answers as hidden ones, whether or not training holds them.
	training, heldOut []question
}

// trial is the outcome of trying a plan.
type trial struct {
	// losses holds the logarithm of each held-out answer's rank, which is far less
	// noisy than its reciprocal.
	losses []float64
	// work is the mean for a training question.
	work float64
}

// choosePlan climbs the ladder while that helps on held-out triples.
func (l *learner) choosePlan(ctx context.Context, validation *index) (plan, error) {
	relations, source := l.trialRelations(validation), "the validation part"
	if validation.Len() == 0 {
		source = "a slice of training"
	}
	var (
		chosen plan
		best   trial
	)
	for rung, p := range ladder {
		p.length = cmp.Or(l.options.Length, p.length)
		p.rules = cmp.Or(l.options.Rules, p.rules)
		l.options.Log.Step("Trying", rung, len(ladder))
		t, err := l.try(ctx, relations, p)
		if err != nil {
			return plan{}, err
		}
		if rung > 0 && (t.work > maxQuestionWork || !t.beats(best)) {
			break
		}
		chosen, best = p, t
		if t.work > maxQuestionWork {
			break
		}
	}
	roots := 0.0
	for _, size := range l.sizes {
		roots += math.Sqrt(float64(size))
	}
	chosen.questionWork = best.work
	chosen.density = cmp.Or(l.options.Effort, 1) * min(fullDensity, maxFittingWork/(1+best.work*roots))
	l.options.Log.Notef("By %s: up to %d paths of up to %d steps for each end of a relation.", source, chosen.rules, chosen.length)
	return chosen, nil
}

// beats reports whether a trial's gain exceeds its standard error.
func (t trial) beats(other trial) bool {
	gains := make([]float64, len(t.losses))
	for i, loss := range t.losses {
		gains[i] = other.losses[i] - loss
	}
	mean, deviation := stat.MeanStdDev(gains, nil)
	return mean > stat.StdErr(deviation, float64(len(gains)))
}

// trialRelations draws relations in proportion to their held-out triples.
func (l *learner) trialRelations(validation *index) (relations []trialRelation) {
	source := validation
	if validation.Len() == 0 {
		source = l.index
	}
	passed, drawn := 0, 0
	for step := graph.Step(0); int(step) < l.steps(); step += 2 {
		passed += source.sizes[step]
		draws := (2*trialRelations*passed+source.Len()/2)/source.Len() - drawn
		if draws == 0 {
			continue
		}
		drawn += draws
		random, judgements := l.random(step), draws*trialJudgements
		r := trialRelation{step: step, training: l.sample(step, draws*trialQuestions+judgements, l.newPairsOnly, random)}
		if source == validation {
			r.heldOut = slices.DeleteFunc(validation.sample(step, judgements, false, random), func(q question) bool {
				return leadsTo(l.Follow(q.from, step), q.hidden)
			})
		} else {
			cut := min(judgements, len(r.training)/3)
			r.heldOut, r.training = r.training[:cut], r.training[cut:]
		}
		r.training = r.training[:min(len(r.training), draws*trialQuestions)]
		relations = append(relations, r)
	}
	return relations
}

func (l *learner) try(ctx context.Context, relations []trialRelation, p plan) (trial, error) {
	rules := make([][2][]pathRule, len(relations))
	err := parallel.Try(ctx, len(relations), func(worker, job int) error {
		rules[job] = l.worker(worker).miner.mine(ctx, relations[job].training, p)
		return nil
	})
	if err != nil {
		return trial{}, err
	}
	trials := make([]trial, 2*len(relations))
	err = parallel.Try(ctx, len(trials), func(worker, job int) error {
		w, r := l.worker(worker), relations[job/2]
		if job%2 == 1 {
			r = trialRelation{r.step.Reverse(), reversed(r.training), reversed(r.heldOut)}
		}
		set, before := newRuleSet(r.step, rules[job/2][job%2], p.leastMass), w.work
		weights, _ := w.fit(ctx, r.training, quota{questions: len(r.training)}, set, l.random(r.step))
		s := newScorer(l.index, set, weights)
		trials[job].work = float64(w.work - before)
		s.sort(l.entities)
		for _, q := range r.heldOut {
			trials[job].losses = append(trials[job].losses, math.Log(min(lastUsefulRank, w.rankOfHeldOut(q, s))))
		}
		return ctx.Err()
	})
	var all trial
	questions := 1
	for job, t := range trials {
		all.losses = append(all.losses, t.losses...)
		all.work += t.work
		questions += len(relations[job/2].training)
	}
	all.work /= float64(questions)
	return all, err
}

func reversed(questions []question) []question {
	back := make([]question, len(questions))
	for i, q := range questions {
		back[i] = question{q.hidden, q.step.Reverse(), q.from, q.wholePair}
	}
	return back
}

// rankOfHeldOut ranks a question's hidden answer, which the graph need not hold.
func (j *judge) rankOfHeldOut(q question, s *scorer) float64 {
	answer := q.hidden
	if !leadsTo(j.Follow(q.from, q.step), answer) {
		q.hidden = nobody
	}
	j.consider(q, s)
	score := j.take(answer)
	if score == leftOut {
		return math.Inf(1)
	}
	return j.standing(score).Rank()
}

// surprisingAbsence is how many linked pairs must be expected before it means
// something that there is none. By chance that happens once in e^20 times.
const surprisingAbsence = 20

// holdsOutNewPairs reports whether the validation part was made to avoid the pairs
// that training links. Training questions must then be made likewise, or they
// would teach rules that can never apply.
func (l *learner) holdsOutNewPairs(validation *index) bool {
	if validation.Len() == 0 {
		return false
	}
	triples := make([]int32, l.Nodes()) // between the current node and each other
	shared, heldOut := 0, 0
	for _, node := range l.entities {
		for _, edge := range l.Of(node) {
			triples[edge.Node()]++
		}
		triples[node] = 0
		for _, edge := range validation.Of(node) {
			if triples[edge.Node()] > 0 {
				return false
			}
			heldOut++
		}
		for _, edge := range l.Of(node) {
			if triples[edge.Node()] > 1 {
				shared += int(triples[edge.Node()])
			}
			triples[edge.Node()] = 0
		}
	}
	expected := float64(shared) / float64(l.Len()) * float64(heldOut/2)
	if expected < surprisingAbsence {
		return false
	}
	l.options.Log.Notef("No validation triple joins two entities that training already links, where about %.0f would by chance. "+
		"So the model learns to predict only new pairs; Options.KeepLinkedPairs turns that off.", expected)
	return true
}
