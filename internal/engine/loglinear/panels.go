package loglinear

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/sparse"
)

// A formula such as "Word(+w,x) => Class(x,+c)" gives the values of a block the same counts,
// each of another variable. Such consecutive tallies are a panel, and the variables at one
// place in them a group: one word's weight for every class. A panel is multiplied as one sparse
// row of groups, so each count and index is read once for all values.

// panels holds the panels of a design.
type panels struct {
	// members lists the variables of one group after another.
	members []int32
	// byPanel leads from members to tallies, and byGroup back. squares is byGroup with its
	// entries squared.
	byPanel, byGroup, squares wideMatrix
}

// wideMatrix is a sparse matrix whose entries each multiply a run of the input.
type wideMatrix struct {
	rows    []wideRow
	entries sparse.Vector
	shards  Shards
}

// wideRow fills a run of the output from a range of entries.
type wideRow struct {
	first, width int32
	from, to     int
}

// findPanels returns the panels among some tallies, and lists the other tallies.
func findPanels(tallies *sparse.Set, variables int) (p *panels, others []int32) {
	p = &panels{}
	groupOf := slices.Repeat([]int32{-1}, variables)
	covered := 0
	var run []sparse.Vector
	for first := int32(0); int(first) < tallies.Len(); first += int32(len(run)) {
		run = append(run[:0], tallies.Row(first))
		for next := first + 1; int(next) < tallies.Len() && continuesPanel(run[len(run)-1], tallies.Row(next)); next++ {
			run = append(run, tallies.Row(next))
		}
		if len(run) == 1 {
			others = append(others, first)
			continue
		}
		p.add(first, run, groupOf)
		covered += len(run) * run[0].Len()
	}
	// Members are copied for each product, which pays only if groups recur.
	if 2*len(p.members) >= covered {
		return &panels{}, network.UpTo(int32(tallies.Len()))
	}
	p.transpose()
	p.byPanel.cut()
	p.byGroup.cut()
	p.squares = p.byGroup
	if counts := p.byGroup.entries.Value; slices.ContainsFunc(counts, func(count float64) bool { return count != 1 }) {
		p.squares.entries.Value = floats.MulTo(make([]float64, len(counts)), counts, counts)
	}
	return p, others
}

// continuesPanel reports whether a tally has the counts of the one before it, for later variables or,
// as with a unit clause over all values, the same.
func continuesPanel(before, tally sparse.Vector) bool {
	return slices.Equal(before.Value, tally.Value) && slices.EqualFunc(before.Index, tally.Index, func(a, b int32) bool { return a <= b })
}

// isGroup reports whether a group has the variables at one place of some tallies.
func (p *panels) isGroup(group int32, tallies []sparse.Vector, place int) bool {
	if group < 0 {
		return false
	}
	row := p.byGroup.rows[group]
	return slices.EqualFunc(p.members[row.first:][:row.width], tallies, func(v int32, tally sparse.Vector) bool { return v == tally.Index[place] })
}

// add makes a panel of some tallies. groupOf holds the last group that each variable has started.
func (p *panels) add(first int32, tallies []sparse.Vector, groupOf []int32) {
	head, width := tallies[0], int32(len(tallies))
	entries := &p.byPanel.entries
	p.byPanel.rows = append(p.byPanel.rows, wideRow{first, width, entries.Len(), entries.Len() + head.Len()})
	for k, v := range head.Index {
		if !p.isGroup(groupOf[v], tallies, k) {
			groupOf[v] = int32(len(p.byGroup.rows))
			p.byGroup.rows = append(p.byGroup.rows, wideRow{first: int32(len(p.members)), width: width})
			for _, tally := range tallies {
				p.members = memory.Append(p.members, tally.Index[k])
			}
		}
		entries.Append(groupOf[v], head.Value[k])
	}
}

// transpose fills byGroup, and lets the entries of byPanel name members in place of groups.
func (p *panels) transpose() {
	groups, entries := p.byGroup.rows, p.byPanel.entries
	uses := make([]int, len(groups))
	for _, group := range entries.Index {
		uses[group]++
	}
	start := 0
	for i := range groups {
		groups[i].from, groups[i].to = start, start
		start += uses[i]
	}
	p.byGroup.entries = entries.Clone()
	for _, panel := range p.byPanel.rows {
		for k := panel.from; k < panel.to; k++ {
			group := &groups[entries.Index[k]]
			p.byGroup.entries.Index[group.to], p.byGroup.entries.Value[group.to] = panel.first, entries.Value[k]
			group.to++
			entries.Index[k] = group.first
		}
	}
}

// times sets the product of each of the panels' tallies with a direction.
func (p *panels) times(products, direction []float64) {
	byMember := borrow(len(p.members))
	defer spare.Put(byMember)
	for i, v := range p.members {
		(*byMember)[i] = direction[v]
	}
	p.byPanel.multiply(products, *byMember)
}

// combine adds each of the panels' tallies times its coefficient, as byGroup or squares has them.
func (p *panels) combine(dst, coefficients []float64, tallies *wideMatrix) {
	byMember := borrow(len(p.members))
	defer spare.Put(byMember)
	tallies.multiply(*byMember, coefficients)
	for i, sum := range *byMember {
		dst[p.members[i]] += sum
	}
}

func (m *wideMatrix) cut() {
	m.shards = NewShards(len(m.rows), func(i int) int { return m.rows[i].to - m.rows[i].from })
}

// multiply keeps the sums of several places in registers, and so goes through a row's entries
// once for each six, four, three or one of them.
func (m *wideMatrix) multiply(output, input []float64) {
	m.shards.each(func(_, from, to int) {
		for _, row := range m.rows[from:to] {
			index, value := m.entries.Index[row.from:row.to], m.entries.Value[row.from:row.to]
			out, in := output[row.first:][:row.width], input
			for len(out) > 0 {
				done := multiplySome(out, in, index, value)
				out, in = out[done:], in[done:]
			}
		}
	})
}

// multiplySome fills the first few places of a run, and returns how many.
func multiplySome(out, in []float64, index []int32, value []float64) int {
	var a, b, c, d, e, f float64
	value = value[:len(index)]
	switch {
	case len(out) >= 6:
		for k, i := range index {
			run, v := in[i:int(i)+6], value[k]
			a, b, c, d, e, f = a+v*run[0], b+v*run[1], c+v*run[2], d+v*run[3], e+v*run[4], f+v*run[5]
		}
		out[0], out[1], out[2], out[3], out[4], out[5] = a, b, c, d, e, f
		return 6
	case len(out) >= 4:
		for k, i := range index {
			run, v := in[i:int(i)+4], value[k]
			a, b, c, d = a+v*run[0], b+v*run[1], c+v*run[2], d+v*run[3]
		}
		out[0], out[1], out[2], out[3] = a, b, c, d
		return 4
	case len(out) == 3:
		for k, i := range index {
			run, v := in[i:int(i)+3], value[k]
			a, b, c = a+v*run[0], b+v*run[1], c+v*run[2]
		}
		out[0], out[1], out[2] = a, b, c
		return 3
	}
	out[0] = sparse.Vector{Index: index, Value: value}.Dot(in)
	return 1
}
