package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/athanor/athanor/graph/hdt/hdttest"
)

// The CPU times of dedalov2 on the two cases.
const (
	dedalov2OnC06 = 27470 * time.Millisecond
	dedalov2OnA15 = 9860 * time.Millisecond
)

func init() {
	const parties = "graphs/codex-m.hdt graphs/codex-parties.txt"
	register(
		workload{name: "explain-tiny", about: "explain ten entities", goal: goal{wall: tinyGoal}, run: once(explainText(0), 100, 10)},
		workload{
			name: "explain-c06", about: "all paths of four steps in CoDEx-M", data: "explain", goal: goal{wall: dedalov2OnC06 / 200},
			run: explainRecorded("c06", parties, "-truncate 251 -minimum-score 0.61", dedalov2OnC06),
		},
		workload{
			name: "explain-a15", about: "all paths of four steps in AIFB", data: "explain", goal: goal{wall: dedalov2OnA15 / 50},
			run: explainRecorded("a15", "graphs/aifb.hdt graphs/aifb-groups.txt", "-truncate 60 -minimum-score 0.81", dedalov2OnA15),
		},
		workload{name: "explain-nt-500k", about: "load 500,000 N-Triples", run: once(explainText(2e6), 500_000, 3)},
		workload{name: "explain-nt-5m", about: "load 5 million N-Triples", run: scaled{size: 5_000_000, run: explainText(2e6)}.measure},
		workload{name: "explain-hdt-5m", about: "two steps from 1,000 examples in 5 million triples", run: explainMapped(5_000_000)},
		workload{name: "explain-hdt-50m", about: "two steps from 1,000 examples in 50 million triples", run: explainMapped(50_000_000)},
	)
}

func explainRecorded(name, inputs, options string, recorded time.Duration) func(*trial) {
	return func(t *trial) {
		args := strings.Fields("-groupid 3 -complete 4 -prune off -top 0 -format tsv " + options)
		for _, input := range strings.Fields(inputs) {
			args = append(args, t.data(input))
		}
		if strings.Contains(inputs, "codex") {
			args = append(args, "-prefix", t.data("graphs/prefixes.txt"))
		}
		// The recorded answers have backslashes in place of quoting. encoding/csv would drop a carriage return.
		output := strings.NewReplacer(`\`, `\\`, "\r", `\r`).Replace(t.timeBest(5, "explain", args...).stdout)
		reader := csv.NewReader(strings.NewReader(output))
		reader.Comma = '\t'
		table, err := reader.ReadAll()
		t.check(err)
		escapes := strings.NewReplacer("\t", `\t`, "\n", `\n`)
		var rows []string
		for _, cells := range table[1:] {
			cells[1] = escapes.Replace(cells[1])
			rows = append(rows, strings.Join(cells, "\t"))
		}
		t.matchRows(rows, "expected/"+name+".tsv.gz")
		t.againstRecorded("dedalov2", recorded)
	}
}

// plantedGraph has entities of a fixed degree whose objects are skewed. The
// first two predicates are planted: the first leads from an entity to the next
// but one, and the second to entity 0 or 1, by the entity's parity.
type plantedGraph struct{ entities, degree int }

const plantedPredicates = 100

func (g plantedGraph) entity(i int) string {
	return fmt.Sprintf("http://example.org/resource/Entity_%09d", i)
}

func (g plantedGraph) predicate(i int) string {
	return fmt.Sprintf("http://example.org/ontology/property%02d", i)
}

// rows yields sorted subjects, predicates and objects, numbered from 1.
func (g plantedGraph) rows(yield func([3]int) bool) {
	random := rand.New(rand.NewPCG(1, 0))
	for subject := range g.entities {
		edges := []int{(subject + 2) % g.entities, g.entities + subject%2}
		for len(edges) < g.degree {
			edge := (2+zipfRank(random, plantedPredicates-2, 0.5))*g.entities + zipfRank(random, g.entities, 0.8)
			if at, found := slices.BinarySearch(edges, edge); !found {
				edges = slices.Insert(edges, at, edge)
			}
		}
		for _, edge := range edges {
			if !yield([3]int{subject + 1, edge/g.entities + 1, edge%g.entities + 1}) {
				return
			}
		}
	}
}

// explainParity searches for what sets even entities apart, and wants the
// planted answer among the best.
func (g plantedGraph) explainParity(t *trial, file string, steps int) (command string, check func(outcome)) {
	examples := min(1000, g.entities)
	t.generate("examples.csv", func(w io.Writer) {
		for _, i := range rand.New(rand.NewPCG(2, 0)).Perm(g.entities / 2)[:examples/2] {
			fmt.Fprintf(w, "1,%s\n2,%s\n", g.entity(2*i), g.entity(2*i+1))
		}
	})
	want := fmt.Sprintf("%s%s\t%s\t1.000000\t%d\t0", strings.Repeat(g.predicate(0)+" -> ", steps-1), g.predicate(1), g.entity(0), examples/2)
	return fmt.Sprintf("explain -complete %d -format tsv %s examples.csv", steps, file), func(result outcome) {
		if rows := rowsOf(result.stdout); len(rows) < steps || rows[steps-1] != want {
			t.failf("the planted explanation is not among the best:\n%s", result.stdout)
		}
	}
}

func explainText(perSecond float64) func(*trial, int) (string, func(outcome)) {
	return func(t *trial, triples int) (string, func(outcome)) {
		g := plantedGraph{triples / 10, 10}
		t.generate("graph.nt", func(w io.Writer) {
			for row := range g.rows {
				fmt.Fprintf(w, "<%s> <%s> <%s> .\n", g.entity(row[0]-1), g.predicate(row[1]-1), g.entity(row[2]-1))
			}
		})
		command, check := g.explainParity(t, "graph.nt", 1)
		return command, func(o outcome) {
			check(o)
			if rate := float64(triples) / o.Wall.Seconds(); perSecond > 0 {
				t.expect(rate >= perSecond, "%.1f million triples a second, against a goal of %.0f", rate/1e6, perSecond/1e6)
			}
		}
	}
}

func explainMapped(triples int) func(*trial) {
	return func(t *trial) {
		g := plantedGraph{triples / 50, 50}
		var terms hdttest.Terms
		for i := range g.entities {
			terms.Shared = append(terms.Shared, g.entity(i))
		}
		for i := range plantedPredicates {
			terms.Predicates = append(terms.Predicates, g.predicate(i))
		}
		t.check(os.WriteFile(t.path("graph.hdt"), hdttest.EncodeRows(terms, g.rows, hdttest.Layout{}), 0o666))
		info, err := os.Stat(t.path("graph.hdt"))
		t.check(err)
		// The checksums touch every page of the map, so the rest is the process's own.
		const goalBytes = 200e6
		command, check := g.explainParity(t, "graph.hdt", 2)
		result := t.time("explain", append(strings.Fields(command)[1:], "-prune", "off")...)
		check(result)
		own := result.PeakBytes - float64(info.Size())
		t.expect(own < goalBytes, "%.0f MB beside the mapped %d MB, against a goal of %.0f", own/1e6, info.Size()/1e6, goalBytes/1e6)
	}
}
