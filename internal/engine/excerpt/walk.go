package excerpt

import (
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
)

// truth is what the evidence makes of an atom or a literal.
type truth int8

const (
	isFalse truth = iota - 1
	isOpen
	isTrue
)

// walk lists groundings by backtracking, and takes next whichever table or type has the fewest
// choices left. Once its steps are used up it finds nothing more.
type walk struct {
	*Finder
	evidence *facts.Database
	steps    int
	binding  [maxVariables]int32
}

func (f *Finder) newWalk(evidence *facts.Database, limit int) *walk {
	f.number()
	return &walk{Finder: f, evidence: evidence, steps: limit}
}

// spend reports whether there were steps enough.
func (w *walk) spend(steps int) bool {
	w.steps -= steps
	return w.steps > 0
}

// each visits the matches of a pattern until visit returns false, and reports whether none did.
func (w *walk) each(table *facts.Table, pattern []int32, visit func(row []int32) bool) bool {
	if table.Len() == 0 {
		return true
	}
	if !w.spend(w.db.Candidates(table, pattern)) {
		return false
	}
	for row := range w.db.Matching(table, pattern) {
		if !visit(row) {
			return false
		}
	}
	return true
}

// eachAtom is each for all atoms of a predicate. Its argument to visit is reused.
func (w *walk) eachAtom(p *logic.Predicate, pattern []int32, visit func(atom []int32) bool) bool {
	column := slices.Index(pattern, facts.Any)
	if column < 0 {
		return visit(pattern)
	}
	atom := slices.Clone(pattern)
	return w.eachMember(p.Args[column], func(id int32) bool {
		atom[column] = id
		return w.eachAtom(p, atom, visit)
	})
}

func (w *walk) eachMember(t *logic.Type, visit func(id int32) bool) bool {
	for id := range int32(w.db.Domains[t.ID].Len()) {
		if !w.spend(1) || w.db.IsMember(t, id) && !visit(id) {
			return false
		}
	}
	return true
}

// blockOf returns the pattern of an atom's block.
func blockOf(p *logic.Predicate, atom []int32) []int32 {
	block := slices.Clone(atom)
	for _, column := range p.Exclusive {
		block[column] = facts.Any
	}
	return block
}

// valueOf returns the true atom of a block, or nil.
func (w *walk) valueOf(p *logic.Predicate, block []int32) (value []int32) {
	w.each(w.db.Relations[p.ID].True, block, func(row []int32) bool {
		value = row
		return false
	})
	return value
}

// valuesLeft counts the atoms of a block that are not listed as false.
func (w *walk) valuesLeft(p *logic.Predicate, block []int32) float64 {
	left := w.combinations(p, p.Exclusive)
	w.each(w.db.Relations[p.ID].False, block, func([]int32) bool {
		left--
		return true
	})
	return left
}

func (w *walk) combinations(p *logic.Predicate, columns []int) float64 {
	count := 1.0
	for _, column := range columns {
		count *= float64(w.db.Members(p.Args[column]))
	}
	return count
}

func (w *walk) truthOf(p *logic.Predicate, atom []int32) truth {
	r := &w.evidence.Relations[p.ID]
	switch {
	case r.True.Has(atom):
		return isTrue
	case r.False.Has(atom), !r.Open && !r.Unknown.Has(atom):
		return isFalse
	case !p.HasBlocks():
		return isOpen
	}
	switch block := blockOf(p, atom); {
	case w.valueOf(p, block) != nil:
		return isFalse
	case w.valuesLeft(p, block) == 1:
		return isTrue
	}
	return isOpen
}

// pattern spells a literal's atom, with facts.Any for the variables that are not bound.
func (w *walk) pattern(dst []int32, l *literal, bound variables) []int32 {
	dst = append(dst[:0], l.constants...)
	for column, term := range l.Args {
		if term.IsVar() && bound.has(term.Var) {
			dst[column] = w.binding[term.Var]
		}
	}
	return dst
}

// match binds a literal's variables so that it names an atom, and reports whether it can.
func (w *walk) match(l *literal, atom []int32) bool {
	var seen variables
	for column, term := range l.Args {
		switch {
		case l.constants[column] != facts.Any:
			if l.constants[column] != atom[column] {
				return false
			}
		case !seen.has(term.Var):
			w.binding[term.Var] = atom[column]
			seen |= 1 << term.Var
		case w.binding[term.Var] != atom[column]:
			return false
		}
	}
	return true
}

// usualArity is the room for an atom on the stack.
const usualArity = 8

// truthOfLiteral evaluates a literal whose variables are bound.
func (w *walk) truthOfLiteral(c *clause, l *literal) truth {
	if l.Test != nil {
		if l.Holds(func(v int) string { return w.db.Domains[c.Vars[v].Type.ID].Name(w.binding[v]) }) {
			return isTrue
		}
		return isFalse
	}
	var room [usualArity]int32
	atom := w.pattern(room[:], l, l.vars)
	switch {
	case l.members == nil:
		return l.atomTruth(w.truthOf(l.Pred, atom))
	case l.members.Has(atom):
		return isFalse
	}
	return isTrue
}

// listing returns tables that hold every match of a pattern whose truth is want or, if orOpen
// is set, open. It returns nil if unlisted atoms may be among those.
func (w *walk) listing(p *logic.Predicate, pattern []int32, want truth, orOpen bool) []*facts.Table {
	r := &w.evidence.Relations[p.ID]
	switch {
	case want == isFalse && r.Open && !orOpen && !p.HasBlocks():
		return []*facts.Table{r.False}
	case want == isFalse:
		return nil
	case p.HasBlocks() && !w.areSettled(p, pattern):
		return nil
	case p.HasBlocks() || !orOpen:
		return []*facts.Table{r.True}
	case r.Open:
		return nil
	}
	return []*facts.Table{r.True, r.Unknown}
}

// areSettled reports whether each block that a pattern reaches is sure to have a true atom.
func (w *walk) areSettled(p *logic.Predicate, pattern []int32) bool {
	keys := p.KeyArgs()
	if slices.ContainsFunc(keys, func(column int) bool { return pattern[column] == facts.Any }) {
		return float64(w.db.Relations[p.ID].True.Len()) == w.combinations(p, keys)
	}
	return w.valueOf(p, blockOf(p, pattern)) != nil
}

// atomTruth turns the truth of a literal into that of its atom, and back.
func (l *literal) atomTruth(t truth) truth {
	if l.Negated {
		return -t
	}
	return t
}

// eachInstance visits the atoms that give a wide literal the truth want, with its variables bound.
func (w *walk) eachInstance(c *clause, l *literal, want truth, visit func(atom []int32) bool) bool {
	pattern := w.pattern(nil, l, c.universal)
	try := func(atom []int32) bool { return !w.match(l, atom) || w.truthOfLiteral(c, l) != want || visit(atom) }
	tables := w.listing(l.Pred, pattern, l.atomTruth(isTrue), want == isOpen)
	if tables == nil {
		return w.eachAtom(l.Pred, pattern, try)
	}
	return !slices.ContainsFunc(tables, func(table *facts.Table) bool { return !w.each(table, pattern, try) })
}

// search is the listing of one clause's groundings in which no narrow literal is truer than most.
type search struct {
	*walk
	*clause
	most truth
	// visit returns false to end the search.
	visit func() bool
}

// from completes a binding in every way, and reports whether the search came to its end.
func (s *search) from(bound variables) bool {
	for i := range s.literals {
		if l := &s.literals[i]; l.vars == 0 && s.truthOfLiteral(s.clause, l) > s.most {
			return true
		}
	}
	if slices.ContainsFunc(s.Vars, func(v logic.Variable) bool { return s.db.Members(v.Type) == 0 }) {
		return true
	}
	return s.extend(0, bound&s.universal)
}

// extend goes on from a binding whose literals are tested as far as the variables in tested go.
func (s *search) extend(tested, bound variables) bool {
	for i := range s.literals {
		l := &s.literals[i]
		if l.vars&^bound == 0 && l.vars&^tested != 0 && s.truthOfLiteral(s.clause, l) > s.most {
			return true
		}
	}
	if bound == s.universal {
		return s.visit()
	}
	next, fewest := s.smallestType(s.universal &^ bound)
	l, tables := s.shortestListing(bound, fewest)
	if l == nil {
		return s.eachMember(s.Vars[next].Type, func(id int32) bool {
			s.binding[next] = id
			return s.extend(bound, bound|1<<next)
		})
	}
	pattern := s.pattern(nil, l, bound)
	for _, table := range tables {
		if !s.each(table, pattern, func(row []int32) bool { return !s.match(l, row) || s.extend(bound, bound|l.vars) }) {
			return false
		}
	}
	return true
}

func (s *search) smallestType(among variables) (variable, size int) {
	variable = among.lowest()
	for v := range s.Vars {
		if among.has(v) && s.db.Members(s.Vars[v].Type) < s.db.Members(s.Vars[variable].Type) {
			variable = v
		}
	}
	return variable, s.db.Members(s.Vars[variable].Type)
}

// shortestListing finds the literal with the fewest ways to go on, if it has at most limit.
func (s *search) shortestListing(bound variables, limit int) (best *literal, tables []*facts.Table) {
	var room [usualArity]int32
	for i := range s.literals {
		l := &s.literals[i]
		if l.Test != nil || l.wide != 0 || l.vars&^bound == 0 {
			continue
		}
		pattern := s.pattern(room[:], l, bound)
		own, rows := []*facts.Table{l.members}, 0
		if l.members == nil {
			own = s.listing(l.Pred, pattern, l.atomTruth(isFalse), s.most == isOpen)
		}
		for _, table := range own {
			rows += s.db.Candidates(table, pattern)
		}
		if own != nil && rows <= limit {
			best, tables, limit = l, own, rows
		}
	}
	return best, tables
}
