package cnf

import (
	"fmt"
	"math"
	"slices"

	"github.com/athanor/athanor/logic"
)

// Limits on conversion. A formula is measured before any clause is built, so a
// refusal is immediate.
const (
	// maxClauses bounds the CNF of one formula. Every clause is a separate query
	// over the data, so even this many is slow.
	maxClauses = 100_000
	// maxLiterals bounds the same CNF's memory, at about 200 bytes a literal.
	maxLiterals = 2_000_000
	// maxWeights bounds the clauses of a whole model after + and * are expanded.
	maxWeights = 10_000_000
	// maxHardClauses is where a hard formula is better checked whole. Its clauses
	// have no weights that anyone reads, so only speed is at stake.
	maxHardClauses = 1024
	// maxHardCrossed is the same for the quantifiers that a clause crosses.
	maxHardCrossed = 2
)

// size describes the CNF of a formula without building it.
type size struct {
	clauses float64
	width   float64 // of the longest clause
	// exists and forAll say which quantifiers are left once negations are pushed in.
	exists, forAll bool
	// expands says that some existential must be spelled out over its constants.
	expands bool
	// crossed is the most universal quantifiers that one clause joins by "or". Its
	// groundings are the product of theirs.
	crossed float64
}

func (s size) and(t size) size {
	s.clauses, s.width = s.clauses+t.clauses, max(s.width, t.width)
	s.crossed = max(s.crossed, t.crossed)
	return s.withFlagsOf(t)
}

func (s size) or(t size) size {
	s.clauses, s.width = s.clauses*t.clauses, s.width+t.width
	s.crossed += t.crossed
	return s.withFlagsOf(t)
}

func (s size) withFlagsOf(t size) size {
	s.exists, s.forAll, s.expands = s.exists || t.exists, s.forAll || t.forAll, s.expands || t.expands
	return s
}

func (s size) isOneClause() bool { return s.clauses == 1 && !s.forAll && !s.expands }

func (s size) fits(kind Kind) bool {
	limit := float64(maxClauses)
	if kind == Hard {
		limit = maxHardClauses
	}
	return (kind != Hard || s.crossed <= maxHardCrossed) && s.clauses <= limit && s.clauses*s.width <= maxLiterals
}

// excess says which limit a CNF passes.
func (s size) excess() string {
	if s.clauses > maxClauses {
		return fmt.Sprintf("%s clauses, and the limit is %d", amount(s.clauses), maxClauses)
	}
	return fmt.Sprintf("%s literals, and the limit is %d", amount(s.clauses*s.width), maxLiterals)
}

func amount(n float64) string {
	switch {
	case math.IsInf(n, 1):
		return "more than 1e308"
	case n > 1e12:
		return fmt.Sprintf("%.2g", n)
	}
	return fmt.Sprintf("%.0f", n)
}

// measure returns the sizes of f and of its negation. Finding both at once keeps
// a chain of equivalences linear. It also decides which existentials stay lifted.
func (c *converter) measure(f *logic.Formula) (plain, negated size) {
	if f.Op == logic.Atom {
		return size{clauses: 1, width: 1}, size{clauses: 1, width: 1}
	}
	plain, negated = c.measure(f.Operands[0])
	switch f.Op {
	case logic.Not:
		return negated, plain
	case logic.Exists:
		negated.forAll, negated.crossed = true, max(1, negated.crossed)
		return c.measureExists(f, plain), negated
	case logic.ForAll:
		plain.forAll, plain.crossed = true, max(1, plain.crossed)
		return plain, c.measureExists(f, negated)
	}
	for _, operand := range f.Operands[1:] {
		next, notNext := c.measure(operand)
		switch f.Op {
		case logic.And:
			plain, negated = plain.and(next), negated.or(notNext)
		case logic.Or:
			plain, negated = plain.or(next), negated.and(notNext)
		case logic.Implies:
			plain, negated = negated.or(next), plain.and(notNext)
		default:
			plain, negated = plain.or(notNext).and(negated.or(next)), plain.and(notNext).or(negated.and(next))
		}
	}
	return plain, negated
}

// measureExists measures a quantifier in the polarity that makes it existential.
func (c *converter) measureExists(f *logic.Formula, scope size) size {
	scope.exists = true
	isBound := func(v int) bool { return slices.Contains(f.Bound, v) }
	computesWithBound := func(node *logic.Formula) bool {
		return slices.ContainsFunc(node.Literal.Args, func(arg logic.Term) bool {
			return (node.Literal.Test != nil || arg.Func != nil) && mentions(arg, isBound)
		})
	}
	if scope.isOneClause() && !anyNode(f, computesWithBound) {
		c.lifted = append(c.lifted, f)
		return scope
	}
	scope.expands = true
	if c.db != nil {
		witnesses := 1.0
		for _, v := range f.Bound {
			witnesses *= float64(c.domainOf(v).Len())
		}
		scope.clauses, scope.width = math.Pow(scope.clauses, witnesses), scope.width*witnesses
		scope.crossed *= witnesses
	}
	return scope
}
