package learn

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/blp/fit"
	"github.com/athanor/athanor/blp/query"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/testkit/acceptance"
	"github.com/athanor/athanor/model"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const campus = `Staff(person)
Wrote(paper, person)
Year(person, year)
Knows(person, person)
Same(person, person)
Advises(person, person)
Role(person, role!)
`

// campusFacts plants two causes of Advises, and ties Role to Staff.
func campusFacts(people int, seed uint64, unknowns bool) string {
	random := rand.New(rand.NewPCG(seed, 0))
	var b strings.Builder
	years := make([]int, people)
	for p := range people {
		years[p] = random.IntN(3)
		fmt.Fprintf(&b, "Year(P%d, Y%d)\nSame(P%[1]d, P%[1]d)\n", p, years[p])
		if p%4 == 0 {
			fmt.Fprintf(&b, "Staff(P%d)\nRole(P%[1]d, Boss)\n", p)
		} else if p != 1 {
			fmt.Fprintf(&b, "Role(P%d, Hand)\n", p)
		}
	}
	for x := range people {
		for y := range people {
			wrote, knows := x < y && random.IntN(people) < 4, random.IntN(people) < 2
			if wrote {
				fmt.Fprintf(&b, "Wrote(T%d_%d, P%[1]d)\nWrote(T%[1]d_%[2]d, P%[2]d)\n", x, y)
			}
			if knows {
				fmt.Fprintf(&b, "Knows(P%d, P%d)\n", x, y)
			}
			if wrote && x%4 == 0 && y%4 != 0 && random.Float64() < 0.9 || knows && years[y] == 2 && random.Float64() < 0.7 {
				fmt.Fprintf(&b, "Advises(P%d, P%d)\n", x, y)
			} else if unknowns && x == 2 && y < 3 {
				fmt.Fprintf(&b, "?Advises(P%d, P%d)\n", x, y)
			}
		}
	}
	return b.String()
}

// load writes a database of each size, and loads them.
func load(t *testing.T, target string, sizes ...int) (databases []*facts.Database, paths []string) {
	t.Helper()
	write := func(name, text string) string {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for i, people := range sizes {
		paths = append(paths, write("data.db", campusFacts(people, uint64(i), target == "Advises")))
	}
	options := model.Options{Models: []string{write("decl.mln", campus)}, Databases: paths, MultipleDatabases: true, Unknowns: true}
	return must(model.Load(t.Context(), options)).Databases, paths
}

func quick(target string) Options {
	options := DefaultOptions(target)
	options.Coverings = 2
	return options
}

// groundings counts those of a body for a head, by trying every substitution.
func groundings(l *language, db *facts.Database, b body, head []int32) (count float64) {
	sizes := slices.Repeat([]int32{1}, len(l.variables))
	for v := range (l.vars(b) &^ l.head).All() {
		sizes[v] = int32(db.Domains[l.variables[v].ID].Len())
	}
next:
	for values := range facts.Tuples(sizes) {
		binding := append(slices.Clone(head), values[len(head):]...)
		for _, number := range b.literals() {
			s, free := l.selections[l.templates[number].selection], join.Values(nil, l.templates[number].args, binding)
			var tuple []int32
			for column, name := range s.constants {
				if name == "" {
					tuple, free = append(tuple, free[0]), free[1:]
				} else {
					tuple = append(tuple, db.Domains[s.pred.Args[column].ID].Find(name))
				}
			}
			if !db.Relations[s.pred.ID].True.Has(tuple) {
				continue next
			}
		}
		count++
	}
	return count
}

func TestCoverageMatchesEnumeration(t *testing.T) {
	databases, _ := load(t, "Advises", 9, 12)
	options := quick("Advises")
	l := must(newLanguage(databases, &options))
	w := newWorld(t.Context(), l, databases)
	listing, counting := newJudge(w, w.examples(nil, false), maxListed).newMemo(), newJudge(w, w.examples(nil, false), 0).newMemo()
	s := &seeker{templates: len(l.templates), random: rand.New(rand.NewPCG(1, 1))}
	for checked := 0; checked < 60; {
		b := l.decode([]int32{s.randomSlot(), s.randomSlot(), s.randomSlot(), s.randomSlot()})
		if !l.head.Within(l.vars(b)) {
			continue
		}
		var positives, negatives, failures float64
		for _, db := range databases {
			relation := db.Relations[l.target.ID]
			for head := range facts.Tuples(db.Sizes(l.target)) {
				if count := groundings(l, db, b, head); relation.True.Has(head) {
					positives += min(count, 1)
				} else if !relation.Unknown.Has(head) {
					negatives, failures = negatives+min(count, 1), failures+count
				}
			}
		}
		if got := listing.tally(listing.examples, []body{b}, PerGrounding)[0].failures; got != failures {
			t.Fatalf("%v has %v groundings among the negatives, not %v", b, failures, got)
		}
		checked++
		if positives < minPositives {
			positives, negatives, checked = 0, 0, checked-1
		}
		if positives > 0 && !listing.promising(b.literals(), listing.coverage(b).positives) {
			t.Fatalf("%v is ruled out, although it covers %v positives", b, positives)
		}
		for _, m := range []*memo{listing, counting} {
			if c := m.coverage(b); float64(c.positives.count()) != positives || c.negatives != negatives {
				t.Fatalf("%v covers %v and %v, not %v and %v", b, positives, negatives, c.positives.count(), c.negatives)
			}
		}
	}
}

func text(t *testing.T, p *blp.Program) string {
	var b strings.Builder
	if err := p.Write(&b); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestPlantedClauseIsFound(t *testing.T) {
	databases, _ := load(t, "Advises", 60, 70)
	for _, search := range []Search{Swarm, Genetic, Random, Rounded} {
		options := quick("Advises")
		options.Search, options.Slots, options.Coverings = search, 4, 4
		program := must(Learn(t.Context(), databases, options)).Program
		at := slices.IndexFunc(program.Clauses, func(c *blp.Clause) bool { return strings.HasSuffix(c.String(), `:- Year(B, "Y2"), Knows(A, B)`) })
		if at < 0 || math.Abs(program.Clauses[at+1].Rows[0].P[blp.True]-0.7) > 0.2 {
			t.Errorf("%s found\n%s", search, text(t, program))
		}
	}
}

// The learner predicts and fits by joins. Its written program must agree, through
// the prover and the general fitter.
func TestWrittenProgramAgrees(t *testing.T) {
	for _, target := range []string{"Advises", "Role", "Staff"} {
		databases, paths := load(t, target, 20, 25, 15)
		for _, causes := range []Causes{PerClause, PerGrounding} {
			options := quick(target)
			options.Causes, options.Alpha = causes, 0.5
			learned := must(train(t.Context(), databases[:2], nil, &options))
			program := &blp.Program{}
			if err := program.Parse(t.Context(), "learned", text(t, learned.program(databases[:2]))); err != nil || len(learned.rules) < 2 {
				t.Fatalf("%d rules: %v", len(learned.rules), err)
			}

			data := must(program.LoadData(t.Context(), paths[2]))
			data.Observations, data.Queries = nil, []blp.Query{must(program.ParseQuery(t.Context(), "q", target))}
			answers := map[string]float64{}
			for _, a := range must(query.Ask(t.Context(), program, data, query.Options{})).Replies[0].Answers {
				answers[strings.NewReplacer(`"`, "", " ", "").Replace(a.Atom.String())] = a.P[blp.True]
			}
			atoms := facts.NewTable(len(learned.target.Args))
			for tuple := range facts.Tuples(databases[2].Sizes(learned.target)) {
				atoms.Add(tuple)
			}
			for row, p := range learned.predict(t.Context(), databases[2], atoms) {
				if name := databases[2].AtomName(learned.target, atoms.Row(row)); math.Abs(answers[name]-p) > 1e-12 || len(answers) != atoms.Len() {
					t.Fatalf("%s, by %s: predicted %v, answered %v", name, causes, p, answers[name])
				}
			}

			if target == "Role" {
				continue // fit knows nothing of blocks
			}
			cases := []*blp.Data{must(program.LoadData(t.Context(), paths[0])), must(program.LoadData(t.Context(), paths[1]))}
			must(fit.Fit(t.Context(), program, cases, fit.Options{Alpha: options.Alpha}))
			for i, c := range slices.DeleteFunc(program.Clauses, func(c *blp.Clause) bool { return c.Rows == nil }) {
				if got, want := c.Rows[0].P[blp.True], learned.rules[i].p; math.Abs(got-want) > 1e-4 {
					t.Errorf("%s was learned as %v", c, want)
				}
			}
		}
	}
}

func TestCoresDoNotMatter(t *testing.T) {
	databases, _ := load(t, "Advises", 30)
	learnOn := func(cores int) string {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		return text(t, must(Learn(t.Context(), databases, DefaultOptions("Advises"))).Program)
	}
	if one, four := learnOn(1), learnOn(4); one != four {
		t.Errorf("%s\n%s", one, four)
	}
}

func TestFoldsHideTheirAtoms(t *testing.T) {
	databases, _ := load(t, "Advises", 20, 25)
	c := must(CrossValidate(t.Context(), databases, 4, []Search{Swarm}, quick("Advises")))
	atoms, positives := 0, 0
	for _, fold := range c.Trials[0].Scores.Folds {
		atoms, positives = atoms+fold.Ranking.Positives+fold.Ranking.Negatives, positives+fold.Ranking.Positives
	}
	unknown := databases[0].Relations[c.target.ID].Unknown.Len() + databases[1].Relations[c.target.ID].Unknown.Len()
	if first := c.Trials[0].Scores.Folds[0].Ranking.Positives; atoms != 20*20+25*25-unknown || first != positives/4 && first != positives/4+1 {
		t.Errorf("%d atoms; the first fold has %d of %d positives", atoms, first, positives)
	}
	// Making every held-out atom true must not change what is learned.
	options := quick("Advises")
	before := text(t, must(train(t.Context(), databases, c.folds[0].atoms, &options)).program(databases))
	for d, db := range databases {
		db.Relations[c.target.ID].True = facts.Union(db.Relations[c.target.ID].True, c.folds[0].atoms[d])
	}
	if after := text(t, must(train(t.Context(), databases, c.folds[0].atoms, &options)).program(databases)); after != before {
		t.Errorf("%s\n%s", before, after)
	}
}

func TestAttributes(t *testing.T) {
	attributes := func(databases []*facts.Database, options Options) string {
		return must(newLanguage(databases, &options)).attributeNames(databases[0].Signature)
	}
	databases, _ := load(t, "Advises", 20, 25)
	options := quick("Advises")
	if got := attributes(databases, options); got != "year, role" {
		t.Errorf("found %s", got)
	}
	options.Attributes = []string{"paper"}
	if attributes(databases, options) != "paper" {
		t.Error("the option is ignored")
	}
	const folder = "../../../shared/data/mln/uwcse/"
	if _, err := os.Stat(folder); err != nil {
		t.Skip("UW-CSE is absent")
	}
	areas := must(model.Load(t.Context(), model.Options{
		Models: []string{folder + "uw.mln"}, Databases: must(filepath.Glob(folder + "*.db")), MultipleDatabases: true,
	})).Databases
	for _, training := range [][]*facts.Database{areas, areas[1:], areas[:4], areas[:1]} {
		if got := attributes(training, quick("advisedBy")); got != "level, position, phase, integer" {
			t.Errorf("found %s in %d areas", got, len(training))
		}
	}
}

func TestInterruptKeepsTheClausesSoFar(t *testing.T) {
	f := acceptance.CopyFolder(t, "testdata/univ")
	loaded := must(model.Load(t.Context(), model.Options{
		Models: []string{filepath.Join(f.Path, "univ.mln")}, Databases: []string{filepath.Join(f.Path, "univ-train.db")},
	}))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options := DefaultOptions("advisedBy")
	options.Log.OnStep = func(string, int, int) { cancel() }
	result, err := Learn(ctx, loaded.Databases, options)
	if result == nil || !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v and %v, want a program and the interruption", result, err)
	}
	f.Write("partial.blp", text(t, result.Program))
	read := must(blp.Load(t.Context(), filepath.Join(f.Path, "partial.blp")))
	if len(read.Clauses) < 2 {
		t.Errorf("only the leak is kept:\n%s", text(t, result.Program))
	}
	if result, _ := Learn(ctx, loaded.Databases, options); result != nil {
		t.Error("a run that has found nothing gives a program")
	}
}
