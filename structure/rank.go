package structure

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/sparse"
)

// estimate is what adding a clause promises, from the derivatives of the score at
// the weight 0.
type estimate struct {
	gain float64
	// nat is the gain that is worth one unit of log-likelihood as evidence. A clause
	// that has no true effect gains about half of it, and rarely ten times that.
	nat float64
	// weight is where a refit starts.
	weight float64
	// mainly is the panel that would gain most by itself, or nil.
	mainly *panel
}

// ranker estimates gains against one fitted model, in one pass over a clause's counts.
type ranker struct {
	state     *state
	precision float64
	// covariance gives nil for a model too large to have one.
	covariance func() [][]float64
	// stage is the search's. Until ties have their turn, a chained clause is ranked by the target
	// that it predicts, and not by what true neighbours say of the chain's.
	stage stage

	mutex   sync.Mutex
	moments map[*view]func() *moments
}

// maxCoupledWeights bounds a covariance, whose size is the cost of each estimate.
const maxCoupledWeights = 400

func newRanker(s *state, stdDev float64, stage stage) *ranker {
	covariance := sync.OnceValue(func() [][]float64 { return s.fit.Covariance(maxCoupledWeights) })
	return &ranker{state: s, stage: stage, precision: 1 / (stdDev * stdDev), covariance: covariance, moments: map[*view]func() *moments{}}
}

// moments holds the score's derivatives in the log-odds of each cell of a view.
type moments struct {
	// of holds each cell's place in kinds. Most atoms have the same derivatives as many others.
	of    []int32
	kinds []moment
	// blocks is nil unless the cells are the atoms of blocks.
	blocks []inBlock
}

// scratch is one worker's.
type scratch struct {
	sum  accumulator
	runs []run
	// open lists the kinds whose runs have cells.
	open []int32
}

// run is some cells of one kind that have the same count.
type run struct{ count, cells float64 }

// eachRun visits some cells, taking those together that have the same kind and count. Nil counts are all 1.
func (m *moments) eachRun(cells []int32, counts []float64, s *scratch, visit func(kind *moment, r run)) {
	if len(s.runs) < len(m.kinds) {
		s.runs = make([]run, len(m.kinds))
	}
	for k, cell := range cells {
		kind, count := m.of[cell], 1.0
		if counts != nil {
			count = counts[k]
		}
		r := &s.runs[kind]
		switch {
		case r.count == count:
			r.cells++
			continue
		case r.cells == 0:
			s.open = append(s.open, kind)
		default:
			visit(&m.kinds[kind], *r)
		}
		*r = run{count, 1}
	}
	for _, kind := range s.open {
		visit(&m.kinds[kind], s.runs[kind])
		s.runs[kind] = run{}
	}
	s.open = s.open[:0]
}

type moment struct {
	gradient float64
	// The curvature is rising plus falling, and the third derivative their difference.
	rising, falling float64
	// spread is the curvature plus the squared residuals. noise is the same with each
	// term's weight squared, as in the variance of the gradient.
	spread, noise float64
	// The cross derivatives with the model's weights are coupling times scale.
	coupling sparse.Vector
	scale    float64
}

type inBlock struct {
	block int
	// mass is the atom's probability times the root of its weight.
	mass float64
}

func (s *ranker) momentsOf(v *view) *moments {
	s.mutex.Lock()
	get := s.moments[v]
	if get == nil {
		get = sync.OnceValue(func() *moments {
			if v == v.panel.whole {
				return s.atomMoments(v.panel)
			}
			return s.cellMoments(v)
		})
		s.moments[v] = get
	}
	s.mutex.Unlock()
	return get()
}

func newMoment(a atom, p, q float64) moment {
	residual := -p
	if a.isTrue {
		residual = q
	}
	curvature, each := a.weight*p*q, a.weight/a.copies
	// A sampled atom's own residual stands for those of its copies, which adds noise.
	squared := a.weight * residual * residual
	noise := each * (curvature + (2*a.copies-1)*squared)
	return moment{gradient: a.weight * residual, rising: curvature * q, falling: curvature * p, spread: curvature + squared, noise: noise, scale: curvature}
}

func (s *ranker) atomMoments(p *panel) *moments {
	t := s.state.tallyings[p]
	logWeights := t.choices.Tallies.Dots(s.state.fit.Weights)
	m := &moments{of: make([]int32, len(p.atoms))}
	if !p.pred.HasBlocks() {
		// Atoms that weigh the same lie together, so the last one of a tally and truth value is kept.
		last := make([][2]int32, len(logWeights))
		for i, id := range t.of {
			a := &p.atoms[i]
			next := &last[id][network.TruthOf(a.isTrue)]
			if *next > 0 && p.atoms[*next-1].weight == a.weight && p.atoms[*next-1].copies == a.copies {
				m.of[i] = m.of[*next-1]
				continue
			}
			kind := newMoment(*a, 1/(1+math.Exp(-logWeights[id])), 1/(1+math.Exp(logWeights[id])))
			kind.coupling = t.choices.Tallies.Row(id)
			m.of[i], m.kinds, *next = int32(len(m.kinds)), append(m.kinds, kind), int32(i+1)
		}
		return m
	}
	var sum accumulator
	sum.resize(len(s.state.fit.Weights))
	// Blocks are alike if they have the same tallies, weights and truth. firsts holds where the kinds of each start.
	alike, firsts := sparse.NewSet(), []int32{sparse.Empty: 0}
	var key sparse.Vector
	var masses []float64
	m.blocks = make([]inBlock, len(p.atoms))
	for number, b := range p.blocks {
		atoms, ids := p.atoms[b.from:b.to], t.of[b.from:b.to]
		key.Reset()
		for value, id := range ids {
			key.Append(id, atoms[value].weight)
		}
		key.Append(int32(b.observed), atoms[0].copies)
		like := alike.Add(key)
		if int(like) == len(firsts) {
			firsts = append(firsts, int32(len(m.kinds)))
			chances := make([]float64, len(ids))
			for value, id := range ids {
				chances[value] = logWeights[id]
			}
			elimination.Normalise(chances)
			for value, id := range ids {
				sum.addVector(t.choices.Tallies.Row(id), chances[value])
			}
			mean := sum.take().Clone()
			for value, chance := range chances {
				kind := newMoment(atoms[value], chance, 1-chance)
				if s.covariance() != nil {
					sum.addVector(t.choices.Tallies.Row(ids[value]), 1)
					sum.addVector(mean, -1)
					kind.coupling, kind.scale = sum.take().Clone(), atoms[value].weight*chance
				}
				m.kinds, masses = append(m.kinds, kind), append(masses, chance*math.Sqrt(atoms[value].weight))
			}
		}
		for value := range ids {
			kind := firsts[like] + int32(value)
			m.of[b.from+value], m.blocks[b.from+value] = kind, inBlock{number, masses[kind]}
		}
	}
	return m
}

func (s *ranker) cellMoments(v *view) *moments {
	atoms, m := s.momentsOf(v.panel.whole), &moments{of: network.UpTo(int32(v.len())), kinds: make([]moment, v.len())}
	var own scratch
	own.sum.resize(len(s.state.fit.Weights))
	for i := range m.kinds {
		cell := &m.kinds[i]
		atoms.eachRun(v.atomsOf(int32(i)), nil, &own, func(a *moment, r run) {
			cell.gradient, cell.spread, cell.noise = cell.gradient+r.cells*a.gradient, cell.spread+r.cells*a.spread, cell.noise+r.cells*a.noise
			cell.rising, cell.falling = cell.rising+r.cells*a.rising, cell.falling+r.cells*a.falling
			if s.covariance() != nil {
				own.sum.addVector(a.coupling, r.cells*a.scale)
			}
		})
		cell.coupling, cell.scale = own.sum.take().Clone(), 1
	}
	return m
}

// minFreeShare is the least share of a clause's curvature that the model's own
// weights are taken to leave. Below it, the gradient is mostly the fit's rounding.
const minFreeShare = 1e-3

// estimate finds the gain with the other weights held, and scales it by the share
// of the clause's curvature that they would take up if they were free.
func (s *ranker) estimate(c *candidate, own *scratch) estimate {
	cross, covariance := &own.sum, s.covariance()
	var along profile
	var curvature, withinBlocks, spread, deviation, most float64
	var mainly *panel
	cross.resize(len(s.state.fit.Weights))
	for _, p := range c.parts {
		if p.literals > 1 && c.stage == chained && s.stage == chained {
			continue
		}
		m, noise := s.momentsOf(p.view), 0.0
		gradientBefore, spreadBefore := along.gradient, spread
		m.eachRun(p.Index, p.Value, own, func(cell *moment, r run) {
			along.add(r, cell)
			squares := r.cells * r.count * r.count
			curvature += squares * (cell.rising + cell.falling)
			spread += squares * cell.spread
			noise += squares * cell.noise
			if covariance != nil {
				cross.addVector(cell.coupling, r.cells*r.count*cell.scale)
			}
		})
		gradient := along.gradient - gradientBefore
		if gain := gradient * gradient / (spread - spreadBefore); gain > most {
			mainly, most = p.view.panel, gain
		}
		withinBlocks += m.covariances(p.Vector)
		// Pseudo-likelihood sees a ground clause once from each of its atoms, which
		// multiplies the variance of the gradient but not the curvature.
		deviation += math.Sqrt(float64(p.literals) * noise)
	}
	coupled := cross.take() // also on the early way out, since the next clause uses the accumulator
	e := estimate{nat: deviation * deviation / spread, mainly: mainly}
	if !(e.nat > 0) || math.IsInf(e.nat, 0) {
		return estimate{nat: 1} // every atom that it touches is certain
	}
	free := curvature - withinBlocks
	for k, weight := range coupled.Index {
		if row := covariance[weight]; row != nil {
			free -= coupled.Value[k] * coupled.Dot(row)
		}
	}
	e.weight, e.gain = along.best(s.precision)
	scale := (curvature + s.precision) / (max(free, minFreeShare*curvature) + s.precision)
	e.gain *= scale * keptOfStep(scale*e.weight) / keptOfStep(e.weight)
	return e
}

// keptOfStep returns the share of a quadratic's gain that rare atoms keep, if it takes some step in
// their log-odds. Without it, a few atoms that agree by chance would outrank real clauses.
func keptOfStep(step float64) float64 {
	const tiny = 1e-3 // below which rounding is larger than the loss
	t := max(math.Abs(step), tiny)
	return 2 * ((1+t)*math.Log1p(t) - t) / (t * t)
}

// covariances returns the curvature that is lost because two values of a block
// cannot both be true.
func (m *moments) covariances(counts sparse.Vector) (total float64) {
	if m.blocks == nil {
		return 0
	}
	block, before := -1, 0.0
	for k, i := range counts.Index {
		if m.blocks[i].block != block {
			block, before = m.blocks[i].block, 0
		}
		own := counts.Value[k] * m.blocks[i].mass
		total += 2 * own * before
		before += own
	}
	return total
}

// profile approximates the score along one weight. A quadratic would promise far
// too much for a rare atom, so each atom's term is a sum of two exponentials with
// its first three derivatives, and atoms whose counts have like sizes are pooled.
type profile struct {
	gradient float64
	classes  [sizeClasses]struct{ rising, falling float64 }
	used     int
}

// A class is a count's exponent and first two binary places, from 1 up to 2⁴⁰.
const (
	classShift  = 50
	firstClass  = 1023 << 2
	sizeClasses = 40 << 2
)

func (p *profile) add(r run, m *moment) {
	p.gradient += r.cells * r.count * m.gradient
	count, rising, falling := r.count, r.cells*m.rising, r.cells*m.falling
	if count < 0 {
		count, rising, falling = -count, falling, rising
	}
	class := min(max(int(math.Float64bits(count)>>classShift)-firstClass, 0), sizeClasses-1)
	p.classes[class].rising += count * count * rising
	p.classes[class].falling += count * count * falling
	p.used = max(p.used, class+1)
}

// best returns the weight of the highest score, and the gain there.
func (p *profile) best(precision float64) (weight, gain float64) {
	const steps, closeEnough = 50, 1e-3
	for range steps {
		gain = weight * (p.gradient - precision*weight/2)
		slope, curvature, steepest := p.gradient-precision*weight, precision, 0.0
		for class, c := range p.classes[:p.used] {
			if c.rising+c.falling == 0 {
				continue
			}
			size := math.Float64frombits(uint64(class+firstClass) << classShift)
			const maxExponent = 300
			t := min(max(weight*size, -maxExponent), maxExponent)
			up := math.Exp(t)
			gain -= (c.rising*(up-1-t) + c.falling*(1/up-1+t)) / (size * size)
			slope -= (c.rising*(up-1) + c.falling*(1-1/up)) / size
			curvature += c.rising*up + c.falling/up
			steepest = size
		}
		if slope*slope/curvature <= closeEnough*gain || slope == 0 {
			break
		}
		// A step moves no exponent by more than 2, so it never overshoots by much.
		weight += min(max(slope/curvature, -2/steepest), 2/steepest)
	}
	return weight, max(gain, 0)
}

// rank estimates candidates anew.
func (s *ranker) rank(ctx context.Context, candidates []*candidate) error {
	batches := slices.Collect(slices.Chunk(candidates, batchSize))
	scratch := make([]scratch, parallel.Workers(len(batches)))
	return parallel.Try(ctx, len(batches), func(worker, i int) error {
		for _, c := range batches[i] {
			c.estimate = s.estimate(c, &scratch[worker])
		}
		return nil
	})
}
