package meanfield

import (
	"math/bits"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/ground"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/logic"
)

// Rule is a clause with two or three open literals, bound to a database.
type Rule struct {
	// Groundings estimates those that the evidence leaves open, and Atoms the instances
	// of its open literals.
	Groundings, Atoms float64
	// IsTransitive says that its open literals join three variables in a cycle.
	IsTransitive bool

	world  *bind.World
	clause *bind.Clause
	open   []bind.Literal
}

// maxCounted is the groundings that a fraction of a second counts.
const maxCounted = 1e7

// NewRule returns nil for a clause of any other form.
func NewRule(w *bind.World, clause *logic.Clause) (*Rule, error) {
	c, err := w.BindClause(clause)
	if c == nil || err != nil {
		return nil, err
	}
	r := &Rule{world: w, clause: c}
	for _, l := range c.Literals {
		if w.Relations[l.Pred.ID].HasOpenAtoms() {
			r.open = append(r.open, l)
		}
	}
	_, _, r.IsTransitive = cycleOf(r.open)
	if len(r.open) != 2 && !r.IsTransitive || slices.ContainsFunc(r.open, func(l bind.Literal) bool { return l.Wide != 0 }) {
		return nil, nil
	}
	open := c.Where(func(_ int, l bind.Literal) join.Atom { return w.MayBeFalse(c, l) })
	r.Groundings = join.Compile(w.Context, open, 0, varsOf(r.open...)).Matches
	// The estimate takes the facts to be spread evenly, and so misses a hub.
	if !r.IsTransitive && r.Groundings < maxCounted {
		r.Groundings = max(r.Groundings, join.Count(w.Context, open))
	}
	for _, l := range r.open {
		l.Negated = true
		r.Atoms += join.Compile(w.Context, join.Query{Sizes: c.Domains, Atoms: []join.Atom{w.MayBeFalse(c, l)}}, 0, 0).Matches
	}
	return r, nil
}

func varsOf(literals ...bind.Literal) (vars join.Set) {
	for _, l := range literals {
		vars |= l.Universal()
	}
	return vars
}

// cycleOf returns the variables that three literals all have, and the one more that
// each shares with the literal before it.
func cycleOf(literals []bind.Literal) (common join.Set, corners [3]join.Set, isCycle bool) {
	if len(literals) != 3 {
		return 0, corners, false
	}
	common = varsOf(literals[0]) & varsOf(literals[1]) & varsOf(literals[2])
	for i := range corners {
		corners[i] = varsOf(literals[i]) & varsOf(literals[(i+2)%3]) &^ common
		if corners[i].Len() != 1 {
			return 0, corners, false
		}
	}
	return common, corners, varsOf(literals...).Len() == common.Len()+3
}

// compiler gathers one rule's polynomial.
type compiler struct {
	*Rule
	*Polynomial
	grounding *ground.Grounding
	// one is the place of the probability 1.
	one    network.Atom
	listed *facts.Table
	args   []int32
}

// Polynomial returns the rule's expected false groundings, over the atoms of a grounding
// of the same database.
func (r *Rule) Polynomial(g *ground.Grounding) (*Polynomial, error) {
	c := &compiler{Rule: r, Polynomial: &Polynomial{}, grounding: g, one: network.Atom(g.Atoms()), listed: facts.NewTable(3)}
	// A negated literal is false with its atom's probability, and another with one
	// minus that. Multiplying out chooses the literals that give their atom.
	for chosen := 1; chosen < 1<<len(r.open); chosen++ {
		if err := c.addChoice(chosen); err != nil {
			return nil, err
		}
	}
	for row := range c.listed.Len() {
		if coefficient := c.listed.Weight(row); coefficient != 0 {
			cells := c.listed.Row(row)
			atoms := [3]network.Atom{network.Atom(cells[0]), network.Atom(cells[1]), network.Atom(cells[2])}
			c.monomials = append(c.monomials, monomial{atoms, coefficient})
		}
	}
	return c.Polynomial, r.world.Context.Err()
}

func (c *compiler) addChoice(chosen int) error {
	q, sign := c.clause.Side, 1.0
	q.Atoms = slices.Clone(q.Atoms)
	for _, l := range c.clause.Literals {
		if !c.world.Relations[l.Pred.ID].HasOpenAtoms() {
			q.Atoms = append(q.Atoms, c.world.IsFalse(c.clause, l))
		}
	}
	literals := make([]bind.Literal, 0, bits.OnesCount(uint(chosen)))
	for i, l := range c.open {
		if chosen>>i&1 == 0 {
			if l.Negated {
				return nil
			}
			continue
		}
		if !l.Negated {
			sign = -sign
		}
		l.Negated = true
		literals, q.Atoms = append(literals, l), append(q.Atoms, c.world.MayBeFalse(c.clause, l))
	}
	for _, term := range join.Reduce(c.world.Context, q, varsOf(literals...), 0) {
		term.Coefficient *= sign
		if c.addProducts(term, literals) || c.addTriangle(term, literals) {
			continue
		}
		if err := c.addListed(term, literals); err != nil {
			return err
		}
	}
	return nil
}

// atomAt returns the place of a literal's probability, or -1 if that is 0.
func (c *compiler) atomAt(l bind.Literal, binding []int32) network.Atom {
	c.args = join.Values(c.args[:0], l.Args, binding)
	atom := c.grounding.Number(l.Pred, c.args)
	if atom < 0 && c.grounding.IsTrue(l.Pred, c.args) {
		return c.one
	}
	return atom
}

// bytesPerMonomial covers the table that merges them, and the list.
const bytesPerMonomial = 64

func (c *compiler) addListed(term join.Term, literals []bind.Literal) error {
	plan := join.Compile(c.world.Context, term.Query, 0, varsOf(literals...))
	binding := make([]int32, len(term.Query.Sizes))
	if err := memory.Check(plan.Matches*bytesPerMonomial, "listing about %.2g groundings", plan.Matches); err != nil {
		return err
	}
	plan.Each(binding, func(matches float64) bool {
		atoms := [3]network.Atom{c.one, c.one, c.one}
		for i, l := range literals {
			atoms[i] = c.atomAt(l, binding)
		}
		if !slices.Contains(atoms[:], -1) {
			c.addExpectation(atoms, term.Coefficient*matches)
		}
		return true
	})
	return nil
}

func (c *compiler) addExpectation(atoms [3]network.Atom, coefficient float64) {
	if distinct, isPossible := expectation(c.grounding.Network, atoms); isPossible {
		c.addMonomial(distinct, coefficient)
	}
}

func (c *compiler) addMonomial(atoms [3]network.Atom, coefficient float64) {
	slices.Sort(atoms[:])
	c.listed.AddWeight([]int32{int32(atoms[0]), int32(atoms[1]), int32(atoms[2])}, coefficient)
}

// correct replaces a product that took atoms of one variable to be independent.
func (c *compiler) correct(atoms [3]network.Atom, coefficient float64) {
	c.addMonomial(atoms, -coefficient)
	c.addExpectation(atoms, coefficient)
}

// divide gives each atom and filter of a query to the first scope that holds its
// variables. It returns nil if one fits none.
func divide(q join.Query, scopes []join.Set) []join.Query {
	parts := make([]join.Query, len(scopes))
	for i, scope := range scopes {
		q, parts[i] = q.Split(^scope)
	}
	if len(q.Atoms)+len(q.Filters) > 0 {
		return nil
	}
	return parts
}

// eachSummand visits a literal's atoms in the matches of a query, over all of a scope.
func (c *compiler) eachSummand(q join.Query, scope join.Set, l bind.Literal, scale float64, visit func(binding []int32, s summand)) {
	binding := make([]int32, len(q.Sizes))
	join.Compile(c.world.Context, q, 0, scope).Each(binding, func(matches float64) bool {
		if atom := c.atomAt(l, binding); atom >= 0 {
			visit(binding, summand{atom, scale * matches})
		}
		return true
	})
}

// addProducts reports whether two literals are independent once the variables that
// they share, or that neither has, are fixed. Each such binding then gives one product.
func (c *compiler) addProducts(term join.Term, literals []bind.Literal) bool {
	if len(literals) != 2 {
		return false
	}
	shared := varsOf(literals[0])&varsOf(literals[1]) | term.Query.Vars()&^varsOf(literals...)
	scopes := []join.Set{varsOf(literals[0]) | shared, varsOf(literals[1]) | shared}
	parts := divide(term.Query, scopes)
	if parts == nil {
		return false
	}
	keyArgs := slices.Collect(shared.All())
	keys, key := facts.NewTable(len(keyArgs)), make([]int32, 0, len(keyArgs))
	var products []product
	for i, scale := range []float64{term.Coefficient, 1} {
		c.eachSummand(parts[i], scopes[i], literals[i], scale, func(binding []int32, s summand) {
			row, isNew := keys.Add(join.Values(key, keyArgs, binding))
			if isNew {
				products = append(products, product{})
			}
			products[row][i] = append(products[row][i], s)
		})
	}
	for _, sums := range products {
		if sums[0] != nil && sums[1] != nil {
			c.products = append(c.products, sums)
			c.correctProduct(sums)
		}
	}
	return true
}

func (c *compiler) correctProduct(sums product) {
	byAtom := func(s summand, atom network.Atom) int { return int(s.atom - atom) }
	slices.SortStableFunc(sums[1], func(a, b summand) int { return byAtom(a, b.atom) })
	for _, a := range sums[0] {
		if a.atom == c.one {
			continue
		}
		from, to := c.grounding.AtomsOf(c.grounding.VariableOf(a.atom))
		at, _ := slices.BinarySearchFunc(sums[1], from, byAtom)
		for ; at < len(sums[1]) && sums[1][at].atom < to; at++ {
			c.correct([3]network.Atom{a.atom, sums[1][at].atom, c.one}, a.coefficient*sums[1][at].coefficient)
		}
	}
}

// productsPerMonomial is how many products of an inner product take the time of one
// listed monomial.
const productsPerMonomial = 16

// addTriangle reports whether three literals form a cycle whose matrices are dense
// enough to pay.
func (c *compiler) addTriangle(term join.Term, literals []bind.Literal) bool {
	common, corners, isCycle := cycleOf(literals)
	if !isCycle {
		return false
	}
	scopes := []join.Set{varsOf(literals[0]), varsOf(literals[1]), varsOf(literals[2])}
	parts := divide(term.Query, scopes)
	if parts == nil {
		return false
	}
	// A row or column is a corner's constant, under some values of the common variables.
	commonArgs := slices.Collect(common.All())
	lines := facts.NewTable(2 + len(commonArgs))
	key := make([]int32, 0, 2+len(commonArgs))
	var entries [3][]entry
	for i, scale := range []float64{term.Coefficient, 1, 1} {
		c.eachSummand(parts[i], scopes[i], literals[i], scale, func(binding []int32, s summand) {
			e := entry{summand: s}
			for end := range e.at {
				corner := (i + end) % 3
				line, _ := lines.Add(join.Values(append(key, int32(corner), binding[corners[corner].Lowest()]), commonArgs, binding))
				e.at[end] = int32(line)
			}
			entries[i] = append(entries[i], e)
		})
	}
	t := newTriangle(entries, int32(lines.Len()))
	if max(t.work(), t.cells()) > productsPerMonomial*paths(entries, lines.Len()) {
		return false
	}
	c.triangles = append(c.triangles, t)
	t.eachRepeat(c.grounding.Network, c.correct)
	return true
}

// paths counts the pairs of entries of the first two sides that meet, which bounds the triangles.
func paths(entries [3][]entry, size int) float64 {
	leaving, count := make([]float64, size), 0.0
	for _, e := range entries[1] {
		leaving[e.at[0]]++
	}
	for _, e := range entries[0] {
		count += leaving[e.at[1]]
	}
	return count
}
