package linkpred

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/patterns"
	"github.com/athanor/athanor/progress"
	"github.com/athanor/athanor/score"
)

type triples = [][3]string

// dataOf takes the training, validation and testing parts, in that order.
func dataOf(t testing.TB, parts ...triples) *Data {
	t.Helper()
	listing, err := graph.List(parts...)
	if err != nil {
		t.Fatal(err)
	}
	return &Data{listing, []patterns.Part{patterns.Training, patterns.Validation, patterns.Testing}[:len(parts)]}
}

func learn(t testing.TB, data *Data, options Options) *Model {
	t.Helper()
	model, err := Learn(t.Context(), data, options)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func predictor(t testing.TB, model *Model, data *Data) *Predictor {
	t.Helper()
	p, err := NewPredictor(model, data, progress.Log{})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// randomTriples has repeats and self-loops.
func randomTriples(random *rand.Rand, count, entities, relations int) (list triples) {
	for range count {
		list = append(list, [3]string{fmt.Sprint("e", random.IntN(entities)), fmt.Sprint("r", random.IntN(relations)), fmt.Sprint("e", random.IntN(entities))})
	}
	return list
}

// naive scores each candidate by itself, from a set of triples and the
// definitions. It is for graphs too small for any bound on work to matter.
type naive struct {
	*Model
	entities []string
	holds    map[[3]string]bool
}

func newNaive(m *Model, list triples) naive {
	n := naive{Model: m, holds: map[[3]string]bool{}}
	for _, t := range list {
		n.holds[t], n.entities = true, append(n.entities, t[0], t[2])
	}
	slices.Sort(n.entities)
	n.entities = slices.Compact(n.entities)
	return n
}

func (n naive) ends(from string, step graph.Step) (ends []string) {
	for _, to := range n.entities {
		if n.holds[n.triple(from, step, to)] {
			ends = append(ends, to)
		}
	}
	return ends
}

// walks lists every walk that goes on along a path and never returns to its start.
func (n naive) walks(sofar []string, mass float32, path graph.Path, visit func(walk []string, mass float32)) {
	if len(path) == 0 {
		visit(sofar, mass)
		return
	}
	ends := n.ends(sofar[len(sofar)-1], path[0])
	for _, next := range ends {
		if next != sofar[0] {
			n.walks(append(sofar, next), mass/float32(len(ends)), path[1:], visit)
		}
	}
}

func (t *tally) count(strength float32) { t.sum, t.max = t.sum+strength, max(t.max, strength) }

func (n naive) score(from string, step graph.Step, candidate string) float64 {
	var (
		terms                     []term
		paths, entity, candidates tally
		edges                     int
		isLinked                  bool
	)
	for i, rule := range n.steps[step].paths {
		var a arrival
		n.walks([]string{from}, 1, rule.body, func(walk []string, mass float32) {
			if walk[len(walk)-1] == candidate {
				a.walks, a.mass = a.walks+1, a.mass+mass
			}
		})
		if a.walks > 0 {
			terms = append(terms, term{firstPath(len(n.steps)) + feature(i), pathValues(a)})
			paths.count(rule.coverage * a.mass)
		}
	}
	for p := range graph.Step(len(n.steps)) {
		if own := len(n.ends(candidate, p)); own > 0 {
			terms, edges = append(terms, term{candidateEdges.of(p), edgeValues(own)}), edges+own
			if p == step.Reverse() {
				terms = append(terms, term{answered, answeredValues(own)})
			}
		}
		isLinked = isLinked || n.holds[n.triple(from, p, candidate)]
		var ofEntity, ofCandidate tally
		for _, d := range n.entities {
			if d == from || candidate == from {
				continue
			}
			peers := n.ends(d, p.Reverse())
			share := func(hit, counts func(peer string) bool) float32 {
				hits, cases := float32(0), doubt
				for _, peer := range peers {
					hits, cases = hits+indicator(hit(peer)), cases+indicator(counts(peer))
				}
				return hits / cases
			}
			confidence := share(func(peer string) bool { return n.holds[n.triple(peer, step, candidate)] },
				func(peer string) bool { return peer != from && n.ends(peer, step) != nil })
			if slices.Contains(peers, from) && confidence >= leastConfidence {
				ofEntity.count(confidence)
				entity.count(confidence)
			}
			confidence = share(func(peer string) bool { return peer != from && n.holds[n.triple(from, step, peer)] }, func(string) bool { return true })
			if slices.Contains(peers, candidate) && confidence >= leastConfidence {
				ofCandidate.count(confidence)
				candidates.count(confidence)
			}
		}
		for kind, t := range map[stepKind]tally{entityRules: ofEntity, candidateRules: ofCandidate} {
			if t.sum > 0 {
				terms = append(terms, term{kind.of(p), constantValues(t)})
			}
		}
	}
	for sum, t := range map[feature]tally{pathSum: paths, entitySum: entity, candidateSum: candidates} {
		if t.sum > 0 {
			overall := overallTerms(sum, t)
			terms = append(terms, overall[:]...)
		}
	}
	for f, holds := range map[feature]bool{itself: candidate == from, linked: isLinked} {
		if holds {
			terms = append(terms, term{f, presence})
		}
	}
	total, weights := 0.0, n.denseWeights(step)
	for _, t := range append(terms, term{degree, degreeValues(edges)}) {
		total += float64(t.dot(weights[t.feature]))
	}
	return total
}

// probabilities has an entry for each entity that is not a known answer.
func (n naive) probabilities(from string, step graph.Step) map[string]float64 {
	chances, total := map[string]float64{}, 0.0
	for _, candidate := range n.entities {
		if !n.holds[n.triple(from, step, candidate)] {
			chances[candidate] = math.Exp(n.score(from, step, candidate))
			total += chances[candidate]
		}
	}
	for candidate := range chances {
		chances[candidate] /= total
	}
	return chances
}

// unpruned learns on a small random graph, and then drops no mass.
func unpruned(t *testing.T, parts ...triples) (*Model, *Data) {
	data := dataOf(t, parts...)
	model := learn(t, data, Options{Length: 3, Rules: 12})
	model.leastMass = 0
	return model, data
}

// rounding allows for scores that are summed in single precision, in another order.
const rounding = 1e-4

func TestRanksAgreeWithBruteForce(t *testing.T) {
	for seed := range uint64(8) {
		random := rand.New(rand.NewPCG(seed, 1))
		train := randomTriples(random, 20+8*int(seed), 14, 3)
		model, data := unpruned(t, train)
		if seed%2 == 1 { // so that the best candidates lie far below the best own score
			for i := range model.steps {
				model.steps[i].weights = append(model.steps[i].weights, term{answered, vector{b: 12}})
			}
		}
		p, n := predictor(t, model, data), newNaive(model, train)
		for step := range graph.Step(len(model.steps)) {
			for _, from := range n.entities[:4] {
				want := n.probabilities(from, step)
				query := []Query{{Entity: from, Relation: model.relations[step.Predicate()], Missing: endOf(step)}}
				all, err := p.Rank(t.Context(), query, RankOptions{Why: true})
				if err != nil || len(all[0]) != len(want) {
					t.Fatalf("seed %d, %v: %d answers, want %d; error %v", seed, query, len(all[0]), len(want), err)
				}
				few, _ := p.Rank(t.Context(), query, RankOptions{Top: 3})
				for i, answer := range all[0] {
					if math.Abs(answer.Probability-want[answer.Entity]) > rounding*want[answer.Entity] {
						t.Fatalf("seed %d, %v: %s has %g, want %g", seed, query, answer.Entity, answer.Probability, want[answer.Entity])
					}
					if i > 0 && answer.Probability > all[0][i-1].Probability || i < 3 && answer.Entity != few[0][i].Entity {
						t.Fatalf("seed %d, %v: answer %d is out of order", seed, query, i)
					}
					n.checkPaths(t, from, answer)
				}
			}
		}
	}
}

// checkPaths wants each reason's triples in the graph, and a path rule's to join the two entities.
func (n naive) checkPaths(t *testing.T, from string, answer Answer) {
	for _, reason := range answer.Reasons {
		odd := map[string]bool{}
		for _, triple := range reason.Path {
			if !n.holds[triple] {
				t.Fatalf("%s rests on %v, which the graph lacks", reason.Rule, triple)
			}
			odd[triple[0]] = !odd[triple[0]]
			odd[triple[2]] = !odd[triple[2]]
		}
		if isPath := reason.Rule[len(reason.Rule)-5:] == "(x,y)"; isPath && (!odd[from] || !odd[answer.Entity]) {
			t.Fatalf("%v does not join %s and %s", reason.Path, from, answer.Entity)
		}
	}
}

func TestEvaluationAgreesWithBruteForce(t *testing.T) {
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 2))
		// The held-out parts have new entities, a new relation, and training triples.
		train, valid, test := randomTriples(random, 40, 12, 2), randomTriples(random, 20, 14, 3), randomTriples(random, 20, 14, 3)
		for i := range 3 { // twins, which tie
			train = append(train, [3]string{fmt.Sprint("twin", i), "r0", "e0"})
		}
		test = append(test, [3]string{"twin0", "r1", "e1"}, train[0], test[0])
		model, data := unpruned(t, train, valid, test)
		n, all := newNaive(model, train), newNaive(model, slices.Concat(train, valid, test))
		var want []score.Standing
		for triple := range newNaive(model, test).holds {
			for _, missing := range []int{0, 2} {
				if !n.holds[triple] {
					want = append(want, n.standing(all, triple, missing))
				}
			}
		}
		evaluation, err := predictor(t, model, data).Evaluate(t.Context(), patterns.Testing)
		if err != nil {
			t.Fatal(err)
		}
		got, expected := evaluation.Overall.Both, score.MeasureRanks(want)
		if math.Abs(got.MRR-expected.MRR) < 1e-12 {
			expected.MRR = got.MRR
		}
		if got != expected {
			t.Errorf("seed %d: got %+v, want %+v", seed, got, expected)
		}
	}
}

func (n naive) standing(all naive, triple [3]string, missing int) (s score.Standing) {
	scoreOf := func(candidate string) float64 {
		relation, known := n.findRelation(triple[1])
		if !known || !slices.Contains(n.entities, candidate) {
			return -math.MaxFloat64
		}
		if missing == 0 {
			return n.score(triple[2], relation.Forward().Reverse(), candidate)
		}
		return n.score(triple[0], relation.Forward(), candidate)
	}
	const tie = 1e-12
	right := scoreOf(triple[missing])
	for _, candidate := range all.entities {
		rival := triple
		rival[missing] = candidate
		switch lead := scoreOf(candidate) - right; {
		case all.holds[rival]:
		case lead > tie:
			s.Above++
		case lead >= -tie:
			s.Level++
		}
	}
	return s
}

func TestCountsAgreeWithBruteForce(t *testing.T) {
	train := randomTriples(rand.New(rand.NewPCG(1, 3)), 70, 14, 3)
	model, _ := unpruned(t, train)
	n := newNaive(model, train)
	for step := range graph.Step(len(model.steps)) {
		if len(model.steps[step].paths) == 0 {
			t.Errorf("step %d has no rule to count", step)
		}
		for _, rule := range model.steps[step].paths {
			var want Counts
			for _, from := range n.entities {
				ends := map[string]bool{}
				n.walks([]string{from}, 1, rule.body, func(walk []string, _ float32) {
					if end := walk[len(walk)-1]; rule.body[0] != step || walk[1] != end {
						ends[end] = true
					}
				})
				for end := range ends {
					want.Support++
					want.Judged += int64(indicator(n.ends(from, step) != nil))
					want.Hits += int64(indicator(n.holds[n.triple(from, step, end)]))
				}
			}
			if rule.counts != want {
				t.Errorf("%s: got %+v, want %+v", model.spellPathRule(step, rule.body), rule.counts, want)
			}
		}
	}
}

// The miner must find exactly the paths without a repeated entity that join two sampled pairs.
func TestMiningAgreesWithBruteForce(t *testing.T) {
	const length = 4
	train := randomTriples(rand.New(rand.NewPCG(1, 4)), 30, 12, 2)
	model, data := unpruned(t, train)
	n, ix := newNaive(model, train), predictor(t, model, data).index
	questions := ix.sample(0, ix.Len(), false, rand.New(rand.NewPCG(1, 5)))
	got := map[string]float32{}
	for _, rule := range newMiner(ix).mine(t.Context(), questions, plan{length: length, rules: math.MaxInt})[0] {
		got[fmt.Sprint(rule.body)] = rule.coverage
	}
	samples, found := 0, 0
	for _, q := range questions {
		samples += int(indicator(q.from != q.hidden))
	}
	for paths := []graph.Path{nil}; len(paths) > 0; paths = paths[1:] {
		path, explained := paths[0], 0
		for _, q := range questions {
			joined := false
			n.walks([]string{data.Listing.Name(q.from)}, 1, path, func(walk []string, _ float32) {
				simple := len(slices.Compact(slices.Sorted(slices.Values(walk)))) == len(walk)
				joined = joined || simple && walk[len(walk)-1] == data.Listing.Name(q.hidden)
			})
			explained += int(indicator(joined && len(path) > 0 && !slices.Equal(path, graph.Path{0})))
		}
		var want float32
		if explained > 1 {
			want, found = float32(explained)/float32(samples+1), found+1
		}
		if got[fmt.Sprint(path)] != want {
			t.Errorf("%v covers %g, want %g", path, got[fmt.Sprint(path)], want)
		}
		for step := graph.Step(0); len(path) < length && int(step) < ix.steps(); step++ {
			paths = append(paths, append(slices.Clone(path), step))
		}
	}
	if found < 20 {
		t.Errorf("only %d paths were compared", found)
	}
}
