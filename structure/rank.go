package structure

import (
	"context"
	"math"
	"slices"
	"sync"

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
	// besideUnits is the curvature along its weight that the unit clauses' would leave.
	besideUnits float64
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

// minFreeShare is the least share of a clause's curvature that the model's own
// weights are taken to leave. Below it, the gradient is mostly the fit's rounding.
const minFreeShare = 1e-3

// estimate finds the gain with the other weights held, and scales it by the share
// of the clause's curvature that they would take up if they were free.
func (s *ranker) estimate(c *candidate, own *scratch) estimate {
	cross, covariance := &own.sum, s.covariance()
	var along profile
	var curvature, withinBlocks, ofUnits, spread, deviation, most float64
	var mainly *panel
	cross.resize(len(s.state.fit.Weights))
	for _, p := range c.parts {
		if p.literals > 1 && c.stage == chained && s.stage == chained {
			continue
		}
		m, noise, withUnit := s.momentsOf(p.view), 0.0, 0.0
		gradientBefore, spreadBefore := along.gradient, spread
		m.eachRun(p.Index, p.Value, own, func(cell *moment, r run) {
			along.add(r, cell)
			squares := r.cells * r.count * r.count
			curvature += squares * (cell.rising + cell.falling)
			withUnit += r.cells * r.count * (cell.rising + cell.falling)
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
		if m.curvature > 0 {
			ofUnits += withUnit * withUnit / m.curvature
		}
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
	e.besideUnits = free - ofUnits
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

// worthOf estimates what the score would lose without a member, whose estimate is fresh. Without a
// covariance only the unit clauses make up for it, so that is on the high side.
func (s *ranker) worthOf(m *member) float64 {
	weight, free := s.state.fit.Weights[m.weight], m.counts.besideUnits
	if covariance := s.covariance(); covariance != nil && covariance[m.weight] != nil {
		free = 1 / covariance[m.weight][m.weight]
	}
	return weight * weight * free / 2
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
