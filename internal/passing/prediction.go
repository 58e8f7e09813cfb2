package passing

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/holdout"
	"github.com/athanor/athanor/internal/engine/messages"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/learning"
	"github.com/athanor/athanor/internal/minimize"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/sparse"
)

// prediction is minus the log-probability that message passing gives the held-out
// labels, as a function of the parameters, plus their prior's penalty.
type prediction struct {
	*Trainer
	ctx  context.Context
	runs []*run
	// metrics holds a guess at each fold's Hessian, and squaredPulls the mean square of what
	// each parameter adds to an atom's log-odds.
	metrics      [][]float64
	squaredPulls []float64
	// The search in hand has runs of some steps and the precisions of a prior, and scores some folds.
	steps  int
	prior  []float64
	scores holdout.FoldSet
	// frozen, unless it is nil, marks the parameters that stay as they are.
	frozen []bool
}

// run is one passing of messages over a database.
type run struct {
	*arranged
	fold    int
	heldOut []messages.Label
	// Each input of the graph is a row times the parameters, which a 1 follows.
	rows  *sparse.Set
	rowOf []int32
}

// newPrediction takes the local weights that were fitted without each fold.
func (p *Trainer) newPrediction(ctx context.Context, local [][]float64) *prediction {
	runsEach := 1
	if p.GivesLabels {
		runsEach = p.folds
	}
	o := &prediction{Trainer: p, ctx: ctx, runs: make([]*run, runsEach*len(p.databases))}
	parallel.Each(len(o.runs), func(_, i int) { o.runs[i] = p.newRun(p.databases[i/runsEach], local, i%runsEach) })
	// The largest go first, so that cores finish together.
	slices.SortStableFunc(o.runs, func(a, b *run) int { return len(b.rowOf) - len(a.rowOf) })
	return o
}

// certain is a field that no messages outweigh.
const certain = 1e9

// newRun predicts one fold from the others if labels are given, and otherwise all at once.
func (p *Trainer) newRun(a *arranged, local [][]float64, fold int) *run {
	r := &run{arranged: a, fold: fold, rows: sparse.NewSet()}
	known := slices.Clone(a.forced)
	for _, seen := range a.labels {
		from, to := a.net.AtomsOf(seen.Variable)
		switch {
		case !p.GivesLabels || int(a.folds[seen.Variable]) == fold:
			r.heldOut = append(r.heldOut, seen.Label)
		case to-from == 1:
			known[from] = network.Truth(seen.Value)
		default:
			known[from+network.Atom(seen.Value)] = network.True
		}
	}
	var sum sparse.Sum
	rowOf := func(counts sparse.Vector, sign float64, fold int) int32 {
		for k, weight := range counts.Index {
			count := sign * counts.Value[k]
			sum.Add(int32(p.parameters), count*p.mean(weight))
			if scale := p.scaleOf[weight]; scale >= 0 {
				learned := count * (local[fold][weight] - p.Base[weight])
				sum.Add(scale, learned)
				sum.Add(int32(p.parameters), learned)
				if formula := p.formulaOf[weight]; formula >= 0 {
					sum.Add(formula, learned)
				}
			}
			if shift := p.shiftOf[weight]; shift >= 0 {
				sum.Add(shift, count)
			}
		}
		return r.rows.Add(sum.Take())
	}
	type unit struct {
		tally network.Tally
		fold  int
	}
	unitRows := map[unit]int32{}
	for atom, tally := range a.units {
		if known[atom] != network.Unknown {
			sum.Add(int32(p.parameters), certain*(2*float64(known[atom])-1))
			r.rowOf = append(r.rowOf, r.rows.Add(sum.Take()))
			continue
		}
		key := unit{tally, fold}
		if !p.GivesLabels {
			key.fold = int(a.folds[a.net.VariableOf(network.Atom(atom))])
		}
		row, isKnown := unitRows[key]
		if !isKnown {
			row = rowOf(a.net.Counts(tally), -1, key.fold)
			unitRows[key] = row
		}
		r.rowOf = append(r.rowOf, row)
	}
	for _, tally := range a.graph.Tallies {
		r.rowOf = append(r.rowOf, rowOf(a.net.Counts(tally), 1, fold))
	}
	for _, f := range a.ungrounded {
		r.rowOf = append(r.rowOf, rowOf(sparse.Vector{Index: []int32{int32(f.Weight)}, Value: []float64{f.Scale}}, 1, fold))
	}
	return r
}

// scored returns the held-out labels of some folds.
func (r *run) scored(folds holdout.FoldSet) []messages.Label {
	if folds == holdout.AllFolds {
		return r.heldOut
	}
	return slices.DeleteFunc(slices.Clone(r.heldOut), func(l messages.Label) bool { return !folds.Has(int(r.folds[l.Variable])) })
}

func (r *run) inputsAt(x []float64) []float64 {
	dots := r.rows.Dots(append(slices.Clip(x), 1))
	inputs := make([]float64, len(r.rowOf))
	for i, row := range r.rowOf {
		inputs[i] = dots[row]
	}
	return inputs
}

// eachRun passes the messages of every run, and lets visits add to a vector.
func (o *prediction) eachRun(x []float64, steps int, dst []float64, visit func(r *run, s *messages.Scratch, into []float64)) {
	if workers := parallel.Workers(len(o.runs)); len(o.scratch) < workers {
		o.scratch = make([]messages.Scratch, workers)
	}
	// Runs are added in batches of a fixed size, so the sum is the same on any number of cores.
	const batch = 16
	for runs := range slices.Chunk(o.runs, batch) {
		parts := make([][]float64, len(runs))
		parallel.Each(len(runs), func(worker, i int) {
			parts[i] = make([]float64, len(dst))
			if o.scores != holdout.AllFolds && len(runs[i].scored(o.scores)) == 0 {
				return
			}
			runs[i].graph.Run(o.ctx, &o.scratch[worker], runs[i].inputsAt(x), steps)
			visit(runs[i], &o.scratch[worker], parts[i])
		})
		for _, part := range parts {
			floats.Add(dst, part)
		}
	}
}

// loss returns that of some folds, without the prior's penalty.
func (o *prediction) loss(x []float64, folds holdout.FoldSet) float64 {
	total := []float64{0}
	o.scores = folds
	o.eachRun(x, o.steps, total, func(r *run, s *messages.Scratch, into []float64) { into[0] = r.graph.Loss(s, r.scored(folds)) })
	return total[0]
}

// guess takes the mean of the folds' guesses for those that all labels would give.
func (o *prediction) guess(x []float64) guesses {
	all := guesses{}
	for _, a := range o.databases {
		all[a] = make([][]float64, o.folds+1)
	}
	o.eachRun(x, o.steps, nil, func(r *run, s *messages.Scratch, _ []float64) {
		all[r.arranged][r.fold] = slices.Clone(r.graph.Probabilities(s))
	})
	for a, own := range all {
		own[o.folds] = make([]float64, a.net.Atoms())
		for _, q := range own[:o.folds] {
			floats.AddScaled(own[o.folds], 1/float64(o.folds), q)
		}
	}
	return all
}

// scaleStdDev lets local weights be doubled or dropped on little evidence.
const scaleStdDev = 2

// precisions returns one over each parameter's prior variance. That of a collective rule
// bounds its whole pull on an atom, however many groundings share in that.
func (o *prediction) precisions(stdDev float64) []float64 {
	precisions := slices.Repeat([]float64{1.0 / (scaleStdDev * scaleStdDev)}, o.parameters)
	for weight, shift := range o.shiftOf[:len(o.Hard)] {
		switch {
		case shift < 0:
		case o.isBias[weight] && !o.NoPrior && len(o.PriorStdDevs) == 0:
			precisions[shift] = 1.0 / (learning.DefaultStdDev * learning.DefaultStdDev)
		default:
			precisions[shift] = max(1, o.squaredPulls[shift]) / (stdDev * stdDev)
		}
	}
	return precisions
}

func (o *prediction) isFrozen(parameter int) bool { return o.frozen != nil && o.frozen[parameter] }

// Evaluate implements minimize.Objective.
func (o *prediction) Evaluate(x, gradient []float64) float64 {
	// After the parameters come the 1, and the loss.
	total := make([]float64, len(x)+2)
	o.eachRun(x, o.steps, total, func(r *run, s *messages.Scratch, into []float64) {
		scored := r.scored(o.scores)
		into[len(x)+1] = r.graph.Loss(s, scored)
		byRow := make([]float64, r.rows.Len())
		for i, slope := range r.graph.Gradient(o.ctx, s, scored) {
			byRow[r.rowOf[i]] += slope
		}
		r.rows.Combine(into, byRow)
	})
	if o.ctx.Err() != nil {
		clear(gradient)
		return math.Inf(1)
	}
	loss := total[len(x)+1]
	for i, value := range x {
		gradient[i] = total[i] + o.prior[i]*value
		loss += o.prior[i] * value * value / 2
		if o.isFrozen(i) {
			gradient[i] = 0
		}
	}
	return loss
}

// predictionChange ends the search, as a share of the loss. Labels that rules tie together
// are worth far fewer than their number, so smaller gains fit the accidents of a few groups.
const predictionChange = 3e-3

// plan readies searches with runs of some steps, from near some parameters.
func (o *prediction) plan(x []float64, steps int) {
	o.steps, o.scores = steps, holdout.AllFolds
	o.measurePulls(x)
}

// minimize fits the labels of some folds. A trial, which only ranks priors, stops sooner.
func (o *prediction) minimize(start []float64, stdDev float64, scores holdout.FoldSet) minimize.Result {
	o.prior, o.scores = o.precisions(stdDev), scores
	settings := minimize.Settings{Rough: true, RelativeChange: predictionChange}
	if o.steps > 0 && scores == holdout.AllFolds {
		settings.Patience, settings.MaxIterations = 1, o.MaxIterations
		settings.OnIteration = func(i int) { o.Log.Step("learning", i, 0) }
	}
	if o.metrics == nil {
		return minimize.Minimize(o.ctx, o, start, settings)
	}
	return minimize.InMetric(o.ctx, o, start, o.metric(), settings)
}
