package patterns

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
)

// What is counted for the compositions whose body starts with one relation p.
const (
	support    = iota // by q
	hits              // by q × relations + r
	mostHits          // by q, whatever r is
	sureMisses        // likewise
	counterCount
)

// miner is one core's scratch space. It holds the counts of one p at a time, so
// memory follows neither the number of paths nor that of candidate rules.
type miner struct {
	*index
	counts [counterCount]counter
	composer

	thresholds Thresholds
	rules      []Rule
	best       skylines // takes the place of rules if it is not nil
	err        error
}

// mine returns the rules that pass the thresholds, or their skyline.
func mine(ctx context.Context, d *Dataset, options Options, skylineOnly bool) ([]Rule, error) {
	ix, err := newIndex(d.rows, d.listing.Nodes(), len(d.Relations))
	if err != nil {
		return nil, err
	}
	miners := make([]*miner, runtime.GOMAXPROCS(0))
	for i := range miners {
		miners[i] = &miner{index: ix, composer: newComposer(ix), thresholds: options.Thresholds}
		for kind := range counterCount {
			keys := ix.relations
			if kind == hits {
				keys *= keys
			}
			miners[i].counts[kind] = newCounter(keys)
		}
		if skylineOnly {
			miners[i].best = skylines{}
		}
	}
	if err := minePairs(ctx, miners); err != nil {
		return nil, err
	}
	var done atomic.Int64
	run := func(t team, p Relation) error {
		defer func() { options.Log.Step("Mining relations", int(done.Add(1)), ix.relations) }()
		return t.mineBody(ctx, p)
	}
	// All cores share a relation that would keep one of them busy for too long.
	heavy, light := ix.splitByCost(len(miners))
	for _, p := range heavy {
		if err := run(miners, p); err != nil {
			return nil, err
		}
	}
	if err := parallel.Try(ctx, len(light), func(core, job int) error { return run(miners[core:core+1], light[job]) }); err != nil {
		return nil, err
	}

	var rules []Rule
	for _, m := range miners {
		rules = append(append(rules, m.rules...), m.best.rules()...)
	}
	if skylineOnly {
		return Skyline(rules), nil
	}
	slices.SortFunc(rules, compareRules)
	return rules, nil
}

// splitByCost returns the relations in falling order of their two-step paths.
func (ix *index) splitByCost(cores int) (heavy, light []Relation) {
	costs, total := make([]int, ix.relations), 0
	for _, edge := range ix.Edges() {
		cost := 1 + len(ix.Of(edge.Node()))
		costs[edge.Predicate()] += cost
		total += cost
	}
	for p, cost := range costs {
		if cores > 1 && cost > total/(2*cores) {
			heavy = append(heavy, Relation(p))
		} else {
			light = append(light, Relation(p))
		}
	}
	slices.SortFunc(light, func(a, b Relation) int { return costs[b] - costs[a] })
	return heavy, light
}

// report turns the counts for p into rules, and clears them.
func (m *miner) report(p Relation) {
	for key, count := range m.counts[hits].all() {
		q, r := key/m.relations, key%m.relations
		m.keep(Rule{Composition, Relation(r), [2]Relation{p, Relation(q)}, m.counts[support].get(q), count})
	}
	for kind := range counterCount {
		m.counts[kind].reset()
	}
}

func (m *miner) keep(rule Rule) {
	switch {
	case !m.thresholds.admit(rule) || m.err != nil:
	case m.best != nil:
		m.best.add(rule)
	default:
		if len(m.rules) == cap(m.rules) {
			// Every core's list grows, and is copied once more at the end.
			all := len(m.rules) * runtime.GOMAXPROCS(0)
			m.err = memory.Check(3*float64(all)*float64(unsafe.Sizeof(rule)), "at these thresholds, listing more than %d rules", len(m.rules))
		}
		if m.err == nil {
			m.rules = append(m.rules, rule)
		}
	}
}
