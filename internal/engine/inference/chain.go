package inference

import (
	"slices"

	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/ground"
)

// chain is one state of a sampler's network, with each atom's field: the
// log-weight it gains by being true, given the other variables. A flip updates
// its neighbours' fields, so a visit that flips nothing costs O(1).
type chain struct {
	*Sampler
	random random
	state  []ground.Truth
	fields []float64
	// crowdSizes counts the true atoms of each crowd, and crowdFields holds what
	// they add to the field of each crowd's atoms.
	crowdSizes  []int32
	crowdFields []float64
	// supports describes the true literals of each long clause.
	supports []support
	// logWeight is that of the state, up to a constant that all chains of a
	// sampler share as long as its costs stay the same.
	logWeight float64
	// kindDrift and tallyDrift count the changes since the first state: in the
	// true terms of the polynomial, and in the false clauses outside it. They
	// are nil unless asked for.
	kindDrift, tallyDrift []int32
	values                []float64
	// isCalm says that sweepCalm applies and, at the last refresh, would have paid.
	isCalm bool
}

type support struct {
	count int32
	// mixed is the exclusive or of the true literals, and so the only one if count is 1.
	mixed ground.Lit
}

func (s *Sampler) newChain(state []ground.Truth, r random) *chain {
	c := &chain{
		Sampler: s, random: r, state: slices.Clone(state),
		fields: make([]float64, len(state)), supports: make([]support, len(s.longClauses)),
		crowdSizes: make([]int32, len(s.crowds.ties)), crowdFields: make([]float64, len(s.crowds.ties)),
	}
	c.refresh()
	return c
}

// falsity is 1 if a literal is false and 0 if it is true.
func falsity(l ground.Lit, state []ground.Truth) int32 { return int32(state[l>>1]) ^ int32(l&1) ^ 1 }

// refresh computes the fields afresh.
func (c *chain) refresh() {
	c.logWeight = 0
	clear(c.crowdSizes)
	for atom, truth := range c.state {
		c.crowdSizes[c.crowds.of[atom]] += int32(truth)
	}
	for crowd, ties := range c.crowds.ties {
		c.crowdFields[crowd] = 0
		for _, tie := range ties {
			c.crowdFields[crowd] += c.gains[tie.kind] * float64(c.crowdSizes[tie.crowd])
		}
		c.logWeight += c.crowdFields[crowd] * float64(c.crowdSizes[crowd]) / 2
	}
	for atom := range int32(len(c.state)) {
		own, bonded := c.gains[c.atomKinds[atom]], c.bonded(atom)
		c.fields[atom] = own + bonded
		c.logWeight += (own + bonded/2) * float64(c.state[atom])
		for l := ground.NewLit(atom, false); l.Atom() == atom; l++ {
			atStake := 0.0
			for _, t := range c.triples[c.tripleStarts[l]:c.tripleStarts[l+1]] {
				atStake += c.finite[t.tally] * float64(falsity(t.first, c.state)&falsity(t.second, c.state))
			}
			c.fields[atom] += sign(l) * atStake
			c.logWeight -= atStake / 3 * float64(falsity(l, c.state))
		}
	}
	for place, clause := range c.longClauses {
		var s support
		for _, l := range c.net.Clause(clause) {
			if l.Holds(c.state) {
				s = support{s.count + 1, s.mixed ^ l}
			}
		}
		c.supports[place] = s
		switch cost := c.finite[c.net.Tally(clause)]; s.count {
		case 0:
			c.logWeight -= cost
			for _, l := range c.net.Clause(clause) {
				c.fields[l.Atom()] += sign(l) * cost
			}
		case 1:
			c.fields[s.mixed.Atom()] += sign(s.mixed) * cost
		}
	}
	c.isCalm = c.isMostlyCalm()
}

// bonded returns the part of an atom's field that comes from its bonds.
func (c *chain) bonded(atom int32) (field float64) {
	for _, b := range c.bonds[c.bondStarts[atom]:c.bondStarts[atom+1]] {
		field += c.gains[b.kind] * float64(c.state[b.atom])
	}
	return field
}

// flip changes one atom. A block takes two flips.
func (c *chain) flip(atom int32) {
	state, fields, gains := c.state, c.fields, c.gains
	state[atom] ^= 1
	step := 2*int32(state[atom]) - 1
	change := float64(step)
	c.logWeight += change * c.field(atom)
	if crowd := c.crowds.of[atom]; crowd != loner {
		c.moveCrowd(crowd, step)
	}
	bonds := c.bonds[c.bondStarts[atom]:c.bondStarts[atom+1]]
	if drift := c.kindDrift; drift == nil {
		for _, b := range bonds {
			fields[b.atom] += change * gains[b.kind]
		}
	} else {
		drift[c.atomKinds[atom]] += step
		for _, b := range bonds {
			fields[b.atom] += change * gains[b.kind]
			drift[b.kind] += step * int32(state[b.atom])
		}
	}
	nowTrue := ground.NewLit(atom, step < 0)
	if len(c.triples) > 0 {
		c.moveTriples(nowTrue, -1)
		c.moveTriples(nowTrue.Not(), 1)
	}
	if len(c.supports) > 0 {
		c.moveLong(nowTrue, -1)
		c.moveLong(nowTrue.Not(), 1)
	}
}

// field returns the log-weight that an atom gains by being true.
func (c *chain) field(atom int32) float64 { return c.fields[atom] + c.crowdFields[c.crowds.of[atom]] }

// gainOfFlip returns the log-weight that an atom's flip would gain.
func (c *chain) gainOfFlip(atom int32) float64 { return -c.field(atom) * lossSigns[c.state[atom]] }

// moveTriples follows a literal whose falsity has changed by step. Clauses of
// three keep no state, so their lists are read in order and the rest stays in cache.
func (c *chain) moveTriples(l ground.Lit, step int32) {
	state, fields, costs, drift := c.state, c.fields, c.finite, c.tallyDrift
	for _, t := range c.triples[c.tripleStarts[l]:c.tripleStarts[l+1]] {
		first, second := step*falsity(t.first, state), step*falsity(t.second, state)
		cost := costs[t.tally]
		fields[t.first>>1] += cost * float64(second*int32(1-2*(t.first&1)))
		fields[t.second>>1] += cost * float64(first*int32(1-2*(t.second&1)))
		if first&second != 0 && drift != nil {
			drift[t.tally] += step
		}
	}
}

// moveLong follows a literal whose falsity has changed by step.
func (c *chain) moveLong(l ground.Lit, step int32) {
	for _, place := range c.long.Of(int32(l)) {
		s := &c.supports[place]
		others := *s
		if *s = (support{s.count - step, s.mixed ^ l}); step > 0 {
			others = *s
		}
		if others.count > 1 {
			continue
		}
		clause := c.longClauses[place]
		cost := float64(step) * c.finite[c.net.Tally(clause)]
		if others.count == 1 {
			c.fields[others.mixed.Atom()] += sign(others.mixed) * cost
			continue
		}
		for _, other := range c.net.Clause(clause) {
			if other != l {
				c.fields[other.Atom()] += sign(other) * cost
			}
		}
		if c.tallyDrift != nil {
			c.tallyDrift[c.net.Tally(clause)] += step
		}
	}
}

// set gives an atom a truth value.
func (c *chain) set(atom int32, truth ground.Truth) {
	if c.state[atom] != truth {
		c.flip(atom)
	}
}

func (c *chain) moveTo(state []ground.Truth) {
	for atom, truth := range state {
		c.set(int32(atom), truth)
	}
}

// sweep draws each variable in turn from its distribution given the others, with
// log-weights multiplied by coldness. If sums is not nil, it adds each atom's
// probability in that draw, which varies far less than the draw itself.
func (c *chain) sweep(coldness float64, sums []float64) {
	if c.isCalm && coldness == 1 && sums == nil {
		c.sweepCalm()
		return
	}
	table, scale := logisticTable(), coldness*logisticSteps
	state, fields, r := c.state, c.fields[:len(c.state)], c.random
	crowdOf, crowdFields := c.crowds.of[:len(state)], c.crowdFields
	for atom := 0; atom < len(state); atom++ {
		if c.hasBlocks {
			if from, to := c.net.AtomsOf(c.net.VariableOf(int32(atom))); to-from > 1 {
				c.drawBlock(from, to, coldness, r.uniform(), sums)
				atom = int(to - 1)
				continue
			}
		}
		p := table.at((fields[atom] + crowdFields[crowdOf[atom]]) * scale)
		if sums != nil {
			sums[atom] += p
		}
		if ground.TruthOf(r.uniform() < p) != state[atom] {
			c.flip(int32(atom))
		}
	}
	c.random = r
}

func (c *chain) drawBlock(from, to int32, coldness, u float64, sums []float64) {
	c.values = c.values[:0]
	for atom := from; atom < to; atom++ {
		c.values = append(c.values, coldness*c.field(atom))
	}
	elimination.Normalise(c.values)
	if sums != nil {
		for value, p := range c.values {
			sums[int(from)+value] += p
		}
	}
	c.choose(from + int32(elimination.Pick(c.values, u)))
}

// choose makes an atom the true one of its block.
func (c *chain) choose(atom int32) {
	if c.state[atom] != ground.True {
		c.flip(c.chosen(atom))
		c.flip(atom)
	}
}

// chosen returns the true atom of an atom's block.
func (c *chain) chosen(atom int32) int32 {
	from, to := c.net.AtomsOf(c.net.VariableOf(atom))
	return from + int32(slices.Index(c.state[from:to], ground.True))
}

// trackDrift makes the current state the one that drift is measured from.
func (c *chain) trackDrift() {
	c.kindDrift, c.tallyDrift = make([]int32, c.kinds.Len()), make([]int32, len(c.costs))
}

// drift adds, for each tally, how many more of its clauses have become false.
func (c *chain) drift(counts []float64) {
	for kind, drift := range c.kindDrift {
		if drift != 0 {
			c.kinds.Row(int32(kind)).AddTo(counts, float64(drift))
		}
	}
	for tally, drift := range c.tallyDrift {
		counts[tally] += float64(drift)
	}
}
