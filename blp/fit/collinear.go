package fit

import (
	"math"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/logic"
)

// leastNovelty is the share of a parent's sum of squares that the parents before
// it must leave unexplained. Below it, rounding in the sums decides the weights.
const leastNovelty = 1e-12

// checkParents refuses a row in which a real parent is constant, or a linear
// function of others. A row with too few groundings to tell is left to checkVariance.
func (f *fitter) checkParents(c *blp.Clause, r int) error {
	parents := c.Parents(blp.Real)
	if c.Head.Pred.Kind != blp.Real || f.weight(c, r) <= float64(1+len(parents)) {
		return nil
	}
	gram, _, _ := f.normalEquations(c, r)
	for i, parent := range parents {
		// Predictor 0 is the constant, so i+1 predictors stand before this parent.
		products := mat.NewVecDense(i+1, mat.Col(nil, i+1, gram)[:i+1])
		var shares mat.VecDense
		if err := shares.SolveVec(gram.SliceSym(0, i+1), products); err == nil && gram.At(i+1, i+1)-mat.Dot(&shares, products) > leastNovelty {
			continue
		}
		var others []string
		for j, other := range parents[:i] {
			if math.Abs(shares.AtVec(j+1)) > math.Sqrt(leastNovelty) {
				others = append(others, other.String())
			}
		}
		if others == nil {
			return logic.Errorf(c.Pos, "the parent %s of %s has only one value in the data of a row, so it is collinear with the intercept; "+
				"leave it out, or add data", parent, c.Head)
		}
		return logic.Errorf(c.Pos, "the parents of %s are collinear: in the data of a row, %s is a linear function of %s, so their weights cannot be told apart; "+
			"leave one out", c.Head, parent, strings.Join(others, " and "))
	}
	return nil
}
