package linkpred

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/athanor/athanor/graph"
)

// Rule is a learned rule as people read it.
type Rule struct {
	Relation string
	// Predicts is the end that the rule is used and weighted for.
	Predicts End
	// Text is the rule, as in parent(x,a) ^ parent(a,y) => grandparent(x,y).
	Text string
	Counts
	// Weight is what the rule adds to the log-odds of a typical hit, if no other
	// rule applies.
	Weight float64
}

// Rules lists the path rules and the named rules with constants, by relation and
// end. Those with the most hits times PCA confidence come first.
func (m *Model) Rules() []Rule {
	var rules []Rule
	for step := range graph.Step(len(m.steps)) {
		first, weights := len(rules), m.denseWeights(step)
		add := func(text string, counts Counts, weight float32) {
			rules = append(rules, Rule{m.relations[step.Predicate()], endOf(step), text, counts, float64(weight)})
		}
		for i, rule := range m.steps[step].paths {
			typical := term{firstPath(len(m.steps)) + feature(i), pathValues(arrival{walks: 1, mass: rule.meanMass})}
			add(m.spellPathRule(step, rule.body), rule.counts, rule.weight(weights, typical))
		}
		for _, rule := range m.steps[step].constants {
			add(m.spellConstantRule(step, rule), rule.counts, constantWeight(weights, entityRules, rule.body, float32(rule.counts.PCAConfidence())))
		}
		slices.SortStableFunc(rules[first:], func(a, b Rule) int {
			return cmp.Compare(float64(b.Hits)*b.PCAConfidence(), float64(a.Hits)*a.PCAConfidence())
		})
	}
	return rules
}

// weight returns what the rule's own term adds to a score if no other rule applies,
// together with the terms that it brings about.
func (rule pathRule) weight(weights []vector, own term) float32 {
	strength := rule.coverage * massOf(own.vector)
	overall := overallTerms(pathSum, tally{sum: strength, max: strength})
	terms := append(overall[:], own)
	if len(rule.body) == 1 {
		terms = append(terms, term{linked, presence})
	}
	return weigh(terms, weights)
}

// constantWeight is pathRule.weight for a rule with constants.
func constantWeight(weights []vector, kind stepKind, body graph.Step, confidence float32) float32 {
	alone, sum := tally{sum: confidence, max: confidence}, entitySum
	if kind == candidateRules {
		sum = candidateSum
	}
	overall := overallTerms(sum, alone)
	return constantValues(alone).dot(weights[kind.of(body)]) + weigh(overall[:], weights)
}

// triple puts the ends of a step in the order of its relation.
func (m *Model) triple(from string, step graph.Step, to string) [3]string {
	if step.IsInverse() {
		from, to = to, from
	}
	return [3]string{from, m.relations[step.Predicate()], to}
}

// spellPathRule writes the body from x to y, so that a rule reads the same for both ends.
func (m *Model) spellPathRule(step graph.Step, path graph.Path) string {
	if step.IsInverse() {
		step, path = step.Reverse(), path.Reverse()
	}
	atoms := make([]string, len(path))
	from := "x"
	for i, s := range path {
		to := string(rune('a' + i))
		if i == len(path)-1 {
			to = "y"
		}
		atoms[i], from = spellAtom(m.triple(from, s, to)), to
	}
	return strings.Join(atoms, " ^ ") + " => " + spellAtom(m.triple("x", step, "y"))
}

func (m *Model) spellConstantRule(step graph.Step, rule constantRule) string {
	variable := "x"
	if step.IsInverse() {
		variable = "y"
	}
	return spellAtom(m.triple(variable, rule.body, spellConstant(rule.constant))) + " => " + spellAtom(m.triple(variable, step, spellConstant(rule.answer)))
}

// spellAtom takes ends that are already spelled.
func spellAtom(t [3]string) string { return spellName(t[1]) + "(" + t[0] + "," + t[2] + ")" }

// spellName quotes a name that would blur the rule around it.
func spellName(name string) string {
	if name == "" || strings.ContainsFunc(name, func(c rune) bool { return strings.ContainsRune(` "(),;^`, c) || !unicode.IsPrint(c) }) {
		return strconv.Quote(name)
	}
	return name
}

// spellConstant also quotes a name that looks like a variable.
func spellConstant(name string) string {
	if len(name) == 1 && unicode.IsLower(rune(name[0])) {
		return strconv.Quote(name)
	}
	return spellName(name)
}
