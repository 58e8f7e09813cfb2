package mcmc

import (
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/random"
)

// Chain is one state of a target's network, with each atom's field: the
// log-weight it gains by being true, given the other variables. A flip updates
// its neighbours' fields, so a visit that flips nothing costs O(1).
type Chain struct {
	*Target
	Random random.Source
	// Beta is the inverse temperature, by which moves multiply log-weights.
	Beta float64
	// Work counts what has been done to the chain.
	Work   int
	State  []network.Truth
	fields []float64
	// classSizes counts the true atoms of each class, and classFields holds what
	// they add to the field of each class's atoms.
	classSizes  []int32
	classFields []float64
	// supports describes the true literals of each long clause.
	supports []support
	// LogWeight is that of the state, up to a constant that all chains of a target share.
	LogWeight float64
	// kindDrift and tallyDrift count the changes since the first state: in the
	// true terms of the polynomial, and in the false clauses outside it. They
	// are nil unless asked for.
	kindDrift, tallyDrift []int32
	values                []float64
}

type support struct {
	count int32
	// mixed is the exclusive or of the true literals, and so the only one if count is 1.
	mixed network.Lit
}

// NewChain starts a chain at a copy of a state.
func (t *Target) NewChain(state []network.Truth, r random.Source) *Chain {
	c := &Chain{
		Target: t, Random: r, Beta: 1, State: slices.Clone(state),
		fields: make([]float64, len(state)), supports: make([]support, len(t.longClauses)),
		classSizes: make([]int32, len(t.classes.ties)), classFields: make([]float64, len(t.classes.ties)),
	}
	c.refresh()
	return c
}

// copyFrom takes over all that flips change.
func (c *Chain) copyFrom(other *Chain) {
	c.State = append(c.State[:0], other.State...)
	c.fields = append(c.fields[:0], other.fields...)
	c.classSizes = append(c.classSizes[:0], other.classSizes...)
	c.classFields = append(c.classFields[:0], other.classFields...)
	c.supports = append(c.supports[:0], other.supports...)
	c.kindDrift = append(c.kindDrift[:0], other.kindDrift...)
	c.tallyDrift = append(c.tallyDrift[:0], other.tallyDrift...)
	c.LogWeight = other.LogWeight
}

func (c *Chain) copyWork() int {
	const callWork, numbersPerUnit = 30, 2
	return callWork + (len(c.fields)+len(c.supports)+len(c.kindDrift)+len(c.tallyDrift))/numbersPerUnit
}

// Aim gives the chain another target over the same network.
func (c *Chain) Aim(t *Target) {
	c.Target = t
	c.refresh()
}

// refresh computes the fields afresh.
func (c *Chain) refresh() {
	c.Work += c.Size()
	c.LogWeight = 0
	clear(c.classSizes)
	for atom, truth := range c.State {
		c.classSizes[c.classes.of[atom]] += int32(truth)
	}
	for class, ties := range c.classes.ties {
		c.classFields[class] = 0
		for _, tie := range ties {
			c.classFields[class] += c.gains[tie.kind] * float64(c.classSizes[tie.class])
		}
		c.LogWeight += c.classFields[class] * float64(c.classSizes[class]) / 2
	}
	for atom := range network.Atom(len(c.State)) {
		own, coupled := c.gains[c.atomKinds[atom]], c.coupled(atom)
		c.fields[atom] = own + coupled
		c.LogWeight += (own + coupled/2) * float64(c.State[atom])
		for _, run := range c.triples.runsOf(atom) {
			atStake := c.finite[run.tally] * float64(c.triples.atStake(run, c.State))
			c.fields[atom] += away(run.own) * atStake
			if c.State[atom] == run.own {
				c.LogWeight -= atStake / 3
			}
		}
	}
	for place, clause := range c.longClauses {
		var s support
		for _, l := range c.Net.Clause(clause) {
			if l.Holds(c.State) {
				s = support{s.count + 1, s.mixed ^ l}
			}
		}
		c.supports[place] = s
		switch cost := c.finite[c.Net.Tally(clause)]; s.count {
		case 0:
			c.LogWeight -= cost
			for _, l := range c.Net.Clause(clause) {
				c.fields[l.Atom()] += sign(l) * cost
			}
		case 1:
			c.fields[s.mixed.Atom()] += sign(s.mixed) * cost
		}
	}
}

// coupled returns the part of an atom's field that comes from its couplings.
func (c *Chain) coupled(atom network.Atom) (field float64) {
	for _, b := range c.couplings[c.couplingStarts[atom]:c.couplingStarts[atom+1]] {
		field += c.gains[b.kind] * float64(c.State[b.atom])
	}
	return field
}

// flip changes one atom. A block takes two flips.
func (c *Chain) flip(atom network.Atom) {
	state, fields, gains := c.State, c.fields, c.gains
	state[atom] ^= 1
	step := 2*int32(state[atom]) - 1
	change := float64(step)
	c.LogWeight += change * c.field(atom)
	if class := c.classes.of[atom]; class != untied {
		c.moveClass(class, step)
	}
	couplings := c.couplings[c.couplingStarts[atom]:c.couplingStarts[atom+1]]
	c.Work += flipWork + len(couplings)
	if drift := c.kindDrift; drift == nil {
		spread(fields, couplings, gains, change)
	} else {
		drift[c.atomKinds[atom]] += step
		for _, b := range couplings {
			fields[b.atom] += change * gains[b.kind]
			drift[b.kind] += step * int32(state[b.atom])
		}
	}
	if len(c.triples.runs) > 0 {
		c.moveTriples(atom)
	}
	if len(c.supports) > 0 {
		nowTrue := network.NewLit(atom, step < 0)
		c.moveLong(nowTrue, -1)
		c.moveLong(nowTrue.Not(), 1)
	}
}

// spread follows an atom's change in the fields of the atoms that it is coupled to.
func spread(fields []float64, couplings []coupling, gains []float64, change float64) {
	for _, b := range couplings {
		fields[b.atom] += change * gains[b.kind]
	}
}

// field returns the log-weight that an atom gains by being true.
func (c *Chain) field(atom network.Atom) float64 {
	return c.fields[atom] + c.classFields[c.classes.of[atom]]
}

// gainOfFlip returns the log-weight that an atom's flip would gain.
func (c *Chain) gainOfFlip(atom network.Atom) float64 {
	return c.field(atom) * float64(1-2*int(c.State[atom]))
}

// moveLong follows a literal whose falsity has changed by step.
func (c *Chain) moveLong(l network.Lit, step int32) {
	places := c.long.Of(l)
	c.Work += clauseWork * len(places)
	for _, place := range places {
		s := &c.supports[place]
		others := *s
		*s = support{s.count - step, s.mixed ^ l}
		if step > 0 {
			others = *s
		}
		if others.count > 1 {
			continue
		}
		clause := c.longClauses[place]
		cost := float64(step) * c.finite[c.Net.Tally(clause)]
		if others.count == 1 {
			c.fields[others.mixed.Atom()] += sign(others.mixed) * cost
			continue
		}
		for _, other := range c.Net.Clause(clause) {
			if other != l {
				c.fields[other.Atom()] += sign(other) * cost
			}
		}
		if c.tallyDrift != nil {
			c.tallyDrift[c.Net.Tally(clause)] += step
		}
	}
}

// set gives an atom a truth value.
func (c *Chain) set(atom network.Atom, truth network.Truth) {
	if c.State[atom] != truth {
		c.flip(atom)
	}
}

// MoveTo flips the atoms that differ from a state.
func (c *Chain) MoveTo(state []network.Truth) {
	for atom, truth := range state {
		c.set(network.Atom(atom), truth)
	}
}

// Sweep draws each variable in turn from its distribution given the others. If sums is
// not nil, it adds each atom's probability in that draw, which varies far less than the
// draw itself.
func (c *Chain) Sweep(sums []float64) {
	c.Work += visitWork * len(c.State)
	table, edges, scale := logisticTable(), binEdges(), c.Beta*logisticSteps
	state, fields, r := c.State, c.fields[:len(c.State)], c.Random
	classOf, classFields := c.classes.of[:len(state)], c.classFields
	isPairwise := c.kindDrift == nil && len(c.triples.runs)+len(c.supports) == 0
	starts, couplings, gains := c.couplingStarts[:len(state)+1], c.couplings, c.gains
	for atom := 0; atom < len(state); atom++ {
		if c.hasBlocks {
			if from, to := c.Net.AtomsOf(c.Net.VariableOf(network.Atom(atom))); to-from > 1 {
				c.drawBlock(from, to, r.Uniform(), sums)
				atom = int(to - 1)
				continue
			}
		}
		logOdds, bits := (fields[atom]+classFields[classOf[atom]])*scale, r.Next()
		// The draw need not wait for the probability, unless that lies in the same bin.
		bin := bits >> (64 - binBits)
		truth := network.TruthOf(logOdds > edges[bin+1])
		if truth != network.TruthOf(logOdds > edges[bin]) {
			truth = network.TruthOf(float64(bits>>11)*0x1p-53 < table.at(logOdds))
		}
		if sums != nil {
			sums[atom] += table.at(logOdds)
		}
		switch {
		case truth == state[atom]:
		case isPairwise && classOf[atom] == untied:
			state[atom] = truth // as flip would do, without the call
			change, own := float64(2*int(truth)-1), couplings[starts[atom]:starts[atom+1]]
			c.LogWeight += change * fields[atom]
			c.Work += flipWork + len(own)
			spread(fields, own, gains, change)
		default:
			c.flip(network.Atom(atom))
		}
	}
	c.Random = r
}

// conditional returns the weight of each atom of a block, given the other
// variables. The result is valid until the next call.
func (c *Chain) conditional(from, to network.Atom) (weights []float64, total float64) {
	const exponentialWork = 6
	c.Work += exponentialWork * int(to-from)
	c.values = append(c.values[:0], c.fields[from:to]...)
	values, peak := c.values, math.Inf(-1)
	for value, class := range c.classes.of[from:to] {
		values[value] += c.classFields[class]
		peak = max(peak, values[value])
	}
	for value, field := range values {
		values[value] = (field - peak) * c.Beta
	}
	elimination.Exponentiate(values)
	for _, weight := range values {
		total += weight
	}
	return values, total
}

func (c *Chain) drawBlock(from, to network.Atom, u float64, sums []float64) {
	weights, total := c.conditional(from, to)
	if sums != nil {
		scale, own := 1/total, sums[from:to]
		for value, weight := range weights {
			own[value] += scale * weight
		}
	}
	c.choose(from + network.Atom(elimination.Pick(weights, u*total)))
}

// choose makes an atom the true one of its block.
func (c *Chain) choose(atom network.Atom) {
	if c.State[atom] != network.True {
		c.flip(c.chosen(atom))
		c.flip(atom)
	}
}

// chosen returns the true atom of an atom's block.
func (c *Chain) chosen(atom network.Atom) network.Atom {
	from, to := c.Net.AtomsOf(c.Net.VariableOf(atom))
	return from + network.Atom(slices.Index(c.State[from:to], network.True))
}

// trackDrift makes the current state the one that drift is measured from.
func (c *Chain) trackDrift() {
	c.kindDrift = make([]int32, c.kinds.Len())
	c.tallyDrift = make([]int32, len(c.costs))
}

// drift adds, for each tally, how many more of its clauses have become false.
func (c *Chain) drift(counts []float64) {
	for kind, drift := range c.kindDrift {
		if drift != 0 {
			c.kinds.Row(int32(kind)).AddTo(counts, float64(drift))
		}
	}
	for tally, drift := range c.tallyDrift {
		counts[tally] += float64(drift)
	}
}
