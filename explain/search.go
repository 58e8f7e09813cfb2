package explain

import (
	"container/heap"
	"context"
	"errors"
	"hash/maphash"
	"runtime"
	"slices"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/internal/parallel"
)

// path is a path that waits to be extended.
type path struct {
	steps []graph.Step
	// values holds only those that lead on.
	values []value
	// bound is the best score that an extension could have, and best is the
	// best among the path's own explanations.
	bound, best   float64
	priority, age int64
}

// frontier is a heap with the most promising path on top.
type frontier []*path

func (f frontier) Len() int      { return len(f) }
func (f frontier) Swap(i, j int) { f[i], f[j] = f[j], f[i] }
func (f *frontier) Push(p any)   { *f = append(*f, p.(*path)) }

func (f frontier) Less(i, j int) bool {
	return f[i].priority > f[j].priority || f[i].priority == f[j].priority && f[i].age < f[j].age
}

func (f *frontier) Pop() any {
	last := (*f)[len(*f)-1]
	*f = slices.Delete(*f, len(*f)-1, len(*f))
	return last
}

// search explains one group.
type search struct {
	*study
	universe
	limits  *limits
	workers []*worker

	frontier frontier
	found    int64
	// extended holds the fingerprints of paths, if nothing else ends the search.
	extended map[fingerprint]bool
	winners  *ranking
	parts    *ranking // nil unless explanations are combined

	rounds int
	stop   Stop
}

// worker is one core's scratch space.
type worker struct {
	*walker
	pacer
	values []value
	offer  candidate
}

// round is the outcome of extending one path. It counts only if it is complete.
type round struct {
	children       []*path
	winners, parts *ranking
	err            error
}

func newSearch(ctx context.Context, study *study, examples sample) *search {
	s := &search{
		study: study, universe: study.universeOf(examples), limits: newLimits(ctx, &study.Options),
		workers: make([]*worker, runtime.GOMAXPROCS(0)),
		winners: newRanking(study.graph, study.Top, study.MinimumScore, study.Fold),
	}
	if s.MaxLength == 0 && s.Rounds == 0 {
		s.extended = map[fingerprint]bool{}
	}
	if s.Combine {
		s.parts = newRanking(s.graph, poolSize, -1, true)
	}
	s.frontier = frontier{{values: s.starts(examples), bound: 1}}
	return s
}

// maxBatch bounds how many paths are extended between updates of the ranking.
const maxBatch = 256

// batchSize lets cores extend several paths at once. It starts small, since
// early rounds raise the bar for pruning most, and it ignores the number of
// cores, so that the result does too. Counted rounds go strictly one by one.
func (s *search) batchSize() int {
	if s.Rounds > 0 {
		return 1
	}
	return min(maxBatch, 4+s.rounds/2)
}

func (s *search) run() []*candidate {
	err := s.explore()
	if s.Combine && (err == nil || errors.Is(err, RoundLimit)) {
		err = errors.Join(s.combine(), err)
	}
	s.stop, _ = errors.AsType[Stop](err)
	s.frontier, s.workers = nil, nil
	return s.winners.settle()
}

func (s *search) explore() error {
	for {
		batch := s.next()
		if len(batch) == 0 {
			return nil
		}
		if s.Rounds > 0 && s.rounds == s.Rounds {
			return RoundLimit
		}
		if err := s.limits.check(); err != nil {
			return err
		}
		rounds := make([]round, len(batch))
		parallel.Each(len(batch), func(core, i int) {
			if s.workers[core] == nil {
				s.workers[core] = &worker{walker: newWalker(s.study, s.universe), pacer: pacer{limits: s.limits}}
			}
			rounds[i].err = s.extend(s.workers[core], batch[i], &rounds[i])
		})
		var stop error
		for i := range rounds {
			if rounds[i].err != nil {
				stop = rounds[i].err
			} else {
				s.accept(&rounds[i])
			}
		}
		if stop != nil {
			return stop
		}
		s.winners.tighten()
		s.Log.Step("Extending paths", s.rounds, s.Rounds)
	}
}

// next takes the paths to extend off the frontier.
func (s *search) next() (batch []*path) {
	for len(batch) < s.batchSize() && len(s.frontier) > 0 {
		p := heap.Pop(&s.frontier).(*path)
		if s.hopeless(p.bound, len(p.steps)) {
			continue
		}
		if s.extended != nil {
			mark := fingerprintOf(p.values)
			if s.extended[mark] {
				continue
			}
			s.extended[mark] = true
		}
		batch = append(batch, p)
	}
	return batch
}

func (s *search) accept(r *round) {
	s.rounds++
	s.winners.merge(r.winners)
	if s.Combine {
		s.parts.merge(r.parts)
	}
	for _, child := range r.children {
		s.found++
		child.age = s.found
		heap.Push(&s.frontier, child)
	}
}

// hopeless reports whether a path need not be extended, given the scores so far.
func (s *search) hopeless(bound float64, length int) bool {
	last := s.winners.last
	switch {
	case s.Combine:
		return false
	case bound < s.MinimumScore && s.Rounds == 0:
		return true // nothing below it would be returned, so only time is saved
	case last == nil:
		return false
	case s.Prune == GlobalLess:
		return bound < last.Score
	case s.Prune == GlobalLessOrEqual:
		// A tie still matters if it could displace a longer path.
		return bound < last.Score || bound == last.Score && length+1 >= last.length()
	}
	return false
}

// extend scores every path that is one step longer than the parent.
func (s *search) extend(w *worker, parent *path, r *round) error {
	r.winners = s.winners.branch()
	if s.Combine {
		r.parts = s.parts.branch()
	}
	if err := w.walk(parent.values, &w.pacer); err != nil {
		return err
	}
	if len(parent.steps) > 0 {
		slices.Sort(w.steps) // the order of meeting them depends on the file's format
	}
	for _, st := range w.steps {
		child := &path{steps: append(slices.Clip(parent.steps), st), bound: s.bound(w.reach(st))}
		goesOn := len(child.steps) != s.MaxLength && !s.hopeless(child.bound, len(child.steps))
		if !goesOn && !s.Combine && child.bound < r.winners.floor {
			continue
		}
		if err := s.score(w, child, goesOn, r); err != nil {
			return err
		}
		if !goesOn || s.Prune == PathLess && child.bound < child.best || s.Prune == PathLessOrEqual && child.bound <= child.best {
			continue
		}
		child.priority = s.priority(len(child.steps), w.values)
		child.values = slices.Clone(slices.DeleteFunc(w.values, func(v value) bool { return !s.leadsOn(v.node) }))
		if len(child.values) > 0 || s.Rounds > 0 { // a dead end still takes its turn
			r.children = append(r.children, child)
		}
	}
	return nil
}

// score offers a path's explanations to the round's rankings. If the path goes
// on, it leaves the path's values in w.values.
func (s *search) score(w *worker, p *path, goesOn bool, r *round) error {
	offer := func(test Test, node graph.Node, roots *roots) {
		if s.SkipCommon && s.coversAll(roots) {
			return
		}
		coverage := s.coverage(int(roots.positives), int(roots.negatives))
		p.best = max(p.best, coverage.Score)
		if coverage.Score < r.winners.floor && !s.Combine {
			return
		}
		w.offer = candidate{Coverage: coverage, merit: coverage.Score, roots: roots, steps: p.steps, test: test, node: node}
		r.winners.offer(&w.offer, w.merger)
		if s.Combine && roots.positives > 0 {
			w.offer.merit = s.promise(coverage)
			r.parts.offer(&w.offer, w.merger)
		}
	}
	w.values = w.values[:0]
	err := w.ends(p.steps[len(p.steps)-1], func(node graph.Node, sets []*roots) error {
		roots := w.unite(sets)
		if goesOn || s.Numeric {
			roots = w.keep(roots)
			w.values = append(w.values, value{node, roots})
		}
		offer(Equal, node, roots)
		return w.spend(len(sets) + len(roots.data))
	})
	if err == nil && s.Numeric {
		w.thresholds(w.values, offer)
	}
	return err
}

// fingerprint identifies a set of values with their roots. Among 2¹²⁸, two sets
// will not collide.
type fingerprint [2]uint64

var fingerprintSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func fingerprintOf(values []value) (sum fingerprint) {
	type pair struct {
		node  graph.Node
		roots string
	}
	for _, v := range values {
		for i, seed := range fingerprintSeeds {
			sum[i] += maphash.Comparable(seed, pair{v.node, v.roots.key()})
		}
	}
	return sum
}
