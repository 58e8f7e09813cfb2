package graph

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/athanor/athanor/logic"
)

func TestLongFilesAreNumberedInOrderOnAnyNumberOfCores(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 7))
	var want []Triple
	var nt, tsv strings.Builder
	nodes, rows := map[int]Node{}, map[Node][]Edge{}
	node := func(name int) Node {
		if _, known := nodes[name]; !known {
			nodes[name] = Node(len(nodes))
		}
		return nodes[name]
	}
	for i := range 70_000 {
		subject, predicate, object := i/3%5000, random.IntN(10), random.IntN(9000)
		fmt.Fprintf(&nt, "<n:%d> <p:%d> <n:%d> .\r\n", subject, predicate, object)
		fmt.Fprintf(&tsv, "n%d\tp%d\tn%d\n", subject, predicate, object)
		want = append(want, Triple{node(subject), Predicate(predicate), node(object)})
		rows[node(subject)] = append(rows[node(subject)], newEdge(Predicate(predicate), node(object)))
	}
	for _, path := range []string{save(t, "g.nt", nt.String()), save(t, "g.ttl", nt.String()), save(t, "g.tsv", tsv.String())} {
		for _, cores := range []int{1, 3} {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
			listing, err := Read(t.Context(), []string{path}, Options{})
			if err != nil || !slices.Equal(listing.Files[0], want) {
				t.Fatalf("%s on %d cores: the triples differ (%v)", path, cores, err)
			}
			index, err := listing.Index(want[:100], want[100:50_000], want[50_000:])
			for subject, edges := range rows {
				if err != nil || !slices.Equal(index.Of(subject), slices.Compact(slices.Sorted(slices.Values(edges)))) {
					t.Fatalf("%s on %d cores: the row of %d differs (%v)", path, cores, subject, err)
				}
			}
		}
	}
}

func TestMistakesInLongFilesKeepTheirLines(t *testing.T) {
	for _, every := range []int{1000, 9000} {
		var text strings.Builder
		var want []string
		for line := 1; line <= 40_000; line++ {
			if line%every != 0 {
				text.WriteString("<n:a> <p:b> <n:c> .\n")
				continue
			}
			text.WriteString("<n:a> <p:b> .\n")
			want = append(want, fmt.Sprintf("g.nt:%d:13: expected an object", line))
		}
		_, err := Open(t.Context(), save(t, "g.nt", text.String()), Options{})
		if !slices.EqualFunc(strings.Split(fmt.Sprint(err), "\n"), want[:min(len(want), logic.MaxErrors)], strings.Contains) {
			t.Errorf("a mistake every %d lines gives\n%v", every, err)
		}
	}
}
