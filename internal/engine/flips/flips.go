package flips

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/logic"
)

// The flip count of an atom, the head, is the gain in true groundings from the
// state in which its block is empty to the state in which the head is true. An
// ordinary atom is a block of one.
//
// A grounding is false if all its literals are. Each literal's falsity in the
// second state is a sum: its falsity as observed, a correction where its atom is
// the block's observed value, and one where its atom is the head. Multiplying
// these out leaves products that are all queries on the observed facts, and those
// that mention the head make up the flip count. Literals that name the same atom
// thus need no special case.

// flipTerm adds, for each match of its query, to the flip count of the head that
// variables 0 to arity-1 name.
type flipTerm struct {
	join.Term
	// clause and slots select the weight. Without a clause it is the variable
	// that follows the head.
	clause *bind.Clause
	slots  []join.Arg
}

// credit returns the weight that a match counts towards, and by how much. The
// amount is 0 if it counts for none.
func (t *flipTerm) credit(binding []int32, matches float64) (weight int32, amount float64) {
	if t.clause == nil {
		return binding[t.slots[0]], matches
	}
	if m := t.clause.MemberAt(t.slots, binding); m != nil {
		return m.Weight, t.Coefficient * m.Scale * matches
	}
	return 0, 0
}

// maxProducts bounds the products of one clause, which triple with each literal
// that can name the same atom as the others.
const maxProducts = 200_000

// summand is one part of a literal's falsity, or a product of such parts.
type summand struct {
	sign    float64
	atoms   []join.Atom
	filters []join.Filter
	namings []naming
	// hasHead says that some literal names the head.
	hasHead bool
}

// naming asks that the target be an instance of a literal.
type naming struct {
	literal bind.Literal
	target  []join.Arg
}

type flipExpansion struct {
	w        *bind.World
	c        *bind.Clause
	pred     *logic.Predicate
	head     []join.Arg
	observed []join.Arg // the head's key, with variables for the block's true value
	sizes    []int32
	summands [][]summand

	products []flipTerm
	known    map[string]int
	tableIDs map[*facts.Table]int
	visited  int
}

// flipTerms returns the terms of a clause's flip counts on one predicate. The clause counts
// as false only where the decisions hold too.
func flipTerms(w *bind.World, c *bind.Clause, decisions []decision, pred *logic.Predicate) ([]flipTerm, error) {
	if len(decisions) == 0 && !slices.ContainsFunc(c.Literals, func(l bind.Literal) bool { return l.Pred == pred }) {
		return nil, nil
	}
	e := &flipExpansion{w: w, c: c, pred: pred, sizes: slices.Clone(c.Side.Sizes), known: map[string]int{}, tableIDs: map[*facts.Table]int{}}
	argSizes := w.DB.Sizes(pred)
	newVar := func(size int32) join.Arg {
		e.sizes = append(e.sizes, size)
		return join.Arg(len(e.sizes) - 1)
	}
	for _, size := range argSizes {
		e.head = append(e.head, newVar(size))
	}
	e.observed = slices.Clone(e.head)
	for _, column := range pred.Exclusive {
		e.observed[column] = newVar(argSizes[column])
	}
	if err := bind.CheckVariables(len(e.sizes)); err != nil {
		return nil, err
	}
	for _, l := range c.Literals {
		e.summands = append(e.summands, e.summandsOf(c, l))
	}
	for _, d := range decisions {
		e.summands = append(e.summands, e.summandsOfDecision(d))
	}
	e.multiply(0, newUnifier(len(e.sizes)), summand{sign: -1, atoms: slices.Clone(c.Side.Atoms), filters: slices.Clone(c.Side.Filters)})
	if e.visited > maxProducts {
		return nil, fmt.Errorf("a clause has too many literals of %s that can name the same atom (the limit is about 11)", pred.Name)
	}

	return e.reduce(), nil
}

// minSharedRows is the size of a clause's tables from which its sums are worth a second core.
const minSharedRows = 1 << 17

// reduce sums out of each product what its flip counts do not depend on.
func (e *flipExpansion) reduce() []flipTerm {
	products := slices.DeleteFunc(e.products, func(product flipTerm) bool { return product.Coefficient == 0 })
	terms := make([][]flipTerm, len(products))
	reduceOne := func(_, i int) {
		product := products[i]
		for _, term := range join.Reduce(e.w.Context, product.Query, join.First(len(e.head))|join.SetOf(product.slots...), 0) {
			term.Coefficient *= product.Coefficient
			terms[i] = append(terms[i], flipTerm{term, e.c, product.slots})
		}
	}
	if len(products) > 0 && products[0].Query.Rows() >= minSharedRows {
		parallel.Each(len(products), reduceOne)
		return slices.Concat(terms...)
	}
	for i := range products {
		reduceOne(0, i)
	}
	return slices.Concat(terms...)
}

func (e *flipExpansion) summandsOf(c *bind.Clause, l bind.Literal) []summand {
	asObserved := e.w.IsFalse(c, l)
	all := []summand{{sign: 1, atoms: []join.Atom{asObserved}}}
	if l.Pred != e.pred {
		return all
	}
	truth := e.w.Relations[l.Pred.ID].Truth
	observedTrue, headTrue := join.Atom{Table: truth, Args: e.observed}, join.Atom{Table: truth, Args: e.head}
	sign := -1.0 // of the change in falsity as the atom turns true
	if l.Negated {
		sign = 1
	}
	emptied := func(atoms ...join.Atom) summand {
		return summand{sign: -sign, atoms: append(atoms, observedTrue), namings: []naming{{l, e.observed}}}
	}
	filled := func(atoms ...join.Atom) summand {
		return summand{sign: sign, atoms: atoms, namings: []naming{{l, e.head}}, hasHead: true}
	}
	if l.Wide == 0 {
		return append(all, emptied(), filled())
	}
	// A wide literal changes only if its other instances are all false: either
	// none is true now, or this one alone.
	if l.Negated {
		onlyOne := c.Witnessed(l, truth, c.Instances(l)-1)
		return append(all, emptied(asObserved), filled(asObserved), filled(onlyOne, headTrue.Not()))
	}
	onlyOne := c.Witnessed(l, truth, 1)
	return append(all, emptied(onlyOne), filled(asObserved), filled(onlyOne, headTrue))
}

// multiply chooses a summand for factor i and each one after it.
func (e *flipExpansion) multiply(i int, u unifier, product summand) {
	if e.visited > maxProducts {
		return
	}
	if i == len(e.summands) {
		e.visited++
		if product.hasHead {
			e.record(u, product)
		}
		return
	}
	for _, s := range e.summands[i] {
		extended := e.naming(u, s.namings)
		if extended == nil {
			continue
		}
		e.multiply(i+1, extended, summand{
			sign:    product.sign * s.sign,
			atoms:   append(product.atoms, s.atoms...),
			filters: append(product.filters, s.filters...),
			hasHead: product.hasHead || s.hasHead,
		})
	}
}

// record renumbers a product so that the head comes first, and adds it to its equal.
func (e *flipExpansion) record(u unifier, product summand) {
	clauseVars := len(e.c.Side.Sizes)
	rotate := func(v join.Arg) join.Arg {
		switch {
		case int(v) < clauseVars && v.IsVar():
			return v + join.Arg(len(e.sizes)-clauseVars)
		case v.IsVar():
			return v - join.Arg(clauseVars)
		}
		return v
	}
	rename := func(v join.Arg) join.Arg { return rotate(u.find(v)) }
	q := join.Query{Atoms: product.atoms, Filters: product.filters}.Substitute(rename)
	for column, h := range e.head {
		if rename(h) != rotate(h) {
			same := e.w.Identity(e.pred.Args[column], e.pred.Args[column])
			q.Atoms = append(q.Atoms, join.Atom{Table: same, Args: []join.Arg{rename(h), rotate(h)}})
		}
	}
	// Variables that the product does not range over get the size 1.
	q.Sizes = make([]int32, len(e.sizes))
	mentioned := q.Vars()
	for v, size := range e.sizes {
		v := join.Arg(v)
		isObservedValue := int(v) >= clauseVars+len(e.head)
		if rename(v) != rotate(v) && !slices.Contains(e.head, v) || isObservedValue && !mentioned.Has(rotate(v)) {
			size = 1
		}
		q.Sizes[rotate(v)] = size
	}

	key := e.keyOf(&q, u)
	number, known := e.known[key]
	// Filters cannot be compared, but the clause's own are the same in every product.
	if len(product.filters) > len(e.c.Side.Filters) {
		key, known = "", false
	}
	if !known {
		number = len(e.products)
		e.known[key] = number
		e.products = append(e.products, flipTerm{join.Term{Query: q}, e.c, join.SubstituteArgs(e.c.Slots, rename)})
	}
	e.products[number].Coefficient += product.sign
}

// keyOf puts a product's atoms in a fixed order, and spells it.
func (e *flipExpansion) keyOf(q *join.Query, u unifier) string {
	for _, a := range q.Atoms {
		if _, known := e.tableIDs[a.Table]; !known {
			e.tableIDs[a.Table] = len(e.tableIDs)
		}
	}
	code := func(a join.Atom) int {
		if a.Negated {
			return -1 - e.tableIDs[a.Table]
		}
		return e.tableIDs[a.Table]
	}
	compare := func(a, b join.Atom) int { return cmp.Or(code(a)-code(b), slices.Compare(a.Args, b.Args)) }
	slices.SortFunc(q.Atoms, compare)
	q.Atoms = slices.CompactFunc(q.Atoms, func(a, b join.Atom) bool { return compare(a, b) == 0 })

	var key []byte
	for v := range u {
		key = binary.AppendVarint(key, int64(u.find(join.Arg(v))))
	}
	for _, a := range q.Atoms {
		key = binary.AppendVarint(key, int64(code(a)))
		for _, arg := range a.Args {
			key = binary.AppendVarint(key, int64(arg))
		}
	}
	return string(key)
}

// unifier maps each variable towards the argument that stands for it: a constant
// if there is one, else a variable of the head.
type unifier []join.Arg

func newUnifier(vars int) unifier {
	u := make(unifier, vars)
	for v := range u {
		u[v] = join.Arg(v)
	}
	return u
}

// unify makes two arguments the same, and reports whether they can be. If both are variables,
// the second stands for both.
func (u unifier) unify(a, b join.Arg) bool {
	a, b = u.find(a), u.find(b)
	if !a.IsVar() {
		a, b = b, a
	}
	if a.IsVar() {
		u[a] = b
	}
	return a.IsVar() || a == b
}

func (u unifier) find(a join.Arg) join.Arg {
	for a.IsVar() && u[a] != a {
		a = u[a]
	}
	return a
}

// naming returns the unifier under which some namings hold too, or nil if there is none.
func (e *flipExpansion) naming(u unifier, namings []naming) unifier {
	if len(namings) > 0 {
		u = slices.Clone(u)
	}
	for _, n := range namings {
		for column, arg := range n.literal.Args {
			if n.literal.Wide.Has(arg) {
				arg = n.target[slices.Index(n.literal.Args, arg)] // only its repeats constrain the target
			}
			a, b := u.find(arg), u.find(n.target[column])
			if e.rank(a) > e.rank(b) {
				a, b = b, a
			}
			if !u.unify(a, b) {
				return nil
			}
		}
	}
	return u
}

// rank orders the variables that are unified. The highest stands for them all.
func (e *flipExpansion) rank(v join.Arg) int {
	if slices.Contains(e.head, v) {
		return int(v) + len(e.sizes)
	}
	return int(v)
}
