package learn

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
)

const (
	// maxListed is the most target atoms for which a bit for each is faster than
	// counting the covered ones by a join.
	maxListed = 1 << 19
	// maxJoinWork bounds the bindings that one part of a body may try, at about
	// a second. A body beyond it ranks last.
	maxJoinWork = 2e7
	// maxCacheBytes bounds the coverage that is remembered.
	maxCacheBytes = 512 << 20
	// minPositives is the fewest positives that a clause must cover.
	minPositives = 2
)

// bitset has a bit for each example.
type bitset []uint64

func (s bitset) count() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

func (s bitset) countWithin(other bitset) (n int) {
	for i, word := range s {
		n += bits.OnesCount64(word & other[i])
	}
	return n
}

func (s bitset) intersect(other bitset) {
	for i := range s {
		s[i] &= other[i]
	}
}

// coverage is what a body covers. It is the zero value for a body that can never
// be accepted.
type coverage struct {
	positives bitset
	negatives float64
}

// part is what one piece of a body covers.
type part struct {
	// positives is nil if the piece covers too few.
	positives, others bitset
	heads             join.Atom
}

// judge finds the coverage of bodies. It is safe for concurrent use.
//
// If the negatives are few, others lists them. If not, it lists the excluded atoms,
// and the negatives that a body covers are all the heads that it covers less those
// that are listed.
type judge struct {
	*world
	examples
	others        *facts.Table
	listNegatives bool
	negatives     float64
	// The rows of each table carry their own numbers in a last column.
	numberedPositives, numberedOthers *facts.Table

	// alone holds the positives that each template covers by itself, or nil if it
	// has no head variable.
	alone []bitset

	mutex      sync.RWMutex
	known      map[body]*part
	knownBytes int
	tooCostly  bool
}

func newJudge(w *world, e examples, listLimit float64) *judge {
	j := &judge{world: w, examples: e, others: e.excluded, known: map[body]*part{}}
	atoms := w.total(join.Query{Sizes: w.sizes})
	j.negatives = atoms - float64(e.positives.Len()+e.excluded.Len())
	j.listNegatives = e.listed != nil || atoms <= listLimit
	if e.listed != nil {
		j.others, j.negatives = e.listed, float64(e.listed.Len())
	} else if j.listNegatives {
		j.others = facts.NewTable(len(w.target.Args))
		var placed []int32
		for d, db := range w.databases {
			for tuple := range facts.Tuples(db.Sizes(w.target)) {
				placed = w.place(placed, d, w.target.Args, tuple)
				if e.isNegative(placed) {
					j.others.Add(placed)
				}
			}
		}
	}
	j.numberedPositives, j.numberedOthers = numbered(e.positives), numbered(j.others)
	j.alone = make([]bitset, len(w.templates))
	for t := range w.templates {
		var b body
		b.add(int32(t))
		if w.vars(b)&w.head != 0 {
			j.alone[t] = mark(j.numberedPositives, w.project(b, join.Compile(w.ctx, w.query(b), 0, 0)))
		}
	}
	return j
}

func numbered(table *facts.Table) *facts.Table {
	result := facts.NewTable(table.Arity() + 1)
	var tuple []int32
	for row := range table.Len() {
		tuple = append(append(tuple[:0], table.Row(row)...), int32(row))
		result.Add(tuple)
	}
	return result
}

// mark returns the rows of a numbered table that agree with one of the heads.
func mark(table *facts.Table, heads join.Atom) bitset {
	set := make(bitset, (table.Len()+63)/64)
	index := table.Index(uint64(join.SetOf(heads.Args...)))
	for row := range heads.Table.Len() {
		for from, to := index.Range(heads.Table.Row(row)); from < to; from++ {
			example := index.Rest[(from+1)*index.Width-1]
			set[example>>6] |= 1 << (example & 63)
		}
	}
	return set
}

// promising reports whether enough of some positives pass each slot by itself.
// Most slots of a search fail that, and so need no decoding.
func (j *judge) promising(slots []int32, positives bitset) bool {
	count := 0
	for i, word := range positives {
		for _, t := range slots {
			if t != empty && j.alone[t] != nil {
				word &= j.alone[t][i]
			}
		}
		count += bits.OnesCount64(word)
		if count >= minPositives {
			return true
		}
	}
	return false
}

func (j *judge) cached(b body) *part {
	j.mutex.RLock()
	defer j.mutex.RUnlock()
	return j.known[b]
}

// bytesPerEntry is the fixed cost of remembering a body.
const bytesPerEntry = 200

func (j *judge) part(b body) *part {
	if p := j.cached(b); p != nil {
		return p
	}
	p, size := &part{}, bytesPerEntry
	plan := join.Compile(j.ctx, j.query(b), 0, 0)
	if plan.Work <= maxJoinWork {
		heads := j.project(b, plan)
		if positives := mark(j.numberedPositives, heads); positives.count() >= minPositives {
			p.positives, p.others = positives, mark(j.numberedOthers, heads)
			size += 8 * (len(p.positives) + len(p.others))
			if !j.listNegatives {
				p.heads, size = heads, size+24*len(heads.Args)*heads.Table.Len()
			}
		}
	}
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.knownBytes += size
	if j.knownBytes > maxCacheBytes {
		j.known, j.knownBytes = map[body]*part{}, size
	}
	j.known[b], j.tooCostly = p, j.tooCostly || plan.Work > maxJoinWork
	return p
}

// cover returns the coverage of a body. The scratch set is as long as others.
func (j *judge) cover(b body, scratch bitset) coverage {
	var parts []*part
	var positives bitset
	for piece := range j.parts(b) {
		p := j.part(piece)
		if p.positives == nil || parts != nil && positives.countWithin(p.positives) < minPositives {
			return coverage{}
		}
		if parts == nil {
			positives = slices.Clone(p.positives)
		}
		positives.intersect(p.positives)
		parts = append(parts, p)
	}
	copy(scratch, parts[0].others)
	for _, p := range parts[1:] {
		scratch.intersect(p.others)
	}
	if j.listNegatives {
		return coverage{positives, float64(scratch.count())}
	}
	q := join.Query{Sizes: j.sizes}
	for _, p := range parts {
		q.Atoms = append(q.Atoms, p.heads)
	}
	return coverage{positives, j.total(q) - float64(positives.count()+scratch.count())}
}

// memo remembers whole bodies for one goroutine.
type memo struct {
	*judge
	bodies  map[body]coverage
	scratch bitset
}

func (j *judge) newMemo() *memo {
	return &memo{j, map[body]coverage{}, make(bitset, (j.others.Len()+63)/64)}
}

func (m *memo) coverage(b body) coverage {
	if !m.head.Within(m.vars(b)) {
		return coverage{}
	}
	c, found := m.bodies[b]
	if !found {
		if len(m.bodies)*(bytesPerEntry+m.positives.Len()/8) > maxCacheBytes/8 {
			clear(m.bodies)
		}
		c = m.cover(b, m.scratch)
		m.bodies[b] = c
	}
	return c
}
