// Package smc estimates the marginals of a network that is somewhat too wide to eliminate,
// by sequential Monte Carlo. It serves where chains are slow: in pedigrees, hard clauses
// leave few moves, and frustrated grids have more modes than a search can list.
//
// A guide that makes some states far too rare gives answers that seem precise, as chains do
// that share a mode. So each round has a guide of its own, from another elimination order,
// and an answer stands only when two rounds agree.
package smc

import (
	"context"
	"math"
	"runtime"

	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/exact"
	"github.com/athanor/athanor/internal/engine/mcmc"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/random"
	"github.com/athanor/athanor/progress"
)

// Options tunes a Sampler.
type Options struct {
	mcmc.Request
	// Precision is the standard error at which sampling stops.
	Precision float64
	// MaxWork limits it, in units of a nanosecond or two.
	MaxWork float64
	Random  random.Source
	Log     progress.Log
}

// Sampler runs rounds of particles on one network.
type Sampler struct {
	Options
	net    *network.Network
	tables *exact.Tables
	logs   []float64
	// last is the round whose guide is still held.
	last  *round
	spent float64
}

const (
	// maxOrderCells is the width beyond which mini-buckets know too little to guide.
	maxOrderCells = 1 << 80
	// maxVariables is where a round's first particles alone take some seconds.
	maxVariables = 1 << 14
	// firstPart makes a guide that costs less than its particles, and partGrowth one that is
	// clearly better than the last.
	firstPart, partGrowth = 1 << 11, 8
	// maxStored bounds a guide's messages, to 400 MB.
	maxStored = 5e7
	// cellWork is that of matching and eliminating a cell.
	cellWork = 5
	// leastOrderWork leaves time for some tries of min-fill, and maxOrderWork is a fifth of a second.
	leastOrderWork, maxOrderWork = 1e7, 1.5e8
	// hopeless is how many times the limit a round may foresee, with larger guides still able to
	// make up for it.
	hopeless = 30
)

// New returns nil for a network that is far from narrow.
func New(n *network.Network, costs network.Costs, o Options) *Sampler {
	if n.Variables() > maxVariables {
		return nil
	}
	tables := exact.NewSparseTables(n, maxStored)
	if tables == nil {
		return nil
	}
	return &Sampler{Options: o, net: n, tables: tables, logs: tables.Logs(costs)}
}

// Estimate samples until two rounds agree and are precise together, or until a limit. It
// returns nil if it has no answer. The error says that a guide does not fit in memory.
func (s *Sampler) Estimate(ctx context.Context) (result *mcmc.Estimates, err error) {
	part, mayGrow := float64(firstPart), true
	var before *summary
	for s.spent < s.MaxWork && ctx.Err() == nil {
		guide, err := s.newGuide(ctx, part)
		if err != nil || guide == nil && (before == nil || !mayGrow) {
			return result, err
		}
		if guide == nil {
			part, mayGrow = part/partGrowth, false
			continue
		}
		s.last = &round{Sampler: s, guide: guide}
		// Particles get as much work as the next guide would take, or half of what is left.
		affordable, nextWork := (s.MaxWork-s.spent)/2, partGrowth*cellWork*guide.Cells
		mayGrow = mayGrow && nextWork < affordable
		if mayGrow {
			affordable = nextWork
		}
		latest := s.last.run(ctx, affordable)
		if latest == nil {
			return result, nil
		}
		result = s.judge(before, latest)
		if result.Stop == mcmc.Precise || before != nil && s.last.neededWork(latest) > hopeless*s.MaxWork {
			break
		}
		if mayGrow && (s.last.neededWork(latest) > s.last.work || result.Disputed > 0 && before != nil) {
			part *= partGrowth
		}
		before = latest
		s.Log.Step("sampling by particles", int(min(s.spent, s.MaxWork)/1e6), int(s.MaxWork/1e6))
	}
	if result != nil && result.Stop != mcmc.Precise && ctx.Err() != nil {
		result.Stop = mcmc.Cancelled
	}
	return result, nil
}

func (s *Sampler) newGuide(ctx context.Context, part float64) (*elimination.Guide, error) {
	graph, work, stored := &s.tables.Graph, float64(leastOrderWork), 0.0
	if s.last != nil {
		work = min(max(work, cellWork*s.last.guide.Cells), maxOrderWork)
		stored = min(partGrowth*s.last.guide.Cells, maxStored)
		s.last = nil
		runtime.GC() // or two guides would be held at once
	}
	s.spent += work
	order := graph.WideOrder(maxOrderCells, work, s.Random.Next())
	if order == nil {
		return nil, nil
	}
	if err := memory.Check(8*stored, "sampling %d atoms by particles", s.net.Atoms()); err != nil {
		return nil, err
	}
	guide := elimination.NewGuide(ctx, graph, order, s.logs, part, maxStored)
	if guide != nil {
		s.spent += cellWork * guide.Cells
	}
	return guide, nil
}

// judge pools two rounds, of which the first may be nil.
func (s *Sampler) judge(a, b *summary) *mcmc.Estimates {
	// Among a few thousand answers, chance alone seldom gives a gap of this many errors.
	const disagreement = 4.5
	pooled, disputed := b, 0
	if a != nil {
		pooled = pool(a, b)
	}
	for i := range pooled.means {
		if a == nil || !s.isWanted(i) {
			continue
		}
		gap := math.Abs(a.means[i] - b.means[i])
		if gap > disagreement*math.Sqrt(a.variances[i]+b.variances[i]) && gap > 2*s.Precision*s.slack(i) {
			disputed++
			pooled.variances[i] = gap * gap / 4
		}
	}
	e := &mcmc.Estimates{Particles: pooled.particles, Disputed: disputed, Stop: mcmc.WorkLimit}
	for i, mean := range pooled.means[:len(pooled.means)-1] {
		e.Probabilities = append(e.Probabilities, min(1, mean))
		// A state that no particle saw may still have about the chance of one.
		e.Errors = append(e.Errors, min(0.5, max(math.Sqrt(pooled.variances[i]), 1/float64(pooled.particles))))
	}
	e.LogZ, e.LogZError = pooled.logZ(), max(math.Sqrt(pooled.variances[len(e.Errors)]), 1/float64(pooled.particles))
	if a != nil && disputed == 0 && s.largestError(pooled) <= s.Precision {
		e.Stop = mcmc.Precise
	}
	return e
}

// Answers are numbered as the atoms, then the events, and last log Z. That is always
// compared, since a guide that misses some states also misses their weight.
func (s *Sampler) isWanted(answer int) bool {
	return answer >= s.net.Atoms() || s.Wanted == nil || s.Wanted[answer]
}

// slack returns how many times the precision an answer's error may be.
func (s *Sampler) slack(answer int) float64 {
	if answer == s.net.Atoms()+len(s.Events) {
		return mcmc.LogZSlack
	}
	return 1
}

func (s *Sampler) largestError(of *summary) (largest float64) {
	for i, variance := range of.variances {
		if s.isWanted(i) {
			largest = max(largest, math.Sqrt(variance)/s.slack(i))
		}
	}
	return largest
}
