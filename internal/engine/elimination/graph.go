// Package elimination solves discrete factor graphs exactly by bucket elimination
// (Dechter 1999): the partition function, marginals, samples and the best
// assignment.
//
// Describe the structure in a Graph and Compile it once. Then, for each set of
// numbers, Load the plan into a Solver, fill its tables with logarithms, and
// call Sum or Max.
//
// A Solver keeps every table, which is quickest while they are small. A Tree solves
// a graph once, keeping only some messages, and so reaches far wider graphs. Search
// finds the best assignment of graphs that are wider still.
package elimination

// Graph lists variables and the scopes of the factors over them. The zero value
// is empty and ready to use.
type Graph struct {
	sizes []int32
	ends  []int32
	vars  []int32
}

// AddVariable adds a variable with values 0 to size-1, and returns its number.
func (g *Graph) AddVariable(size int32) int32 {
	g.sizes = append(g.sizes, size)
	return int32(len(g.sizes) - 1)
}

// AddFactor adds a factor over distinct variables, and returns its number. Its
// table lists their values with the last variable changing fastest.
func (g *Graph) AddFactor(scope ...int32) int {
	g.vars = append(g.vars, scope...)
	g.ends = append(g.ends, int32(len(g.vars)))
	return len(g.ends) - 1
}

// Variables returns the number of variables.
func (g *Graph) Variables() int { return len(g.sizes) }

// Factors returns the number of factors.
func (g *Graph) Factors() int { return len(g.ends) }

// Size returns the number of values of a variable.
func (g *Graph) Size(v int32) int32 { return g.sizes[v] }

// Scope returns the variables of a factor.
func (g *Graph) Scope(f int) []int32 {
	start := int32(0)
	if f > 0 {
		start = g.ends[f-1]
	}
	return g.vars[start:g.ends[f]]
}

// Cells returns the size of a table over the variables.
func (g *Graph) Cells(scope []int32) float64 {
	cells := 1.0
	for _, v := range scope {
		cells *= float64(g.sizes[v])
	}
	return cells
}
