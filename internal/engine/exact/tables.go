package exact

import (
	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/elimination"
	"github.com/athanor/athanor/internal/engine/network"
)

// Tables is a network as a factor graph. Clauses over the same variables share a
// table. The network's variables keep their numbers, and value 1 of an ordinary
// atom is true.
type Tables struct {
	net   *network.Network
	Graph elimination.Graph
	// factorOf holds each clause's table. A long clause has a chain of tables
	// instead, from this one on, whose extra variables say "true so far".
	factorOf []int32
	starts   []int // of each table among all cells, and the end
	// falseCells adds up the cells in which each clause is false.
	falseCells int
}

// A clause with more literals or cells than this is worth a chain of tables.
const (
	maxTableLiterals = 6
	maxTableCells    = 1 << 14
)

// NewTables lays out a network's tables, or returns nil if they would hold more
// than maxCells numbers or be more than maxDensity for each variable.
func NewTables(n *network.Network, maxCells, maxDensity int) *Tables {
	t := &Tables{net: n, factorOf: make([]int32, n.Clauses()), starts: []int{0}}
	for v := range n.Variables() {
		from, to := n.AtomsOf(v)
		t.Graph.AddVariable(int32(max(2, to-from)))
	}
	addFactor := func(scope ...int32) {
		t.Graph.AddFactor(scope...)
		t.starts = append(t.starts, t.Cells()+int(t.Graph.Cells(scope)))
	}
	var scopes [maxTableLiterals + 1]*facts.Table
	var factors [maxTableLiterals + 1][]int32
	var scope []int32
	for clause := range n.Clauses() {
		scope = scope[:0]
		for _, l := range n.Clause(clause) {
			scope = append(scope, int32(n.VariableOf(l.Atom())))
		}
		t.factorOf[clause] = int32(t.Graph.Factors())
		if length := len(scope); t.isLong(scope) {
			soFar := t.Graph.AddVariable(2)
			addFactor(scope[0], soFar)
			for _, v := range scope[1 : length-1] {
				before := soFar
				soFar = t.Graph.AddVariable(2)
				addFactor(before, v, soFar)
			}
			addFactor(soFar, scope[length-1])
			t.falseCells += t.countFalseCells(n.Clause(clause)[length-1:])
		} else {
			if scopes[length] == nil {
				scopes[length] = facts.NewTable(length)
			}
			row, isNew := scopes[length].Add(scope)
			if isNew {
				factors[length] = append(factors[length], t.factorOf[clause])
				addFactor(scope...)
			}
			t.factorOf[clause] = factors[length][row]
			t.falseCells += t.countFalseCells(n.Clause(clause))
		}
		if t.Cells() > maxCells || t.Graph.Factors()/t.Graph.Variables() > maxDensity {
			return nil
		}
	}
	return t
}

// Cells returns the total size of the tables.
func (t *Tables) Cells() int { return t.starts[len(t.starts)-1] }

func (t *Tables) isLong(scope []int32) bool {
	return len(scope) > maxTableLiterals || len(scope) > 2 && t.Graph.Cells(scope) > maxTableCells
}

// holdsAt reports whether a literal is true when its variable has a value.
func (t *Tables) holdsAt(l network.Lit, value int) bool {
	return (t.valueOf(l.Atom()) == value) != l.Negated()
}

// valueOf returns the value of its variable that makes an atom true.
func (t *Tables) valueOf(atom network.Atom) int {
	from, to := t.net.AtomsOf(t.net.VariableOf(atom))
	if to-from == 1 {
		return 1
	}
	return int(atom - from)
}

func (t *Tables) sizeOf(l network.Lit) int {
	return int(t.Graph.Size(int32(t.net.VariableOf(l.Atom()))))
}

// forbidden stands for a tally at cells that break a chain's own logic.
const forbidden = -1

// eachCell visits, for each clause, the cells where it is false.
func (t *Tables) eachCell(visit func(cell int, tally network.Tally)) {
	for clause, f := range t.factorOf {
		literals, tally := t.net.Clause(network.Clause(clause)), t.net.Tally(network.Clause(clause))
		if scope := t.Graph.Scope(int(f)); scope[len(scope)-1] < int32(t.net.Variables()) {
			t.eachFalseCell(literals, 0, func(cell int) { visit(t.starts[f]+cell, tally) })
			continue
		}
		last := len(literals) - 1
		for i, l := range literals[:last] {
			for row := range min(i+1, 2) * t.sizeOf(l) {
				soFar := row >= t.sizeOf(l) || t.holdsAt(l, row%t.sizeOf(l))
				visit(t.starts[int(f)+i]+2*row+int(network.TruthOf(!soFar)), forbidden)
			}
		}
		t.eachFalseCell(literals[last:], 0, func(cell int) { visit(t.starts[int(f)+last]+cell, tally) })
	}
}

func (t *Tables) countFalseCells(literals []network.Lit) int {
	cells := 1
	for _, l := range literals {
		if !l.Negated() {
			cells *= t.sizeOf(l) - 1
		}
	}
	return cells
}

func (t *Tables) eachFalseCell(literals []network.Lit, prefix int, visit func(cell int)) {
	if len(literals) == 0 {
		visit(prefix)
		return
	}
	l, size := literals[0], t.sizeOf(literals[0])
	if l.Negated() {
		t.eachFalseCell(literals[1:], prefix*size+t.valueOf(l.Atom()), visit)
		return
	}
	for value, own := 0, t.valueOf(l.Atom()); value < size; value++ {
		if value != own {
			t.eachFalseCell(literals[1:], prefix*size+value, visit)
		}
	}
}

// ReadMarginals fills in each atom's probability from its variable's marginal.
func (t *Tables) ReadMarginals(probabilities []float64, marginalOf func(v int32) []float64) {
	for v := range t.net.Variables() {
		// Dividing by the total makes a certain atom exactly 1.
		marginal := marginalOf(int32(v))
		total := floats.Sum(marginal)
		for atom, to := t.net.AtomsOf(v); atom < to; atom++ {
			probabilities[atom] = marginal[t.valueOf(atom)] / total
		}
	}
}

// ReadState fills in each atom's truth from its variable's value.
func (t *Tables) ReadState(state []network.Truth, values []int32) {
	for atom := range network.Atom(len(state)) {
		state[atom] = network.TruthOf(int(values[t.net.VariableOf(atom)]) == t.valueOf(atom))
	}
}
