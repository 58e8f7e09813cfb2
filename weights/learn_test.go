package weights

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/loglinear"
	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/model"
)

// posterior returns the log-posterior by enumeration, and the number of worlds that it visits.
func posterior(o *oracle.Oracle, options Options) (at func(weights []float64) float64, worlds int) {
	if !options.SumOutMissing {
		o.DropMissing()
	}
	var open, missing []oracle.Variable
	worlds = 1
	for _, v := range o.Variables {
		isTarget := slices.Contains(options.Targets, v.Pred.Name)
		if !isTarget {
			v.Values = slices.DeleteFunc(slices.Clone(v.Values), func(atom string) bool { return o.False[atom] })
		}
		if isTarget || o.IsMissing(v) {
			open, worlds = append(open, v), worlds*len(v.Values)
		}
		if options.SumOutMissing && (isTarget || o.IsMissing(v)) && !slices.ContainsFunc(v.Values, func(atom string) bool { return o.Data[atom] }) {
			v.Values = slices.DeleteFunc(slices.Clone(v.Values), func(atom string) bool { return o.False[atom] })
			missing = append(missing, v)
		}
	}
	return func(weights []float64) (total float64) {
		weights = slices.Clone(weights)
		for i, w := range o.Model.Theory.Weights {
			deviations := (weights[i] - w.Mean) / options.PriorStdDevs[0]
			total -= deviations * deviations / 2
			if w.Hard && !options.Generative {
				weights[i] = math.Inf(1)
			}
		}
		if !options.Generative {
			return total + o.LogSum(o.Data, missing, weights) - o.LogSum(o.Data, open, weights)
		}
		for _, name := range options.Targets {
			sum, terms := o.PseudoLikelihood(o.Model.Signature.Predicate(name), weights)
			total += sum / float64(max(1, terms))
		}
		return total
	}, worlds
}

// eachCase visits small random problems whose data satisfy their hard formulas.
func eachCase(t *testing.T, count int, options Options, visit func(c oracle.Case, m *model.Model, options Options, at func([]float64) float64)) {
	t.Parallel()
	for seed := uint64(0); count > 0; seed++ {
		c, r := oracle.RandomCase(seed, oracle.Shape{Things: 2, Hard: 0.15, Unlisted: 0.15}), rand.New(rand.NewPCG(seed, 9))
		m, err := c.Load(model.Options{AddUnitClauses: true})
		if err != nil {
			t.Fatalf("%v\n%s", err, c)
		}
		o, err := oracle.New(m, m.Databases[0])
		if err != nil {
			t.Fatalf("%v\n%s", err, c)
		}
		options.Targets = [][]string{{"S"}, {"Paint", "P"}, {"S", "Q"}, {"Rain", "P", "Q"}}[r.IntN(4)]
		options.PriorStdDevs = []float64{1.5}
		at, worlds := posterior(o, options)
		if value := at(make([]float64, len(m.Theory.Weights))); worlds <= 100 && !math.IsInf(value, 0) && !math.IsNaN(value) {
			visit(c, m, options, at)
			count--
		}
	}
}

func TestLearnedWeightsZeroTheEnumeratedGradient(t *testing.T) {
	for name, options := range map[string]Options{
		"generative": {Generative: true}, "discriminative": {}, "missing values": {SumOutMissing: true},
	} {
		t.Run(name, func(t *testing.T) {
			eachCase(t, 100, options, func(c oracle.Case, m *model.Model, options Options, at func([]float64) float64) {
				result, err := Learn(t.Context(), m, options)
				if err != nil || !result.Status.Finished() {
					t.Fatalf("got %+v, %v\n%s", result, err, c)
				}
				const step = 1e-5
				r, direction := rand.New(rand.NewPCG(1, 1)), make([]float64, len(result.Weights))
				for i := range direction {
					direction[i] = r.NormFloat64()
				}
				ahead := at(floats.AddScaledTo(slices.Clone(direction), result.Weights, step, direction))
				behind := at(floats.AddScaledTo(slices.Clone(direction), result.Weights, -step, direction))
				if slope := (ahead - behind) / (2 * step); !(math.Abs(slope) <= 1e-4) {
					t.Fatalf("the slope at the learned weights for %v is %v\n%s", options.Targets, slope, c)
				}
			})
		})
	}
}

func TestCurvatureMatchesFiniteDifferences(t *testing.T) {
	eachCase(t, 100, Options{}, func(c oracle.Case, m *model.Model, options Options, _ func([]float64) float64) {
		l, err := newLearner(t.Context(), m, options)
		if err == nil {
			err = l.prepare(t.Context())
		}
		if err != nil {
			t.Fatalf("%v\n%s", err, c)
		}
		o := l.objective(l.folds, 1, func(fold *likelihood) []loglinear.Term { return fold.terms })
		vector := func() []float64 { return make([]float64, o.Size) }
		r, x, direction := rand.New(rand.NewPCG(2, 2)), vector(), vector()
		for i := range x {
			x[i], direction[i] = r.NormFloat64()/4, r.NormFloat64()
		}
		const step = 1e-5
		want, behind := vector(), vector()
		o.Evaluate(floats.AddScaledTo(vector(), x, step, direction), want)
		o.Evaluate(floats.AddScaledTo(vector(), x, -step, direction), behind)
		floats.Scale(1/(2*step), floats.SubTo(want, want, behind))

		o.Evaluate(x, vector())
		product, fromMatrix, matrix := vector(), vector(), make([]float64, o.Size*o.Size)
		o.AddProduct(product, direction)
		o.AddHessian(matrix)
		for i := range x {
			for j := range x {
				fromMatrix[i] += matrix[min(i, j)*o.Size+max(i, j)] * direction[j]
			}
		}
		for _, got := range [][]float64{product, fromMatrix} {
			if floats.Distance(got, want, 2) > 1e-4*(1+floats.Norm(want, 2)) {
				t.Fatalf("the Hessian times a direction is %v, want %v\n%s", got, want, c)
			}
		}
	})
}

// No single flip leaves a one-to-one matching, so chains that only flip would stay
// at the data and see nothing to learn.
func TestSamplingLeavesFrozenData(t *testing.T) {
	c := oracle.Case{
		Model: "Job(person,job!)\nLikes(person,job)\nJob(x,j) ^ x != y => !Job(y,j).\nLikes(x,j) => Job(x,j)\n",
		Data: "Job(A,1) Job(B,2) Job(C,3) Job(D,4) Job(E,5) Job(F,6) " +
			"Likes(A,1) Likes(B,2) Likes(C,3) Likes(D,4) Likes(E,6) Likes(F,1) Likes(A,2)",
	}
	m, err := c.Load(model.Options{})
	if err != nil {
		t.Fatal(err)
	}
	exact, err := Learn(t.Context(), m, Options{Targets: []string{"Job"}})
	if err != nil || exact.Precision != nil || exact.Weights[1] < 1 {
		t.Fatalf("got %+v, %v; want an exact weight above 1", exact, err)
	}
	sampled, err := Learn(t.Context(), m, Options{Targets: []string{"Job"}, NoExact: true})
	if err != nil || sampled.Status != WithinNoise || math.Abs(sampled.Weights[1]-exact.Weights[1]) > 0.05 {
		t.Errorf("got %+v, %v; want the weight %v", sampled, err, exact.Weights[1])
	}
}
