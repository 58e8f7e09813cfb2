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
	run := func(team []*miner, p Relation) error {
		defer func() { options.Log.Step("Mining relations", int(done.Add(1)), ix.relations) }()
		return mineBody(ctx, team, p)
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

// mineBody finds the compositions whose body starts with p. The team's first miner keeps them.
func mineBody(ctx context.Context, team []*miner, p Relation) error {
	lead := team[0]
	groups := lead.groups[p]
	if err := share(ctx, team, groups, (*miner).boundCompositions); err != nil {
		return err
	}
	if allowMisses(team) {
		if err := share(ctx, team, groups, (*miner).countCompositions); err != nil {
			return err
		}
	}
	lead.report(p)
	return lead.err
}

// share has a team visit all groups, and gathers the counts in its first miner.
func share(ctx context.Context, team []*miner, groups []group, visit func(*miner, group)) error {
	const groupsPerJob = 16
	work := func(core, job int) error {
		for _, g := range groups[job*groupsPerJob : min(len(groups), (job+1)*groupsPerJob)] {
			visit(team[core], g)
		}
		return ctx.Err()
	}
	jobs := (len(groups) + groupsPerJob - 1) / groupsPerJob
	if len(team) == 1 {
		for job := range jobs {
			if err := work(0, job); err != nil {
				return err
			}
		}
		return nil
	}
	err := parallel.Try(ctx, jobs, work)
	for _, m := range team[1:] {
		for kind := range counterCount {
			team[0].counts[kind].absorb(&m.counts[kind])
		}
	}
	return err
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
