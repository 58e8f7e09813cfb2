package hdt

import "iter"

// orders maps the "order" property to the roles of the three levels.
var orders = map[string][3]Role{
	"1": {Subject, Predicate, Object},
	"2": {Subject, Object, Predicate},
	"3": {Predicate, Subject, Object},
	"4": {Predicate, Object, Subject},
	"5": {Object, Subject, Predicate},
	"6": {Object, Predicate, Subject},
}

// triples is a forest of three levels. The first is implicit: 1, 2, and so on.
// Each of its terms has a list in y, and each entry of y has a list in z.
type triples struct {
	order          [3]Role
	yLists, zLists bitmap
	y, z           sequence
}

const triplesPart = "the triples"

func (t *triples) read(c *cursor) {
	block := c.control(blockTriples, triplesPart)
	if block.format != formatTriples {
		c.unsupported("triple format", block.format)
	}
	var known bool
	t.order, known = orders[block.properties["order"]]
	if !known {
		c.unsupported("triple order", block.properties["order"])
	}
	t.yLists, t.zLists = c.bitmap(), c.bitmap()
	t.y, t.z = c.sequence(), c.sequence()
}

// entriesPerCheck keeps one job to a few hundredths of a second.
const entriesPerCheck = 1 << 23

func (t *triples) checks(d *dictionary) []func() error {
	mismatch := corruption(triplesPart, "the lists do not match their bitmaps")
	if t.y.count > t.yLists.size || t.z.count > t.zLists.size {
		return []func() error{func() error { return mismatch }}
	}
	checks := []func() error{func() error {
		if !t.yLists.index(t.y.count) || !t.zLists.index(t.z.count) ||
			t.zLists.lists != t.y.count || t.yLists.lists > d.Count(t.order[0]) {
			return mismatch
		}
		return nil
	}}
	for level, s := range []*sequence{&t.y, &t.z} {
		for from := uint64(0); from < s.count; from += entriesPerCheck {
			checks = append(checks, func() error {
				if !s.within(from, min(s.count, from+entriesPerCheck), d.Count(t.order[level+1])) {
					return corruption(triplesPart, "a term is not in the dictionary")
				}
				return nil
			})
		}
	}
	return checks
}

// Len returns the number of triples.
func (t *triples) Len() uint64 { return t.z.count }

// BySubject reports whether the file is in subject, predicate, object order.
func (t *triples) BySubject() bool { return t.order == [3]Role{Subject, Predicate, Object} }

// Triples yields all triples in file order.
func (t *triples) Triples() iter.Seq[Triple] {
	return func(yield func(Triple) bool) {
		first, y := uint64(1), uint64(0)
		for z := range t.z.count {
			var triple Triple
			triple[t.order[0]], triple[t.order[1]], triple[t.order[2]] = first, t.y.at(y), t.z.at(z)
			if !yield(triple) {
				return
			}
			if t.zLists.closes(z) {
				if t.yLists.closes(y) {
					first++
				}
				y++
			}
		}
	}
}

// Edges yields the predicate and object of each triple of a subject. The file
// must be BySubject.
func (t *triples) Edges(subject uint64) iter.Seq2[uint64, uint64] {
	return func(yield func(predicate, object uint64) bool) {
		if subject-1 >= t.yLists.lists {
			return
		}
		y := t.yLists.start(subject - 1)
		predicate := t.y.at(y)
		for z := t.zLists.start(y); yield(predicate, t.z.at(z)); z++ {
			if t.zLists.closes(z) {
				if t.yLists.closes(y) {
					return
				}
				y++
				predicate = t.y.at(y)
			}
		}
	}
}
