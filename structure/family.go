package structure

import (
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/logic"
)

// pattern is a rule with + variables, such as Has(m,a) ^ Kind(a,+k) => Active(m). Its first
// literal is the target, over the first variables. All its literals are negated.
type pattern struct {
	clause *logic.Clause
	plus   []int
	panel  *panel
	// promise estimates the held-out nats that it would gain with the prior stdDev. It is
	// fresh if the model has had no change since rankedAt.
	promise, stdDev float64
	rankedAt        int
}

// family is a pattern in the model, with a weight for each choice of constants that the data
// have. No weight need be significant by itself: a prior of their own keeps them in check.
type family struct {
	pattern
	// copies holds each one's constants. Their weights are numbered from first.
	copies [][]string
	first  weightID
	// counts holds each atom's flip counts.
	counts []sparse.Vector
}

const (
	// maxPlus allows a weight for each word and class, or each pair of a part's attributes.
	maxPlus = 2
	// maxCopies keeps a learned file to some megabytes.
	maxCopies = 100_000
)

// fill returns the rule with some constants for the + variables.
func (p *pattern) fill(constants []string) *logic.Clause {
	c := flipped(p.clause, 1)
	for i := range c.Literals {
		args := slices.Clone(c.Literals[i].Args)
		for arg, term := range args {
			if at := slices.Index(p.plus, term.Var); at >= 0 {
				args[arg] = logic.Const(constants[at])
			}
		}
		c.Literals[i].Args = args
	}
	return c.Canonical()
}

// shown returns the rule as a model file would have it, with +x and +y in the constants' places.
func (p *pattern) shown() *logic.Clause { return p.fill([]string{"+x", "+y"}) }

// patternsOf returns the ways to give a rule + variables. The things that are predicted are
// never among those, since new data are about others. A literal that only counts facts is
// allowed where it is the whole condition.
func (l *learner) patternsOf(c *logic.Clause, target *panel) []*pattern {
	var choices [][]int
	for b, v := range c.Vars {
		if l.isItem[v.Type] {
			continue
		}
		for _, earlier := range choices {
			if len(earlier) < maxPlus {
				choices = append(choices, append(slices.Clip(earlier), b))
			}
		}
		choices = append(choices, []int{b})
	}
	var patterns []*pattern
	for _, plus := range choices {
		shared := sharedVars(c.Literals)
		for _, v := range plus {
			shared |= 1 << v
		}
		if len(c.Literals) <= 2 || !slices.ContainsFunc(c.Literals[1:], func(literal logic.Literal) bool { return isLooseEnd(literal, shared) }) {
			patterns = append(patterns, &pattern{clause: c, plus: plus, panel: target})
		}
	}
	return patterns
}

// longerRules returns the rules whose condition has one more atom, of evidence and over variables.
func (l *language) longerRules(c *logic.Clause, among int) []*logic.Clause {
	return slices.DeleteFunc(l.extensions(c, among), func(longer *logic.Clause) bool {
		last := longer.Literals[len(c.Literals)]
		return last.Pred == nil || !last.Negated || l.predicts(last) || varsOf(last).len() < len(last.Args)
	})
}

// eachCount visits each atom's flip count for each copy, in the order of the sources. It returns
// the copies' constants, by their numbers in names, or nil if counting them is too much work.
func (l *learner) eachCount(ctx context.Context, p *pattern, visit func(atom, number int32, count float64)) *facts.Table {
	arity := len(p.panel.pred.Args)
	var inBody join.Set
	for _, literal := range p.clause.Literals[1:] {
		inBody |= join.Set(varsOf(literal))
	}
	v := p.panel.view(inBody & join.First(arity))
	columns, copies := slices.Collect(v.args.All()), facts.NewTable(len(p.plus))
	binding, tuple, key := make([]int32, len(p.clause.Vars)), make([]int32, 0, arity), make([]int32, 1+len(p.plus))
	for i, s := range l.sources {
		// A match is a cell, and the constants of the + variables outside the target.
		matches, work := facts.NewTable(len(key)), l.pool.workLimit
		isCounted := join.Compile(ctx, p.condition(s.Database), 0, 0).Each(binding, func(times float64) bool {
			clear(key)
			key[0] = int32(v.cells[i].Find(join.Values(tuple, columns, binding)))
			for k, variable := range p.plus {
				if variable >= arity {
					key[1+k] = binding[variable]
				}
			}
			if key[0] >= 0 {
				matches.AddWeight(key, times)
			}
			work--
			return work >= 0
		})
		for row := 0; row < matches.Len() && isCounted; row++ {
			match := matches.Row(row)
			for _, atom := range v.atomsOf(int32(v.starts[i]) + match[0]) {
				for k, variable := range p.plus {
					key[k] = match[1+k]
					if variable < arity {
						key[k] = p.panel.whole.cells[i].Row(int(atom) - p.panel.whole.starts[i])[variable]
					}
					key[k] = s.numbers[p.clause.Vars[variable].Type.ID][key[k]]
				}
				number, _ := copies.Add(key[:len(p.plus)])
				visit(atom, int32(number), matches.Weight(row))
				work--
			}
			isCounted = work >= 0 && copies.Len() <= maxCopies
		}
		if !isCounted {
			return nil
		}
	}
	return copies
}

// condition returns the query for the facts that a pattern's rule needs.
func (p *pattern) condition(db *facts.Database) join.Query {
	var q join.Query
	for _, v := range p.clause.Vars {
		q.Sizes = append(q.Sizes, int32(db.Domains[v.Type.ID].Len()))
	}
	for _, literal := range p.clause.Literals[1:] {
		a := join.Atom{Table: db.Relations[literal.Pred.ID].True}
		for _, term := range literal.Args {
			a.Args = append(a.Args, join.Arg(term.Var))
		}
		q.Atoms = append(q.Atoms, a)
	}
	return q
}

// familyStdDevs are the priors that a pattern is ranked under: from weights that only
// nudge an atom to those that decide it.
var familyStdDevs = [...]float64{0.125, 0.5, 2}

// maxStep bounds a weight's one Newton step, which overshoots without end for a rare atom.
const maxStep = 2

// rankPattern estimates a pattern's promise. Each copy takes one Newton step by itself, without
// each fold. Copies that go together then overshoot, so all steps are cut by the best factor.
func (l *learner) rankPattern(ctx context.Context, p *pattern) {
	type derivatives struct{ gradient, curvature float64 }
	type entry struct {
		atom, place int32
		count       float64
	}
	var sums []derivatives
	var entries []entry
	folds, chances := len(l.validation.folds), l.validation.forecasts[p.panel].chances
	at := func(atom int32) derivatives {
		a, chance := &p.panel.atoms[atom], chances[atom]
		return derivatives{a.copies * (float64(network.TruthOf(a.isTrue)) - chance), a.copies * chance * (1 - chance)}
	}
	copies := l.eachCount(ctx, p, func(atom, number int32, count float64) {
		first, a, own := int(number)*folds, &p.panel.atoms[atom], at(atom)
		if first == len(sums) {
			sums = append(sums, make([]derivatives, folds)...)
		}
		entries = append(entries, entry{atom, int32(first) + int32(a.Fold), count})
		for fold := range folds {
			if a.Teaches(fold) {
				sums[first+fold].gradient += count * own.gradient
				sums[first+fold].curvature += count * count * own.curvature
			}
		}
	})
	p.promise, p.rankedAt = 0, len(l.changes)
	if copies == nil {
		return
	}
	shifts, steps := make([]float64, len(chances)), make([]float64, len(sums))
	for _, stdDev := range familyStdDevs {
		for i, s := range sums {
			steps[i] = min(max(s.gradient/(s.curvature+1/(stdDev*stdDev)), -maxStep), maxStep)
		}
		clear(shifts)
		for _, e := range entries {
			shifts[e.atom] += e.count * steps[e.place]
		}
		var along derivatives
		for atom, shift := range shifts {
			own := at(int32(atom))
			along.gradient += shift * own.gradient
			along.curvature += shift * shift * own.curvature
		}
		factor := min(1, along.gradient/along.curvature)
		if gain := factor * (along.gradient - factor*along.curvature/2); factor > 0 && gain > p.promise {
			p.promise, p.stdDev = gain, stdDev*math.Sqrt(factor)
		}
	}
}

// newFamily counts a pattern that could be ranked. It returns nil if ctx ends.
func (l *learner) newFamily(ctx context.Context, p *pattern, first weightID) *family {
	f := &family{pattern: *p, first: first, counts: make([]sparse.Vector, len(p.panel.atoms))}
	copies := l.eachCount(ctx, p, func(atom, number int32, count float64) { f.counts[atom].Append(int32(first)+number, count) })
	if copies == nil {
		return nil
	}
	for row := range copies.Len() {
		constants := make([]string, len(p.plus))
		for k, variable := range p.plus {
			constants[k] = l.names[p.clause.Vars[variable].Type.ID].Name(copies.Row(row)[k])
		}
		f.copies = append(f.copies, constants)
	}
	return f
}
