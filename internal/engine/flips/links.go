package flips

import (
	"math"
	"math/bits"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
)

// A term such as "A(x,k) ^ A(y,k)" is a sum, over the values of k, of a part for the line x
// times a part for the column y. Each such product is a link. A term whose parts share no
// variable is a single link.

// The two sides of a grid, and of a link.
const (
	lineSide = iota
	columnSide
)

// factoring is a term cut in two at the shared variables.
type factoring struct {
	term   *flipTerm
	shared []join.Arg
	sides  [2]factor
}

type factor struct {
	plan *join.Plan
	// slots are those that only this side binds.
	slots []join.Arg
}

func (f *factoring) work() float64 {
	return f.sides[lineSide].plan.Work + f.sides[columnSide].plan.Work
}

// maxEntries takes some gigabytes. A cut is stored, where the whole term is only streamed.
const maxEntries = 1 << 26

// factorise returns the cheapest cut between a term's line and its column. It returns nil
// if listing the two sides would cost more than listing the term.
func (c *counting) factorise(t *flipTerm, axes [2]*axis) *factoring {
	line, slots := axes[lineSide].vars(), join.SetOf(t.slots...)
	whole := join.Compile(c.Context, t.Query, line, axes[columnSide].vars()|slots)
	limit := float64(axes[lineSide].len())*(1+whole.Work) + float64(axes[columnSide].len()) + 2*t.Query.Rows()
	var best *factoring
	for near, before := axes[columnSide].vars(), join.Set(0); near != before; {
		var parts [2]join.Query
		parts[columnSide], parts[lineSide] = t.Query.Split(near)
		ofLine := parts[lineSide].Vars() | line
		shared := parts[columnSide].Vars() & ofLine
		if line.Within(shared) {
			break
		}
		f := &factoring{term: t, shared: slices.Collect(shared.All())}
		for side, own := range [2]join.Set{slots & ofLine &^ shared, slots &^ ofLine} {
			plan := join.Compile(c.Context, axes[side].restrict(parts[side]), 0, axes[side].vars()|shared|own)
			f.sides[side] = factor{plan, slices.Collect(own.All())}
		}
		if f.work() <= limit && f.sides[lineSide].plan.Matches+f.sides[columnSide].plan.Matches <= maxEntries {
			best, limit = f, f.work()
		}
		before, near = near, near|parts[columnSide].Vars()&^line
	}
	return best
}

// linkage holds the links of a grid's terms.
type linkage struct {
	links []link
	ends  [2][]end
	// entries holds the values of the ends at the positions of each side.
	entries [2][]entry
}

type link struct {
	*factoring
	// entries counts those of each side.
	entries [2]uint32
}

// level groups links whose numbers of cells are within a factor of four. The largest
// come first, and those without cells have none.
func (l link) level() int32 {
	return (64 - int32(bits.Len64(uint64(l.entries[lineSide])*uint64(l.entries[columnSide])))) / 2
}

const levels = 64/2 + 1

func (l link) hasCells() bool { return l.entries[lineSide] > 0 && l.entries[columnSide] > 0 }

// end is one side of a link, for one choice of that side's slots.
type end struct {
	link int32
	// values holds the shared variables and then the slots.
	values []int32
}

type entry struct {
	position, end int32
	value         float64
}

// bytesPerEntry covers an entry and its share of the trees.
const bytesPerEntry = 48

// add lists both sides of a term.
func (k *linkage) add(c *counting, f *factoring, axes [2]*axis) error {
	if err := bind.CheckWork(f.work()); err != nil {
		return err
	}
	binding, firstLink := make([]int32, join.MaxVars), int32(len(k.links))
	links := facts.NewTable(len(f.shared))
	var growth memory.Growth
	var err error
	for side, a := range axes {
		args, firstEnd := slices.Concat(f.shared, f.sides[side].slots), int32(len(k.ends[side]))
		ends, tuple := facts.NewTable(len(args)), make([]int32, 0, len(args))
		f.sides[side].plan.Each(binding, func(value float64) bool {
			row, isNew := ends.Add(join.Values(tuple, args, binding))
			if isNew {
				number, _ := links.Add(ends.Row(row)[:len(f.shared)])
				k.ends[side] = memory.Append(k.ends[side], end{link: firstLink + int32(number)})
			}
			k.entries[side] = memory.Append(k.entries[side], entry{a.find(binding), firstEnd + int32(row), value})
			entries := len(k.entries[lineSide]) + len(k.entries[columnSide])
			if growth.IsDue(entries) {
				// An end of its own about doubles what an entry takes.
				err = c.checkEntries(entries + len(k.ends[lineSide]) + len(k.ends[columnSide]))
			}
			return err == nil
		})
		if err != nil {
			return err
		}
		for row := range ends.Len() {
			k.ends[side][int(firstEnd)+row].values = ends.Row(row)
		}
	}
	for range links.Len() {
		k.links = append(k.links, link{factoring: f})
	}
	return nil
}

func (c *counting) checkEntries(entries int) error {
	if entries > math.MaxInt32/2 {
		return bind.CheckWork(math.Inf(1))
	}
	return memory.Check(float64(entries)*bytesPerEntry, "counting the flips of %s", c.pred.Name)
}

func (k *linkage) linkOf(side int, e entry) *link { return &k.links[k.ends[side][e.end].link] }

// bind sets the variables that an end has values for.
func (k *linkage) bind(binding []int32, side int, e end) {
	f := k.links[e.link].factoring
	for i, v := range f.shared {
		binding[v] = e.values[i]
	}
	for i, v := range f.sides[side].slots {
		binding[v] = e.values[len(f.shared)+i]
	}
}

// tree refines the positions of one side by the links, a level at a time. A node holds the
// positions that agree on all links down to its level. Node 0 holds all.
type tree struct {
	parents []int32
	sizes   []cardinal
	// leaves holds the smallest node of each position.
	leaves []int32
	// entries holds, with a node in place of a position, the values that set it apart.
	entries []entry
}

// trees returns the tree of each side, and gives up the entries.
func (k *linkage) trees(axes [2]*axis) (trees [2]tree) {
	for side, entries := range k.entries {
		for _, e := range entries {
			k.linkOf(side, e).entries[side]++
		}
	}
	parallel.Each(len(axes), func(_, side int) {
		trees[side] = k.tree(side, axes[side])
		k.entries[side] = nil
	})
	return trees
}

func (k *linkage) tree(side int, a *axis) tree {
	t := tree{parents: []int32{-1}, sizes: make([]cardinal, 1), leaves: make([]int32, a.len())}
	for position := range int32(a.len()) {
		t.sizes[0] = t.sizes[0].plus(a.count(position))
	}
	entries := k.entries[side]
	byLevel := network.NewLists(levels, func(add func(key, item int32)) {
		for i, e := range entries {
			if l := k.linkOf(side, e); l.hasCells() {
				add(l.level(), int32(i))
			}
		}
	})
	hashes, firstMembers := make([]uint64, a.len()), []int32{-1}
	for level := range int32(levels) {
		for _, i := range byLevel.Of(level) {
			hashes[entries[i].position] += hashOf(entries[i].end, entries[i].value)
		}
		firstNode, nodes := int32(len(t.parents)), map[refinement]int32{}
		for _, i := range byLevel.Of(level) {
			e := entries[i]
			if t.leaves[e.position] < firstNode {
				by := refinement{t.leaves[e.position], hashes[e.position]}
				node, known := nodes[by]
				if !known {
					node = int32(len(t.parents))
					nodes[by] = node
					t.parents, t.sizes, firstMembers = append(t.parents, by.parent), append(t.sizes, cardinal{}), append(firstMembers, e.position)
				}
				t.sizes[node] = t.sizes[node].plus(a.count(e.position))
				t.leaves[e.position], hashes[e.position] = node, 0
			}
			if node := t.leaves[e.position]; firstMembers[node] == e.position {
				t.entries = memory.Append(t.entries, entry{node, e.end, e.value})
			}
		}
	}
	return t
}
