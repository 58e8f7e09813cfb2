// Package messages predicts the atoms of a ground network by a fixed number of damped
// steps of message passing, and differentiates the predictions' loss through those steps
// (Domke 2013). Ground clauses pass the messages of belief propagation, and clauses that
// are too many to list act through their mean field.
package messages

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/athanor/athanor/internal/engine/meanfield"
	"github.com/athanor/athanor/internal/engine/network"
)

// Graph is a network arranged for message passing. It is safe for concurrent use with
// separate Scratch.
//
// Its inputs are one vector: each atom's field, which takes the place of the unit
// clauses, then the cost of each of Tallies, then that of a false grounding of each
// polynomial.
type Graph struct {
	// Tallies lists those of the clauses with several literals.
	Tallies []network.Tally

	net         *network.Network
	polynomials []*meanfield.Polynomial
	// A variable's values lie from its start to the next. An ordinary atom has two:
	// false, then true. valueOf holds the value that makes each atom true.
	starts, valueOf []int32

	// The clauses on one pair of variables are one factor, and equal factors share a table.
	pairs  []pair
	tables []table
	long   []longClause
	// messages and cells count the numbers in all messages, and in all tables.
	messages, cells int
	// widest is the most numbers in the two messages of a pair.
	widest int
}

type pair struct {
	table int32
	// first and second are the starts of its variables.
	first, second int32
}

// longClause sends each literal one number: the weight of its being false, over that of
// its being true.
type longClause struct {
	literals []network.Lit
	input    int32
}

// NewGraph arranges a network, with polynomials over its atoms.
func NewGraph(n *network.Network, polynomials []*meanfield.Polynomial) *Graph {
	g := &Graph{net: n, polynomials: polynomials, starts: []int32{0}}
	for v := range n.Variables() {
		from, to := n.AtomsOf(v)
		end := g.starts[v] + int32(max(2, to-from))
		for atom := from; atom < to; atom++ {
			g.valueOf = append(g.valueOf, end-int32(to-atom))
		}
		g.starts = append(g.starts, end)
	}
	inputs := map[network.Tally]int32{}
	inputOf := func(clause network.Clause) int32 {
		input, isKnown := inputs[n.Tally(clause)]
		if !isKnown {
			input = int32(n.Atoms() + len(g.Tallies))
			inputs[n.Tally(clause)], g.Tallies = input, append(g.Tallies, n.Tally(clause))
		}
		return input
	}
	var short []network.Clause
	for clause := range n.Clauses() {
		switch literals := n.Clause(clause); {
		case len(literals) == 2:
			short = append(short, clause)
		case len(literals) > 2:
			g.long = append(g.long, longClause{literals, inputOf(clause)})
			g.messages += len(literals)
		}
	}
	g.addPairs(short, inputOf)
	return g
}

func (g *Graph) addPairs(clauses []network.Clause, inputOf func(clause network.Clause) int32) {
	n := g.net
	variable := func(clause network.Clause, i int) network.Variable { return n.VariableOf(n.Clause(clause)[i].Atom()) }
	byPair := func(a, b network.Clause) int {
		return int(cmp.Or(variable(a, 0)-variable(b, 0), variable(a, 1)-variable(b, 1)))
	}
	// Sorting a variable's own clauses stays in the cache.
	byFirst := network.NewLists(int(n.Variables()), func(add func(network.Variable, network.Clause)) {
		for _, clause := range clauses {
			add(variable(clause, 0), clause)
		}
	})
	for v := range n.Variables() {
		slices.SortFunc(byFirst.Of(v), func(a, b network.Clause) int { return cmp.Or(byPair(a, b), slices.Compare(n.Clause(a), n.Clause(b))) })
	}
	clauses = byFirst.All()
	numbers := map[string]int32{}
	var key []byte
	var own []pairClause
	for len(clauses) > 0 {
		first, u, v := clauses[0], variable(clauses[0], 0), variable(clauses[0], 1)
		t := table{rows: g.size(u), columns: g.size(v), offset: g.cells}
		key, own = binary.AppendUvarint(key[:0], uint64(t.rows)<<32|uint64(t.columns)), own[:0]
		for ; len(clauses) > 0 && byPair(first, clauses[0]) == 0; clauses = clauses[1:] {
			c := pairClause{input: inputOf(clauses[0])}
			key = binary.AppendUvarint(key, uint64(c.input))
			for i, l := range n.Clause(clauses[0]) {
				c.values[i], c.negated[i] = g.valueOf[l.Atom()]-g.starts[variable(first, i)], l.Negated()
				key = binary.AppendUvarint(key, uint64(2*c.values[i])+uint64(l&1))
			}
			own = append(own, c)
		}
		number, isKnown := numbers[string(key)]
		if !isKnown {
			number, t.clauses = int32(len(g.tables)), slices.Clone(own)
			t.isPotts = t.hasOneOffDiagonal()
			numbers[string(key)], g.tables = number, append(g.tables, t)
			g.cells += t.rows * t.columns
		}
		g.pairs = append(g.pairs, pair{number, g.starts[u], g.starts[v]})
		g.messages, g.widest = g.messages+t.rows+t.columns, max(g.widest, t.rows+t.columns)
	}
}

func (g *Graph) size(variable network.Variable) int {
	return int(g.starts[variable+1] - g.starts[variable])
}

func (g *Graph) values() int { return int(g.starts[len(g.starts)-1]) }

// Inputs returns the length of the vector of inputs.
func (g *Graph) Inputs() int { return g.net.Atoms() + len(g.Tallies) + len(g.polynomials) }

// Bytes estimates the Scratch of a run.
func (g *Graph) Bytes(steps int) float64 {
	const float = 8
	return float * (float64(steps+3)*float64(g.messages+2*len(g.pairs)+g.values()) + 2*float64(g.cells))
}

// EachPull reports how much each cost adds to each atom's log-odds, to first order, when
// the atoms have some probabilities.
func (g *Graph) EachPull(q []float64, visit func(atom network.Atom, input int32, pull float64)) {
	n, inputs := g.net, map[network.Tally]int32{}
	for i, tally := range g.Tallies {
		inputs[tally] = int32(n.Atoms() + i)
	}
	var falsities, others []float64
	for clause := range n.Clauses() {
		literals := n.Clause(clause)
		if len(literals) == 1 {
			continue
		}
		falsities = falsities[:0]
		for _, l := range literals {
			falsities = append(falsities, falsity(l, q[l.Atom()]))
		}
		others = productsOfOthers(others, falsities)
		for i, l := range literals {
			visit(l.Atom(), inputs[n.Tally(clause)], sign(l)*others[i])
		}
	}
	var scratch meanfield.Scratch
	for i, p := range g.polynomials {
		pulls := make([]float64, n.Atoms()+1)
		p.AddGradient(&scratch, append(q[:n.Atoms():n.Atoms()], 1), -1, pulls)
		for atom, pull := range pulls[:n.Atoms()] {
			if pull != 0 {
				visit(network.Atom(atom), int32(n.Atoms()+len(g.Tallies)+i), pull)
			}
		}
	}
}

// sign is the change in a literal's truth as its atom turns true.
func sign(l network.Lit) float64 { return float64(1 - 2*(l&1)) }

func falsity(l network.Lit, probability float64) float64 {
	if l.Negated() {
		return probability
	}
	return 1 - probability
}

// productsOfOthers returns, for each factor, the product of all the others, reusing dst.
func productsOfOthers(dst, factors []float64) []float64 {
	dst, before, after := dst[:0], 1.0, 1.0
	for _, factor := range factors {
		dst = append(dst, before)
		before *= factor
	}
	for i, factor := range slices.Backward(factors) {
		dst[i] *= after
		after *= factor
	}
	return dst
}
