package patterns

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/athanor/athanor/graph"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// triplesOf reads "h r t, h r t".
func triplesOf(text string) (triples [][3]string) {
	for triple := range strings.SplitSeq(text, ",") {
		triples = append(triples, [3]string(strings.Fields(triple)))
	}
	return triples
}

// datasetOf takes training, then testing triples.
func datasetOf(input Input, files ...[][3]string) *Dataset {
	return must(New(must(graph.List(files...)), []Part{Training, Testing}[:len(files)], input))
}

// randomTriples has repeats and self-loops. Some graphs have hubs, which are
// counted in another way.
func randomTriples(seed uint64) (triples [][3]string) {
	random := rand.New(rand.NewPCG(seed, 11))
	entities, relations, skew := []int{2, 5, 20, 300}[seed%4], 1+random.IntN(4), []float64{1, 6}[seed/4%2]
	entity := func() string { return strconv.Itoa(int(float64(entities) * math.Pow(random.Float64(), skew))) }
	for range 1 + random.IntN(3*entities+10) {
		triples = append(triples, [3]string{entity(), "r" + strconv.Itoa(random.IntN(relations)), entity()})
	}
	return triples
}

type pair [2]string

// body returns a rule's pairs, turned the way that its conclusion takes them.
func body(pattern Pattern, p, q map[pair]bool) map[pair]bool {
	pairs := map[pair]bool{}
	for xy := range p {
		switch pattern {
		case Implication:
			pairs[xy] = true
		case Composition:
			for yz := range q {
				if yz[0] == xy[1] {
					pairs[pair{xy[0], yz[1]}] = true
				}
			}
		default:
			pairs[pair{xy[1], xy[0]}] = true
		}
	}
	return pairs
}

func pairsOf(labels []string, triples [][3]string) []map[pair]bool {
	sets := make([]map[pair]bool, len(labels))
	for i := range sets {
		sets[i] = map[pair]bool{}
	}
	for _, t := range triples {
		sets[slices.Index(labels, t[1])][pair{t[0], t[2]}] = true
	}
	return sets
}

// naiveRules follows the definitions with plain sets.
func naiveRules(labels []string, triples [][3]string) (rules []Rule) {
	sets := pairsOf(labels, triples)
	for pattern := range patternCount {
		for p := range sets {
			for q := range sets {
				pairs := body(pattern, sets[p], sets[q])
				for r := range sets {
					rule := Rule{pattern, Relation(r), [2]Relation{Relation(p), Relation(q)}, int64(len(pairs)), 0}
					for xz := range pairs {
						if sets[r][xz] != (pattern == AntiSymmetry) {
							rule.Hits++
						}
					}
					if rule.Hits > 0 && (pattern == Composition || q == 0 && (p == r) == (pattern == Symmetry || pattern == AntiSymmetry)) {
						rules = append(rules, rule)
					}
				}
			}
		}
	}
	slices.SortFunc(rules, compareRules)
	return rules
}

func naiveSkyline(rules []Rule) (kept []Rule) {
	for i, rule := range rules {
		beaten := false
		for j, other := range rules {
			equal := other.Support == rule.Support && other.Hits == rule.Hits
			beaten = beaten || other.Pattern == rule.Pattern && other.Relation == rule.Relation &&
				other.Support >= rule.Support && other.Confidence() >= rule.Confidence() && (!equal || j < i)
		}
		if !beaten {
			kept = append(kept, rule)
		}
	}
	return kept
}

func checkAgainstDefinitions(t *testing.T, triples [][3]string) {
	t.Helper()
	d := datasetOf(Input{}, triples)
	all := naiveRules(d.Relations, triples)
	thresholds := []Thresholds{{}, {0, 0.95}, {0, 1}, {3, 0.2}}
	for i := 0; i < len(all); i += 1 + len(all)/6 { // rules that lie exactly on them
		thresholds = append(thresholds, Thresholds{all[i].Support, all[i].Confidence()})
	}
	for _, least := range thresholds {
		want := slices.DeleteFunc(slices.Clone(all), func(r Rule) bool { return r.Support < least.MinSupport || r.Confidence() < least.MinConfidence })
		if got := must(d.Rules(t.Context(), Options{Thresholds: least})); !slices.Equal(got, want) {
			t.Fatalf("rules at %v: %s", least, gocmp.Diff(want, got))
		}
		if got := must(d.Patterns(t.Context(), Options{Thresholds: least})); !slices.Equal(got, naiveSkyline(want)) {
			t.Fatalf("patterns at %v: %s", least, gocmp.Diff(naiveSkyline(want), got))
		}
	}
}

func TestMiningFollowsTheDefinitions(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed := range uint64(96) {
		runtime.GOMAXPROCS(1 + int(seed%3))
		t.Run(fmt.Sprint(seed), func(t *testing.T) { checkAgainstDefinitions(t, randomTriples(seed)) })
	}
}

func FuzzMining(f *testing.F) {
	f.Add([]byte{0, 0, 1, 1, 1, 2, 0, 2, 2, 2, 0, 2})
	f.Fuzz(func(t *testing.T, data []byte) {
		var triples [][3]string
		for t := range slices.Chunk(data[:min(600, len(data)/3*3)], 3) {
			triples = append(triples, [3]string{fmt.Sprint(t[0] % 8), fmt.Sprint(t[1] % 3), fmt.Sprint(t[2] % 64)})
		}
		checkAgainstDefinitions(t, triples)
	})
}

// So many relations are counted in maps.
// With hubs and many relations, most are ruled out after a few heads. No bound applies at confidence 0.
func TestRulingOutEarlyLosesNoRule(t *testing.T) {
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 12))
		var triples [][3]string
		entity := func() string { return strconv.Itoa(int(1500 * math.Pow(random.Float64(), 5))) }
		for range 10_000 {
			triples = append(triples, [3]string{entity(), "r" + strconv.Itoa(random.IntN(30)), entity()})
		}
		// The planted composition fails for the heads that come first, and its rare twin starts late.
		for x, wrong := 0, random.IntN(40); x < 600; x++ {
			head, y, q := "x"+strconv.Itoa(x), entity(), "q"
			if x > 590 {
				y, q = "y"+head, "rare"
			}
			triples = append(triples, [3]string{head, "p", y}, [3]string{y, q, "z" + y})
			if x >= wrong {
				triples = append(triples, [3]string{head, "both", "z" + y})
			}
		}
		d := datasetOf(Input{}, triples)
		all := must(d.Rules(t.Context(), Options{}))
		confidences := []float64{0.3, 0.9, 1}
		for _, rule := range all {
			if rule.Pattern == Composition && d.Relations[rule.Relation] == "both" && d.Relations[rule.Body[0]] == "p" {
				confidences = append(confidences, rule.Confidence())
			}
		}
		for _, least := range confidences {
			want := slices.DeleteFunc(slices.Clone(all), func(r Rule) bool { return r.Confidence() < least })
			if got := must(d.Rules(t.Context(), Options{Thresholds: Thresholds{MinConfidence: least}})); !slices.Equal(got, want) {
				t.Fatalf("seed %d at %v: %s", seed, least, gocmp.Diff(want, got))
			}
		}
	}
}

func TestThousandsOfRelations(t *testing.T) {
	triples := randomTriples(6)
	want := must(datasetOf(Input{}, triples).Rules(t.Context(), Options{}))
	for i := range 2100 {
		triples = append(triples, [3]string{"a" + strconv.Itoa(i), "s" + strconv.Itoa(i), "b"})
	}
	d := datasetOf(Input{}, triples)
	got := must(d.Rules(t.Context(), Options{}))
	got = slices.DeleteFunc(got, func(r Rule) bool { return r.Pattern == AntiSymmetry && d.Relations[r.Relation][0] == 's' })
	if !slices.Equal(got, want) {
		t.Error(gocmp.Diff(want, got))
	}
}

func spell(d *Dataset, rules []Rule) (lines []string) {
	for _, r := range rules {
		lines = append(lines, fmt.Sprintf("%s %d/%d", r.formula(d.Relations), r.Hits, r.Support))
	}
	return lines
}

func TestFaultsOfPyKEEN(t *testing.T) {
	for name, c := range map[string]struct {
		triples, want string
		least         float64
	}{
		"inversion reverses the pair":      {"a p b, b p_inverse a", "p(x,y) => p_inverse(y,x) 1/1", 1},
		"a pair of relations goes one way": {"a p b, c p d, a q b", "q(x,y) => p(x,y) 1/1", 1},
		"and the other":                    {"a q b, c q d, a p b", "p(x,y) => q(x,y) 1/1", 1},
		"a tenth passes a tenth":           {"a p a, b p b, c p c, d p d, e p e, f p f, g p g, h p h, i p i, a p j", "p(x,y) => !p(y,x) 1/10", 0.1},
		"the middle is not counted":        {"a p m, a p n, m q z, n q z, a r z", "p(x,y) ^ q(y,z) => r(x,z) 1/1", 1},
	} {
		d := datasetOf(Input{}, triplesOf(c.triples))
		if got := spell(d, must(d.Rules(t.Context(), Options{Thresholds: Thresholds{0, c.least}}))); !slices.Contains(got, c.want) {
			t.Errorf("%s: %s is not among %q", name, c.want, got)
		}
	}
}

func TestCardinalities(t *testing.T) {
	// Heads: a has two tails, b and c one. Tails: x has three heads, y one.
	got := must(datasetOf(Input{}, triplesOf("a p x, a p y, b p x, c p x, a q a"), triplesOf("a p x")).Cardinalities())
	want := []Cardinality{{0, 1. / 3, 1. / 6, 1. / 3, 1. / 6, 5, 0.75, 0.5}, {1, 1, 0, 0, 0, 2, 1, 1}}
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if got := must(datasetOf(Input{}, triplesOf("a p x, a p y")).Cardinalities())[0]; got.OneToMany != 1 {
		t.Errorf("one head with two tails gives %+v", got)
	}
}

func TestLeakageFollowsTheDefinition(t *testing.T) {
	for seed := range uint64(48) {
		triples := randomTriples(seed)
		training, testing := triples[:len(triples)*2/3], triples[len(triples)*2/3:]
		d := datasetOf(Input{}, training, testing)
		rules, known := must(d.Rules(t.Context(), Options{Thresholds: Thresholds{0, 0.2}})), pairsOf(d.Relations, training)

		want := map[[3]string]float64{} // the best confidence, and 2 for a repeat
		for _, rule := range rules {
			pairs := body(rule.Pattern, known[rule.Body[0]], known[rule.Body[1]])
			for _, triple := range testing {
				if rule.Pattern != AntiSymmetry && triple[1] == d.Relations[rule.Relation] && pairs[pair{triple[0], triple[2]}] {
					want[triple] = max(want[triple], rule.Confidence())
				}
			}
		}
		distinct := map[[3]string]bool{}
		for _, triple := range testing {
			distinct[triple] = true
			if slices.Contains(training, triple) {
				want[triple] = 2
			}
		}
		leaks, tested, err := d.Leakage(t.Context(), rules)
		got := map[[3]string]float64{}
		for _, leak := range leaks {
			rule := cmp.Or(leak.Rule, &Rule{Hits: 2, Support: 1})
			got[[3]string{leak.Head, d.Relations[leak.Relation], leak.Tail}] = rule.Confidence()
			if rule.Pattern == Composition && (!known[rule.Body[0]][pair{leak.Head, leak.Via}] || !known[rule.Body[1]][pair{leak.Via, leak.Tail}]) {
				t.Fatalf("seed %d: %v has no path", seed, leak)
			}
		}
		if err != nil || tested != len(distinct) || len(leaks) != len(want) || !maps.Equal(got, want) {
			t.Fatalf("seed %d: %v, %d tested, %s", seed, err, tested, gocmp.Diff(want, got))
		}
	}
}

func TestCancelledMiningFails(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := datasetOf(Input{}, randomTriples(3)).Patterns(ctx, Options{}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
