package linkpred

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/patterns"
	"github.com/athanor/athanor/progress"
)

// Predictor applies a model to a graph, which need not be the one that it was
// learned from. It is safe for concurrent use.
type Predictor struct {
	model *Model
	data  *Data
	index *index
	log   progress.Log

	mutex sync.Mutex
	// scorers holds those of the steps in prepared, which lists the oldest first.
	scorers  map[graph.Step]func() *scorer
	prepared []graph.Step
	idle     []*judge
}

// scorerBytes bounds the memory of the steps that a predictor keeps prepared.
const scorerBytes = 256 << 20

// questionsPerJob makes a job worth its hand-over.
const questionsPerJob = 256

// NewPredictor takes the training part of the data as what is known.
func NewPredictor(model *Model, data *Data, log progress.Log) (*Predictor, error) {
	relations := data.relations(patterns.Training)
	if len(relations) == 0 {
		return nil, errors.New("there are no training triples to predict from")
	}
	unknown := slices.DeleteFunc(slices.Clone(relations), func(name string) bool {
		_, known := model.findRelation(name)
		return known
	})
	if len(unknown) == len(relations) {
		return nil, errors.New("the model has none of the graph's relations, which are " + progress.Some(relations))
	}
	if len(unknown) > 0 {
		log.Warnf("the model does not know %s of the graph, whose triples are ignored: %s", progress.Count(len(unknown), "relation"), progress.Some(unknown))
	}
	if model.newPairsOnly {
		log.Notef("This model was learned to predict only pairs that no triple links yet.")
	}
	ix, err := data.index(model.relations, patterns.Training)
	if err != nil {
		return nil, err
	}
	cores := parallel.Workers(ix.Nodes())
	if err := memory.Check(float64(cores*(bytesPerNode*ix.Nodes()+ix.Count())), "predicting on %s", progress.Count(cores, "core")); err != nil {
		return nil, err
	}
	return &Predictor{model: model, data: data, index: ix, log: log, scorers: map[graph.Step]func() *scorer{}}, nil
}

func (m *Model) findRelation(name string) (graph.Predicate, bool) {
	number, found := slices.BinarySearch(m.relations, name)
	return graph.Predicate(number), found
}

// scorer prepares a step on first use, with one pass over the graph.
func (p *Predictor) scorer(step graph.Step) *scorer {
	p.mutex.Lock()
	get, ok := p.scorers[step]
	if !ok {
		get = sync.OnceValue(func() *scorer {
			rules := newRuleSet(step, p.model.steps[step].paths, p.model.leastMass)
			rules.recalled = p.model.recall(p.index, step, p.data.Listing)
			s := newScorer(p.index, rules, p.model.denseWeights(step))
			s.sort(p.index.entities)
			return s
		})
		if each := 8*p.index.Nodes() + 12*int(firstPath(p.index.steps())); len(p.prepared)*each > scorerBytes {
			delete(p.scorers, p.prepared[0])
			p.prepared = p.prepared[1:]
		}
		p.scorers[step], p.prepared = get, append(p.prepared, step)
	}
	p.mutex.Unlock()
	return get()
}

// borrow returns a judge, which must be given back.
func (p *Predictor) borrow() *judge {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if len(p.idle) == 0 {
		return newJudge(p.index)
	}
	j := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	return j
}

func (p *Predictor) giveBack(j *judge) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.idle = append(p.idle, j)
}

// asked is a question with its place in the caller's list.
type asked struct {
	question
	place int
}

// each considers every question and calls visit, from several cores. Questions are
// grouped by step, so that each step is prepared once.
func (p *Predictor) each(ctx context.Context, task string, questions []asked, visit func(j *judge, q asked)) error {
	slices.SortStableFunc(questions, func(a, b asked) int { return cmp.Compare(a.step, b.step) })
	var jobs [][]asked
	for rest := questions; len(rest) > 0; {
		n := 1
		for n < min(questionsPerJob, len(rest)) && rest[n].step == rest[0].step {
			n++
		}
		jobs, rest = append(jobs, rest[:n]), rest[n:]
	}
	var done atomic.Int64
	return parallel.Try(ctx, len(jobs), func(_, job int) error {
		j, s := p.borrow(), p.scorer(jobs[job][0].step)
		defer p.giveBack(j)
		for _, q := range jobs[job] {
			j.consider(q.question, s)
			visit(j, q)
		}
		p.log.Step(task, int(done.Add(int64(len(jobs[job])))), len(questions))
		return nil
	})
}
