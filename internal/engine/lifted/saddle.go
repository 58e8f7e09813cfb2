package lifted

import (
	"math"
	"math/cmplx"
	"sync"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/elimination"
)

// direction is an eigenvector of the pairs. Along it they weigh exp(y²/2), or exp(-y²/2) if it
// repels, where y is the sum of the constants' loads.
type direction struct {
	// loads has an entry for each kind.
	loads       []float64
	repels      bool
	maxVariance float64
}

// unit is what multiplies the direction's z: one that repels has an imaginary field.
func (d direction) unit() complex128 {
	if d.repels {
		return 1i
	}
	return 1
}

func (d direction) sign() float64 { return real(d.unit() * d.unit()) }

// saddle integrates over the z of directions that make one mode. It takes Gauss-Hermite
// quadrature through the point where the integrand is stationary, scaled by the curvature there
// (Liu and Pierce 1994). On that path an imaginary field hardly makes the integrand oscillate.
type saddle struct {
	*census
	*budget
	directions []direction
	orders     []int32
	// failed says that some result could not be had to the digits needed.
	failed bool

	// At the point, the cells of each population have probabilities, the integrand's logarithm has
	// slopes, and root is the Cholesky factor of its curvature.
	point, slopes []float64
	probabilities [][]float64
	root          blas64.Triangular
	// logLaplace is the logarithm of the integral by one node.
	logLaplace float64

	// cells is the work of a look at every population, and the rest is scratch.
	cells                  float64
	fields, step, scratch  []float64
	factors, means, shares []complex128
}

// negligibleVariance is that of a direction for which one node is enough.
const negligibleVariance = 1e-9

func newSaddle(c *census, b *budget, directions []direction) *saddle {
	n, kinds := len(directions), len(c.kinds)
	s := &saddle{
		census: c, budget: b, directions: directions,
		point: make([]float64, n), slopes: make([]float64, n), step: make([]float64, n), scratch: make([]float64, n),
		root:   blas64.Triangular{Uplo: blas.Upper, Diag: blas.NonUnit, N: n, Stride: max(1, n), Data: make([]float64, n*n)},
		fields: make([]float64, kinds), factors: make([]complex128, kinds), means: make([]complex128, kinds),
	}
	for _, d := range directions {
		s.orders = append(s.orders, 1)
		if d.maxVariance > negligibleVariance {
			s.orders[len(s.orders)-1] = 2
		}
	}
	for _, p := range c.populations {
		s.probabilities = append(s.probabilities, make([]float64, len(p.cells)))
		s.cells += float64(len(p.cells))
	}
	return s
}

func (s *saddle) stepsPerNode() float64 { return s.cells * (1 + float64(len(s.kinds))/16) }

// leastSteps is the work of one integral at the least orders.
func (s *saddle) leastSteps() float64 { return (1 + facts.CountTuples(s.orders)) * s.stepsPerNode() }

// look evaluates the integrand at the point, and returns the square of its slope.
func (s *saddle) look(fields []float64) float64 {
	n := len(s.directions)
	s.spend(s.cells * (1 + float64(n*n)/32))
	copy(s.fields, fields)
	clear(s.root.Data)
	s.logLaplace = 0
	for a, d := range s.directions {
		floats.AddScaled(s.fields, s.point[a], d.loads)
		s.logLaplace -= d.sign() * s.point[a] * s.point[a] / 2
		s.slopes[a], s.root.Data[a*n+a] = -d.sign()*s.point[a], 1
	}
	for i, p := range s.populations {
		for j, own := range p.cells {
			s.probabilities[i][j] = own.logWeight + s.fields[own.kind]
		}
		s.logLaplace += float64(p.size) * elimination.Normalise(s.probabilities[i])
		s.addMoments(p, s.probabilities[i])
	}
	return floats.Dot(s.slopes, s.slopes)
}

// addMoments adds a population's mean loads to the slopes, and their covariance to the curvature.
// That between an attraction and a repulsion is imaginary, and left to the quadrature.
func (s *saddle) addMoments(p population, probabilities []float64) {
	n, size, means := len(s.directions), float64(p.size), s.scratch
	for a, d := range s.directions {
		means[a] = 0
		for j, own := range p.cells {
			means[a] += probabilities[j] * d.loads[own.kind]
		}
		s.slopes[a] += size * means[a]
		for b, other := range s.directions[:a+1] {
			if other.repels != d.repels {
				continue
			}
			covariance := 0.0
			for j, own := range p.cells {
				covariance += probabilities[j] * (d.loads[own.kind] - means[a]) * (other.loads[own.kind] - means[b])
			}
			s.root.Data[b*n+a] -= d.sign() * size * covariance
		}
	}
}

const (
	// maxLooks is far more than Newton's method takes from a neighbouring point.
	maxLooks = 500
	// settledSlope leaves a log-weight within its square, beside the rounding of the point.
	settledSlope = 1e-6
)

// settle moves to the stationary point under some fields, by Newton's method.
func (s *saddle) settle(fields []float64) {
	n, slope := len(s.directions), s.look(fields)
	if n == 0 {
		return
	}
	for looks := 0; !s.failed; {
		_, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: s.root.Data})
		if ok && slope <= settledSlope*settledSlope {
			break
		}
		for a, d := range s.directions {
			s.step[a] = d.sign() * s.slopes[a]
		}
		step := blas64.Vector{N: n, Inc: 1, Data: s.step}
		blas64.Trsv(blas.Trans, s.root, step)
		blas64.Trsv(blas.NoTrans, s.root, step)
		floats.Add(s.point, s.step)
		before := slope
		for slope = s.look(fields); slope >= before && looks < maxLooks; slope = s.look(fields) {
			floats.Scale(0.5, s.step)
			floats.Sub(s.point, s.step)
			looks++
		}
		looks++
		s.failed = !ok || looks > maxLooks
	}
	for a := range n {
		s.logLaplace -= math.Log(s.root.Data[a*n+a])
	}
}

// maxOrder is enough for a repulsion among a dozen constants, which the search is quicker for.
const maxOrder = 24

// hermiteRule gives the mean of a function under a unit normal.
type hermiteRule struct{ nodes, weights []float64 }

// hermite returns the rules by order.
var hermite = sync.OnceValue(func() []hermiteRule {
	rules := make([]hermiteRule, maxOrder+1)
	for order := 1; order <= maxOrder; order++ {
		nodes, weights := make([]float64, order), make([]float64, order)
		quad.Hermite{}.FixedLocations(nodes, weights, math.Inf(-1), math.Inf(1))
		floats.Scale(math.Sqrt2, nodes)
		floats.Scale(1/math.SqrtPi, weights)
		rules[order] = hermiteRule{nodes, weights}
	}
	return rules
})

// chooseOrders raises the order of each direction until two more nodes change nothing.
func (s *saddle) chooseOrders() {
	for isRaised := true; isRaised; {
		isRaised = false
		for a := 0; a < len(s.orders) && !s.failed && !s.isSpent(); {
			if s.changeWithMore(a) <= maxError {
				a++
				continue
			}
			s.orders[a]++
			isRaised, s.failed = true, s.orders[a]+2 > maxOrder
		}
	}
}

// changeWithMore returns how much two more nodes in a direction change the total or a probability.
func (s *saddle) changeWithMore(direction int) float64 {
	few, more := s.newSums(), s.newSums()
	s.addTo(few, 1)
	s.orders[direction] += 2
	s.addTo(more, 1)
	s.orders[direction] -= 2
	change := math.Abs(more.total - few.total)
	for i, p := range s.populations {
		change = max(change, floats.Distance(more.members[i], few.members[i], math.Inf(1))/float64(max(1, p.size)))
	}
	return change
}

// isSmooth reports whether the integrand has no other peak. An imaginary field repeats itself once
// it turns a constant's phase full circle, so the normal factor must have died out by then,
// unless next to no constant can change its kind.
func (s *saddle) isSmooth() bool {
	for i, p := range s.populations {
		likeliest := p.cells[floats.MaxIdx(s.probabilities[i])].kind
		for j, own := range p.cells {
			square := 0.0
			for _, d := range s.directions {
				if gap := d.loads[own.kind] - d.loads[likeliest]; d.repels {
					square += gap * gap
				}
			}
			if square > 2*math.Pi*math.Pi/margin && float64(p.size)*s.probabilities[i][j] > maxError {
				return false
			}
		}
	}
	return true
}

// addTo adds the integral, in a unit in which logLaplace is the given weight.
func (s *saddle) addTo(into *sums, weight float64) {
	s.failed = s.failed || !s.isSmooth()
	if !s.affords(facts.CountTuples(s.orders) * s.stepsPerNode()) {
		return
	}
	z := s.step
	for node := range facts.Tuples(s.orders) {
		share := weight
		for a, i := range node {
			rule := &hermite()[s.orders[a]]
			z[a], share = rule.nodes[i], share*rule.weights[i]
		}
		logRatio := floats.Dot(z, z) / 2
		blas64.Trsv(blas.NoTrans, s.root, blas64.Vector{N: len(z), Inc: 1, Data: z})
		s.addNode(into, z, share, complex(logRatio-floats.Dot(z, z)/2, 0))
	}
}

// addNode adds the independent constants at some distance from the point.
func (s *saddle) addNode(into *sums, z []float64, weight float64, logRatio complex128) {
	s.spend(s.stepsPerNode())
	clear(s.factors)
	for a, d := range s.directions {
		move := d.unit() * complex(z[a], 0)
		logRatio -= complex(d.sign()*s.point[a], 0) * move
		for kind, load := range d.loads {
			s.factors[kind] += complex(load, 0) * move
		}
	}
	for kind, field := range s.factors {
		s.factors[kind] = cmplx.Exp(field)
	}
	s.shares = s.shares[:0]
	for i, p := range s.populations {
		first, total := len(s.shares), 0i
		for j, own := range p.cells {
			s.shares = append(s.shares, complex(s.probabilities[i][j], 0)*s.factors[own.kind])
			total += s.shares[first+j]
		}
		scale := 1 / total
		for j := range p.cells {
			s.shares[first+j] *= scale
		}
		logRatio += complex(float64(p.size), 0) * cmplx.Log(total)
	}
	s.addIndependent(into, complex(weight, 0)*cmplx.Exp(logRatio))
}

// addIndependent adds constants that each take a cell by its share. The imaginary parts cancel
// between opposite nodes.
func (s *saddle) addIndependent(into *sums, weight complex128) {
	into.total += real(weight)
	clear(s.means)
	rest := s.shares
	for i, p := range s.populations {
		shares := rest[:len(p.cells)]
		rest = rest[len(shares):]
		for j, own := range p.cells {
			mean := complex(float64(p.size), 0) * shares[j]
			s.means[own.kind] += mean
			mean *= weight
			into.members[i][j] += real(mean)
			for k, other := range p.cells {
				into.pairs[own.kind][other.kind] -= real(mean * shares[k]) // each with itself
			}
		}
	}
	for i, first := range s.means {
		first *= weight
		for j, second := range s.means {
			into.pairs[i][j] += real(first * second)
		}
	}
}
