// Package smc estimates the marginals of a network that is somewhat too wide to eliminate,
// by sequential Monte Carlo. It serves where chains are slow: in pedigrees, hard clauses
// leave few moves, and frustrated grids have more modes than a search can list.
//
// A guide that makes some states far too rare gives answers that seem precise, as chains do
// that share a mode. So each round has a guide of its own, from another elimination order,
// and an answer stands only when two rounds agree.
package smc

import (
	"cmp"
	"context"
	"math"
	"runtime"
	"slices"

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
	firstPart, partGrowth = 1 << 13, 16
	// Guides grow to maxGuideCells, about a second's work. maxStored bounds their messages, to 500 MB.
	maxGuideCells, maxStored = 1e8, 6e7
	// cellWork is that of matching and eliminating a cell.
	cellWork = 5
	// leastOrderWork leaves time for some tries of min-fill, and maxOrderWork is a fifth of a second.
	leastOrderWork, maxOrderWork = 1e7, 1.5e8
	// hopeless is how many times the limit the best round may foresee, with the luck of another
	// order still able to make up for it.
	hopeless = 100
	// checkSlack is how many times the precision a round's error may be, for it to count as a
	// check. Guides differ so much that a good one is best given most of the work.
	checkSlack = 2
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
func (s *Sampler) Estimate(ctx context.Context) (*mcmc.Estimates, error) {
	var rounds []*summary // from the most precise
	for part, fullSize := float64(firstPart), 0; s.spent < s.MaxWork && ctx.Err() == nil; {
		order := s.newOrder(part)
		if order == nil {
			break
		}
		guide, err := s.newGuide(ctx, order, part)
		if err != nil {
			return nil, err
		}
		if guide == nil {
			part /= 2
			continue
		}
		// A guide that needs more than the next would cost, or than all so far, makes way for it.
		growth := min(partGrowth, maxGuideCells/guide.Cells)
		nextWork := growth * cellWork * guide.Cells
		s.last = &round{Sampler: s, guide: guide, goal: s.goalBeside(rounds)}
		latest := s.last.run(ctx, max(nextWork, s.spent))
		if latest == nil {
			s.last = nil
			if growth < 2 {
				break
			}
			part *= growth
			continue
		}
		rounds = s.rank(rounds, latest)
		if e := s.judge(rounds); e.Stop == mcmc.Precise {
			return e, nil
		}
		if latest.neededWork > nextWork {
			part *= growth
		}
		if growth < 2 {
			fullSize++
		}
		if fullSize >= 2 && rounds[0].neededWork > hopeless*s.MaxWork {
			break
		}
		s.Log.Step("sampling by particles", int(min(s.spent, s.MaxWork)/1e6), int(s.MaxWork/1e6))
	}
	if rounds == nil {
		return nil, nil
	}
	e := s.judge(rounds)
	if ctx.Err() != nil {
		e.Stop = mcmc.Cancelled
	}
	return e, nil
}

// newOrder searches about as long as the guide will take to make.
func (s *Sampler) newOrder(part float64) *elimination.Order {
	const workPerPartCell = 200
	work := min(max(leastOrderWork, workPerPartCell*part), maxOrderWork)
	s.spent += work
	return s.tables.Graph.WideOrder(maxOrderCells, work, s.Random.Next())
}

// newGuide returns nil if the guide would be too large.
func (s *Sampler) newGuide(ctx context.Context, order *elimination.Order, part float64) (*elimination.Guide, error) {
	s.last = nil
	runtime.GC() // or two guides would be held at once
	stored := min(part*float64(len(order.Steps)), order.Cells, maxStored)
	if err := memory.Check(8*stored, "sampling %d atoms by particles", s.net.Atoms()); err != nil {
		return nil, err
	}
	guide := elimination.NewGuide(ctx, &s.tables.Graph, order, s.logs, part, maxStored)
	if guide == nil {
		s.spent += cellWork * maxGuideCells
	} else {
		s.spent += cellWork * guide.Cells
	}
	return guide, nil
}

// goalBeside returns the error that a round must reach, for it and the best so far to be
// precise together. If the best is not yet a check, that is left to a later round.
func (s *Sampler) goalBeside(rounds []*summary) float64 {
	other := checkSlack * s.Precision
	if len(rounds) > 0 {
		other = min(other, rounds[0].largestError)
	}
	// Precisions add up as the inverse squares of the errors.
	missing := 1/(s.Precision*s.Precision) - 1/(other*other)
	return min(checkSlack*s.Precision, 1/math.Sqrt(max(0, missing)))
}

// rank adds a round to the best so far, and keeps two. Of two checks that disagree, a third
// decides which stays.
func (s *Sampler) rank(rounds []*summary, latest *summary) []*summary {
	if len(rounds) == 2 && s.isCheck(rounds[1]) && s.isCheck(latest) {
		agrees := func(earlier *summary) bool { return len(s.disputes(earlier, latest)) == 0 }
		rounds = []*summary{rounds[max(0, slices.IndexFunc(rounds, agrees))]}
	}
	rounds = append(rounds, latest)
	slices.SortStableFunc(rounds, func(a, b *summary) int { return cmp.Compare(a.largestError, b.largestError) })
	return rounds[:min(2, len(rounds))]
}

func (s *Sampler) isCheck(r *summary) bool { return r.largestError <= checkSlack*s.Precision }

// disputes lists the wanted answers on which two rounds differ by more than chance, and by enough to matter.
func (s *Sampler) disputes(a, b *summary) (answers []int) {
	// Among a few thousand answers, chance alone seldom gives a gap of this many errors.
	const disagreement = 4.5
	for i := range a.means {
		gap := math.Abs(a.means[i] - b.means[i])
		if s.isWanted(i) && gap > disagreement*math.Sqrt(a.variances[i]+b.variances[i]) && gap > 2*s.Precision*s.slack(i) {
			answers = append(answers, i)
		}
	}
	return answers
}

// judge pools one round or two.
func (s *Sampler) judge(rounds []*summary) *mcmc.Estimates {
	pooled, isChecked := rounds[0], false
	var disputed []int
	if len(rounds) == 2 {
		pooled, disputed = pool(rounds[0], rounds[1]), s.disputes(rounds[0], rounds[1])
		isChecked = s.isCheck(rounds[1]) && disputed == nil
	}
	for _, i := range disputed {
		gap := rounds[0].means[i] - rounds[1].means[i]
		pooled.variances[i] = gap * gap / 4
	}
	e := &mcmc.Estimates{Particles: pooled.particles, Disputed: len(disputed), Stop: mcmc.WorkLimit}
	for i, mean := range pooled.means[:len(pooled.means)-1] {
		e.Probabilities = append(e.Probabilities, min(1, mean))
		// A state that no particle saw may still have about the chance of one.
		e.Errors = append(e.Errors, min(0.5, max(math.Sqrt(pooled.variances[i]), 1/float64(pooled.particles))))
	}
	e.LogZ = pooled.logZ()
	e.LogZError = max(math.Sqrt(pooled.variances[len(e.Errors)]), 1/float64(pooled.particles))
	if isChecked && s.largestError(pooled) <= s.Precision {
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
