// Package patterns finds the logical patterns of a knowledge graph's relations,
// as PyKEEN's get_relation_pattern_types_df defines them, and turns them into a
// Markov logic network.
//
// A rule concludes a relation r from a body:
//
//	symmetry        r(x,y)          ⇒  r(y,x)
//	anti-symmetry   r(x,y)          ⇒ ¬r(y,x)
//	inversion       p(x,y)          ⇒  r(y,x)    for p ≠ r
//	implication     p(x,y)          ⇒  r(x,y)    for p ≠ r
//	composition     p(x,y) ∧ q(y,z) ⇒  r(x,z)
//
// Its support is the number of distinct pairs that satisfy the body, its hits are
// those for which the conclusion holds, and its confidence is hits over support.
// Rules without hits are never reported.
//
// Load reads a Dataset, whose methods do the rest.
package patterns

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/progress"
)

// Pattern is the form of a rule.
type Pattern uint8

// The patterns, in the order of their names.
const (
	AntiSymmetry Pattern = iota
	Composition
	Implication
	Inversion
	Symmetry
	patternCount
)

func (p Pattern) String() string {
	return [...]string{"anti-symmetry", "composition", "implication", "inversion", "symmetry"}[p]
}

// Relation is a place in Dataset.Relations.
type Relation = graph.Predicate

// Rule is one instance of a pattern.
type Rule struct {
	Pattern Pattern
	// Relation is the one that the rule concludes.
	Relation Relation
	// Body holds p and, for a composition, q.
	Body          [2]Relation
	Support, Hits int64
}

// Confidence returns the share of the support for which the rule holds.
func (r Rule) Confidence() float64 { return float64(r.Hits) / float64(r.Support) }

// Thresholds are the least support and confidence of a rule that is reported.
type Thresholds struct {
	MinSupport    int64
	MinConfidence float64
}

func (t Thresholds) admit(r Rule) bool {
	return r.Hits > 0 && r.Support >= t.MinSupport && r.Confidence() >= t.MinConfidence
}

// Options configures the mining.
type Options struct {
	Thresholds
	// CacheFolder, if not empty, keeps results for later runs. See CacheFolder.
	CacheFolder string
	// Force mines again even if the result is cached.
	Force bool
	Log   progress.Log
}

// DefaultOptions returns PyKEEN's thresholds, without a cache.
func DefaultOptions() Options { return Options{Thresholds: Thresholds{MinConfidence: 0.95}} }

// fewPairs is the support below which a pattern draws a warning. Nine pairs that
// all agree still leave a true confidence of 0.72 plausible, at the 5% level.
const fewPairs = 10

// Rules returns every rule that passes the thresholds, in ascending order of
// pattern, relation, confidence, support and body.
func (d *Dataset) Rules(ctx context.Context, options Options) ([]Rule, error) {
	return d.find(ctx, options, false)
}

// Patterns returns the Skyline of Rules, without ever holding all the rules.
func (d *Dataset) Patterns(ctx context.Context, options Options) ([]Rule, error) {
	return d.find(ctx, options, true)
}

func (d *Dataset) find(ctx context.Context, options Options, skylineOnly bool) ([]Rule, error) {
	if options.MinSupport < 0 || !(options.MinConfidence >= 0 && options.MinConfidence <= 1) {
		return nil, errors.New("the least support cannot be negative, and the least confidence must lie between 0 and 1")
	}
	entry := d.cacheEntry(options.CacheFolder, skylineOnly)
	rules, cached := []Rule(nil), false
	if !options.Force {
		rules, cached = entry.load(options.Thresholds)
	}
	if !cached {
		var err error
		rules, err = mine(ctx, d, options, skylineOnly)
		if err != nil {
			return nil, err
		}
		if err := entry.store(ctx, options.Thresholds, rules); err != nil {
			options.Log.Notef("The result is not cached: %v", err)
		}
	}
	few := 0
	for _, rule := range rules {
		if rule.Support < fewPairs {
			few++
		}
	}
	if few > 0 {
		options.Log.Warnf("%d of %d patterns rest on fewer than %d pairs and may be chance; Options.MinSupport %d drops them", few, len(rules), fewPairs, fewPairs)
	}
	return rules, nil
}

func compareRules(a, b Rule) int {
	if order := cmp.Or(cmp.Compare(a.Pattern, b.Pattern), cmp.Compare(a.Relation, b.Relation)); order != 0 {
		return order
	}
	return cmp.Or(cmp.Compare(a.Confidence(), b.Confidence()), cmp.Compare(a.Support, b.Support), slices.Compare(a.Body[:], b.Body[:]))
}

// Skyline keeps, for each relation and pattern, the rules that no other equals
// or beats in both support and confidence. Among rules that are equal in both,
// it keeps the one whose body comes first. The order is that of Dataset.Rules.
func Skyline(rules []Rule) []Rule {
	best := skylines{}
	for _, rule := range rules {
		best.add(rule)
	}
	return slices.SortedFunc(slices.Values(best.rules()), compareRules)
}

// skylines holds each relation's rules by pattern. Along a list, support rises
// and confidence falls.
type skylines map[Relation]*[patternCount][]Rule

func (s skylines) add(rule Rule) {
	lists := s[rule.Relation]
	if lists == nil {
		lists = new([patternCount][]Rule)
		s[rule.Relation] = lists
	}
	list, confidence := lists[rule.Pattern], rule.Confidence()
	to, sameSupport := slices.BinarySearchFunc(list, rule.Support, func(r Rule, support int64) int { return cmp.Compare(r.Support, support) })
	if to < len(list) && list[to].Confidence() >= confidence {
		if sameSupport && list[to].Hits == rule.Hits && compareRules(rule, list[to]) < 0 {
			list[to] = rule
		}
		return
	}
	from := to
	for from > 0 && list[from-1].Confidence() <= confidence {
		from--
	}
	if sameSupport {
		to++
	}
	lists[rule.Pattern] = slices.Replace(list, from, to, rule)
}

func (s skylines) rules() (all []Rule) {
	for _, lists := range s {
		all = append(all, slices.Concat(lists[:]...)...)
	}
	return all
}
