package passing

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/engine/loglinear"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/minimize"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/sparse"
)

// localModel is the logistic regression of each label on its local rules.
type localModel struct {
	space *loglinear.Space
	// terms holds the likelihood of the labels outside each fold, and last that of all.
	terms []*loglinear.ChoiceTerm
}

// guesses holds, for each database, the probabilities of its atoms without the labels of
// each fold, and last with all.
type guesses map[*arranged][][]float64

// guessesPerLabel is the most that a target's guesses together weigh, for each of its labels.
// With 1 the words learn too little from them, and without a bound they learn their own mistakes.
const guessesPerLabel = 4

// newLocalModel takes the labels and, if there are guesses, the likeliest value of each
// variable without one.
func (p *Trainer) newLocalModel(guessed guesses) *localModel {
	tallies, choices := sparse.NewSet(), make([]*flips.Choices, p.folds+1)
	for fold := range choices {
		choices[fold] = flips.NewChoices(tallies)
	}
	var options []int32
	for _, a := range p.databases {
		localOf, labels := p.localTallies(a.net.Tallies, tallies), a.labels
		for v, target := range a.targets {
			var seen *label
			if len(labels) > 0 && labels[0].Variable == network.Variable(v) {
				seen, labels = &labels[0], labels[1:]
			}
			from, to := a.net.AtomsOf(network.Variable(v))
			if p.labels[target] == 0 || seen == nil && guessed == nil || to-from == 1 && a.forced[from] != network.Unknown {
				continue
			}
			options = options[:0]
			if to-from == 1 {
				options = append(options, sparse.Empty)
			}
			for _, tally := range a.units[from:to] {
				options = append(options, localOf(tally))
			}
			share := min(1, guessesPerLabel*p.labels[target]/(p.variables[target]-p.labels[target]))
			for fold, outside := range choices {
				if seen != nil && !seen.touched.Has(fold) {
					outside.Observe(options, int(seen.Value), 1)
				} else if guessed != nil {
					outside.Observe(options, likeliest(guessed[a][fold][from:to]), share)
				}
			}
		}
	}
	m := &localModel{space: loglinear.NewSpace(p.Base, p.Held(), []*sparse.Set{tallies})}
	d := m.space.Express(tallies)
	for _, outside := range choices {
		m.terms = append(m.terms, loglinear.NewChoiceTerm(outside, d, m.space.Size()))
	}
	return m
}

// likeliest returns a variable's value, given the probabilities of its atoms.
func likeliest(probabilities []float64) int {
	if len(probabilities) == 1 {
		return int(math.Round(probabilities[0]))
	}
	return floats.MaxIdx(probabilities)
}

// localTallies returns the function that turns the cost of a unit clause into the
// log-weight that its local weights give the atom.
func (p *Trainer) localTallies(from, into *sparse.Set) func(tally network.Tally) int32 {
	known := slices.Repeat([]int32{-1}, from.Len())
	var local sparse.Vector
	return func(tally network.Tally) int32 {
		if known[tally] < 0 {
			local.Reset()
			row := from.Row(int32(tally))
			for k, weight := range row.Index {
				if p.LocalTo[weight] != nil {
					local.Append(weight, -row.Value[k])
				}
			}
			known[tally] = into.Add(local)
		}
		return known[tally]
	}
}

// localChange ends a local fit, as a share of its loss. Predictions no longer move by then.
const localChange = 1e-4

// fit returns the variables of some terms under a prior. It starts from others, which may be nil.
func (m *localModel) fit(ctx context.Context, terms []*loglinear.ChoiceTerm, start [][]float64, stdDev float64) [][]float64 {
	x := make([][]float64, len(terms))
	parallel.Each(len(terms), func(_, i int) {
		o := &loglinear.Objective{Terms: []loglinear.Term{terms[i]}, Size: m.space.Size(), Precision: 1 / (stdDev * stdDev)}
		x[i] = make([]float64, o.Size)
		if start != nil {
			copy(x[i], start[i])
		}
		x[i] = minimize.Minimize(ctx, o, x[i], minimize.Settings{Rough: true, RelativeChange: localChange}).X
	})
	return x
}
