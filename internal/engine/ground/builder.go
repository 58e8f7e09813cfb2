package ground

import (
	"fmt"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/logic"
)

// builder merges equal ground clauses as they arrive, and keeps their counts.
type builder struct {
	net *network.Network
	// hard marks the weights of hard clauses. The weight after the last is that
	// of definitions, which is hard too.
	hard []bool
	// sums holds what the weights from bind.FirstSum on stand for, and sumBaselines their baselines.
	sums         *sparse.Set
	sumBaselines []baseline
	// byLength finds the number of a clause from its literals. Soft unit clauses
	// are found by atom instead, so they are never merged with hard ones.
	byLength []clauseTable
	units    []network.Clause // the number plus one

	counts      clauseCounts
	unmerged    int // the literals of the clauses that were not looked up
	baselines   []baseline
	definitions []definition
	defined     map[string]network.Lit
	key         []int32
}

type clauseTable struct {
	rows    *facts.Table
	numbers []network.Clause
}

// baseline keeps what merging loses of one weight's ground clauses: how many are
// open, and how many more are false than its tallies say.
type baseline struct{ open, broken float64 }

// definition makes the literal of an extra atom true exactly when one of some others is.
type definition struct {
	defined  network.Lit
	literals []network.Lit
}

func newBuilder(net *network.Network, hard []bool, sums *sparse.Set) *builder {
	b := &builder{net: net, hard: hard, sums: sums, baselines: make([]baseline, len(hard)), defined: map[string]network.Lit{}}
	if sums != nil {
		b.sumBaselines = make([]baseline, sums.Len())
	}
	return b
}

func (b *builder) baselineOf(weight int32) *baseline {
	if weight >= bind.FirstSum {
		return &b.sumBaselines[weight-bind.FirstSum]
	}
	return &b.baselines[weight]
}

// addBatch adds groundings whose literals are in order.
func (b *builder) addBatch(full *batch) {
	start := int32(0)
	for i, g := range full.groundings {
		if ahead := i + facts.Lookahead; ahead < len(full.groundings) && !full.groundings[ahead].isUnmerged {
			b.prefetch(full.literals[full.groundings[ahead-1].end:full.groundings[ahead].end])
		}
		if literals := full.literals[start:g.end:g.end]; g.isUnmerged && b.isFinal(literals) {
			b.addUnmerged(literals, g.weight, g.count)
		} else {
			b.addGroundings(literals, g.weight, g.count)
		}
		start = g.end
	}
}

func (b *builder) prefetch(literals []network.Lit) {
	if len(literals) > 1 && len(literals) < len(b.byLength) {
		b.byLength[len(literals)].rows.Prefetch(b.keyOf(literals))
	}
}

// isFinal reports whether some literals in order are a clause of several as the network holds it.
func (b *builder) isFinal(literals []network.Lit) bool {
	for i := 1; i < len(literals); i++ {
		if b.net.VariableOf(literals[i-1].Atom()) == b.net.VariableOf(literals[i].Atom()) {
			return false
		}
	}
	return len(literals) > 1
}

// addUnmerged adds a clause without looking for its equal.
func (b *builder) addUnmerged(literals []network.Lit, weight int32, count float64) {
	b.baselineOf(weight).open += count
	b.unmerged += len(literals)
	b.net.AddClause(b.counts.first(weightCount{weight, count}), literals...)
}

func (b *builder) keyOf(literals []network.Lit) []int32 {
	b.key = b.key[:0]
	for _, l := range literals {
		b.key = append(b.key, int32(l))
	}
	return b.key
}

// addGroundings counts groundings of a formula's clause. It reorders the literals.
func (b *builder) addGroundings(literals []network.Lit, weight int32, count float64) {
	before := b.counts.added
	b.add(literals, weight, count)
	if b.counts.added > before {
		b.baselineOf(weight).open += count
	}
}

func (b *builder) add(literals []network.Lit, weight int32, count float64) {
	slices.Sort(literals)
	literals = slices.Compact(literals)
	for from := 0; from+1 < len(literals); from++ {
		variable := b.net.VariableOf(literals[from].Atom())
		to := from + 1
		for to < len(literals) && b.net.VariableOf(literals[to].Atom()) == variable {
			to++
		}
		if to > from+1 {
			b.addRepeating(literals, from, to, weight, count)
			return
		}
	}
	if len(literals) == 1 && !b.isHard(weight) {
		// Losing w when an atom is false is gaining w when it is true.
		if !literals[0].Negated() {
			b.baselineOf(weight).broken += count
			count = -count
		}
		atom := literals[0].Atom()
		for int(atom) >= len(b.units) {
			b.units = append(b.units, 0)
		}
		if b.units[atom] > 0 {
			b.counts.add(b.units[atom]-1, weightCount{weight, count})
			return
		}
		b.net.AddClause(b.counts.first(weightCount{weight, count}), network.NewLit(atom, true))
		b.units[atom] = b.net.Clauses()
		return
	}

	for len(b.byLength) <= len(literals) {
		b.byLength = append(b.byLength, clauseTable{rows: facts.NewTable(len(b.byLength))})
	}
	table := &b.byLength[len(literals)]
	row, isNew := table.rows.Add(b.keyOf(literals))
	if !isNew {
		b.counts.add(table.numbers[row], weightCount{weight, count})
		return
	}
	table.numbers = memory.Append(table.numbers, b.net.Clauses())
	b.net.AddClause(b.counts.first(weightCount{weight, count}), literals...)
}

// bytesPerCount is the room that finish needs for each count that has been stored.
const bytesPerCount = 16

// checkRoom asks for the memory that finishing and using the clauses so far would take,
// which also covers the next doubling of the tables.
func (b *builder) checkRoom() error {
	bytes := float64((b.net.Literals()-b.unmerged)*bytesPerLiteral+b.unmerged*bytesPerUnmergedLiteral)/2 + float64(b.counts.stored())*bytesPerCount
	return memory.Check(bytes, "going on after %d ground clauses", b.net.Clauses())
}

func (b *builder) isHard(weight int32) bool {
	return int(weight) == len(b.hard) || weight < bind.FirstSum && b.hard[weight]
}

// addRepeating rewrites a clause whose literals from and up to to share a variable.
func (b *builder) addRepeating(literals []network.Lit, from, to int, weight int32, count float64) {
	shared, others := literals[from:to], slices.Concat(literals[:from], literals[to:])
	if at := slices.IndexFunc(shared, network.Lit.Negated); at >= 0 {
		// The clause is false only if this atom is true, which decides the others.
		if !slices.ContainsFunc(shared[at+1:], network.Lit.Negated) && !slices.Contains(shared, shared[at].Not()) {
			b.add(append(others, shared[at]), weight, count)
		}
		return
	}
	for i := from + 1; i < len(others); i++ {
		if b.net.VariableOf(others[i].Atom()) == b.net.VariableOf(others[i-1].Atom()) {
			// Spelling out one block after another would multiply the clauses.
			b.add(append(others, b.define(shared)), weight, count)
			return
		}
	}
	first, end := b.net.AtomsOf(b.net.VariableOf(shared[0].Atom()))
	for atom := first; atom < end; atom++ {
		if !slices.Contains(shared, network.NewLit(atom, false)) {
			b.add(append(slices.Clone(others), network.NewLit(atom, true)), weight, count)
		}
	}
}

// define returns a literal that is true exactly when one of the given ones is.
// As it is determined by them, it leaves the distribution as it was.
func (b *builder) define(literals []network.Lit) network.Lit {
	key := fmt.Sprint(literals)
	if l, known := b.defined[key]; known {
		return l
	}
	either := network.NewLit(b.net.AddVariable(1, network.Hint{Label: -1}), false)
	b.defined[key] = either
	b.definitions = append(b.definitions, definition{either, slices.Clone(literals)})
	weight := int32(len(b.hard))
	for _, l := range literals {
		b.add([]network.Lit{l.Not(), either}, weight, 1)
	}
	b.add(append(slices.Clone(literals), either.Not()), weight, 1)
	return either
}

// disjuncts returns literals whose disjunction is a circuit, or its negation.
func (b *builder) disjuncts(c *bind.Circuit, negated bool) []network.Lit {
	switch {
	case c.Op == logic.Atom && negated:
		return []network.Lit{c.Literal.Not()}
	case c.Op == logic.Atom:
		return []network.Lit{c.Literal}
	case (c.Op == logic.And) != negated:
		return []network.Lit{b.define(b.disjuncts(c, !negated)).Not()}
	}
	var literals []network.Lit
	for _, operand := range c.Operands {
		literals = append(literals, b.disjuncts(operand, negated)...)
	}
	return literals
}

// finish gives each clause its tally, and drops those whose counts cancelled.
func (b *builder) finish() {
	b.byLength = nil
	var summed summedClauses
	b.counts.retally(b.net, b.units, summed.takeFrom)
	b.counts = clauseCounts{}
	b.addSummed(&summed)
}
