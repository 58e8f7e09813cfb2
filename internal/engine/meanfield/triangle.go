package meanfield

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/parallel"
)

// triangle is the trace of a product of three matrices: the sum over x, y and z of
// A[x,y] B[y,z] C[z,x]. The slope in one entry is the inner product of a row of the
// next matrix and a column of the one after.
type triangle [3]side

type side struct {
	entries []entry
	// layouts places the entries by rows, and by columns.
	layouts [2]layout
}

type entry struct {
	summand
	// at holds the row and the column.
	at [2]int32
}

// layout stores each line of a matrix from its first entry to its last. Linked
// constants have neighbouring numbers, so separate groups of them cost separately.
type layout struct {
	lines []span
	cells int
}

// span says that places from and up to to of a line lie at offset plus the place.
type span struct{ from, to, offset int }

// matrix holds a side's cells in each layout.
type matrix [2][]float64

// newTriangle lays out three matrices whose rows and columns all have numbers below size.
func newTriangle(entries [3][]entry, size int32) *triangle {
	groups := network.NewPartition(size)
	for _, e := range slices.Concat(entries[:]...) {
		groups.Join(e.at[0], e.at[1])
	}
	// The rows of each matrix are numbered apart from those of the others.
	kinds := make([]int, size)
	for i, own := range entries {
		for _, e := range own {
			kinds[e.at[0]], kinds[e.at[1]] = i, (i+1)%3
		}
	}
	order, places := network.UpTo(size), make([]int32, size)
	slices.SortStableFunc(order, func(a, b int32) int { return cmp.Or(kinds[a]-kinds[b], int(groups.Root(a)-groups.Root(b))) })
	for place, old := range order {
		places[old] = int32(place)
	}
	t := &triangle{}
	for i, own := range entries {
		for k, e := range own {
			own[k].at = [2]int32{places[e.at[0]], places[e.at[1]]}
		}
		slices.SortFunc(own, func(a, b entry) int { return slices.Compare(a.at[:], b.at[:]) })
		t[i] = side{own, [2]layout{newLayout(own, 0, size), newLayout(own, 1, size)}}
	}
	return t
}

func newLayout(entries []entry, by int, size int32) layout {
	l := layout{lines: slices.Repeat([]span{{from: math.MaxInt32}}, int(size))}
	for _, e := range entries {
		line, place := &l.lines[e.at[by]], int(e.at[1-by])
		line.from, line.to = min(line.from, place), max(line.to, place+1)
	}
	for i, line := range l.lines {
		l.lines[i].offset = l.cells - line.from
		l.cells += max(0, line.to-line.from)
	}
	return l
}

// lines returns the row of the next side and the column of the last that meet at an entry.
func (t *triangle) lines(i int, e entry) (row, column span) {
	row, column = t[(i+1)%3].layouts[0].lines[e.at[1]], t[(i+2)%3].layouts[1].lines[e.at[0]]
	row.from, row.to = max(row.from, column.from), min(row.to, column.to)
	column.from, column.to = row.from, row.to
	return row, column
}

func (s span) of(cells []float64) []float64 {
	if s.from >= s.to {
		return nil
	}
	return cells[s.offset+s.from : s.offset+s.to]
}

// work returns the products that the slopes of one side take.
func (t *triangle) work() float64 {
	work := 0.0
	for _, e := range t[0].entries {
		row, _ := t.lines(0, e)
		work += float64(max(0, row.to-row.from))
	}
	return work
}

func (t *triangle) cells() (cells float64) {
	for _, s := range t {
		cells += float64(s.layouts[0].cells + s.layouts[1].cells)
	}
	return cells
}

func (t *triangle) fill(matrices *[3]matrix, x []float64) {
	for i, s := range t {
		for by, l := range s.layouts {
			cells := slices.Grow(matrices[i][by][:0], l.cells)[:l.cells]
			clear(cells)
			for _, e := range s.entries {
				cells[l.lines[e.at[by]].offset+int(e.at[1-by])] = e.coefficient * x[e.atom]
			}
			matrices[i][by] = cells
		}
	}
}

// entriesPerJob makes a job far longer than starting it takes.
const entriesPerJob = 1 << 11

// each computes a number for every entry side by side, and hands them over in order.
func (t *triangle) each(scratch *Scratch, compute func(next, last int, row, column span) float64, use func(e entry, value float64)) {
	for i, s := range t {
		values := slices.Grow(scratch.computed[:0], len(s.entries))[:len(s.entries)]
		scratch.computed = values
		parallel.Each((len(values)+entriesPerJob-1)/entriesPerJob, func(_, job int) {
			for k := job * entriesPerJob; k < min(len(values), (job+1)*entriesPerJob); k++ {
				row, column := t.lines(i, s.entries[k])
				values[k] = compute((i+1)%3, (i+2)%3, row, column)
			}
		})
		for k, e := range s.entries {
			use(e, e.coefficient*values[k])
		}
	}
}

func (t *triangle) addGradient(s *Scratch, q []float64, scale float64, into []float64) {
	t.fill(&s.values, q)
	t.each(s, func(next, last int, row, column span) float64 {
		return floats.Dot(row.of(s.values[next][0]), column.of(s.values[last][1]))
	}, func(e entry, value float64) { into[e.atom] += scale * value })
}

func (t *triangle) addCurvature(s *Scratch, q, direction []float64, scale float64, into []float64) (slope float64) {
	t.fill(&s.values, q)
	t.fill(&s.slopes, direction)
	t.each(s, func(next, last int, row, column span) float64 {
		return floats.Dot(row.of(s.slopes[next][0]), column.of(s.values[last][1])) + floats.Dot(row.of(s.values[next][0]), column.of(s.slopes[last][1]))
	}, func(e entry, value float64) {
		into[e.atom] += scale * value
		// The gradient of a cubic form is half its Hessian times the point.
		slope += value * q[e.atom] / 2
	})
	return slope
}

// eachRepeat visits the products in which two entries share a variable.
func (t *triangle) eachRepeat(n *network.Network, visit func(atoms [3]network.Atom, coefficient float64)) {
	for i, s := range t {
		next, last := t[(i+1)%3].entries, t[(i+2)%3].entries
		byVariable := network.NewLists(int(n.Variables()), func(add func(v network.Variable, entry int32)) {
			for k, e := range next {
				if int(e.atom) < n.Atoms() {
					add(n.VariableOf(e.atom), int32(k))
				}
			}
		})
		for _, a := range s.entries {
			if int(a.atom) == n.Atoms() {
				continue
			}
			for _, k := range byVariable.Of(n.VariableOf(a.atom)) {
				b := next[k]
				if b.at[0] != a.at[1] {
					continue
				}
				at, isFound := slices.BinarySearchFunc(last, []int32{b.at[1], a.at[0]}, func(e entry, at []int32) int { return slices.Compare(e.at[:], at) })
				// A product of three that share is met from every side.
				if isFound && (i == 0 || !shareVariable(n, a.atom, last[at].atom)) {
					visit([3]network.Atom{a.atom, b.atom, last[at].atom}, a.coefficient*b.coefficient*last[at].coefficient)
				}
			}
		}
	}
}
