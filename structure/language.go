package structure

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

// language is the clauses that the search may propose.
type language struct {
	targets  []*logic.Predicate
	isTarget []bool
	// usable lists the predicates that a clause may gain a literal of.
	usable   []*logic.Predicate
	isUsable []bool
	// partners holds each predicate's.
	partners func() [][]partner
	// mirrors holds those of the evidence.
	mirrors map[*logic.Predicate]*mirror
	// constants lists, by type, those that a clause may hold.
	constants            [][]string
	maxVars, maxLiterals int
	// isJoint says that the targets are one group.
	isJoint bool
	// holdsOutDatabases says that there are several.
	holdsOutDatabases bool
	// stage is the last that the search has come to.
	stage stage
}

const (
	// maxRepeats is the most literals of one predicate: enough for transitivity.
	// The cost of counting triples with each.
	maxRepeats = 3
	// maxAttributeValues and maxBlockValues are the most constants of a type whose
	// constants are tried one by one.
	maxAttributeValues = 20
	maxBlockValues     = 100
	// factsPerValue is how often the constants of an attribute recur, at least.
	factsPerValue = 3
	// maxLiteralForms bounds the ways to fill one predicate's arguments, which are
	// exponential in their number. The forms with the most new variables come first.
	maxLiteralForms = 1000
)

func newLanguage(m *model.Model, targets []*logic.Predicate, o *Options) *language {
	l := &language{targets: targets, isTarget: make([]bool, len(m.Signature.Predicates)), maxVars: o.MaxVars, maxLiterals: o.MaxLiterals}
	l.isJoint = o.isPredictive()
	l.holdsOutDatabases = len(m.Databases) > 1
	for _, p := range targets {
		l.isTarget[p.ID] = true
	}
	l.isUsable, l.mirrors = make([]bool, len(l.isTarget)), map[*logic.Predicate]*mirror{}
	for _, p := range m.Signature.Predicates {
		if countFacts(m.Databases, p) > 0 && !isIdentity(m.Databases, p) {
			l.usable, l.isUsable[p.ID] = append(l.usable, p), true
		}
		if !l.isTarget[p.ID] {
			l.mirrors[p] = findMirror(m.Databases, p)
		}
	}
	l.partners = sync.OnceValue(func() [][]partner { return l.findPartners(m.Databases) })
	for _, t := range m.Signature.Types {
		l.constants = append(l.constants, l.attributeValues(m.Databases, t))
	}
	return l
}

func countFacts(databases []*facts.Database, p *logic.Predicate) int {
	count := 0
	for _, db := range databases {
		count += db.Relations[p.ID].True.Len()
	}
	return count
}

// isIdentity reports whether a predicate only spells "=", as SamePerson often does.
func isIdentity(databases []*facts.Database, p *logic.Predicate) bool {
	if len(p.Args) != 2 || p.Args[0] != p.Args[1] {
		return false
	}
	return !slices.ContainsFunc(databases, func(db *facts.Database) bool {
		truth := db.Relations[p.ID].True
		for row := range truth.Len() {
			if atom := truth.Row(row); atom[0] != atom[1] {
				return true
			}
		}
		return truth.Len() != db.Domains[p.Args[0].ID].Len()
	})
}

// attributeValues returns the constants of a type if they describe things rather
// than name them. A clause about one named thing would not carry over to new data.
func (l *language) attributeValues(databases []*facts.Database, t *logic.Type) []string {
	var values facts.Domain
	listings := 0
	for _, db := range databases {
		if db.Domains[t.ID].Len() > maxBlockValues {
			return nil
		}
		values.AddAll(db.Domains[t.ID])
		listings += db.Domains[t.ID].Len()
	}
	isBlockValue, isDescribed, recurs := false, false, false
	for _, p := range l.usable {
		for arg, own := range p.Args {
			switch {
			case own != t:
			case slices.Contains(p.Exclusive, arg):
				isBlockValue = true
			case len(p.KeyArgs()) == 1 || slices.Contains(p.Args[:arg], t):
				isDescribed = true
			default:
				recurs = recurs || countFacts(databases, p) >= factsPerValue*values.Len()
			}
		}
	}
	isShared := len(databases) == 1 || 2*listings >= 3*values.Len()
	if isBlockValue && values.Len() <= maxBlockValues || recurs && isShared && !isDescribed && values.Len() <= maxAttributeValues {
		return slices.Sorted(slices.Values(values.Names()))
	}
	return nil
}

// targetsOf lists the target predicates of a clause, and how many literals each has.
func (l *language) targetsOf(c *logic.Clause) (preds []*logic.Predicate, literals []int) {
	for _, literal := range c.Literals {
		if !l.predicts(literal) {
			continue
		}
		if at := slices.Index(preds, literal.Pred); at >= 0 {
			literals[at]++
		} else {
			preds, literals = append(preds, literal.Pred), append(literals, 1)
		}
	}
	return preds, literals
}

// isTie reports whether a clause has several literals of one group.
func (l *language) isTie(c *logic.Clause) bool {
	preds, literals := l.targetsOf(c)
	return l.isJoint && len(preds) > 1 || slices.ContainsFunc(literals, func(n int) bool { return n > 1 })
}

// stage orders the kinds of clause as the search comes to them. If ties came first, targets that
// determine each other would leave the evidence nothing to explain.
type stage uint8

const (
	// untied clauses have at most one literal of each group.
	untied stage = iota
	// chained ones predict one group from a chain of another's facts, which they thus tie.
	// Named targets are one group, so they have none.
	chained
	tied
)

func (l *language) stageOf(c *logic.Clause) stage {
	if !l.isTie(c) {
		return untied
	}
	preds, literals := l.targetsOf(c)
	breaksChain := func(literal logic.Literal) bool {
		return l.predicts(literal) && !literal.Negated && literals[slices.Index(preds, literal.Pred)] > 1
	}
	if l.isJoint || !slices.Contains(literals, 1) || slices.ContainsFunc(c.Literals, breaksChain) {
		return tied
	}
	return chained
}

// joinsUnusable reports whether a target that has no facts, or spells "=", stands beside another predicate.
func (l *language) joinsUnusable(c *logic.Clause) bool {
	preds := logic.Feature{Clause: c}.Predicates()
	return len(preds) > 1 && slices.ContainsFunc(preds, func(p *logic.Predicate) bool { return !l.isUsable[p.ID] })
}

func (l *language) predicts(literal logic.Literal) bool {
	return literal.Pred != nil && l.isTarget[literal.Pred.ID]
}

// varSet has bit v set for each variable v of a clause that it holds.
type varSet uint64

func (s varSet) len() int { return bits.OnesCount64(uint64(s)) }

func varsOf(literal logic.Literal) (vars varSet) {
	for _, arg := range literal.Args {
		arg.EachVar(func(v int) { vars |= 1 << v })
	}
	return vars
}

// sharedVars returns the variables that are in several literals.
func sharedVars(literals []logic.Literal) (shared varSet) {
	var seen varSet
	for _, literal := range literals {
		vars := varsOf(literal)
		seen, shared = seen|vars, shared|seen&vars
	}
	return shared
}

// isLooseEnd reports whether a literal of several variables shares only one.
func isLooseEnd(literal logic.Literal, shared varSet) bool {
	vars := varsOf(literal)
	return (vars & shared).len() < min(2, vars.len())
}

// allows reports whether a clause is within the limits, connected, and about a target.
// Two forms are left out because held-out atoms cannot refute them.
//
// A variable that no negated literal binds to facts must be in every target literal. Otherwise a
// flip counts the size of a domain less what the negated form counts, which says nothing new.
//
// Things that only an attribute connects make an atom depend on a large share of all others. In a
// single database those stay evidence when it is held out, and their number never varies. In a tie,
// their total gives the atom away, so that such ties are found even in noise.
func (l *language) allows(c *logic.Clause) bool {
	if len(c.Literals) > l.maxLiterals || l.stageOf(c) > l.stage || l.joinsUnusable(c) {
		return false
	}
	var all, bound varSet
	for i, literal := range c.Literals {
		all |= varsOf(literal)
		repeats := 1
		for _, other := range c.Literals[:i] {
			if l.sameAtom(literal, other) {
				return false
			}
			if other.Pred == literal.Pred {
				repeats++
			}
		}
		if repeats > maxRepeats {
			return false
		}
		if literal.Pred != nil && literal.Negated {
			bound |= varsOf(literal)
		}
	}
	countsDomain := func(literal logic.Literal) bool { return l.predicts(literal) && all&^bound&^varsOf(literal) != 0 }
	things := all
	for v, variable := range c.Vars {
		if l.constants[variable.Type.ID] != nil {
			things &^= 1 << v
		}
	}
	isRefutable := l.holdsOutDatabases && !l.isTie(c)
	return links(c.Literals, all) && (isRefutable || links(c.Literals, things)) && all.len() <= l.maxVars &&
		slices.ContainsFunc(c.Literals, l.predicts) && !slices.ContainsFunc(c.Literals, countsDomain)
}

// links reports whether the predicate literals connect some variables without passing through others.
func links(literals []logic.Literal, all varSet) bool {
	linked := all & -all
	for range literals {
		for _, literal := range literals {
			if literal.Pred != nil && varsOf(literal)&linked != 0 {
				linked |= varsOf(literal) & all
			}
		}
	}
	return linked == all
}

// units returns the clauses of one literal: for each target, the general one and
// those with constants or a repeated variable.
func (l *language) units() []*logic.Clause {
	var all []*logic.Clause
	for _, p := range l.targets {
		l.eachForm(&logic.Clause{}, p, func(c *logic.Clause) { all = append(all, c) })
		general := cnf.UnitClause(p)
		for second, t := range p.Args {
			if first := slices.Index(p.Args, t); first < second {
				args := slices.Clone(general.Literals[0].Args)
				args[second] = args[first]
				all = append(all, (&logic.Clause{Vars: general.Vars, Literals: []logic.Literal{{Negated: true, Pred: p, Args: args}}}).Canonical())
			}
		}
	}
	return all
}

// eachForm extends a clause by each negated literal of a predicate whose arguments
// are new variables, constants, or different variables of the clause.
func (l *language) eachForm(c *logic.Clause, p *logic.Predicate, visit func(*logic.Clause)) {
	args, forms := make([]logic.Term, len(p.Args)), 0
	var fill func(arg, given int, vars []logic.Variable, used varSet)
	fill = func(arg, given int, vars []logic.Variable, used varSet) {
		if given > len(args)-arg || given < 0 || forms >= maxLiteralForms || len(vars) > l.maxVars {
			return
		}
		if arg == len(args) {
			forms++
			visit(&logic.Clause{Vars: vars, Literals: append(slices.Clip(c.Literals), logic.Literal{Negated: true, Pred: p, Args: slices.Clone(args)})})
			return
		}
		t := p.Args[arg]
		for v, variable := range c.Vars {
			if variable.Type == t && used>>v&1 == 0 {
				args[arg] = logic.Var(v)
				fill(arg+1, given-1, vars, used|1<<v)
			}
		}
		for _, name := range l.constants[t.ID] {
			args[arg] = logic.Const(name)
			fill(arg+1, given-1, vars, used)
		}
		args[arg] = logic.Var(len(vars))
		fill(arg+1, given, append(slices.Clip(vars), logic.Variable{Type: t}), used)
	}
	for given := range len(args) + 1 {
		fill(0, given, c.Vars, 0)
	}
}

// extensions returns the allowed clauses that have one more literal. The clause is one of so many
// that are extended together.
func (l *language) extensions(c *logic.Clause, among int) []*logic.Clause {
	if len(c.Literals) >= l.maxLiterals || len(c.Vars) > l.maxVars {
		return nil
	}
	var all []*logic.Clause
	for _, p := range l.extenders(c, among) {
		l.eachForm(c, p, func(longer *logic.Clause) {
			all = append(all, longer)
			if len(longer.Vars) == len(c.Vars) {
				all = append(all, flipped(longer, 1<<len(c.Literals)))
			}
		})
	}
	for b := range c.Vars {
		for a := range b {
			if c.Vars[a].Type == c.Vars[b].Type {
				equal := logic.Literal{Test: logic.Equal, Args: []logic.Term{logic.Var(a), logic.Var(b)}}
				all = append(all, &logic.Clause{Vars: c.Vars, Literals: append(slices.Clip(c.Literals), equal)})
			}
		}
	}
	return l.allowed(all)
}

func (l *language) allowed(clauses []*logic.Clause) []*logic.Clause {
	return slices.DeleteFunc(clauses, func(c *logic.Clause) bool { return !l.allows(c) })
}

// flipped returns a clause with other signs for the literals in a set.
func flipped(c *logic.Clause, literals uint64) *logic.Clause {
	other := &logic.Clause{Vars: c.Vars, Literals: slices.Clone(c.Literals)}
	for i := range other.Literals {
		other.Literals[i].Negated = other.Literals[i].Negated != (literals>>i&1 == 1)
	}
	return other
}

// maxFlippedLiterals is the longest clause for which all signs are tried. Its 1,024 variants
// cost as much as a beam search.
const maxFlippedLiterals = 10

// flips returns the allowed clauses that differ in one sign, or in any number.
func (l *language) flips(c *logic.Clause, several bool) []*logic.Clause {
	var all []*logic.Clause
	if n := len(c.Literals); several && n <= maxFlippedLiterals {
		for literals := uint64(1); literals < 1<<n; literals++ {
			all = append(all, flipped(c, literals))
		}
	} else if n <= l.maxLiterals {
		for i := range n {
			all = append(all, flipped(c, 1<<i))
		}
	}
	return l.allowed(all)
}

func without(c *logic.Clause, literal int) *logic.Clause {
	return (&logic.Clause{Vars: c.Vars, Literals: slices.Delete(slices.Clone(c.Literals), literal, literal+1)}).Canonical()
}

// shortenings returns the allowed clauses that lack one literal.
func (l *language) shortenings(c *logic.Clause) []*logic.Clause {
	var all []*logic.Clause
	for i := range c.Literals {
		all = append(all, without(c, i))
	}
	return l.allowed(all)
}

// oriented negates a clause's only target literal. Given the evidence, the two
// signs are the same feature with opposite weights, so one of them is enough.
func (l *language) oriented(c *logic.Clause) *logic.Clause {
	at := slices.IndexFunc(c.Literals, l.predicts)
	if at < 0 || c.Literals[at].Negated || slices.ContainsFunc(c.Literals[at+1:], l.predicts) {
		return c
	}
	return flipped(c, 1<<at)
}

// isPlainPath reports whether a clause only follows facts between variables, and
// has no loose end.
func (l *language) isPlainPath(c *logic.Clause) bool {
	return !hasLooseEnd(c.Literals) && !slices.ContainsFunc(c.Literals, func(literal logic.Literal) bool {
		return !literal.Negated && !l.predicts(literal) || slices.ContainsFunc(literal.Args, func(t logic.Term) bool { return !t.IsVar() })
	})
}
