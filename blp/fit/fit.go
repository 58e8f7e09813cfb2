// Package fit estimates the distributions of a Bayesian logic program's clauses
// from data: by counting where that is exact, and otherwise by gradient ascent.
package fit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/blp/bayes"
	"github.com/athanor/athanor/blp/internal/support"
	"github.com/athanor/athanor/internal/minimize"
	"github.com/athanor/athanor/progress"
)

// Method is a way of estimating.
type Method string

// Auto counts if every atom is observed and has one grounding, and otherwise
// ascends. Counting passes over groundings with a missing value, and is biased
// where a rule combines several.
const (
	Auto     Method = "auto"
	Counting Method = "count"
	Gradient Method = "gradient"
)

// Options adjusts Fit.
type Options struct {
	// Alpha is added to the count of each state in each row. Zero gives the
	// maximum of the likelihood.
	Alpha float64
	// Method is Auto if it is empty.
	Method Method
	// Seed sets the start for predicates that are never observed.
	Seed uint64
	Log  progress.Log
}

// Result describes a fit.
type Result struct {
	// Method is Counting or Gradient.
	Method                    Method
	Observed, Missing, Rounds int
	// LogLikelihood is that of the data at the end of a gradient ascent.
	LogLikelihood float64
	// Partial says that the context ended the ascent, and the rows are its best so far.
	Partial bool
}

const (
	// tolerance bounds the gradient, in units of a parameter's standard error.
	tolerance = 1e-7
	// maxRounds ends an ascent towards a maximum that lies at infinity.
	maxRounds = 10_000
	// closeEnough is the gradient at which an ascent that ends early still counts.
	closeEnough = 0.01
)

type fitter struct {
	Options
	program  *blp.Program
	networks []*bayes.Network
	// free lists the clauses that have groundings and are not fixed.
	free    []*blp.Clause
	tallies map[*blp.Clause]*bayes.Tally
	// By predicate: whether any atom is observed, and the values' mean and spread.
	seen             []bool
	centres, spreads []float64
}

// Fit replaces the rows of the program's clauses. Each case is a world of its own,
// which shares the program's facts. The program's observations are one more case.
// After an error the rows are of no use, unless the result is Partial.
func Fit(ctx context.Context, program *blp.Program, cases []*blp.Data, options Options) (Result, error) {
	f := &fitter{Options: options, program: program, tallies: map[*blp.Clause]*bayes.Tally{}}
	if err := f.build(ctx, cases); err != nil {
		return Result{}, err
	}
	result, err := f.survey()
	if err != nil {
		return result, err
	}
	for _, n := range f.networks {
		n.Count(f.tallies)
	}
	if result.Method == Gradient {
		err := f.ascend(ctx, &result)
		return result, err
	}
	for _, c := range f.free {
		c.Rows, err = f.counted(c)
		if err != nil {
			return result, err
		}
	}
	// Only a fixed table can still contradict the data.
	if result.Missing == 0 && slices.ContainsFunc(program.Clauses, func(c *blp.Clause) bool { return c.Fixed }) {
		_, err = bayes.NewLikelihood(ctx, f.networks)
	}
	return result, err
}

// build makes the support network of each case's observations.
func (f *fitter) build(ctx context.Context, cases []*blp.Data) error {
	shared := &blp.Data{Facts: f.program.Facts}
	if len(f.program.Observations) > 0 {
		cases = append(slices.Clone(cases), &blp.Data{Observations: f.program.Observations})
	}
	f.seen = make([]bool, len(f.program.Predicates))
	for _, data := range cases {
		for _, o := range data.Observations {
			f.seen[o.Pred.ID] = true
		}
	}
	for _, data := range cases {
		model := support.New(ctx, f.program, shared.With(data))
		builder := model.NewBuilder()
		if err := builder.Observe(data.Observations...); err != nil {
			return err
		}
		if data.Closed {
			if err := f.close(model, builder, data); err != nil {
				return err
			}
		}
		f.networks = append(f.networks, builder.Network)
	}
	return nil
}

// close observes as false the Boolean atoms that a database leaves out.
func (f *fitter) close(model *support.Model, builder *support.Builder, data *blp.Data) error {
	listed := map[string]bool{}
	for _, a := range data.Mentioned {
		listed[a.String()] = true
	}
	for _, o := range data.Observations {
		listed[o.Atom.String()] = true
	}
	for _, pred := range f.program.Predicates {
		if !pred.IsBoolean() || !f.seen[pred.ID] {
			continue
		}
		var absent blp.Observation
		every := blp.Atom{Pred: pred, Args: slices.Repeat([]blp.Term{{Name: blp.Anonymous, Variable: true}}, len(pred.Args))}
		atoms, err := model.Instances(every, absent.Pos)
		if err != nil {
			return err
		}
		for _, a := range atoms {
			absent.Atom, absent.Value = a, blp.False
			if !listed[a.String()] {
				if err := builder.Observe(absent); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// survey picks the method and the clauses to fit.
func (f *fitter) survey() (Result, error) {
	result := Result{Method: Counting}
	values := make([][]float64, len(f.program.Predicates))
	used := map[*blp.Clause]bool{}
	for _, n := range f.networks {
		for _, node := range n.Nodes {
			if node.Observed {
				result.Observed++
				values[node.Pred.ID] = append(values[node.Pred.ID], node.Value)
			} else {
				result.Missing++
			}
			if !node.Observed || len(node.Causes) > 1 {
				result.Method = Gradient
			}
			for _, cause := range node.Causes {
				used[cause.Clause] = true
			}
		}
	}
	if result.Observed == 0 {
		return result, errors.New("the data hold no observation of a Bayesian atom")
	}
	if f.Method == Counting || f.Method == Gradient {
		result.Method = f.Method
	}
	for _, observed := range values {
		centre, spread := 0.0, 0.0
		if len(observed) > 0 {
			centre, spread = stat.PopMeanStdDev(observed, nil)
		}
		if !(spread > 1/math.Sqrt(blp.MaxMagnitude)) {
			spread = 1
		}
		f.centres, f.spreads = append(f.centres, centre), append(f.spreads, spread)
	}
	for _, c := range f.program.Clauses {
		if c.Head.Pred.Kind == blp.Logical {
			continue
		}
		f.tallies[c] = bayes.NewTally(c, f.centres)
		switch {
		case c.Fixed:
		case used[c]:
			f.free = append(f.free, c)
		default:
			f.Log.Warnf("%s: the data have no grounding of this clause for %s, so it is left as it is", c.Pos, c.Head)
		}
	}
	return result, nil
}

func (f *fitter) ascend(ctx context.Context, result *Result) error {
	random := rand.New(rand.NewPCG(f.Seed, 0))
	given := map[*blp.Clause][]blp.Row{}
	for _, c := range f.free {
		given[c], c.Rows = c.Rows, f.start(c, random)
	}
	likelihood, err := bayes.NewLikelihood(ctx, f.networks)
	if err != nil {
		return err
	}
	o, start := f.newObjective(likelihood)
	found := minimize.Minimize(ctx, o, start, minimize.Settings{
		Tolerance: tolerance, MaxIterations: maxRounds,
		OnIteration: func(round int) { f.Log.Step("Gradient ascent", round, 0) },
	})
	result.Partial = ctx.Err() != nil
	result.Rounds, result.LogLikelihood = found.Iterations, o.logLikelihood
	for _, c := range f.free {
		var collinear error
		for r := range c.Rows {
			if f.weight(c, r) == 0 {
				c.Rows[r] = f.unseenRow(c, r, given[c])
				continue
			}
			collinear = cmp.Or(collinear, f.checkParents(c, r))
			if err := f.checkVariance(c, c.Rows[r]); err != nil && !result.Partial {
				return err
			}
		}
		// An ascent still ends at one of the many best rows.
		if collinear != nil {
			f.Log.Warnf("%v", collinear)
		}
	}
	if result.Partial {
		return ctx.Err()
	}
	if found.Remaining > closeEnough {
		return fmt.Errorf("the ascent stopped short of a maximum after %d rounds; the data may be too few to determine every variance", found.Iterations)
	}
	return nil
}
