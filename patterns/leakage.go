package patterns

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/internal/parallel"
)

// Leak is a testing triple that the training triples give away.
type Leak struct {
	Head     string
	Relation Relation
	Tail     string
	// Rule is the most confident rule that concludes the triple from training
	// triples. It is nil if the triple is itself in training.
	Rule *Rule
	// Via is the entity in the middle of a composition.
	Via string
}

// Leakage lists the testing triples that are in training, or follow from
// training triples by one of the rules, in the order of their files. It also
// returns the number of distinct testing triples.
func (d *Dataset) Leakage(ctx context.Context, rules []Rule) (leaks []Leak, tested int, err error) {
	if !slices.Contains(d.parts, Testing) || !slices.Contains(d.parts, Training) {
		return nil, 0, errors.New("finding leaks needs a training file and a testing file, with names such as train.txt and test.txt")
	}
	rows, err := d.listing.Index(d.files(Training)...)
	if err != nil {
		return nil, 0, err
	}
	training, err := newIndex(rows, d.listing.Nodes(), len(d.Relations))
	if err != nil {
		return nil, 0, err
	}
	listed := map[graph.Triple]bool{}
	triples := slices.DeleteFunc(slices.Concat(d.files(Testing)...), func(t graph.Triple) bool {
		repeated := listed[t]
		listed[t] = true
		return repeated
	})
	book := newRuleBook(rules)
	found := make([]*Leak, len(triples))
	err = parallel.Try(ctx, jobsFor(len(triples)), func(_, job int) error {
		for i := job * headsPerJob; i < min(len(triples), (job+1)*headsPerJob); i++ {
			t := triples[i]
			if rule, via, leaked := book.derive(training, t); leaked {
				found[i] = &Leak{Head: d.listing.Name(t.Subject), Relation: t.Predicate, Tail: d.listing.Name(t.Object), Rule: rule}
				if rule != nil && rule.Pattern == Composition {
					found[i].Via = d.listing.Name(via)
				}
			}
		}
		return nil
	})
	for _, leak := range found {
		if leak != nil {
			leaks = append(leaks, *leak)
		}
	}
	return leaks, len(triples), err
}

// ruleBook finds a rule by its form.
type ruleBook struct {
	rules map[form]*Rule
	// starts holds the forms of compositions, without their second relation.
	starts map[form]bool
}

type form struct {
	pattern  Pattern
	relation Relation
	body     [2]Relation
}

func newRuleBook(rules []Rule) *ruleBook {
	book := &ruleBook{map[form]*Rule{}, map[form]bool{}}
	for i, rule := range rules {
		book.rules[form{rule.Pattern, rule.Relation, rule.Body}] = &rules[i]
		book.starts[form{rule.Pattern, rule.Relation, [2]Relation{rule.Body[0]}}] = true
	}
	return book
}

// derive looks at what links the triple's ends, so its cost does not follow the
// number of rules.
func (b *ruleBook) derive(training *index, t graph.Triple) (best *Rule, via graph.Node, leaked bool) {
	try := func(pattern Pattern, body [2]Relation, middle graph.Node) {
		if rule := b.rules[form{pattern, t.Predicate, body}]; rule != nil && (best == nil || moreTrusted(rule, best)) {
			best, via = rule, middle
		}
	}
	for _, l := range training.between(t.Subject, t.Object) {
		if l.relation() == t.Predicate {
			return nil, 0, true
		}
		try(Implication, [2]Relation{l.relation()}, 0)
	}
	for _, l := range training.between(t.Object, t.Subject) {
		try(Inversion, [2]Relation{l.relation()}, 0)
		try(Symmetry, [2]Relation{l.relation()}, 0)
	}
	for run, end := training.Span(t.Subject); run < end; run++ {
		p := training.Label(run)
		if !b.starts[form{Composition, t.Predicate, [2]Relation{p}}] {
			continue
		}
		for _, edge := range training.EdgesOf(run) {
			for _, l := range training.between(edge.Node(), t.Object) {
				try(Composition, [2]Relation{p, l.relation()}, edge.Node())
			}
		}
	}
	return best, via, best != nil
}

func moreTrusted(a, b *Rule) bool {
	return cmp.Or(cmp.Compare(b.Confidence(), a.Confidence()), cmp.Compare(b.Support, a.Support), compareRules(*a, *b)) < 0
}
