package main

import (
	"os"
	"slices"
	"strings"
	"time"

	"github.com/athanor/athanor/internal/testkit/acceptance"
	"github.com/athanor/athanor/model"
)

// learning describes a run of learnwts on files of a workload's data.
type learning struct {
	model     string
	databases []string
	// targets is the value of -ne.
	targets string
	flags   string
	// exact names the file of the optimum, if one is known.
	exact string
	// repeats is the number of further runs for one too short to time once.
	repeats int
}

const (
	learningBytes  = 200e6
	exactTolerance = 1e-3
	coraTargets    = "SameBib,SameAuthor,SameTitle,SameVenue"
	pageClasses    = "PageClassCourse,PageClassDepartment,PageClassFaculty,PageClassResearchProject,PageClassStaff,PageClassStudent"
)

var (
	areas = []string{"ai.db", "graphics.db", "language.db", "systems.db", "theory.db"}
	sites = []string{"site1.db", "site2.db", "site3.db", "site4.db"}

	fourAreas = learning{model: "uw.mln", databases: areas[1:], targets: "advisedBy", flags: "-d"}
)

func init() {
	hotels := []string{"train.db"}
	register(
		workload{name: "learnwts-tiny", about: "-d on our university example", goal: goal{wall: tinyGoal}, run: func(t *trial) {
			checkConverged(t, t.timeBest(10, "learnwts", exampleArguments(t)...))
		}},
		workload{
			name: "uwcse-g", about: "-g on the five areas of UW-CSE", data: "mln/uwcse", goal: goal{300 * time.Millisecond, learningBytes, 500},
			run: learning{model: "uw.mln", databases: areas, flags: "-g -priorStdDev 100", exact: "exact-g.mln", repeats: 2}.run,
		},
		workload{
			name: "webkb-g", about: "-g on the four sites of WebKB", data: "mln/webkb", goal: goal{bytes: learningBytes, speedup: 300},
			run: learning{model: "webkb.mln", databases: sites, flags: "-g -priorStdDev 100", exact: "exact-g.mln", repeats: 4}.run,
		},
		workload{
			name: "hotels-g", about: "-g on three blocks for each hotel guest", data: "mln/hotels", goal: goal{bytes: learningBytes, speedup: 300},
			run: learning{model: "hotels.mln", databases: hotels, flags: "-g", repeats: 4}.run,
		},
		workload{
			name: "cora-g", about: "-g on a fold of Cora, with 3,038 clauses", data: "mln/cora", goal: goal{wall: 2 * time.Second},
			run: learning{model: "er-bnct.mln", databases: []string{"fold2.db"}, targets: coraTargets, flags: "-g -noAddUnitClauses"}.run,
		},
		workload{
			name: "univ-d", about: "-d on Alchemy's own example", data: "mln/alchemy-univ", goal: goal{bytes: learningBytes, speedup: 50},
			run: learning{model: "univ.mln", databases: []string{"univ-train.db"}, targets: "advisedBy", flags: "-d", repeats: 9}.run,
		},
		workload{
			name: "voting-d", about: "-d on the voting records", data: "mln/voting", goal: goal{bytes: learningBytes},
			run: learning{model: "voting.mln", databases: []string{"voting-train.db"}, targets: "Democrat", flags: "-d", exact: "exact-d.mln", repeats: 9}.run,
		},
		workload{
			name: "hotels-d", about: "-d on three blocks for each hotel guest", data: "mln/hotels", goal: goal{wall: 200 * time.Millisecond, bytes: learningBytes},
			run: learning{model: "hotels.mln", databases: hotels, targets: "Kind,Stars,Pricerange", flags: "-d -dNumIter 30", exact: "exact-d.mln", repeats: 2}.run,
		},
		workload{name: "uwcse-tuning", about: "choose among five priors on UW-CSE", data: "mln/uwcse", run: tunePrior},
	)
}

func exampleArguments(t *trial) []string {
	return []string{"-i", t.source("testdata/univ/univ.mln"), "-t", t.source("testdata/univ/univ-train.db"), "-ne", "advisedBy", "-o", "out.mln"}
}

func (l learning) arguments(t *trial, output string) []string {
	args := append(strings.Fields(l.flags), "-i", t.data(l.model), "-t", t.data(l.databases...), "-o", output)
	if len(l.databases) > 1 {
		args = append(args, "-multipleDatabases")
	}
	if l.targets != "" {
		args = append(args, "-ne", l.targets)
	}
	return args
}

// lastLine returns the line in which a binary sums up its run.
func (o outcome) lastLine() string {
	log := strings.TrimSpace(o.stderr)
	return log[strings.LastIndexByte(log, '\n')+1:]
}

func checkConverged(t *trial, o outcome) {
	if !strings.HasPrefix(o.lastLine(), "Converged") {
		t.failf("%s", o.lastLine())
	}
	t.notef("%s", o.lastLine())
}

func (l learning) run(t *trial) {
	checkConverged(t, t.timeBest(1+l.repeats, "learnwts", l.arguments(t, "out.mln")...))
	peerFinished := t.peer("learnwts", l.arguments(t, "peer.mln")...)
	if l.exact == "" {
		return
	}
	text, err := os.ReadFile(t.data(l.exact))
	t.check(err)
	exact := acceptance.ParseLearned(string(text)).Clauses
	worst, err := acceptance.ParseLearned(t.read("out.mln")).Clauses.Compare(exact, exactTolerance)
	t.check(err)
	t.notef("the largest error of a weight is %.1g", worst)
	if peerFinished {
		worst, _ = acceptance.ParseLearned(t.read("peer.mln")).Clauses.Compare(exact, exactTolerance)
		t.notef("the peer's is %.2g", worst)
	}
}

// tunePrior compares tuning with learning each prior on each fold by itself. Those
// runs would also have to be scored, which is not counted.
func tunePrior(t *trial) {
	const priors = "0.5,2,10,30,100"
	l := learning{model: "uw.mln", databases: areas, flags: "-g -priorStdDev " + priors}
	tuned := t.time("learnwts", l.arguments(t, "out.mln")...)
	checkConverged(t, tuned)
	var separate cost
	for prior := range strings.SplitSeq(priors, ",") {
		for held := range areas {
			l.databases, l.flags = slices.Delete(slices.Clone(areas), held, held+1), "-g -priorStdDev "+prior
			separate.add(t.exec("learnwts", l.arguments(t, "fold.mln")...).cost)
		}
	}
	share := tuned.CPU.Seconds() / separate.CPU.Seconds()
	t.expect(share <= 0.5, "%.0f%% of the CPU time of the separate runs", 100*share)
}

// learnedWeights reads out.mln, and returns its weights in the order of a model's.
func learnedWeights(t *trial, m *model.Model) []float64 {
	written, err := model.Load(t.ctx, model.Options{Models: []string{t.path("out.mln")}})
	t.check(err)
	byText := map[string]float64{}
	for _, w := range written.Theory.Weights {
		byText[w.Text] = w.Mean
	}
	learned := make([]float64, len(m.Theory.Weights))
	for i, w := range m.Theory.Weights {
		var found bool
		learned[i], found = byText[w.Text]
		if !found {
			t.failf("the learned file lacks %s", w.Text)
		}
	}
	return learned
}
