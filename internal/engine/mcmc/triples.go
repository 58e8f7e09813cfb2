package mcmc

import "github.com/athanor/athanor/internal/engine/network"

// triples lists each atom's clauses of three literals. They keep no state in a chain, so
// their lists are read in order and the rest stays in cache. A transitive rule gives long
// runs of clauses that differ only in their atoms, and a run's arithmetic is done once.
type triples struct {
	// starts places each atom's runs.
	starts []int32
	runs   []tripleRun
	others []atomPair
}

type atomPair struct{ first, second network.Atom }

// tripleRun is a range of others, whose clauses have one shape.
type tripleRun struct {
	from, to int32
	tripleShape
}

// tripleShape holds a clause's tally, and the truth of each atom at which the clause is false.
type tripleShape struct {
	tally              network.Tally
	own, first, second network.Truth
}

func newTriples(n *network.Network) triples {
	three := n.Occurrences(func(clause network.Clause) bool { return len(n.Clause(clause)) == 3 })
	t := triples{starts: make([]int32, 1, n.Atoms()+1), others: make([]atomPair, 0, three.Len())}
	for l := range network.Lit(2 * n.Atoms()) {
		for i, clause := range three.Of(l) {
			first, second := othersOf(n.Clause(clause), l)
			shape := tripleShape{n.Tally(clause), l.Not().Satisfying(), first.Not().Satisfying(), second.Not().Satisfying()}
			if i == 0 || shape != t.runs[len(t.runs)-1].tripleShape {
				t.runs = append(t.runs, tripleRun{from: int32(len(t.others)), tripleShape: shape})
			}
			t.others = append(t.others, atomPair{first.Atom(), second.Atom()})
			t.runs[len(t.runs)-1].to = int32(len(t.others))
		}
		if l.Negated() {
			t.starts = append(t.starts, int32(len(t.runs)))
		}
	}
	return t
}

// othersOf returns the other two literals of a clause, a negated one first.
func othersOf(clause []network.Lit, own network.Lit) (first, second network.Lit) {
	first = clause[0]
	if first == own {
		first = clause[1]
	}
	second = clause[0] ^ clause[1] ^ clause[2] ^ own ^ first
	if second.Negated() {
		return second, first
	}
	return first, second
}

func (t *triples) runsOf(atom network.Atom) []tripleRun {
	return t.runs[t.starts[atom]:t.starts[atom+1]]
}

// atStake counts the clauses of a run whose other literals are both false.
func (t *triples) atStake(run tripleRun, state []network.Truth) (count int32) {
	for _, p := range t.others[run.from:run.to] {
		count += int32(((state[p.first] ^ run.first) | (state[p.second] ^ run.second)) ^ 1)
	}
	return count
}

// away is the change in an atom as it leaves some truth.
func away(truth network.Truth) float64 { return float64(1 - 2*int(truth)) }

// moveTriples follows an atom that has flipped.
func (c *Chain) moveTriples(atom network.Atom) {
	state := c.State
	fields := c.fields[:len(state)]
	for _, run := range c.triples.runsOf(atom) {
		// step is the change in the falsity of the atom's literal.
		step := 1 - 2*int32(state[atom]^run.own)
		cost := float64(step) * c.finite[run.tally]
		// These hold what one atom's field gains, by the truth of the other.
		var ofFirst, ofSecond [2]float64
		ofFirst[run.second&1], ofSecond[run.first&1] = cost*away(run.first), cost*away(run.second)
		others := c.triples.others[run.from:run.to]
		c.Work += clauseWork * len(others)
		if c.tallyDrift == nil {
			for _, p := range others {
				fields[p.first] += ofFirst[state[p.second]&1]
				fields[p.second] += ofSecond[state[p.first]&1]
			}
			continue
		}
		// Learning counts the clauses at stake in the same pass, which a second would nearly double.
		var isAtStake [4]int32
		isAtStake[(2*run.first+run.second)&3] = step
		drift := int32(0)
		for _, p := range others {
			first, second := state[p.first]&1, state[p.second]&1
			fields[p.first] += ofFirst[second]
			fields[p.second] += ofSecond[first]
			drift += isAtStake[2*first+second]
		}
		c.tallyDrift[run.tally] += drift
	}
}
