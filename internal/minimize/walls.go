package minimize

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/sparse"
)

// Wall is a term log(1 + exp(Height + Normal·step)) of an objective. If the normal
// is long, the term is flat and then suddenly steep, which no quadratic can model.
type Wall struct {
	Normal sparse.Vector
	Height float64
}

// Logistic is the slope of a wall at some height.
func Logistic(height float64) float64 { return 1 / (1 + math.Exp(-height)) }

// negligibleHeight is where a wall has no slope to speak of.
const negligibleHeight = -16

// Walled finds the step that minimises a solver's quadratic plus walls. Walls may
// be added between solutions, and each solution starts from the one before.
type Walled struct {
	solver   *Solver
	gradient []float64
	walls    []Wall
	step     []float64
	// With a small Hessian, the step is the quadratic's own, moved back by each wall's
	// slope times its response.
	pushes []push
}

type push struct {
	// response is the inverse of the Hessian times the normal, or nil until the
	// wall matters. stiffness is its product with the normal.
	response         []float64
	stiffness, slope float64
}

// WithWalls begins with the quadratic alone, which has some gradient.
func (s *Solver) WithWalls(gradient []float64) *Walled {
	return &Walled{solver: s, gradient: gradient}
}

// Add adds a wall.
func (w *Walled) Add(wall Wall) { w.walls, w.pushes = append(w.walls, wall), append(w.pushes, push{}) }

// Step returns the solution, which is valid until the next call.
func (w *Walled) Step(ctx context.Context) []float64 {
	if w.solver.cholesky == nil {
		w.descend(ctx)
	} else {
		w.ascendDual(ctx)
	}
	return w.step
}

func (w *Walled) height(i int) float64 { return w.walls[i].Height + w.walls[i].Normal.Dot(w.step) }

const (
	heightTolerance = 0.1
	maxWallPasses   = 80
)

// ascendDual balances one wall at a time (Shalev-Shwartz and Zhang 2013), so walls
// that the step stays clear of cost next to nothing.
func (w *Walled) ascendDual(ctx context.Context) {
	if w.step == nil {
		gradient := slices.Clone(w.gradient)
		for i, wall := range w.walls {
			if wall.Height >= negligibleHeight {
				w.pushes[i].slope = Logistic(wall.Height)
				wall.Normal.AddTo(gradient, w.pushes[i].slope)
			}
		}
		w.step = w.solver.Solve(gradient, 0)
		floats.Scale(-1, w.step)
	}
	w.solver.invert()
	parallel.Each(len(w.walls), func(_, i int) {
		if w.pushes[i].response == nil && w.walls[i].Height >= negligibleHeight {
			w.respond(i)
		}
	})
	order := rand.New(rand.NewPCG(1, 1))
	for pass, worst := 0, math.Inf(1); worst > heightTolerance && pass < maxWallPasses && ctx.Err() == nil; pass++ {
		worst = 0
		for _, i := range order.Perm(len(w.walls)) {
			worst = max(worst, w.balance(i))
		}
	}
}

// balance gives a wall the slope that suits the height which results. It returns
// by how much the height moved.
func (w *Walled) balance(i int) float64 {
	p, height := &w.pushes[i], w.height(i)
	if height < negligibleHeight && p.slope == 0 {
		return 0
	}
	if p.response == nil {
		w.respond(i)
	}
	next := balancedHeight(height+p.stiffness*p.slope, p.stiffness)
	moved := math.Abs(next - height)
	if moved > heightTolerance/30 {
		slope := Logistic(next)
		floats.AddScaled(w.step, p.slope-slope, p.response)
		p.slope = slope
	}
	return moved
}

func (w *Walled) respond(i int) {
	p, normal, n := &w.pushes[i], w.walls[i].Normal, w.solver.size
	p.response = make([]float64, n)
	for k, v := range normal.Index {
		floats.AddScaled(p.response, normal.Value[k], w.solver.invert()[int(v)*n:][:n])
	}
	p.stiffness = normal.Dot(p.response)
}

// balancedHeight solves height + stiffness·Logistic(height) = target.
func balancedHeight(target, stiffness float64) float64 {
	if target > stiffness/2 {
		return -balancedHeight(stiffness-target, stiffness)
	}
	// Below zero the left side is convex, so Newton's method falls to the root from
	// any point above it, as each of these is.
	height := min(0, target, math.Log(2*(max(target, 0)+40)/stiffness))
	for step := math.Inf(1); step > 1e-4; height -= step {
		slope := Logistic(height)
		step = (height + stiffness*slope - target) / (1 + stiffness*slope*(1-slope))
	}
	return height
}

const (
	// wallTolerance bounds the gradient that is left, in standard deviations.
	wallTolerance     = 0.01
	maxWallIterations = 300
)

// descend serves a large Hessian, for which a response would take a whole solution.
func (w *Walled) descend(ctx context.Context) {
	if w.step == nil {
		w.step = make([]float64, w.solver.size)
	}
	o := scaledWalls{Walled: w, scales: make([]float64, len(w.step))}
	for v, bend := range w.solver.diagonal {
		o.scales[v] = 1 / math.Sqrt(bend)
	}
	start := floats.DivTo(make([]float64, len(w.step)), w.step, o.scales)
	Minimize(ctx, o, start, Settings{Tolerance: wallTolerance, MaxIterations: maxWallIterations})
}

// scaledWalls is the objective of the step divided by scales. An evaluation sets the step.
type scaledWalls struct {
	*Walled
	scales []float64
}

func (o scaledWalls) Evaluate(scaled, gradient []float64) float64 {
	o.solver.multiply(gradient, floats.MulTo(o.step, scaled, o.scales))
	value := floats.Dot(o.step, o.gradient) + floats.Dot(o.step, gradient)/2
	floats.Add(gradient, o.gradient)
	for i, wall := range o.walls {
		if height := o.height(i); height > 2*negligibleHeight {
			value += max(height, 0) + math.Log1p(math.Exp(-math.Abs(height)))
			wall.Normal.AddTo(gradient, Logistic(height))
		}
	}
	floats.Mul(gradient, o.scales)
	return value
}
