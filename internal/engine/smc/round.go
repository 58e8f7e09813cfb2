package smc

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/random"
)

// round runs independent populations under one guide. Their spread gives the standard errors.
type round struct {
	*Sampler
	guide *elimination.Guide
	// goal is the error at which the round ends.
	goal float64
	// For each population: its estimates of log Z, and of the atoms' and events' probabilities.
	logSums       []float64
	probabilities [][]float64
	work          float64
	// worth is the number of independent states that a population was found to be worth.
	worth float64
}

// summary holds the mean of each answer, and that mean's variance.
type summary struct {
	means, variances []float64
	particles        int
	// largestError is that of the wanted answers, and neededWork what its goal would take in all.
	largestError, neededWork float64
}

func (s *summary) logZ() float64 { return s.means[len(s.means)-1] }

const (
	// populationSize keeps the columns in cache, yet leaves many particles after a bad bucket.
	populationSize = 512
	// firstPopulations gives each error to within a sixth.
	firstPopulations = 20
)

// run adds populations until the round reaches its goal, unless that would take more than some
// work. It returns nil if no particle was legal.
func (r *round) run(ctx context.Context, maxWork float64) *summary {
	for count := firstPopulations; ; {
		r.add(ctx, count)
		s := r.summarise()
		if s == nil || ctx.Err() != nil || r.spent > r.MaxWork || s.largestError <= r.goal || s.neededWork-r.work > maxWork {
			return s
		}
		// Errors from few populations may be far off, so the next look comes soon.
		const leastGrowth, mostGrowth = 0.2, 1
		count = int(min(max(s.neededWork/r.work-1, leastGrowth), mostGrowth) * float64(len(r.logSums)))
	}
}

// each runs some populations, or at least two if ctx ends.
func (r *round) each(ctx context.Context, count int, visit func(job int, p *elimination.Population, source *random.Source)) {
	populations := make([]elimination.Population, parallel.Workers(count))
	seed := r.Random.Next()
	parallel.Each(count, func(worker, job int) {
		if job < 2 || ctx.Err() == nil {
			source := random.New(seed, job)
			populations[worker].Run(r.guide, populationSize, &source)
			visit(job, &populations[worker], &source)
		}
	})
	work := float64(count) * populationSize * r.guide.Work
	r.work += work
	r.spent += work
}

func (r *round) add(ctx context.Context, count int) {
	logSums, probabilities := make([]float64, count), make([][]float64, count)
	r.each(ctx, count, func(job int, p *elimination.Population, _ *random.Source) {
		logSums[job], probabilities[job] = p.LogSum, r.read(p)
	})
	for job := range count {
		if probabilities[job] != nil {
			r.logSums = append(r.logSums, logSums[job])
			r.probabilities = append(r.probabilities, probabilities[job])
		}
	}
}

func (r *round) read(p *elimination.Population) []float64 {
	atoms := r.net.Atoms()
	probabilities := make([]float64, atoms+len(r.Events))
	if math.IsInf(p.LogSum, -1) {
		return probabilities
	}
	r.tables.ReadMarginals(probabilities, p.Marginal)
	for i := 0; i < p.Size() && len(r.Events) > 0; i++ {
		state := r.stateOf(p, i)
		for event, holds := range r.Events {
			probabilities[atoms+event] += float64(network.TruthOf(holds(state))) / float64(p.Size())
		}
	}
	return probabilities
}

func (r *round) stateOf(p *elimination.Population, particle int) []network.Truth {
	state := make([]network.Truth, r.net.Atoms())
	r.tables.ReadState(state, p.Assignment(particle))
	return state
}

// summarise weighs each population by its estimate of Z. The variances are the jackknife's,
// which grow without bound as one population comes to outweigh the others.
func (r *round) summarise() *summary {
	shares, count := slices.Clone(r.logSums), float64(len(r.logSums))
	logZ := elimination.Normalise(shares) - math.Log(count)
	if math.IsInf(logZ, -1) {
		return nil
	}
	answers := len(r.probabilities[0])
	s := &summary{means: make([]float64, answers), variances: make([]float64, answers+1), particles: len(shares) * populationSize}
	for i, share := range shares {
		floats.AddScaled(s.means, share, r.probabilities[i])
	}
	for i, share := range shares {
		const leastRest = 1e-9
		rest := max(1-share, leastRest)
		for answer, p := range r.probabilities[i] {
			shift := share * (p - s.means[answer]) / rest
			s.variances[answer] += shift * shift
		}
		shift := math.Log(rest * count / (count - 1))
		s.variances[answers] += shift * shift
	}
	s.means = append(s.means, logZ)
	s.largestError = r.largestError(s)
	shortfall := s.largestError / r.goal
	s.neededWork = shortfall * shortfall * r.work
	// The variance of a probability's mean is at most a quarter, over the independent states.
	r.worth = 0.25 / floats.Max(s.variances[:answers]) / count
	return s
}

// pool averages two rounds, the more precise with the greater weight.
func pool(a, b *summary) *summary {
	ofA, ofB := a.largestError*a.largestError, b.largestError*b.largestError
	share := 0.5
	if ofA+ofB > 0 {
		share = ofB / (ofA + ofB)
	}
	pooled := &summary{particles: a.particles + b.particles}
	for i := range a.means {
		pooled.means = append(pooled.means, share*a.means[i]+(1-share)*b.means[i])
		pooled.variances = append(pooled.variances, share*share*a.variances[i]+(1-share)*(1-share)*b.variances[i])
	}
	return pooled
}

// Draw returns nearly independent states, after an Estimate that gave an answer. If ctx
// ends, it returns fewer.
func (s *Sampler) Draw(ctx context.Context, count int) (states [][]network.Truth) {
	// Particles that share an ancestor are alike, so a population gives far fewer than it is worth.
	const spacing = 4
	r := s.last
	if r == nil {
		return nil
	}
	each := int(max(1, min(r.worth, populationSize/spacing)/spacing))
	for len(states) < count && ctx.Err() == nil {
		drawn := make([][][]network.Truth, (count-len(states)+each-1)/each)
		r.each(ctx, len(drawn), func(job int, p *elimination.Population, source *random.Source) {
			for i := 0; i < each && !math.IsInf(p.LogSum, -1); i++ {
				drawn[job] = append(drawn[job], r.stateOf(p, source.Below(p.Size())))
			}
		})
		states = append(states, slices.Concat(drawn...)...)
	}
	return states[:min(count, len(states))]
}
