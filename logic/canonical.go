package logic

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// maxSearchedLiterals is the longest clause whose literal order is searched,
	// since each order costs the square of the length. Longer ones are only sorted.
	maxSearchedLiterals = 256
	// maxSearchSteps ends the search of a highly symmetric clause. It covers all
	// orders of eight tied literals.
	maxSearchSteps = 1 << 17
)

// Canonical returns the clause in the form that it shares with its renamings and
// reorderings, so that String of the result is a key for all of them.
//
// Repeated literals go. The rest are sorted by predicate declaration, positive
// first, variables before constants, and then come equalities and other tests.
// Variables are renumbered and named a1, a2, … by first use; those that no
// literal mentions are dropped. The names of constants only break the last ties,
// so clauses that differ in nothing else get the same layout.
func (c *Clause) Canonical() *Clause {
	literals := slices.Clone(c.Literals)
	for i, l := range literals {
		if l.Test == Equal && compareTerms(l.Args[0], l.Args[1]) > 0 {
			literals[i] = l.flipped()
		}
	}
	slices.SortFunc(literals, CompareLiterals)
	literals = slices.CompactFunc(literals, func(a, b Literal) bool { return CompareLiterals(a, b) == 0 })
	if len(literals) <= maxSearchedLiterals && hasTies(literals) {
		literals = leastOrder(c.Vars, literals)
	}
	return renumber(c.Vars, literals)
}

// CompareLiterals orders the literals of one clause. It is 0 only for the same
// literal over the same variables.
func CompareLiterals(a, b Literal) int {
	if order := compareLayout(a, b); order != 0 {
		return order
	}
	return slices.CompareFunc(a.Args, b.Args, compareTerms)
}

// compareLayout orders literals by what renaming cannot change.
func compareLayout(a, b Literal) int {
	var order int
	switch {
	case a.Pred != nil && b.Pred != nil:
		order = cmp.Compare(a.Pred.ID, b.Pred.ID)
	case a.Pred != nil || b.Pred != nil:
		order = compareFlags(a.Pred == nil, b.Pred == nil)
	default:
		order = cmp.Or(compareFlags(a.Test != Equal, b.Test != Equal), strings.Compare(a.Test.Name, b.Test.Name))
	}
	order = cmp.Or(order, compareFlags(a.Negated, b.Negated))
	if order != 0 {
		return order
	}
	return slices.CompareFunc(a.Args, b.Args, compareTermLayout)
}

func compareTermLayout(a, b Term) int {
	if a.Func == nil || b.Func == nil {
		return cmp.Or(compareFlags(a.Func != nil, b.Func != nil), compareFlags(!a.IsVar(), !b.IsVar()))
	}
	return cmp.Or(strings.Compare(a.Func.Name, b.Func.Name), slices.CompareFunc(a.Args, b.Args, compareTermLayout))
}

func compareTerms(a, b Term) int {
	if order := compareTermLayout(a, b); order != 0 {
		return order
	}
	if a.IsVar() {
		return cmp.Compare(a.Var, b.Var)
	}
	return cmp.Or(strings.Compare(a.Constant, b.Constant), slices.CompareFunc(a.Args, b.Args, compareTerms))
}

func compareFlags(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func (l Literal) flipped() Literal {
	l.Args = []Term{l.Args[1], l.Args[0]}
	return l
}

func (l Literal) canFlip() bool {
	return l.Test == Equal && compareTermLayout(l.Args[0], l.Args[1]) == 0
}

// hasTies reports whether the order of the literals can change their variables'
// numbers. It cannot among literals that differ only in constants.
func hasTies(sorted []Literal) bool {
	for i, l := range sorted {
		if l.canFlip() || i > 0 && compareLayout(sorted[i-1], l) == 0 && !sameVars(sorted[i-1].Args, l.Args) {
			return true
		}
	}
	return false
}

func sameVars(a, b []Term) bool {
	return slices.EqualFunc(a, b, func(a, b Term) bool { return (!a.IsVar() || a.Var == b.Var) && sameVars(a.Args, b.Args) })
}

// renumber rewrites the literals, which it owns, in order of first use.
func renumber(vars []Variable, literals []Literal) *Clause {
	count := 0
	for _, l := range literals {
		count += len(l.Args)
	}
	r := renumbering{old: vars, numbers: make([]int, len(vars))}
	r.vars = make([]Variable, 0, min(len(vars), count))
	args := make([]Term, count)
	for i, l := range literals {
		n := len(l.Args)
		literals[i].Args, args = r.fill(args[:n:n], l.Args), args[n:]
	}
	return &Clause{Vars: r.vars, Literals: literals}
}

type renumbering struct {
	old, vars []Variable
	numbers   []int // plus one
}

func (r *renumbering) fill(dst, terms []Term) []Term {
	for i, t := range terms {
		switch {
		case t.Func != nil:
			t.Args = r.fill(make([]Term, len(t.Args)), t.Args)
		case t.IsVar():
			if r.numbers[t.Var] == 0 {
				variable := r.old[t.Var]
				variable.Name = VarName(len(r.vars))
				r.vars = append(r.vars, variable)
				r.numbers[t.Var] = len(r.vars)
			}
			t.Var = r.numbers[t.Var] - 1
		}
		dst[i] = t
	}
	return dst
}

// orderSearch finds, among the orders that keep the layout sorted, the one whose
// variable numbers read lowest, and among those the one with the least constants.
type orderSearch struct {
	vars     []Variable
	literals []Literal
	uses     []int // how many literals mention each variable
	numbers  []int // plus one
	numbered []int // the variables that have a number, in order
	code     []int // two entries for each occurrence of a variable so far
	steps    int

	best     []Literal
	bestCode []int
}

func leastOrder(vars []Variable, sorted []Literal) []Literal {
	s := orderSearch{vars: vars, literals: sorted, uses: make([]int, len(vars)), numbers: make([]int, len(vars))}
	for _, l := range sorted {
		s.number(l.Args)
		for _, v := range s.numbered {
			s.uses[v]++
		}
		s.undo(0, 0)
	}
	s.place(0)
	return s.best
}

func (s *orderSearch) number(terms []Term) {
	for _, t := range terms {
		if !t.IsVar() {
			s.number(t.Args)
			continue
		}
		if s.numbers[t.Var] == 0 {
			s.numbered = append(s.numbered, t.Var)
			s.numbers[t.Var] = len(s.numbered)
		}
		kind := 0
		if variable := s.vars[t.Var]; variable.Type != nil {
			kind = 2 * variable.Type.ID
			if variable.Existential {
				kind++
			}
		}
		s.code = append(s.code, s.numbers[t.Var], kind)
	}
}

func (s *orderSearch) undo(numbered, code int) {
	for _, v := range s.numbered[numbered:] {
		s.numbers[v] = 0
	}
	s.numbered, s.code = s.numbered[:numbered], s.code[:code]
}

// candidate is a literal that may take the next place.
type candidate struct {
	index   int
	literal Literal
	// private says that its new variables occur nowhere else. Two such literals
	// can trade places without changing any number.
	private bool
}

func (s *orderSearch) candidates(at int) []candidate {
	var found []candidate
	var least []int
	numbered, start := len(s.numbered), len(s.code)
	try := func(index int, l Literal) {
		s.number(l.Args)
		defer s.undo(numbered, start)
		order := slices.Compare(s.code[start:], least)
		if len(found) == 0 || order < 0 {
			found, least = found[:0], append(least[:0], s.code[start:]...)
		} else if order > 0 {
			return
		}
		next := candidate{index, l, !slices.ContainsFunc(s.numbered[numbered:], func(v int) bool { return s.uses[v] > 1 })}
		twin := slices.IndexFunc(found, func(c candidate) bool { return c.private && next.private })
		if twin < 0 {
			found = append(found, next)
		} else if compareConstants(l.Args, found[twin].literal.Args) < 0 {
			found[twin] = next
		}
	}
	for i := at; i < len(s.literals) && compareLayout(s.literals[at], s.literals[i]) == 0; i++ {
		try(i, s.literals[i])
		if s.literals[i].canFlip() {
			try(i, s.literals[i].flipped())
		}
		s.steps++
	}
	return found
}

func (s *orderSearch) place(at int) {
	order := -1
	if s.best != nil {
		order = slices.Compare(s.code, s.bestCode[:len(s.code)])
	}
	if order > 0 {
		return
	}
	if at == len(s.literals) {
		if order < 0 || slices.CompareFunc(s.literals, s.best, func(a, b Literal) int { return compareConstants(a.Args, b.Args) }) < 0 {
			s.best = append(s.best[:0], s.literals...)
			s.bestCode = append(s.bestCode[:0], s.code...)
		}
		return
	}
	numbered, start := len(s.numbered), len(s.code)
	for _, c := range s.candidates(at) {
		here, there := s.literals[at], s.literals[c.index]
		s.literals[c.index] = here
		s.literals[at] = c.literal
		s.number(c.literal.Args)
		s.place(at + 1)
		s.undo(numbered, start)
		s.literals[at], s.literals[c.index] = here, there
		if s.steps > maxSearchSteps {
			return
		}
	}
}

// compareConstants orders argument lists of the same layout.
func compareConstants(a, b []Term) int {
	return slices.CompareFunc(a, b, func(a, b Term) int {
		return cmp.Or(strings.Compare(a.Constant, b.Constant), compareConstants(a.Args, b.Args))
	})
}
