package messages

import "slices"

// table weighs each pair of values of two variables. Its cells lie by rows, from an offset
// among those of all tables.
type table struct {
	rows, columns int
	offset        int
	clauses       []pairClause
	// isPotts says that all unequal values weigh the same, as when linked items tend to share
	// a class. Its messages then cost as much as the values, and not their square.
	isPotts bool
}

// pairClause is a clause of two literals, in terms of its variables' values.
type pairClause struct {
	values  [2]int32
	negated [2]bool
	input   int32
}

// eachFalseCell visits the cells of a table in which one of its clauses is false.
func (t *table) eachFalseCell(c pairClause, visit func(cell int)) {
	sizes := [2]int{t.rows, t.columns}
	each := func(i int, visit func(value int)) {
		if c.negated[i] {
			visit(int(c.values[i]))
			return
		}
		for value := range sizes[i] {
			if value != int(c.values[i]) {
				visit(value)
			}
		}
	}
	each(0, func(row int) { each(1, func(column int) { visit(t.offset + row*t.columns + column) }) })
}

// hasOneOffDiagonal reports whether the same inputs count in every cell off the diagonal. Two
// values gain nothing by that.
func (t *table) hasOneOffDiagonal() bool {
	if t.rows != t.columns || t.rows <= 2 {
		return false
	}
	inputs := make([][]int32, t.rows*t.columns)
	for _, c := range t.clauses {
		t.eachFalseCell(c, func(cell int) { inputs[cell-t.offset] = append(inputs[cell-t.offset], c.input) })
	}
	for cell, own := range inputs {
		slices.Sort(own)
		if cell%(t.columns+1) != 0 && !slices.Equal(own, inputs[1]) {
			return false
		}
	}
	return true
}

// multiply sets byRow to the table times right, and byColumn to left times the table.
func (t *table) multiply(tables, left, right, byRow, byColumn []float64) {
	cells := tables[t.offset:]
	byRow, byColumn = byRow[:len(left)], byColumn[:len(right)]
	if t.isPotts {
		right, byColumn = right[:len(left)], byColumn[:len(left)]
		unequal, ofLeft, ofRight := cells[1], 0.0, 0.0
		for i := range left {
			ofLeft, ofRight = ofLeft+left[i], ofRight+right[i]
		}
		for i := range left {
			equal := cells[i*(len(left)+1)]
			byRow[i], byColumn[i] = equal*right[i]+unequal*(ofRight-right[i]), equal*left[i]+unequal*(ofLeft-left[i])
		}
		return
	}
	clear(byColumn)
	for i, factor := range left {
		total := 0.0
		for j, cell := range cells[i*len(right):][:len(right)] {
			total += cell * right[j]
			byColumn[j] += cell * factor
		}
		byRow[i] = total
	}
}

// addSlopes adds the derivative in each cell, given those in the two products of multiply. One
// cell of a Potts table stands for all that are off the diagonal.
func (t *table) addSlopes(tables, left, right, byRow, byColumn []float64) {
	slopes := tables[t.offset:]
	byRow, byColumn = byRow[:len(left)], byColumn[:len(right)]
	if t.isPotts {
		var ofLeft, ofRight, ofRows, ofColumns, diagonal float64
		for i := range left {
			equal := byRow[i]*right[i] + byColumn[i]*left[i]
			slopes[i*(len(left)+1)] += equal
			ofLeft, ofRight = ofLeft+left[i], ofRight+right[i]
			ofRows, ofColumns, diagonal = ofRows+byRow[i], ofColumns+byColumn[i], diagonal+equal
		}
		slopes[1] += ofRows*ofRight + ofColumns*ofLeft - diagonal
		return
	}
	for i, factor := range left {
		row, slope := slopes[i*len(right):][:len(right)], byRow[i]
		for j, other := range right {
			row[j] += slope*other + byColumn[j]*factor
		}
	}
}
