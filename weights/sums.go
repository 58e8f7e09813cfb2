package weights

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/sparse"
)

// usedSums returns a copy of the sums that some choices count, and the number that each has in it.
func usedSums(choices *flips.Choices) (used *sparse.Set, numbers []int32) {
	used = sparse.NewSet()
	if choices.Sums == nil {
		return used, nil
	}
	numbers = make([]int32, choices.Sums.Len())
	for id := range int32(choices.Tallies.Len()) {
		for _, weight := range choices.Tallies.Row(id).Index {
			if weight >= bind.FirstSum {
				numbers[weight-bind.FirstSum] = 1
			}
		}
	}
	for sum, isUsed := range numbers {
		if isUsed != 0 {
			numbers[sum] = used.Add(choices.Sums.Row(int32(sum)))
		}
	}
	return used, numbers
}

// summedTerm is a choiceTerm whose tallies also count sums of weights. To it each sum is one more
// variable, after the true ones.
type summedTerm struct {
	*choiceTerm
	sums      *design
	variables int
}

// termOf rewrites the tallies of some choices in place, to count variables.
func (s *space) termOf(choices *flips.Choices) independentTerm {
	used, numbers := usedSums(choices)
	if numbers == nil {
		return newChoiceTerm(choices, s.express(choices.Tallies), s.size())
	}
	choices.Tallies.Rewrite(func(_ int32, tally sparse.Vector) int {
		for k, weight := range tally.Index {
			if weight >= bind.FirstSum {
				tally.Index[k] = int32(len(s.base)) + numbers[weight-bind.FirstSum]
			}
		}
		return tally.Len()
	})
	sums := s.express(used)
	wider := &space{base: slices.Concat(s.base, sums.offsets), variableOf: slices.Clone(s.variableOf), roots: slices.Clone(s.roots)}
	for range used.Len() {
		wider.variableOf = append(wider.variableOf, int32(wider.size()))
		wider.roots = append(wider.roots, 1)
	}
	return &summedTerm{newChoiceTerm(choices, wider.express(choices.Tallies), wider.size()), sums, s.size()}
}

// chain runs a method of the choices that takes a point or a direction, and adds to a vector.
func (t *summedTerm) chain(dst, x []float64, method func(dst, x []float64)) {
	wide := make([]float64, t.size)
	method(wide, slices.Concat(x, t.sums.times(x)))
	t.narrow(dst, wide)
}

// narrow adds a derivative to that by the true variables.
func (t *summedTerm) narrow(dst, wide []float64) {
	floats.Add(dst, wide[:t.variables])
	t.sums.combine(dst, wide[t.variables:])
}

func (t *summedTerm) add(x, gradient []float64) (value float64) {
	t.chain(gradient, x, func(gradient, x []float64) { value = t.choiceTerm.add(x, gradient) })
	return value
}

func (t *summedTerm) work() float64 { return t.choiceTerm.work() + float64(2*t.sums.tallies.Entries()) }

func (t *summedTerm) AddProduct(product, direction []float64) {
	t.chain(product, direction, t.choiceTerm.AddProduct)
}

// AddDiagonal leaves out the sums, as eachOuter does. Each is stiff along one direction only,
// which makes a poor scale for its many variables.
func (t *summedTerm) AddDiagonal(diagonal []float64) {
	wide := make([]float64, t.size)
	t.choiceTerm.AddDiagonal(wide)
	floats.Add(diagonal, wide[:t.variables])
}

func (t *summedTerm) eachOuter(add func(v sparse.Vector, scale float64)) {
	t.choiceTerm.eachOuter(func(v sparse.Vector, scale float64) {
		own, _ := slices.BinarySearch(v.Index, int32(t.variables))
		add(sparse.Vector{Index: v.Index[:own], Value: v.Value[:own]}, scale)
	})
}

func (t *summedTerm) AddHessian(matrix []float64) {
	n, wide := t.variables, make([]float64, t.size*t.size)
	t.choiceTerm.AddHessian(wide)
	// Each row is narrowed, and then the rows of the sums are shared out.
	rows := make([][]float64, t.size)
	for i := range rows {
		for j := range i {
			wide[i*t.size+j] = wide[j*t.size+i]
		}
		rows[i] = make([]float64, n)
		t.narrow(rows[i], wide[i*t.size:][:t.size])
	}
	for sum, row := range rows[n:] {
		members := t.sums.tallies.Row(int32(sum))
		for k, v := range members.Index {
			floats.AddScaled(rows[v], members.Value[k], row)
		}
	}
	for i, row := range rows[:n] {
		floats.Add(matrix[i*n+i:(i+1)*n], row[i:])
	}
}
