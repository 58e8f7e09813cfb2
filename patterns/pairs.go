package patterns

import (
	"context"
	"unsafe"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
)

// overlaps counts the pairs of p that r has too, and those that r has reversed,
// by p × relations + r.
type overlaps struct {
	*index
	forward, backward counter
}

// minePairs finds the rules with one relation in their body. The first miner keeps them.
func minePairs(ctx context.Context, miners []*miner) error {
	lead := miners[0]
	jobs, n := jobsFor(lead.entities), lead.relations
	counts := make([]overlaps, parallel.Workers(jobs))
	for i := range counts {
		counts[i] = overlaps{lead.index, newCounter(n * n), newCounter(n * n)}
	}
	err := parallel.Try(ctx, jobs, func(core, job int) error {
		for x := job * headsPerJob; x < min(lead.entities, (job+1)*headsPerJob); x++ {
			counts[core].count(graph.Node(x))
		}
		return nil
	})
	if err != nil {
		return err
	}
	all := &counts[0]
	for i := range counts[1:] {
		all.forward.absorb(&counts[i+1].forward)
		all.backward.absorb(&counts[i+1].backward)
	}
	pairsOf := func(p int) int64 { return all.forward.get(p*n + p) }
	for p := range n {
		body, mirrored := [2]Relation{Relation(p)}, all.backward.get(p*n+p)
		lead.keep(Rule{Symmetry, Relation(p), body, pairsOf(p), mirrored})
		lead.keep(Rule{AntiSymmetry, Relation(p), body, pairsOf(p), pairsOf(p) - mirrored})
	}
	for pattern, hits := range map[Pattern]*counter{Implication: &all.forward, Inversion: &all.backward} {
		for key, count := range hits.all() {
			if p, r := key/n, key%n; p != r {
				lead.keep(Rule{pattern, Relation(r), [2]Relation{Relation(p)}, pairsOf(p), count})
			}
		}
	}
	return lead.err
}

func (o *overlaps) count(x graph.Node) {
	row := o.linksOf(x)
	for rest := row; len(rest) > 0; {
		y := rest[0].tail()
		if later := o.links[o.Start(x+1)-len(rest):]; len(later) > 2*lookahead {
			memory.Prefetch(unsafe.Pointer(unsafe.SliceData(o.linksOf(later[lookahead].tail()))))
			o.Rows.Prefetch(later[2*lookahead].tail())
		}
		there := leading(rest, y)
		rest = rest[len(there):]
		o.addAll(&o.forward, there, there)
		// Two entities that link both ways are met from both. Only the one with
		// the longer row looks back, so that no search runs through a hub.
		switch other := o.linksOf(y); {
		case x == y:
			o.addAll(&o.backward, there, there)
		case len(other) < len(row) || len(other) == len(row) && y < x:
			back := leading(seek(other, x), x)
			o.addAll(&o.backward, there, back)
			o.addAll(&o.backward, back, there)
		}
	}
}

func (o *overlaps) addAll(to *counter, bodies, conclusions []link) {
	for _, p := range bodies {
		for _, r := range conclusions {
			to.add(int(p.relation())*o.relations+int(r.relation()), 1)
		}
	}
}
