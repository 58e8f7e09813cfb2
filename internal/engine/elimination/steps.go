package elimination

// Step is one variable's turn in an elimination, with its neighbours at that time.
type Step struct {
	Variable   int32
	Neighbours []int32
}

// Steps returns the order that Compile would use, for callers that eliminate
// something other than tables. It reports false where Compile returns nil.
func (g *Graph) Steps(maxCells int) ([]Step, bool) {
	order, ok := g.order(maxCells)
	steps := make([]Step, len(order))
	for i, e := range order {
		steps[i] = Step{e.variable, e.neighbours}
	}
	return steps, ok
}
