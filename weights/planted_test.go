package weights

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/internal/testkit/acceptance"
	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/query"
	"github.com/athanor/athanor/score"
)

// planted is a collective problem: rules, training data, and evidence with its truth.
type planted struct {
	local, collective string
	targets           []string
	training          string
	evidence          string
	truth             map[string]bool
}

// sheet gathers the lines of a database.
type sheet struct {
	*rand.Rand
	lines strings.Builder
}

func (s *sheet) add(format string, args ...any) { fmt.Fprintf(&s.lines, format+"\n", args...) }

// labelledGraph has pages with a few telling words. Each link joins pages of one class with
// some probability, and is otherwise noise. Only a share of the pages have labels.
func labelledGraph(seed uint64, pages int, alike, labelled float64) planted {
	const classes, words = 3, 150
	s := &sheet{Rand: rand.New(rand.NewPCG(seed, 1))}
	p := planted{
		local:      "Word(word,page)\nLink(page,page)\nTopic(page,class!)\nTopic(p,+c)\nWord(+w,p) => Topic(p,+c)\n",
		collective: "Link(p,q) ^ Topic(p,c) => Topic(q,c)\n", targets: []string{"Topic"}, truth: map[string]bool{},
	}
	like := func(page, count int, chance float64) int {
		if s.Float64() < chance {
			return s.IntN(count/classes)*classes + page%classes
		}
		return s.IntN(count)
	}
	for page := range pages {
		for range 6 {
			s.add("Word(W%d,P%d)", like(page, words, 0.4), page)
		}
		for range 2 {
			s.add("Link(P%d,P%d)", page, like(page, pages, alike))
		}
		if label := fmt.Sprintf("Topic(P%d,C%d)", page, page%classes); s.Float64() < labelled {
			s.add("%s", label)
		} else {
			p.truth[label] = true
		}
	}
	p.training, p.evidence = s.lines.String(), s.lines.String()
	return p
}

// pairs draws training and test data on a relation that two noisy clues hint at.
func pairs(seed uint64, size int, declarations, collective string, holds func(x, y int) bool) planted {
	p := planted{local: declarations + "A(x,y) => R(x,y)\nB(x,y) => R(x,y)\n", collective: collective, targets: []string{"R"}, truth: map[string]bool{}}
	for i, text := range []*string{&p.training, &p.evidence} {
		s := &sheet{Rand: rand.New(rand.NewPCG(seed, uint64(i)))}
		for x := range size {
			for y := range size {
				chance, atom := 0.1, fmt.Sprintf("R(T%d,T%d)", x, y)
				if holds(x, y) {
					chance, p.truth[atom] = 0.55, true
				}
				if holds(x, y) && i == 0 {
					s.add("%s", atom)
				}
				for _, clue := range []string{"A", "B"} {
					if s.Float64() < chance {
						s.add("%s(T%d,T%d)", clue, x, y)
					}
				}
			}
		}
		*text = s.lines.String()
	}
	return p
}

const (
	onOneType  = "A(t,t)\nB(t,t)\nR(t,t)\n"
	transitive = "R(x,y) ^ R(y,z) => R(x,z)\n"
)

// heldOut learns, and returns the log-likelihood for each true atom and the accuracy of blocks.
func (p planted) heldOut(t *testing.T, rules string, options Options) (result *Result, cll, accuracy float64) {
	t.Helper()
	m, err := oracle.Case{Model: rules, Data: p.training}.Load(model.Options{AddUnitClauses: true})
	if err == nil {
		options.Targets = p.targets
		result, err = Learn(t.Context(), m, options)
	}
	if err != nil || !result.Status.Finished() {
		t.Fatalf("got %+v, %v", result, err)
	}
	var text strings.Builder
	if err := result.MLN.Write(&text); err != nil {
		t.Fatal(err)
	}
	if m, err = (oracle.Case{Model: text.String(), Data: p.evidence}).Load(model.Options{Queries: p.targets}); err != nil {
		t.Fatal(err)
	}
	inferring := query.Options{}
	inferring.MaxSteps = 200
	answers, err := query.Run(t.Context(), m, inferring)
	if err != nil {
		t.Fatal(err)
	}
	var all []score.Prediction
	var blocks []int32
	numbers, asked := map[string]int32{}, map[string]bool{}
	for atom := range p.truth {
		asked[atom[strings.Index(atom, "(")+1:strings.Index(atom, ",")]] = true
	}
	for _, a := range answers.Answers {
		// The other values of a given label are no predictions.
		if a.Pred.Name != p.targets[0] || a.Pred.HasBlocks() && !asked[a.Args[0]] {
			continue
		}
		if _, isKnown := numbers[a.Args[0]]; !isKnown {
			numbers[a.Args[0]] = int32(len(numbers))
		}
		all, blocks = append(all, score.Prediction{P: a.Probability, True: p.truth[a.Text()]}), append(blocks, numbers[a.Args[0]])
	}
	return result, score.Measure(all, score.DefaultThreshold).CLL, score.BlockAccuracy(all, blocks)
}

func TestCollectiveRulesNeverClearlyHurt(t *testing.T) {
	for name, c := range map[string]struct {
		plant func(seed uint64) planted
		// loss bounds the held-out loss, as a share of that without the collective rules.
		loss float64
	}{
		"graph":       {func(seed uint64) planted { return labelledGraph(seed, 450, 0.85, 0.25) }, 0.75},
		"noisy links": {func(seed uint64) planted { return labelledGraph(seed, 450, 0, 0.25) }, 1.05},
		"clustering": {func(seed uint64) planted {
			return pairs(seed, 30, onOneType, transitive, func(x, y int) bool { return x%5 == y%5 })
		}, 0.95},
		"no clusters": {func(seed uint64) planted {
			return pairs(seed, 30, onOneType, transitive, func(x, y int) bool { return (x*x*7+y*13+x*y)%11 < 2 })
		}, 1.05},
		"matching": {func(seed uint64) planted {
			return pairs(seed, 12, "A(t,u)\nB(t,u)\nR(t,u)\n", "R(x,y) ^ R(x,z) => y = z\nR(x,z) ^ R(y,z) => x = y\n", func(x, y int) bool { return x == y })
		}, 1.05},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for seed := range uint64(2) {
				p := c.plant(seed)
				_, full, _ := p.heldOut(t, p.local+p.collective, Options{})
				if _, local, _ := p.heldOut(t, p.local, Options{}); !(full/local <= c.loss) {
					t.Errorf("seed %d: the CLL is %.4f, and %.4f without the collective rules", seed, full, local)
				}
			}
		})
	}
}

func TestFewLabelsSpreadThroughLinks(t *testing.T) {
	t.Parallel()
	for _, withEM := range []bool{false, true} {
		f := acceptance.CopyFolder(t, "testdata/few-labels")
		p := planted{training: f.Read("graph.db") + f.Read("labels.db"), targets: []string{"Topic"}, truth: map[string]bool{}}
		p.evidence = p.training
		for atom := range strings.FieldsSeq(f.Read("truth.db")) {
			p.truth[atom] = true
		}
		var log []string
		options := Options{SumOutMissing: withEM, Report: true}
		options.Log.OnNote = func(line string) { log = append(log, line) }
		result, _, accuracy := p.heldOut(t, f.Read("m.mln"), options)
		if accuracy < 0.85 || result.Status != Approximate || !strings.Contains(fmt.Sprint(log), "message passing") {
			t.Errorf("with EM %t: the accuracy is %.3f, the status %q, and the log %q", withEM, accuracy, result.Status, log)
		}
	}
}

// Ten steps of messages favour ties so strong that one class would take this graph over.
func TestNoClassTakesOver(t *testing.T) {
	t.Parallel()
	p := labelledGraph(3, 900, 0.75, 0.05)
	_, _, full := p.heldOut(t, p.local+p.collective, Options{})
	if _, _, local := p.heldOut(t, p.local, Options{}); full < local {
		t.Errorf("the accuracy is %.3f, and %.3f without links", full, local)
	}
}

// Each note has a topic, and a hard rule ties it to those of its thread.
func TestWordsAndAHardLink(t *testing.T) {
	t.Parallel()
	const topics, words = 6, 180
	p := planted{
		local:      "Alike(note,note)\nTag(note,topic!)\nAbout(thread,topic)\nIn(note,thread)\nWord(note,word)\nWord(n,+w) => Tag(n,+t)\n",
		collective: "Tag(n,t) ^ In(n,h) => About(h,t).\nAbout(h,+s) ^ About(h,+t)\nAlike(m,n) ^ Tag(m,t) => Tag(n,t)\n",
		targets:    []string{"Tag", "About"}, truth: map[string]bool{},
	}

	for i, text := range []*string{&p.training, &p.evidence} {
		s, notes := &sheet{Rand: rand.New(rand.NewPCG(3, uint64(i)))}, 300-210*i
		for note := range notes {
			topic := note / 3 % topics
			s.add("In(N%d,H%d)\nAlike(N%[1]d,N%[3]d)", note, note/3, s.IntN(notes/3/topics)*3*topics+3*topic)
			for range 6 {
				word := s.IntN(words)
				if s.Float64() < 0.3 {
					word += topic - word%topics
				}
				s.add("Word(N%d,W%d)", note, word)
			}
			if label := fmt.Sprintf("Tag(N%d,T%d)", note, topic); i == 0 {
				s.add("%s\nAbout(H%d,T%d)", label, note/3, topic)
			} else {
				p.truth[label] = true
			}
		}
		*text = s.lines.String()
	}
	result, _, full := p.heldOut(t, p.local+p.collective, Options{})
	if _, _, local := p.heldOut(t, p.local, Options{}); full < local+0.1 || result.Status != Approximate {
		t.Errorf("the accuracy is %.3f with the status %q, and %.3f from words alone", full, result.Status, local)
	}
}

func TestUnlabelledItemsOfAnOrdinaryPredicateAreNamed(t *testing.T) {
	for labelled, want := range map[float64]bool{0.5: true, 1: false} {
		p, warned := labelledGraph(1, 120, 0.85, labelled), false
		m, err := oracle.Case{Model: strings.Replace(p.local, "!", "", 1), Data: p.training}.Load(model.Options{})
		if err == nil {
			options := Options{Targets: p.targets}
			options.Log.OnWarning = func(line string) { warned = warned || strings.Contains(line, "declare Topic(page,class!)") }
			_, err = Learn(t.Context(), m, options)
		}
		if err != nil || warned != want {
			t.Errorf("with a share of %v labelled, got a warning %t and %v", labelled, warned, err)
		}
	}
}

func TestGenerativePriorLeavesSparsePredicatesAlone(t *testing.T) {
	for _, size := range [][2]int{{100, 100}, {1000, 1000}, {1001, 1001}, {300, 50}, {3000, 50}} {
		s := &sheet{}
		for i := range size[0] {
			s.add("R(P%d,P%d)", i, (i+7)%size[0])
			if i < size[1] {
				s.add("A(P%d,P%d)", i, (i+1)%size[0])
			}
			if i < size[1] && i%5 > 0 {
				s.add("R(P%d,P%d)", i, (i+1)%size[0])
			}
		}
		m, err := oracle.Case{Model: "A(p,p)\nR(p,p)\nA(x,y) => R(x,y)\nR(x,y)", Data: s.lines.String()}.Load(model.Options{})
		if err != nil {
			t.Fatal(err)
		}
		result, err := Learn(t.Context(), m, Options{Generative: true, Targets: []string{"R"}})
		if err != nil {
			t.Fatal(err)
		}
		if got := 1 / (1 + math.Exp(-result.Weights[0]-result.Weights[1])); got < 0.75 || got > 0.81 {
			t.Errorf("with %d people and %d links, four in five is learned as %v", size[0], size[1], got)
		}
	}
}

// Words that are mostly noise want neither of the extreme priors, by any route.
func TestOneDatabaseChoosesItsPrior(t *testing.T) {
	t.Parallel()
	full, partly := labelledGraph(1, 150, 0.85, 1), labelledGraph(1, 450, 0.85, 0.4)
	for name, c := range map[string]struct {
		oracle.Case
		Options
	}{
		"counted":    {oracle.Case{Model: full.local, Data: full.training}, Options{}},
		"generative": {oracle.Case{Model: full.local, Data: full.training}, Options{Generative: true, SumAtoms: true}},
		"grounded":   {oracle.Case{Model: full.local + "Big(page)\nBig(p) => Topic(p,C0)\n", Data: full.training}, Options{Targets: []string{"Big"}}},
		"messages":   {oracle.Case{Model: partly.local + partly.collective, Data: partly.training}, Options{}},
	} {
		m, err := c.Load(model.Options{AddUnitClauses: true})
		if err != nil {
			t.Fatal(err)
		}
		c.Targets, c.PriorStdDevs = append(c.Targets, "Topic"), []float64{0.001, 1, 1000}
		result, err := Learn(t.Context(), m, c.Options)
		if err != nil || result.PriorStdDev != 1 || len(result.Trials) != 3 {
			t.Errorf("%s: got %+v, %v", name, result.Trials, err)
		}
	}
}

// Validation must come close to what really is held out, and so cannot have seen its labels.
func TestValidationAgreesWithNewData(t *testing.T) {
	t.Parallel()
	for name, p := range map[string]planted{
		"labels": labelledGraph(2, 450, 0.85, 0.5),
		"items":  pairs(2, 30, onOneType, transitive, func(x, y int) bool { return x%10 == y%10 }),
	} {
		m, err := oracle.Case{Model: p.local + p.collective, Data: p.training}.Load(model.Options{AddUnitClauses: true})
		if err != nil {
			t.Fatal(err)
		}
		all, err := Validate(t.Context(), m, Options{Targets: p.targets})
		if err != nil || len(all) != 1 {
			t.Fatal(all, err)
		}
		result, full, _ := p.heldOut(t, p.local+p.collective, Options{})
		_, local, _ := p.heldOut(t, p.local, Options{passesMessages: result.Status == Approximate})
		if v := all[0]; math.Abs(v.Model.CLL-full) > 0.08 || math.Abs(v.Local.CLL-local) > 0.08 || !(v.BaseRate.CLL < v.Model.CLL) {
			t.Errorf("%s: the CLL is %v, %v and %v, but on new data %v and %v", name, v.Model.CLL, v.Local.CLL, v.BaseRate.CLL, full, local)
		}
	}
}

// Words that always occur together share a variable, so the tallies of every fold are rewritten.
func TestChosenPriorGivesItsOwnWeights(t *testing.T) {
	t.Parallel()
	p := labelledGraph(1, 60, 0.85, 1)
	for _, options := range []Options{{}, {Generative: true, SumAtoms: true}} {
		m, err := oracle.Case{Model: p.local + "Word(+w,p) => !Topic(p,C0)\n", Data: p.training}.Load(model.Options{AddUnitClauses: true})
		if err != nil {
			t.Fatal(err)
		}
		options.Targets, options.PriorStdDevs = p.targets, []float64{0.3, 1}
		tuned, err := Learn(t.Context(), m, options)
		if err != nil {
			t.Fatal(err)
		}
		options.PriorStdDevs = []float64{tuned.PriorStdDev}
		given, err := Learn(t.Context(), m, options)
		if err != nil {
			t.Fatal(err)
		}
		if gap := floats.Distance(tuned.Weights, given.Weights, math.Inf(1)); gap > 1e-4 {
			t.Errorf("with %+v, the weights differ by %v", options, gap)
		}
	}
}

// Links that join pages at random add nothing, however badly the default prior suits the words.
func TestValidationGivesLinksNoCreditForThePrior(t *testing.T) {
	t.Parallel()
	p, noise := labelledGraph(1, 150, 0, 0.4), &sheet{Rand: rand.New(rand.NewPCG(1, 2))}
	for i := range 150 * 20 {
		noise.add("Word(N%d,P%d)", noise.IntN(60), i%150)
	}
	m, err := oracle.Case{Model: p.local + p.collective, Data: p.training + noise.lines.String()}.Load(model.Options{})
	if err != nil {
		t.Fatal(err)
	}
	all, err := Validate(t.Context(), m, Options{Targets: p.targets})
	if err != nil {
		t.Fatal(err)
	}
	if v := all[0]; v.Model.CLL > v.Local.CLL+0.02 {
		t.Errorf("the CLL is %v, and %v without links", v.Model.CLL, v.Local.CLL)
	}
}

func TestManyWeightsOnFewLabelsAreNoted(t *testing.T) {
	for _, c := range []struct {
		pages   int
		stdDevs []float64
		want    bool
	}{{100, nil, true}, {100, []float64{2}, false}, {5000, nil, false}} {
		p, isNoted := labelledGraph(1, c.pages, 0, 1), false
		m, err := oracle.Case{Model: p.local, Data: p.training}.Load(model.Options{})
		if err == nil {
			options := Options{Targets: p.targets, PriorStdDevs: c.stdDevs}
			options.Log.OnNote = func(line string) { isNoted = isNoted || strings.Contains(line, "may predict poorly") }
			_, err = Learn(t.Context(), m, options)
		}
		if err != nil || isNoted != c.want {
			t.Errorf("%+v: got a note %t and %v", c, isNoted, err)
		}
	}
}
