package query_test

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/query"
)

func numbers(text string) (all []float64) {
	for _, word := range strings.Fields(text) {
		if x, err := strconv.ParseFloat(word, 64); err == nil {
			all = append(all, x)
		}
	}
	return all
}

// leastOfWCNF tries every assignment, or returns false if they are too many.
func leastOfWCNF(text string) (float64, bool) {
	comments, rest, _ := strings.Cut(text, "p wcnf")
	lines := strings.Split(strings.TrimSpace(rest), "\n")
	header, scaleAndOffset := numbers(lines[0]), numbers(comments)
	if header[0] > 13 || int(header[1]) != len(lines)-1 {
		return 0, header[0] <= 13
	}
	totals := make([]float64, 1<<int(header[0]))
	for _, line := range lines[1:] {
		clause := numbers(line)
		for state := range totals {
			if !slices.ContainsFunc(clause[1:len(clause)-1], func(l float64) bool { return state>>(int(math.Abs(l))-1)&1 == 1 == (l > 0) }) {
				totals[state] += clause[0]
			}
		}
	}
	return slices.Min(totals)/scaleAndOffset[0] + scaleAndOffset[1], true
}

func leastOfUAI(text string) float64 {
	rest := numbers(text)
	list := func() []float64 {
		items := rest[1:][:int(rest[0])]
		rest = rest[1+len(items):]
		return items
	}
	var sizes []int32
	for _, size := range list() {
		sizes = append(sizes, int32(size))
	}
	scopes, tables := make([][]float64, int(rest[0])), make([][]float64, int(rest[0]))
	rest = rest[1:]
	for _, lists := range [][][]float64{scopes, tables} {
		for f := range lists {
			lists[f] = list()
		}
	}
	least := math.Inf(1)
	for values := range facts.Tuples(sizes) {
		cost := 0.0
		for f, scope := range scopes {
			cell := int32(0)
			for _, v := range scope {
				cell = cell*sizes[int(v)] + values[int(v)]
			}
			cost -= math.Log(tables[f][cell])
		}
		least = min(least, cost)
	}
	return least
}

func TestWrittenNetworksHaveTheSameLeastCost(t *testing.T) {
	eachProblem(t, 40, func(p problem, options query.Options) {
		options.MAP = true
		best := p.run(t, options)
		if best == nil {
			return
		}
		network, err := query.Ground(t.Context(), p.model, options)
		if err != nil {
			t.Fatal(err)
		}
		var wcnf, uai strings.Builder
		if err := errors.Join(network.WriteWCNF(&wcnf), network.WriteUAI(&uai)); err != nil {
			t.Fatal(err)
		}
		least, isSmall := leastOfWCNF(wcnf.String())
		if !isSmall || !strings.Contains(wcnf.String(), "c 1 ") {
			return
		}
		if ofUAI := leastOfUAI(uai.String()); math.Abs(least-best.Cost) > 1e-4 || math.Abs(ofUAI-best.Cost) > 1e-9 {
			t.Fatalf("the least cost is %v in WCNF and %v in UAI, want %v\n%s", least, ofUAI, best.Cost, p.Case)
		}
	})
}
