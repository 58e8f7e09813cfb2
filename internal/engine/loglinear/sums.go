package loglinear

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/sparse"
)

// UsedSums returns a copy of the sums that some choices count, and the number that each has in it.
func UsedSums(choices *flips.Choices) (used *sparse.Set, numbers []int32) {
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
	*ChoiceTerm
	sums      *Design
	variables int
}

// TermOf rewrites the tallies of some choices in place, to count variables.
func (s *Space) TermOf(choices *flips.Choices) Term {
	used, numbers := UsedSums(choices)
	if numbers == nil {
		return NewChoiceTerm(choices, s.Express(choices.Tallies), s.Size())
	}
	choices.Tallies.Rewrite(func(_ int32, tally sparse.Vector) int {
		for k, weight := range tally.Index {
			if weight >= bind.FirstSum {
				tally.Index[k] = int32(len(s.base)) + numbers[weight-bind.FirstSum]
			}
		}
		return tally.Len()
	})
	sums := s.Express(used)
	wider := &Space{base: slices.Concat(s.base, sums.offsets), VariableOf: slices.Clone(s.VariableOf), roots: slices.Clone(s.roots)}
	for range used.Len() {
		wider.VariableOf = append(wider.VariableOf, int32(wider.Size()))
		wider.roots = append(wider.roots, 1)
	}
	return &summedTerm{NewChoiceTerm(choices, wider.Express(choices.Tallies), wider.Size()), sums, s.Size()}
}

// chain runs a method of the choices that takes a point or a direction, and adds to a vector.
func (t *summedTerm) chain(dst, x []float64, method func(dst, x []float64)) {
	wide := make([]float64, t.size)
	method(wide, slices.Concat(x, t.sums.Times(x)))
	t.narrow(dst, wide)
}

// narrow adds a derivative to that by the true variables.
func (t *summedTerm) narrow(dst, wide []float64) {
	floats.Add(dst, wide[:t.variables])
	t.sums.Combine(dst, wide[t.variables:])
}

func (t *summedTerm) Add(x, gradient []float64) (value float64) {
	t.chain(gradient, x, func(gradient, x []float64) { value = t.ChoiceTerm.Add(x, gradient) })
	return value
}

func (t *summedTerm) Work() float64 { return t.ChoiceTerm.Work() + float64(2*t.sums.Tallies.Entries()) }

func (t *summedTerm) AddProduct(product, direction []float64) {
	t.chain(product, direction, t.ChoiceTerm.AddProduct)
}

// AddDiagonal leaves out the sums, as eachOuter does. Each is stiff along one direction only,
// which makes a poor scale for its many variables.
func (t *summedTerm) AddDiagonal(diagonal []float64) {
	wide := make([]float64, t.size)
	t.ChoiceTerm.AddDiagonal(wide)
	floats.Add(diagonal, wide[:t.variables])
}

func (t *summedTerm) eachOuter(add func(v sparse.Vector, scale float64)) {
	t.ChoiceTerm.eachOuter(func(v sparse.Vector, scale float64) {
		own, _ := slices.BinarySearch(v.Index, int32(t.variables))
		add(sparse.Vector{Index: v.Index[:own], Value: v.Value[:own]}, scale)
	})
}

func (t *summedTerm) AddHessian(matrix []float64) {
	n, wide := t.variables, make([]float64, t.size*t.size)
	t.ChoiceTerm.AddHessian(wide)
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
		members := t.sums.Tallies.Row(int32(sum))
		for k, v := range members.Index {
			floats.AddScaled(rows[v], members.Value[k], row)
		}
	}
	for i, row := range rows[:n] {
		floats.Add(matrix[i*n+i:(i+1)*n], row[i:])
	}
}
