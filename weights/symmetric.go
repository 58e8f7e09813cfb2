package weights

import (
	"context"
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/lifted"
	"github.com/athanor/athanor/internal/engine/loglinear"
	"github.com/athanor/athanor/internal/minimize"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/model"
)

// symmetricPart is a database whose likelihood is had exactly by symmetry.
type symmetricPart struct {
	*lifted.Model
	// observed counts its false groundings by weight.
	observed []float64
}

// maxSymmetricSteps bounds the work of one Hessian to some seconds. A fit takes dozens.
const maxSymmetricSteps = 1 << 28

// maximiseBySymmetry returns nil if the model is not symmetric on every database, or if
// that is not the way to learn it.
func (l *learner) maximiseBySymmetry(ctx, limited context.Context) (*solution, error) {
	if l.NoExact || l.SumOutMissing {
		return nil, nil
	}
	// The largest database decides whether symmetry pays.
	databases := slices.Clone(l.Model.Databases)
	slices.SortStableFunc(databases, func(a, b *facts.Database) int { return b.Len() - a.Len() })
	parts, steps := map[*facts.Database]symmetricPart{}, 0.0
	for i, db := range databases {
		expanded, err := l.Model.Theory.Expand(db)
		if err != nil {
			return nil, err
		}
		hidden := model.Hide(db, l.Predicted, l.Assumptions.QueryEvidence, false)
		m := lifted.Compile(slices.Concat(l.Model.Theory.Features, expanded), hidden, lifted.Options{Always: i > 0})
		if m == nil {
			return nil, nil
		}
		trial := m.Solve(ctx, l.Base)
		if trial == nil {
			return nil, ctx.Err()
		}
		steps += trial.Steps * float64(2*len(m.OpenWeights()))
		if steps > maxSymmetricSteps {
			return nil, nil
		}
		observed, err := m.FalseCounts(ctx, db, len(l.Base))
		if err != nil {
			return nil, err
		}
		parts[db] = symmetricPart{m, observed}
	}
	l.symmetric = parts
	s, err := l.maximise(ctx, limited, nil)
	isStuck := func(fold *likelihood) bool { return fold.symmetric.failed.Load() }
	if err == nil && s.stop == minimize.Stalled && slices.ContainsFunc(l.folds, isStuck) {
		l.symmetric, l.folds, l.space = nil, nil, nil
		return nil, ctx.Err()
	}
	return s, err
}

// symmetricTerm is minus the log-likelihood of some symmetric databases.
type symmetricTerm struct {
	ctx   context.Context
	parts []symmetricPart
	base  []float64
	// open lists the weights that count. Tally i+1 of the design is weight open[i] alone.
	open    []int32
	tallies *sparse.Set
	*loglinear.Design

	// x is the point of the last evaluation, and spreads the last known standard deviation
	// of each variable's count.
	x, spreads []float64
	// failed says that some weights were too much work, and so were given an infinite loss.
	failed atomic.Bool
}

func (l *learner) newSymmetricTerm(ctx context.Context, databases []*facts.Database) *symmetricTerm {
	t := &symmetricTerm{ctx: ctx, base: l.Base, tallies: sparse.NewSet()}
	for _, db := range databases {
		t.parts = append(t.parts, l.symmetric[db])
		t.open = append(t.open, l.symmetric[db].OpenWeights()...)
	}
	slices.Sort(t.open)
	t.open = slices.DeleteFunc(slices.Compact(t.open), func(weight int32) bool { return l.Hard[weight] })
	for _, weight := range t.open {
		t.tallies.Add(sparse.Vector{Index: []int32{weight}, Value: []float64{1}})
	}
	return t
}

func (t *symmetricTerm) Add(x, gradient []float64) float64 {
	t.x = append(t.x[:0], x...)
	return t.evaluate(x, gradient)
}

// evaluate is safe for concurrent use.
func (t *symmetricTerm) evaluate(x, gradient []float64) float64 {
	weights, costs := slices.Clone(t.base), t.At(x)
	for i, weight := range t.open {
		weights[weight] = costs[i+1]
	}
	value, excess := 0.0, make([]float64, len(costs))
	for _, part := range t.parts {
		solution := part.Solve(t.ctx, weights)
		if solution == nil {
			t.failed.Store(true)
			return math.Inf(1)
		}
		value += solution.LogSum
		for i, weight := range t.open {
			value += weights[weight] * part.observed[weight]
			excess[i+1] += part.observed[weight] - solution.False[weight]
		}
	}
	t.Combine(gradient, excess)
	return value
}

// probeSpread is the step, in standard deviations of a count, over which curvature is measured.
// Central differences are then right to six digits, however large the counts are.
const probeSpread = 1e-3

// covary returns the Hessian times a direction, and the standard deviation of the count
// along it, of which it takes a guess.
func (t *symmetricTerm) covary(direction []float64, guess float64) (product []float64, spread float64) {
	const tries, wrongBy = 6, 10
	product, behind, x := make([]float64, len(t.x)), make([]float64, len(t.x)), make([]float64, len(t.x))
	// Where the count barely varies, a longer step would leave the neighbourhood.
	least := floats.Norm(direction, math.Inf(1))
	spread = max(least, guess)
	for range tries {
		guess = spread
		step := probeSpread / guess
		clear(product)
		clear(behind)
		t.evaluate(floats.AddScaledTo(x, t.x, step, direction), product)
		t.evaluate(floats.AddScaledTo(x, t.x, -step, direction), behind)
		floats.Sub(product, behind)
		floats.Scale(1/(2*step), product)
		spread = max(least, math.Sqrt(max(0, floats.Dot(product, direction))))
		if spread < wrongBy*guess && guess < wrongBy*spread {
			break
		}
	}
	return product, spread
}

// eachRow visits the rows of the Hessian, several at a time.
func (t *symmetricTerm) eachRow(visit func(v int, row []float64)) {
	if t.spreads == nil {
		t.spreads = make([]float64, len(t.x))
	}
	parallel.Each(len(t.x), func(_, v int) {
		unit := make([]float64, len(t.x))
		unit[v] = 1
		row, spread := t.covary(unit, t.spreads[v])
		t.spreads[v] = spread
		visit(v, row)
	})
}

func (t *symmetricTerm) AddHessian(matrix []float64) {
	size := len(t.x)
	t.eachRow(func(v int, row []float64) { floats.Add(matrix[v*size+v:(v+1)*size], row[v:]) })
}

func (t *symmetricTerm) AddDiagonal(diagonal []float64) {
	t.eachRow(func(v int, row []float64) { diagonal[v] += max(0, row[v]) })
}

func (t *symmetricTerm) AddProduct(product, direction []float64) {
	if floats.Norm(direction, 1) > 0 {
		own, _ := t.covary(direction, 0)
		floats.Add(product, own)
	}
}
