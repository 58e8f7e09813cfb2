package explain

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/athanor/athanor/graph"
)

// world is a graph with examples, of which group 1 is explained.
type world struct {
	triples  [][3]string
	examples []Example
}

// parseWorld reads "s p o, s p o" and the members of groups 1 and 2.
func parseWorld(triples, positives, negatives string) (w world) {
	for triple := range strings.SplitSeq(triples, ",") {
		w.triples = append(w.triples, [3]string(strings.Fields(triple)))
	}
	for i, side := range []string{positives, negatives} {
		for _, entity := range strings.Fields(side) {
			w.examples = append(w.examples, Example{strconv.Itoa(i + 1), entity})
		}
	}
	return w
}

// randomWorld has cycles, literals, numbers and examples on both sides. The
// larger ones need both forms of a set of roots.
func randomWorld(seed uint64) (w world) {
	random := rand.New(rand.NewPCG(seed, 7))
	nodes := []int{4, 12, 40, 220}[seed%4]
	node := func() string { return "n" + strconv.Itoa(random.IntN(nodes)) }
	for i := range nodes {
		subject := "n" + strconv.Itoa(i)
		for range 1 + random.IntN(4) {
			object := []string{node(), node(), "n" + strconv.Itoa(random.IntN(3)), fmt.Sprintf(`"%d"`, random.IntN(12))}[random.IntN(4)]
			w.triples = append(w.triples, [3]string{subject, "pqr"[random.IntN(3):][:1], object})
		}
		w.examples = append(w.examples, Example{strconv.Itoa(1 + i%2), subject})
	}
	w.examples = append(w.examples[:2+random.IntN(nodes-1)], Example{"1", node()}, Example{"2", node()})
	return w
}

func (w world) graph(t *testing.T) *graph.Graph {
	t.Helper()
	g, err := graph.FromTriples(w.triples)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func (w world) search(t *testing.T, options Options) *Result {
	t.Helper()
	result, err := Search(t.Context(), w.graph(t), w.examples, options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// naive follows the definitions with plain sets, one example at a time.
type naive struct {
	edges    map[string]map[Step][]string
	examples []Example
}

func (w world) naive() *naive {
	n := &naive{edges: map[string]map[Step][]string{}}
	link := func(from string, step Step, to string) {
		if n.edges[from] == nil {
			n.edges[from] = map[Step][]string{}
		}
		n.edges[from][step] = append(n.edges[from][step], to)
	}
	for _, t := range w.triples {
		link(t[0], Step{t[1], false}, t[2])
		if t[2][0] != '"' {
			link(t[2], Step{t[1], true}, t[0])
		}
	}
	for _, example := range w.examples {
		if !slices.Contains(n.examples, example) {
			n.examples = append(n.examples, example)
		}
	}
	return n
}

func (n *naive) ends(from string, path []Step) []string {
	if len(path) == 0 {
		return []string{from}
	}
	var ends []string
	for _, next := range n.edges[from][path[0]] {
		ends = append(ends, n.ends(next, path[1:])...)
	}
	slices.Sort(ends)
	return slices.Compact(ends)
}

func (n *naive) meets(entity string, c Condition) bool {
	limit, _ := strconv.Atoi(strings.Trim(c.Value, `"`))
	return slices.ContainsFunc(n.ends(entity, c.Path), func(end string) bool {
		number, err := strconv.Atoi(strings.Trim(end, `"`))
		return end == c.Value || err == nil && (c.Test == AtMost && number <= limit || c.Test == AtLeast && number >= limit)
	})
}

func (n *naive) score(covers func(i int) bool) (c Coverage) {
	positives := 0
	for i, example := range n.examples {
		if example.Group == "1" {
			positives++
		}
		if covered := covers(i); covered && example.Group == "1" {
			c.PositiveRoots++
		} else if covered {
			c.NegativeRoots++
		}
	}
	c.Score = 2 * float64(c.PositiveRoots) / float64(c.PositiveRoots+c.NegativeRoots+positives)
	return c
}

func (n *naive) coverage(e Explanation) Coverage {
	return n.score(func(i int) bool {
		met := 0
		for _, c := range e.Conditions {
			if n.meets(n.examples[i].Entity, c) {
				met++
			}
		}
		return met == len(e.Conditions) || met > 0 && e.Operator == Or
	})
}

// explain ranks every explanation over the predicates p, q and r.
func (n *naive) explain(options Options) (all []Explanation) {
	rootsOf := map[*Condition]string{}
	for paths := [][]Step{nil}; len(paths) > 0; paths = paths[1:] {
		path, roots := paths[0], map[string][]int{}
		for i, example := range n.examples {
			for _, end := range n.ends(example.Entity, path) {
				roots[end] = append(roots[end], i)
			}
		}
		for _, end := range slices.Sorted(maps.Keys(roots)) {
			e := Explanation{Conditions: []Condition{{Path: path, Test: Equal, Value: end}}, Coverage: n.score(func(i int) bool { return slices.Contains(roots[end], i) })}
			if len(path) > 0 && e.Score >= options.MinimumScore {
				all, rootsOf[&e.Conditions[0]] = append(all, e), fmt.Sprint(roots[end])
			}
		}
		for _, step := range []Step{{"p", false}, {"p", true}, {"q", false}, {"q", true}, {"r", false}, {"r", true}} {
			if len(path) < options.MaxLength && (options.Inverse || !step.Inverse) && !slices.Contains(options.Blacklist, step.Predicate) {
				paths = append(paths, append(slices.Clone(path), step))
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Explanation) int { return cmp.Compare(b.Score, a.Score) })
	if options.Fold {
		var folded []Explanation
		places := map[string]int{}
		for _, e := range all {
			if at, met := places[rootsOf[&e.Conditions[0]]]; met {
				folded[at].Folded++
			} else {
				places[rootsOf[&e.Conditions[0]]], folded = len(folded), append(folded, e)
			}
		}
		return folded
	}
	return all
}
