// Package meanfield counts the false groundings that a clause is expected to have
// when its atoms are independent, without listing them. All-pairs rules become
// products of sums, and transitive rules products of matrices.
package meanfield

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/network"
)

// Polynomial is that expected count, up to a constant, in the probabilities of a
// network's atoms. Vectors that pass through it have one more place than there are
// atoms: a probability of 1, which stands for the atoms that the evidence makes true.
type Polynomial struct {
	monomials []monomial
	products  []product
	triangles []*triangle
}

// monomial is a multiple of three probabilities. Lower degrees are padded with the 1.
type monomial struct {
	atoms       [3]network.Atom
	coefficient float64
}

// summand is a multiple of one probability.
type summand struct {
	atom        network.Atom
	coefficient float64
}

// product is one sum times another.
type product [2][]summand

// Scratch is working memory. The zero value is ready to use.
type Scratch struct {
	values, slopes [3]matrix
	computed       []float64
}

func total(sum []summand, x []float64) float64 {
	value := 0.0
	for _, s := range sum {
		value += s.coefficient * x[s.atom]
	}
	return value
}

func spread(sum []summand, scale float64, into []float64) {
	for _, s := range sum {
		into[s.atom] += scale * s.coefficient
	}
}

// Value returns the polynomial at q.
func (p *Polynomial) Value(s *Scratch, q []float64) (value float64) {
	for _, m := range p.monomials {
		value += m.coefficient * q[m.atoms[0]] * q[m.atoms[1]] * q[m.atoms[2]]
	}
	for _, sums := range p.products {
		value += total(sums[0], q) * total(sums[1], q)
	}
	for _, t := range p.triangles {
		gradient := make([]float64, len(q))
		t.addGradient(s, q, 1, gradient)
		value += floats.Dot(gradient, q) / 3 // as for any cubic form
	}
	return value
}

// AddGradient adds scale times the gradient at q.
func (p *Polynomial) AddGradient(s *Scratch, q []float64, scale float64, into []float64) {
	for _, m := range p.monomials {
		a, b, c, k := m.atoms[0], m.atoms[1], m.atoms[2], scale*m.coefficient
		into[a] += k * q[b] * q[c]
		into[b] += k * q[a] * q[c]
		into[c] += k * q[a] * q[b]
	}
	for _, sums := range p.products {
		spread(sums[0], scale*total(sums[1], q), into)
		spread(sums[1], scale*total(sums[0], q), into)
	}
	for _, t := range p.triangles {
		t.addGradient(s, q, scale, into)
	}
}

// AddCurvature adds scale times the Hessian at q times a direction, whose last place
// is 0. It returns the slope along that direction.
func (p *Polynomial) AddCurvature(s *Scratch, q, direction []float64, scale float64, into []float64) (slope float64) {
	v := direction
	for _, m := range p.monomials {
		a, b, c, k := m.atoms[0], m.atoms[1], m.atoms[2], scale*m.coefficient
		ofA := v[b]*q[c] + q[b]*v[c]
		into[a] += k * ofA
		into[b] += k * (v[a]*q[c] + q[a]*v[c])
		into[c] += k * (v[a]*q[b] + q[a]*v[b])
		slope += m.coefficient * (v[a]*q[b]*q[c] + q[a]*ofA)
	}
	for _, sums := range p.products {
		first, second := total(sums[0], v), total(sums[1], v)
		spread(sums[0], scale*second, into)
		spread(sums[1], scale*first, into)
		slope += first*total(sums[1], q) + second*total(sums[0], q)
	}
	for _, t := range p.triangles {
		slope += t.addCurvature(s, q, v, scale, into)
	}
	return slope
}

// expectation returns the monomial for the chance that some atoms are all true. An
// atom counts once, and two values of a block cannot both be true.
func expectation(n *network.Network, atoms [3]network.Atom) (distinct [3]network.Atom, isPossible bool) {
	one := network.Atom(n.Atoms())
	slices.Sort(atoms[:])
	for i := 2; i > 0; i-- {
		switch {
		case !shareVariable(n, atoms[i-1], atoms[i]):
		case atoms[i-1] != atoms[i]:
			return atoms, false
		default:
			atoms[i] = one
		}
	}
	return atoms, true
}

func shareVariable(n *network.Network, a, b network.Atom) bool {
	return int(max(a, b)) < n.Atoms() && n.VariableOf(a) == n.VariableOf(b)
}
