package inference

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/athanor/athanor/internal/engine/mcmc"
	"github.com/athanor/athanor/internal/engine/sat"
	"github.com/athanor/athanor/internal/engine/smc"
	"github.com/athanor/athanor/internal/random"
)

// sample draws each block of two values as one plain atom, which takes no exponential and a
// quarter of the updates. Exact engines keep the blocks, since 1-p loses a small probability.
func (t *task) sample(ctx context.Context, share float64) error {
	r := sat.PairsAsAtoms(t.net, t.costs)
	if r == nil || len(t.request.Events) > 0 { // events read the original atoms
		return t.runSamplers(ctx, share)
	}
	plain := *t
	plain.net, plain.request.Wanted = r.Network, r.Marked(t.request.Wanted)
	if err := plain.runSamplers(ctx, share); err != nil {
		return sat.InWhole(err, r.Origins)
	}
	t.outcome = outcome{logZ: plain.logZ, logZError: plain.logZError, Run: plain.Run}
	for _, image := range r.Images {
		p := plain.probabilities[image.Atom()]
		if image.Negated() {
			p = 1 - p
		}
		t.probabilities = append(t.probabilities, p)
		t.errors = append(t.errors, plain.errors[image.Atom()])
	}
	for _, state := range plain.states {
		t.states = append(t.states, r.Expand(state))
	}
	return nil
}

// runSamplers runs chains. If they turn out slow, particles get the work that they would need,
// and the more precise of the two gives the answers.
func (t *task) runSamplers(ctx context.Context, share float64) error {
	ensemble, err := mcmc.NewEnsemble(ctx, t.net, t.costs, mcmc.Options{
		Method: t.Method, Seed: t.Seed, Chains: t.Chains, Precision: t.Precision, BurnIn: t.BurnIn,
		MinSteps: t.MinSteps, MaxSteps: t.MaxSteps, Stream: t.stream, Share: share, Log: t.logFor(share),
	})
	if err != nil {
		return err
	}
	request, rival := t.request, particles{task: t, share: share}
	if t.Method == mcmc.Particles || t.Method == mcmc.Automatic && !t.NoExact && t.MinSteps == 0 && t.MaxSteps == 0 {
		request.Instead = func(work float64) bool { return rival.run(ctx, work) }
	}
	e := ensemble.Estimate(ctx, request)
	switch {
	case rival.err != nil:
		return fmt.Errorf("%w; Options.NoExact runs chains instead", rival.err)
	case rival.isEnough || rival.found != nil && e.Stop != mcmc.Precise && t.largestError(rival.found) < t.largestError(e):
		t.keep(rival.found, mcmc.Particles)
		t.states = rival.Draw(ctx, t.samples)
		// A run that is cut short fills up with the chains' states.
		t.states = append(t.states, ensemble.Draw(ctx, t.samples-len(t.states), e)...)
	default:
		t.keep(e, ensemble.Method())
		t.states = ensemble.Draw(ctx, t.samples, e)
	}
	if t.samples > 0 && ctx.Err() != nil {
		t.Run.Stop = mcmc.Cancelled
	}
	return nil
}

func (t *task) keep(e *mcmc.Estimates, method mcmc.Method) {
	t.probabilities, t.errors, t.logZ, t.logZError = e.Probabilities, e.Errors, e.LogZ, e.LogZError
	t.Run = Run{Method: method, Steps: e.Steps, Particles: e.Particles, Stop: e.Stop, Unsettled: e.Disputed}
}

func (t *task) largestError(e *mcmc.Estimates) float64 {
	errors := slices.Clone(e.Errors)
	for atom, isWanted := range t.request.Wanted {
		if !isWanted {
			errors[atom] = 0
		}
	}
	return slices.Max(errors)
}

// particles is a task's turn at sequential Monte Carlo.
type particles struct {
	*task
	*smc.Sampler
	share float64
	// found is nil if there is no answer, and isEnough says that the chains need not go on.
	found    *mcmc.Estimates
	isEnough bool
	err      error
}

func (p *particles) run(ctx context.Context, work float64) (shouldStop bool) {
	precision := cmp.Or(p.task.Precision, mcmc.DefaultPrecision)
	p.Sampler = smc.New(p.net, p.costs, smc.Options{
		Request: p.request, Precision: precision, MaxWork: work, Random: random.New(^p.Seed, p.stream), Log: p.logFor(p.share),
	})
	if p.Sampler == nil {
		return false
	}
	p.found, p.err = p.Estimate(ctx)
	p.isEnough = p.found != nil && p.found.Stop == mcmc.Precise
	return p.isEnough || p.err != nil
}
