package fit

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
)

func rowCount(c *blp.Clause) int { return int(facts.CountTuples(c.ParentSizes())) }

// weight returns the number of groundings in one row of a clause's tally.
func (f *fitter) weight(c *blp.Clause, row int) float64 {
	sums := f.tallies[c].Row(row)
	if c.Head.Pred.Kind == blp.Real {
		return sums[0]
	}
	return floats.Sum(sums)
}

// counted returns the rows that the tally gives.
func (f *fitter) counted(c *blp.Clause) ([]blp.Row, error) {
	rows := make([]blp.Row, rowCount(c))
	for r := range rows {
		switch {
		case f.weight(c, r) == 0:
			rows[r] = f.unseenRow(c, r, c.Rows)
		case c.Head.Pred.Kind == blp.Discrete:
			rows[r].P = frequencies(f.tallies[c].Row(r), f.Alpha)
		default:
			if err := f.checkParents(c, r); err != nil {
				return nil, err
			}
			rows[r] = f.regression(c, r)
			if err := f.checkVariance(c, rows[r]); err != nil {
				return nil, err
			}
		}
	}
	return rows, nil
}

func frequencies(counts []float64, alpha float64) []float64 {
	p := make([]float64, len(counts))
	total := floats.Sum(counts) + alpha*float64(len(counts))
	for state, count := range counts {
		p[state] = (count + alpha) / total
	}
	return p
}

// unseenRow returns a row of which the data say nothing: the one given, if any.
func (f *fitter) unseenRow(c *blp.Clause, row int, given []blp.Row) blp.Row {
	if given != nil {
		return given[row]
	}
	return f.vagueRow(c)
}

// vagueRow is uniform, or has the mean and variance of all the head's values.
func (f *fitter) vagueRow(c *blp.Clause) blp.Row {
	head := c.Head.Pred
	if head.Kind == blp.Discrete {
		return blp.Row{P: frequencies(make([]float64, len(head.States)), 1)}
	}
	spread := f.spreads[head.ID]
	return blp.Row{Intercept: f.centres[head.ID], Weights: make([]float64, len(c.Parents(blp.Real))), Variance: spread * spread}
}

// normalEquations returns those of a real row. Predictor 0 is the constant, and the
// others are the real parents. Each is divided by its scale, which gives it length 1.
func (f *fitter) normalEquations(c *blp.Clause, r int) (gram *mat.SymDense, right *mat.VecDense, scales []float64) {
	sums, n := f.tallies[c].Row(r), len(f.tallies[c].Centres)
	// Among the sums, the head stands between the constant and the parents.
	place := func(i int) int { return i + min(i, 1) }
	for i := range n {
		scales = append(scales, cmp.Or(math.Sqrt(sums[place(i)*(n+1)+place(i)]), 1))
	}
	gram, right = mat.NewSymDense(n, nil), mat.NewVecDense(n, nil)
	for i := range n {
		right.SetVec(i, sums[place(i)*(n+1)+1]/scales[i])
		for j := range n {
			gram.SetSym(i, j, sums[place(i)*(n+1)+place(j)]/(scales[i]*scales[j]))
		}
	}
	return gram, right, scales
}

// regression returns the least-squares row. Its variance is 0 if the tally does
// not determine it.
func (f *fitter) regression(c *blp.Clause, r int) blp.Row {
	tally := f.tallies[c]
	sums, n := tally.Row(r), len(tally.Centres)
	gram, right, scales := f.normalEquations(c, r)
	var factors mat.Cholesky
	var solution mat.VecDense
	if !factors.Factorize(gram) || factors.SolveVecTo(&solution, right) != nil {
		return blp.Row{}
	}
	row := blp.Row{
		Intercept: tally.Centres[0] + solution.AtVec(0)/scales[0],
		Variance:  (sums[n+2] - mat.Dot(&solution, right)) / sums[0],
	}
	for i := 1; i < n; i++ {
		weight := solution.AtVec(i) / scales[i]
		row.Weights, row.Intercept = append(row.Weights, weight), row.Intercept-weight*tally.Centres[i]
	}
	return row
}

// leastVariance is the share of the head's variance below which a row's cannot be
// told from rounding.
const leastVariance = 1e-14

// floor gives an ascent in which a variance collapses a point at which to end.
func (f *fitter) floor(c *blp.Clause) float64 {
	spread := f.spreads[c.Head.Pred.ID]
	return max(leastVariance*spread*spread, 1/blp.MaxMagnitude)
}

func (f *fitter) checkVariance(c *blp.Clause, row blp.Row) error {
	if c.Head.Pred.Kind != blp.Real {
		return nil
	}
	if !(row.Variance > 2*f.floor(c)) {
		return logic.Errorf(c.Pos, "the data leave this clause for %s no variance: a row has too few distinct values; add data, or give it a fixed distribution", c.Head)
	}
	if !(floats.Norm(append([]float64{row.Variance, row.Intercept}, row.Weights...), math.Inf(1)) <= blp.MaxMagnitude) {
		return logic.Errorf(c.Pos, "the fitted distribution of %s passes %g; rescale its values", c.Head, blp.MaxMagnitude)
	}
	return nil
}

// startSmoothing keeps a given probability of 0 from holding the ascent there.
const startSmoothing = 1e-3

// start returns the rows from which to ascend: those given, or else smoothed
// counts. Around a predicate that is never observed they are perturbed, since
// equal rows would stay equal.
func (f *fitter) start(c *blp.Clause, random *rand.Rand) []blp.Row {
	head, parents := c.Head.Pred, c.Parents(blp.Real)
	hidden := slices.ContainsFunc(slices.Concat([]blp.Atom{c.Head}, parents, c.Parents(blp.Discrete)), func(a blp.Atom) bool {
		return !f.seen[a.Pred.ID]
	})
	noise := 0.0
	if hidden {
		noise = 0.5
		if c.Rows != nil {
			noise = 0.01
		}
	}
	rows := make([]blp.Row, rowCount(c))
	for r := range rows {
		row := &rows[r]
		if head.Kind == blp.Discrete {
			row.P = frequencies(f.tallies[c].Row(r), 1)
			if c.Rows != nil {
				row.P = frequencies(c.Rows[r].P, startSmoothing)
			}
			for state := range row.P {
				row.P[state] *= math.Exp(noise * random.NormFloat64())
			}
			row.P = frequencies(row.P, 0)
			continue
		}
		*row = f.unseenRow(c, r, c.Rows)
		if c.Rows == nil && f.weight(c, r) > float64(2+len(parents)) {
			if fitted := f.regression(c, r); f.checkParents(c, r) == nil && f.checkVariance(c, fitted) == nil {
				*row = fitted
			}
		}
		spread := noise * f.spreads[head.ID]
		row.Intercept += spread * random.NormFloat64()
		row.Weights = slices.Clone(row.Weights)
		for i, parent := range parents {
			change := spread * random.NormFloat64() / f.spreads[parent.Pred.ID]
			row.Weights[i], row.Intercept = row.Weights[i]+change, row.Intercept-change*f.centres[parent.Pred.ID]
		}
	}
	return rows
}
