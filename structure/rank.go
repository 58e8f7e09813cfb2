package structure

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/athanor/athanor/internal/engine/elimination"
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
	// covariance is nil for a model too large to have one.
	covariance [][]float64
	// stage is the search's. Until ties have their turn, a chained clause is ranked by the target
	// that it predicts, and not by what true neighbours say of the chain's.
	stage stage

	mutex   sync.Mutex
	moments map[*view]func() *moments
}

// maxCoupledWeights bounds a covariance, whose size is the cost of each estimate.
const maxCoupledWeights = 400

func newRanker(s *state, stdDev float64, stage stage) *ranker {
	return &ranker{state: s, stage: stage, precision: 1 / (stdDev * stdDev), covariance: s.fit.Covariance(maxCoupledWeights), moments: map[*view]func() *moments{}}
}

// moments holds the score's derivatives in the log-odds of each cell of a view.
type moments struct {
	cells []moment
	// blocks is nil unless the cells are the atoms of blocks.
	blocks []inBlock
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
	m := &moments{cells: make([]moment, len(p.atoms))}
	if !p.pred.HasBlocks() {
		odds := make([][2]float64, len(logWeights))
		for id, logWeight := range logWeights {
			odds[id] = [2]float64{1 / (1 + math.Exp(-logWeight)), 1 / (1 + math.Exp(logWeight))}
		}
		for i, id := range t.of {
			m.cells[i] = newMoment(p.atoms[i], odds[id][0], odds[id][1])
			m.cells[i].coupling = t.choices.Tallies.Row(id)
		}
		return m
	}
	var sum accumulator
	sum.resize(len(s.state.fit.Weights))
	for number, b := range p.blocks {
		ids := t.of[b.from:b.to]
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
			a, cell := p.atoms[b.from+value], &m.cells[b.from+value]
			*cell = newMoment(a, chance, 1-chance)
			m.blocks = append(m.blocks, inBlock{number, chance * math.Sqrt(a.weight)})
			if s.covariance != nil {
				sum.addVector(t.choices.Tallies.Row(ids[value]), 1)
				sum.addVector(mean, -1)
				cell.coupling, cell.scale = sum.take().Clone(), a.weight*chance
			}
		}
	}
	return m
}

func (s *ranker) cellMoments(v *view) *moments {
	atoms, m := s.momentsOf(v.panel.whole).cells, &moments{cells: make([]moment, v.len())}
	var sum accumulator
	sum.resize(len(s.state.fit.Weights))
	for i := range m.cells {
		cell := &m.cells[i]
		for _, member := range v.atomsOf(int32(i)) {
			a := &atoms[member]
			cell.gradient, cell.spread, cell.noise = cell.gradient+a.gradient, cell.spread+a.spread, cell.noise+a.noise
			cell.rising, cell.falling = cell.rising+a.rising, cell.falling+a.falling
			if s.covariance != nil {
				sum.addVector(a.coupling, a.scale)
			}
		}
		cell.coupling, cell.scale = sum.take().Clone(), 1
	}
	return m
}

// minFreeShare is the least share of a clause's curvature that the model's own
// weights are taken to leave. Below it, the gradient is mostly the fit's rounding.
const minFreeShare = 1e-3

// estimate finds the gain with the other weights held, and scales it by the share
// of the clause's curvature that they would take up if they were free.
func (s *ranker) estimate(c *candidate, cross *accumulator) estimate {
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
		for k, i := range p.Index {
			cell, count := &m.cells[i], p.Value[k]
			along.add(count, cell)
			curvature += count * count * (cell.rising + cell.falling)
			spread += count * count * cell.spread
			noise += count * count * cell.noise
			if s.covariance != nil {
				cross.addVector(cell.coupling, count*cell.scale)
			}
		}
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
		if row := s.covariance[weight]; row != nil {
			free -= coupled.Value[k] * coupled.Dot(row)
		}
	}
	e.weight, e.gain = along.best(s.precision)
	e.gain *= (curvature + s.precision) / (max(free, minFreeShare*curvature) + s.precision)
	return e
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

func (p *profile) add(count float64, m *moment) {
	p.gradient += count * m.gradient
	rising, falling := m.rising, m.falling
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
	scratch := make([]accumulator, parallel.Workers(len(batches)))
	return parallel.Try(ctx, len(batches), func(worker, i int) error {
		for _, c := range batches[i] {
			c.estimate = s.estimate(c, &scratch[worker])
		}
		return nil
	})
}
