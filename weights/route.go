package weights

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/learning"
	"github.com/athanor/athanor/internal/passing"
	"github.com/athanor/athanor/logic"
)

// outOfReach says why the likelihood cannot be had. Learning then goes through message passing.
type outOfReach string

func (why outOfReach) Error() string { return string(why) }

const (
	// maxWideGroundings takes about a second to ground, and as much for every fifty sweeps.
	maxWideGroundings = 1e6
	// maxTransitiveAtoms is a relation on twenty constants. Beyond that, no chain merges or
	// splits their groups often enough.
	maxTransitiveAtoms = 400
	// maxSampledVariables is the most weights whose covariance a thousand samples can give.
	maxSampledVariables = 1000
)

// solve takes the route that suits the model and the data. Counting and grounding end with
// ctx, and the search with limited.
func (l *learner) solve(ctx, limited context.Context) (*solution, error) {
	if l.passesMessages {
		return l.solveByMessages(ctx, limited, nil)
	}
	if l.Generative || !slices.Contains(l.IsCollective, true) && !l.SumOutMissing {
		return l.maximiseAndResample(ctx, limited)
	}
	if s, err := l.maximiseBySymmetry(ctx, limited); s != nil || err != nil {
		return s, err
	}
	p, err := l.lookAhead(ctx)
	if err == nil {
		var s *solution
		if s, err = l.maximise(ctx, limited, p); err == nil {
			return s, nil
		}
	}
	why, isOutOfReach := errors.AsType[outOfReach](err)
	if !isOutOfReach {
		return nil, err
	}
	l.folds, l.space = nil, nil
	l.Log.Notef("The likelihood is out of reach, since %s. The weights are trained through message passing instead.", why)
	l.warnOfDropped(l.Evidence)
	return l.solveByMessages(ctx, limited, p)
}

// solveByMessages arranges the data, unless p holds them already.
func (l *learner) solveByMessages(ctx, limited context.Context, p *passing.Trainer) (s *solution, err error) {
	if p == nil {
		p, err = l.newPassing(ctx)
		if err != nil {
			return nil, err
		}
	}
	trained := p.Train(limited)
	s = &solution{weights: trained.Weights, moved: trained.Moved, stdDev: trained.StdDev, fit: fit{iterations: trained.Iterations, stop: trained.Stop}}
	if l.tuning() {
		for _, trial := range trained.Trials {
			s.trials = append(s.trials, trial)
		}
	}
	return s, nil
}

const whyPartlyLabelled outOfReach = "many labels are missing among those that are given"

// lookAhead returns an outOfReach where that shows before any chain runs. It also returns
// the data arranged for message passing, if they are partly labelled.
func (l *learner) lookAhead(ctx context.Context) (*passing.Trainer, error) {
	var why error
	groundings := 0.0
	err := learning.EachDatabase(ctx, l.Log, "planning", l.Model.Databases,
		func(db *facts.Database) ([]passing.WideRule, error) {
			return passing.WideRules(ctx, &l.Task, l.Hidden(db))
		},
		func(rules []passing.WideRule) {
			for _, rule := range rules {
				groundings += rule.Groundings
				source := strings.TrimSuffix(l.Model.Theory.Weights[rule.Weight].Source, ".")
				switch {
				case why != nil:
				case rule.IsTransitive && rule.Atoms/3 > maxTransitiveAtoms:
					why = outOfReach("no sampler moves between the groups that " + source + " makes")
				case groundings > maxWideGroundings:
					why = outOfReach("rules such as " + source + " have millions of groundings")
				}
			}
		})
	if err != nil || why != nil || !l.mayBePartlyLabelled(ctx) {
		return nil, cmp.Or(err, why)
	}
	p, err := l.newPassing(ctx)
	switch {
	case err != nil || !p.GivesLabels:
		return nil, err
	case l.SumOutMissing:
		return p, nil // summing them out may yet be exact
	}
	return p, whyPartlyLabelled
}

// mayBePartlyLabelled spares complete data a second grounding.
func (l *learner) mayBePartlyLabelled(ctx context.Context) bool {
	return l.SumOutMissing || slices.ContainsFunc(l.Predicted, func(p *logic.Predicate) bool { return l.missingBlocks(p) > 0 }) && !l.fewTiesAreMissing(ctx)
}

// checkSampling returns an outOfReach if the likelihood's sampled part is not worth a try.
func (l *learner) checkSampling(isPartlyLabelled bool) error {
	if l.sampledAtoms == 0 || l.NoExact {
		return nil
	}
	if isPartlyLabelled {
		return whyPartlyLabelled
	}
	isSampled, count := make([]bool, l.space.Size()), 0
	for _, fold := range l.folds {
		isUsed := map[network.Tally]bool{}
		for _, t := range fold.sampled {
			for clause := range t.net.Clauses() {
				isUsed[t.net.Tally(clause)] = true
			}
		}
		for tally := range isUsed {
			for _, v := range fold.tallies.Row(int32(tally)).Index {
				if !isSampled[v] {
					isSampled[v] = true
					count++
				}
			}
		}
	}
	if count > maxSampledVariables {
		return outOfReach(fmt.Sprintf("%d weights would have to be fitted from samples", count))
	}
	return nil
}

func (l *learner) newPassing(ctx context.Context) (*passing.Trainer, error) {
	return passing.NewTrainer(ctx, l.Task, passing.Settings{PriorStdDevs: l.PriorStdDevs, NoPrior: l.NoPrior, MaxIterations: l.MaxIterations, Seed: l.Seed, Log: l.Log})
}
