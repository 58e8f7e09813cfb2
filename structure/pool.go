package structure

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/flips"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/logic"
)

// candidate is a clause with its flip counts, which no change to the model alters.
// Clauses with the same counts are one candidate, spelled as the shortest.
type candidate struct {
	clause      *logic.Clause
	description float64 // in nats
	stage       stage
	// parts is nil once the cache has let the counts go.
	parts []part
	estimate
	// isExpanded marks a clause whose neighbours are in the pool, and isSpent one
	// that has been in the model or was refused.
	isExpanded, isSpent bool
	// isTooLight marks one that gained, but with too small a weight. Its counts are so large that
	// it would do so again after every change.
	isTooLight bool
	// isPinned marks one whose counts stay, outside the cache's limit.
	isPinned bool
}

// part is a clause's counts on the cells of one target predicate.
type part struct {
	view *view
	sparse.Vector
	// literals is how many of the clause's literals are of that predicate.
	literals int
}

// maxRefuted refusals in a row end the search for a predicate's ties, its other clauses, or families.
// The next in rank are mostly variants of those refused, and each costs a cross-validation.
const maxRefuted = 5

// isTie reports whether the clause has several literals of the group that it gains most on.
func (c *candidate) isTie() bool { return c.mainly != nil && c.mainly.group.literalsOf(c.clause) > 1 }

func (c *candidate) isAvailable() bool {
	return !c.isSpent && c.parts != nil && (c.mainly == nil || c.mainly.refuted[c.isTie()] < maxRefuted)
}

func (c *candidate) partOn(p *panel) *part {
	if at := slices.IndexFunc(c.parts, func(own part) bool { return own.view.panel == p }); at >= 0 {
		return &c.parts[at]
	}
	return nil
}

// cached returns the bytes that it takes of the cache.
func (c *candidate) cached() (total int) {
	const bytesPerCount = 12
	if c.isPinned {
		return 0
	}
	for _, p := range c.parts {
		total += bytesPerCount * p.Len()
	}
	return total
}

// pool counts each clause once, and keeps the counts.
type pool struct {
	*language
	sources []source
	panels  map[*logic.Predicate]*panel
	// workLimit is the most matches of one clause in one source.
	workLimit float64
	hubs      hubs

	// byText has an entry for every canonical clause met. It is nil for one that
	// flips nothing, was skipped or is reserved.
	byText   map[string]*candidate
	byCounts map[uint64]*candidate
	// live lists the candidates that have their counts, in order of arrival.
	live             []*candidate
	bytes, maxBytes  int
	counted, skipped int
}

const (
	// maxCacheBytes holds the counts of some ten thousand ordinary clauses, and each beam search
	// ranks them all again. It is fixed, so that results do not depend on the memory that is free.
	maxCacheBytes = 128 << 20
	// A clause may have baseWork matches, some tens of milliseconds, and workPerFact
	// more for each fact.
	baseWork    = 1 << 20
	workPerFact = 40
	// batchSize clauses are counted between looks at the cache. It is fixed, so that
	// results do not depend on the number of cores.
	batchSize = 64
)

func newPool(l *language, sources []source, panels []*panel) *pool {
	p := &pool{
		language: l, sources: sources, panels: map[*logic.Predicate]*panel{},
		byText: map[string]*candidate{}, byCounts: map[uint64]*candidate{},
		hubs:     newHubs(sources[0].Signature, sources),
		maxBytes: maxCacheBytes,
	}
	for _, panel := range panels {
		p.panels[panel.pred] = panel
	}
	for _, s := range sources {
		listed := 0
		for _, r := range s.Relations {
			listed += r.True.Len()
		}
		p.workLimit = max(p.workLimit, baseWork+workPerFact*float64(listed))
	}
	return p
}

// find returns the candidate of each clause, or nil for one that is of no use. New
// candidates, and those that the cache had let go, are counted and ranked.
func (p *pool) find(ctx context.Context, clauses []*logic.Clause, s *ranker) ([]*candidate, error) {
	texts := make([]string, len(clauses))
	parallel.Each(len(clauses), func(_, i int) { texts[i] = p.key(clauses[i]) })
	var unknown []int
	for i, text := range texts {
		if c, known := p.byText[text]; !known || c != nil && c.parts == nil {
			p.byText[text], unknown = nil, append(unknown, i)
		}
	}
	scratch := make([]scratch, parallel.Workers(batchSize))
	for batch := range slices.Chunk(unknown, batchSize) {
		made := make([]*candidate, len(batch))
		err := parallel.Try(ctx, len(batch), func(worker, i int) error {
			clause := clauses[batch[i]].Canonical()
			if !p.canQuery(ctx, clause, estimated) {
				return nil
			}
			made[i] = p.count(ctx, clause, &scratch[worker].sum)
			if made[i] != nil {
				made[i].estimate = s.estimate(made[i], &scratch[worker])
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		for i, c := range made {
			p.byText[texts[batch[i]]] = p.admit(c)
		}
		p.makeRoom()
	}
	found := make([]*candidate, len(clauses))
	for i, text := range texts {
		found[i] = p.byText[text]
	}
	return found, nil
}

// reserve keeps a clause from becoming a candidate.
func (p *pool) reserve(clause *logic.Clause) {
	p.byText[p.key(clause)], p.byText[p.key(p.oriented(clause))] = nil, nil
}

// pin keeps the counts of a candidate, which may be nil.
func (p *pool) pin(c *candidate) {
	if c != nil {
		p.bytes -= c.cached()
		c.isPinned = true
	}
}

// spend keeps a candidate, under either sign of its only target, from being added again.
func (p *pool) spend(c *candidate) {
	c.isSpent = true
	p.pin(c)
	at := slices.IndexFunc(c.clause.Literals, p.predicts)
	if slices.ContainsFunc(c.clause.Literals[at+1:], p.predicts) {
		return
	}
	if twin := p.byText[p.key(flipped(c.clause, 1<<at))]; twin != nil {
		twin.isSpent = true
	}
}

func (p *pool) admit(c *candidate) *candidate {
	if c == nil {
		p.skipped++
		return nil
	}
	p.counted++
	if len(c.parts) == 0 {
		return nil
	}
	hash := c.hash()
	twin := p.byCounts[hash]
	if twin == nil {
		twin = &candidate{clause: c.clause, description: c.description, stage: c.stage}
		p.byCounts[hash] = twin
	}
	if c.description < twin.description {
		twin.clause, twin.description, twin.isExpanded = c.clause, c.description, false
	}
	if twin.parts == nil {
		twin.parts, twin.estimate = c.parts, c.estimate
		p.live, p.bytes = append(p.live, twin), p.bytes+twin.cached()
	}
	return twin
}

// hash tells different counts apart, but for a chance of one in 2⁶⁴.
func (c *candidate) hash() uint64 {
	hash := uint64(0)
	mix := func(word uint64) {
		hash = (hash ^ word ^ word>>32) * 0x9e3779b97f4a7c15
		hash ^= hash >> 29
	}
	for _, p := range c.parts {
		mix(^(uint64(p.view.panel.pred.ID)<<40 ^ uint64(p.view.args)))
		for k, cell := range p.Index {
			mix(uint64(cell))
			mix(math.Float64bits(p.Value[k]))
		}
	}
	return hash
}

// makeRoom lets the counts of the candidates that promise least for their size go when the
// cache is full. Those that could pay for their description go last, however large.
func (p *pool) makeRoom() {
	if p.bytes <= p.maxBytes {
		return
	}
	worth := make(map[*candidate]float64, len(p.live))
	for _, c := range p.live {
		worth[c] = c.gain / c.nat
		if worth[c] < c.description {
			worth[c] /= float64(1 + c.cached())
		}
	}
	worstFirst := slices.Clone(p.live)
	slices.SortStableFunc(worstFirst, func(a, b *candidate) int { return cmp.Compare(worth[a], worth[b]) })
	for _, c := range worstFirst {
		if p.bytes > p.maxBytes*3/4 && !c.isPinned {
			p.bytes, c.parts = p.bytes-c.cached(), nil
		}
	}
	p.live = slices.DeleteFunc(p.live, func(c *candidate) bool { return c.parts == nil })
}

// count returns a clause with its flip counts, or nil if they are too much work.
func (p *pool) count(ctx context.Context, clause *logic.Clause, sum *accumulator) *candidate {
	if p.hubs.work(clause, p.predicts) > p.workLimit {
		return nil
	}
	preds, literals := p.targetsOf(clause)
	queries := make([][]flips.Queries, len(p.sources))
	for i, s := range p.sources {
		var err error
		queries[i], err = s.counter.OfClause(ctx, clause, preds)
		if err != nil {
			return nil // each error is a limit on the size of a clause
		}
	}
	c := &candidate{clause: clause, description: p.description(clause), stage: p.stageOf(clause)}
	for k, pred := range preds {
		v := p.panels[pred].whole
		if !pred.HasBlocks() {
			var args join.Set
			for i := range p.sources {
				args |= queries[i][k].Args()
			}
			v = v.panel.view(args)
		}
		sum.resize(v.len())
		for i := range p.sources {
			if !queries[i][k].Each(ctx, v.cells[i], p.workLimit, func(row int, _ int32, amount float64) { sum.add(int32(v.starts[i]+row), amount) }) {
				sum.take()
				return nil
			}
		}
		if counts := sum.take(); counts.Len() > 0 {
			c.parts = append(c.parts, part{v, counts.Clone(), literals[k]})
		}
	}
	if c.stage == chained && !slices.ContainsFunc(c.parts, func(own part) bool { return own.literals == 1 }) {
		c.stage = tied
	}
	return c
}
