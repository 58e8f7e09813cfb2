// Package explain says what sets a group of entities apart in a knowledge graph.
//
// A path is a sequence of predicates. An explanation is a path and a value at
// its end, and its roots are the examples that reach that value along that path.
// Its score is the F1 of its roots against the group. The search is that of
// Dedalo (Tiddi, d'Aquin and Motta, 2014): each round extends the path that a
// heuristic likes best. Here pruning uses a true upper bound, so it never loses
// the best score.
package explain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/progress"
)

// Heuristic chooses the path to extend next. None looks at the examples' groups.
type Heuristic string

// The heuristics. Ties go to the path that was found first.
const (
	// Entropy prefers paths that spread the examples over many values.
	Entropy Heuristic = "entropy"
	// CorrectedEntropy weighs each root by one over its number of values.
	CorrectedEntropy Heuristic = "ec"
	ShortestFirst    Heuristic = "spf"
	LongestFirst     Heuristic = "lpf"
)

// Prune says which paths are not extended, by comparing a path's bound, the
// best score that an extension could have, with a score already found.
type Prune string

// The policies. The global ones compare with the Top-th best score so far, and
// keep all Top scores. The others compare with the best score of the path
// itself, and keep the best score.
const (
	GlobalLessOrEqual Prune = "gle"
	GlobalLess        Prune = "gl"
	PathLessOrEqual   Prune = "ple"
	PathLess          Prune = "pl"
	NoPruning         Prune = "off"
)

// Options configures a search. Start from DefaultOptions: a zero limit is no limit.
type Options struct {
	// Group is the group to explain. If empty, it is the first example's.
	Group string
	// GroupBy takes the place of examples. It names a predicate, or ^predicate for
	// its inverse, each of whose values is a group, the largest first. The
	// predicate is never followed.
	GroupBy string
	// Truncate keeps the first so many positives and negatives. Nothing else
	// depends on the order of a group's examples.
	Truncate int
	// Balance gives both sides the same weight in a score. If one is very large,
	// the search sees a sample of it, and the winners are ranked on all of it.
	Balance bool
	// Holdout is the share of each side that is hidden from the search and used
	// to score its winners again. Seed draws it, and the sample of Balance.
	Holdout float64
	Seed    uint64

	Heuristic Heuristic // Entropy if empty
	Prune     Prune     // GlobalLessOrEqual if empty
	// Blacklist names predicates that are never followed.
	Blacklist []string
	// Prefixes, if not nil, expands prefixed names in Blacklist, GroupBy and Group.
	Prefixes *Prefixes
	// Inverse also walks edges backwards.
	Inverse bool
	// Numeric also finds each path's best upper and lower threshold on numbers
	// and on dates.
	Numeric bool
	// Combine also finds conjunctions and disjunctions that beat every single
	// explanation. Their parts may score low, so it turns global pruning off.
	Combine bool

	// MaxLength is the longest path. Without it and without Rounds, a path is
	// not extended if an extended one took the same examples to the same values.
	MaxLength int
	// Rounds is how many paths are extended.
	Rounds int
	// Runtime bounds the search of one group.
	Runtime time.Duration
	// MemoryLimit bounds the bytes that the process holds, mapped files aside.
	// The search also stops before the machine's memory runs out.
	MemoryLimit int64

	// Top is how many explanations are returned.
	Top int
	// MinimumScore is the lowest score that is returned.
	MinimumScore float64
	// Fold returns only the first of the explanations that have the same roots.
	Fold bool
	// SkipCommon leaves out the values that every example of both sides reaches.
	SkipCommon bool
	// Labels looks up the rdfs:label of each value that is returned.
	Labels bool

	Log progress.Log
}

// DefaultOptions returns the options of the explain command.
func DefaultOptions() Options {
	return Options{Balance: true, Seed: 1, Heuristic: Entropy, Prune: GlobalLessOrEqual, MaxLength: 3, Top: 20}
}

func (o *Options) check() error {
	o.Heuristic = cmp.Or(o.Heuristic, Entropy)
	o.Prune = cmp.Or(o.Prune, GlobalLessOrEqual)
	switch {
	case o.Heuristic != Entropy && o.Heuristic != CorrectedEntropy && o.Heuristic != ShortestFirst && o.Heuristic != LongestFirst:
		return fmt.Errorf("unknown heuristic %q", o.Heuristic)
	case o.Prune != GlobalLessOrEqual && o.Prune != GlobalLess && o.Prune != PathLessOrEqual && o.Prune != PathLess && o.Prune != NoPruning:
		return fmt.Errorf("unknown pruning policy %q", o.Prune)
	case min(o.Truncate, o.MaxLength, o.Rounds, o.Top) < 0 || o.Runtime < 0 || o.MemoryLimit < 0:
		return errors.New("a limit cannot be negative")
	case !(o.Holdout >= 0 && o.Holdout < 1):
		return errors.New("the share to hold out must be at least 0 and below 1")
	}
	return nil
}

// Step is one edge of a path.
type Step struct {
	Predicate string `json:"predicate"`
	Inverse   bool   `json:"inverse,omitempty"`
}

// Test compares the values at the end of a path with a given one.
type Test string

// The tests. An example passes if any of its values does.
const (
	Equal   Test = "="
	AtMost  Test = "<="
	AtLeast Test = ">="
)

// Condition is a path and a test on its end.
type Condition struct {
	Path  []Step `json:"path"`
	Test  Test   `json:"test"`
	Value string `json:"value"`
	// Label is the value's rdfs:label, if Options.Labels asks for it and it has one.
	Label string `json:"label,omitempty"`
}

// Operator joins conditions.
type Operator string

// The operators.
const (
	And Operator = "AND"
	Or  Operator = "OR"
)

// Coverage says how well an explanation fits some examples.
type Coverage struct {
	Score         float64 `json:"score"`
	PositiveRoots int     `json:"positive_roots"`
	NegativeRoots int     `json:"negative_roots"`
}

// Explanation is one condition or, with Options.Combine, several.
type Explanation struct {
	Conditions []Condition
	// Operator is empty for a single condition.
	Operator Operator
	Coverage
	// Folded counts the other explanations that were met with the same roots.
	Folded int
	// Holdout is the coverage of the examples that were held out, if any.
	Holdout Coverage
}

// Sides counts examples.
type Sides struct {
	Positives int `json:"positives"`
	Negatives int `json:"negatives"`
}

// Stop is why a search ended before it had tried every path. It is an error, so
// that Explanations can end with one.
type Stop string

// The reasons to stop.
const (
	Finished    Stop = ""
	RoundLimit  Stop = "the limit on rounds"
	TimeLimit   Stop = "the time limit"
	MemoryLimit Stop = "the memory limit"
	Interrupted Stop = "an interrupt"
)

func (s Stop) Error() string { return "the search was cut short by " + string(s) }

// Result is the outcome for one group.
type Result struct {
	Group string
	// GroupLabel is like Condition.Label, for a group of Options.GroupBy.
	GroupLabel string
	// Sides counts the examples behind the scores, and Holdout the others.
	Sides
	Holdout Sides
	// Explanations are ranked by score, then by the number of steps, then by
	// predicates and value, bytewise. Each is fully scored, whatever Stop says.
	Explanations []Explanation
	Rounds       int
	Stop         Stop
}

// Search explains one group. Examples that are not in the graph are dropped with
// a warning. A limit, or the end of ctx, is no error: the result says so, and
// holds the best explanations until then.
func Search(ctx context.Context, g *graph.Graph, examples []Example, options Options) (*Result, error) {
	s, err := newStudy(g, examples, options)
	if err != nil {
		return nil, err
	}
	return s.explain(ctx, s.chosenGroup())
}

// SearchAll is Search for each group in turn, in order of appearance. After an
// interrupt it starts no other group.
func SearchAll(ctx context.Context, g *graph.Graph, examples []Example, options Options) ([]*Result, error) {
	s, err := newStudy(g, examples, options)
	if err != nil {
		return nil, err
	}
	var results []*Result
	for _, group := range s.groups {
		result, err := s.explain(ctx, group)
		if errors.Is(err, errGroupTooSmall) && len(s.groups) > 1 {
			options.Log.Warnf("%v", err)
			continue
		} else if err != nil {
			return nil, err
		}
		results = append(results, result)
		if result.Stop == Interrupted {
			break
		}
	}
	if results == nil {
		return nil, errors.New("no group has enough examples")
	}
	return results, nil
}

// Explanations yields what Search finds, best first. If the search failed or was
// cut short, the last item is an error, in the second case a Stop.
func Explanations(ctx context.Context, g *graph.Graph, examples []Example, options Options) iter.Seq2[Explanation, error] {
	return func(yield func(Explanation, error) bool) {
		result, err := Search(ctx, g, examples, options)
		if err != nil {
			yield(Explanation{}, err)
			return
		}
		for _, explanation := range result.Explanations {
			if !yield(explanation, nil) {
				return
			}
		}
		if result.Stop != Finished {
			yield(Explanation{}, result.Stop)
		}
	}
}
