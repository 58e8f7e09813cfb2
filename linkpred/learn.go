package linkpred

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/patterns"
	"github.com/athanor/athanor/progress"
)

// Options adjusts Learn. The zero value lets it choose everything.
type Options struct {
	// Length is the most steps of a rule's body, up to MaxLength.
	Length int
	// Rules is the most path rules for each end of a relation.
	Rules int
	// Effort scales the number of training triples that are sampled. Zero means 1.
	Effort float64
	// KeepLinkedPairs keeps predicting triples between entities that another triple
	// joins, even if the validation part has none.
	KeepLinkedPairs bool
	Seed            uint64
	Log             progress.Log
}

// plan says how hard learning tries.
type plan struct {
	length, rules int
	// leastMass is the share of a random walk below which it is dropped.
	leastMass float32
	// density times the root of a relation's size is its number of training
	// questions. If error falls as one over that number, no other division of a
	// total leaves less error on all triples.
	density float64
	// questionWork is what a training question took in the trial.
	questionWork float64
}

func (p plan) quota(size int) quota {
	return quota{int(min(math.MaxInt32/4, math.Ceil(p.density*math.Sqrt(float64(size))))), p.questionWork}
}

// learner holds what all cores share.
type learner struct {
	*index
	options      Options
	names        *graph.Listing
	newPairsOnly bool
	workers      []*worker
}

// worker is the space of one core.
type worker struct {
	*sampler
	miner *miner
}

// bytesPerNode bounds a core's tables by entity.
const bytesPerNode = 64

// Learn mines rules from the training part and fits their weights. The validation
// part, or else a slice of training, only settles what Options leaves open. The
// testing part is ignored. The result is the same on any number of cores.
func Learn(ctx context.Context, data *Data, options Options) (*Model, error) {
	if options.Length < 0 || options.Length > MaxLength {
		return nil, fmt.Errorf("Options.Length must lie between 1 and %d", MaxLength)
	}
	if options.Rules < 0 || options.Effort < 0 || math.IsNaN(options.Effort) {
		return nil, errors.New("Options.Rules and Options.Effort must be positive")
	}
	relations := data.relations(patterns.Training)
	if len(relations) == 0 {
		return nil, errors.New("there are no training triples")
	}
	ix, err := data.index(relations, patterns.Training)
	if err != nil {
		return nil, err
	}
	validation, err := data.index(relations, patterns.Validation)
	if err != nil {
		return nil, err
	}
	l := &learner{index: ix, options: options, names: data.Listing, workers: make([]*worker, parallel.Workers(ix.steps()))}
	perCore := bytesPerNode*ix.Nodes() + ix.Count() + 16*min(maxTerms, 1000*ix.Len())
	if err := memory.Check(float64(len(l.workers)*perCore), "learning on %s", progress.Count(len(l.workers), "core")); err != nil {
		return nil, err
	}
	options.Log.Notef("Learning from %s of %s.", progress.Count(ix.Len()/2, "triple"), progress.Count(len(relations), "relation"))
	l.newPairsOnly = !options.KeepLinkedPairs && l.holdsOutNewPairs(validation)
	p, err := l.choosePlan(ctx, validation)
	if err != nil {
		return nil, err
	}
	m := &Model{relations: relations, newPairsOnly: l.newPairsOnly, leastMass: p.leastMass, steps: make([]stepModel, ix.steps())}
	if err := l.learnAll(ctx, m, p); err != nil {
		return nil, err
	}
	return m, nil
}

func (l *learner) worker(number int) *worker {
	if l.workers[number] == nil {
		l.workers[number] = &worker{newSampler(newJudge(l.index)), newMiner(l.index)}
	}
	return l.workers[number]
}

// random returns a generator that depends on nothing but the seed and the step.
func (l *learner) random(step graph.Step) *rand.Rand {
	return rand.New(rand.NewPCG(l.options.Seed, uint64(step)))
}

// sample returns up to limit of a step's triples as questions that hide them, in random order.
func (ix *index) sample(step graph.Step, limit int, wholePair bool, random *rand.Rand) []question {
	left := ix.sizes[step]
	questions := make([]question, 0, min(limit, left))
	for _, c := range ix.cohorts[step] {
		for _, from := range c.entities {
			for i := range c.edges {
				if random.IntN(left) < limit-len(questions) {
					questions = append(questions, question{from, step, ix.Follow(from, step)[i].Node(), wholePair})
				}
				left--
			}
		}
	}
	random.Shuffle(len(questions), func(i, j int) { questions[i], questions[j] = questions[j], questions[i] })
	return questions
}

func (l *learner) learnAll(ctx context.Context, m *Model, p plan) error {
	// The largest go first, so that no core is left with one at the end.
	steps := make([]graph.Step, l.steps())
	for i := range steps {
		steps[i] = graph.Step(i)
	}
	slices.SortStableFunc(steps, func(a, b graph.Step) int { return cmp.Compare(l.sizes[b], l.sizes[a]) })

	var done, fitted atomic.Int64
	err := parallel.Try(ctx, len(steps)/2, func(worker, job int) error {
		step := steps[2*job]
		questions := l.sample(step, p.quota(l.sizes[step]).questions, l.newPairsOnly, l.random(step))
		rules := l.worker(worker).miner.mine(ctx, questions, p)
		m.steps[step].paths, m.steps[step.Reverse()].paths = rules[0], rules[1]
		l.options.Log.Step("Mining", int(done.Add(1)), len(steps)/2)
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	paths := 0
	for _, step := range steps {
		paths += len(m.steps[step].paths)
	}
	done.Store(0)
	err = parallel.Try(ctx, len(steps), func(worker, job int) error {
		w, step := l.worker(worker), steps[job]
		s, random := &m.steps[step], l.random(step+graph.Step(l.steps()))
		limit := p.quota(l.sizes[step])
		questions := l.sample(step, limit.mostQuestions(), l.newPairsOnly, random)
		weights, used := w.fit(ctx, questions, limit, newRuleSet(step, s.paths, p.leastMass), random)
		fitted.Add(int64(used))
		s.weights = sparseWeights(weights)
		s.constants = w.strongestConstants(questions[:max(1, used)], weights, l.names)
		for i := range s.paths {
			w.measure(step, &s.paths[i], measuringWork/paths)
		}
		l.options.Log.Step("Fitting", int(done.Add(1)), len(steps))
		return ctx.Err()
	})
	if err == nil {
		l.options.Log.Notef("Fitted %s to %s.", progress.Count(paths, "path rule"), progress.Count(int(fitted.Load()), "hidden answer"))
	}
	return err
}
