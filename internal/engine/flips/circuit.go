package flips

import (
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/logic"
)

// evaluation keeps a circuit's value while its atoms change. A change costs the paths above the
// atom's leaves, so all flips together cost about as much as the circuit.
type evaluation struct {
	// gates starts with a disjunction of the circuit alone.
	gates  []gate
	leaves network.Lists[network.Atom, leaf]
	truth  []bool
}

// gate counts the operands that decide it: the true ones of a disjunction, or the false ones of
// a conjunction.
type gate struct {
	parent, deciding int32
	isOr             bool
}

func (g gate) value() bool { return g.deciding > 0 == g.isOr }

type leaf struct {
	gate    int32
	literal network.Lit
}

// newEvaluation starts from the truth of each atom, which it copies.
func newEvaluation(c *bind.Circuit, truth []bool) *evaluation {
	e := &evaluation{gates: []gate{{parent: -1, isOr: true}}, truth: append([]bool(nil), truth...)}
	var leaves []leaf
	var add func(c *bind.Circuit, parent int32)
	add = func(c *bind.Circuit, parent int32) {
		var value bool
		if c.Op == logic.Atom {
			leaves = append(leaves, leaf{parent, c.Literal})
			value = truth[c.Literal.Atom()] != c.Literal.Negated()
		} else {
			own := int32(len(e.gates))
			e.gates = append(e.gates, gate{parent: parent, isOr: c.Op == logic.Or})
			for _, operand := range c.Operands {
				add(operand, own)
			}
			value = e.gates[own].value()
		}
		if value == e.gates[parent].isOr {
			e.gates[parent].deciding++
		}
	}
	add(c, 0)
	e.leaves = network.NewLists(len(truth), func(add func(network.Atom, leaf)) {
		for _, l := range leaves {
			add(l.literal.Atom(), l)
		}
	})
	return e
}

func (e *evaluation) holds() bool { return e.gates[0].value() }

func (e *evaluation) set(atom network.Atom, truth bool) {
	if e.truth[atom] == truth {
		return
	}
	e.truth[atom] = truth
	for _, l := range e.leaves.Of(atom) {
		// A gate whose value changes takes that of the operand that changed it.
		value := truth != l.literal.Negated()
		for at := l.gate; at >= 0; at = e.gates[at].parent {
			g := &e.gates[at]
			before := g.value()
			if value == g.isOr {
				g.deciding++
			} else {
				g.deciding--
			}
			if g.value() == before {
				break
			}
		}
	}
}
