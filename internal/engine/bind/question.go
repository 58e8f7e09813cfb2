package bind

import (
	"fmt"

	"github.com/athanor/athanor/logic"
)

// Circuit returns what the evidence leaves of a sentence, whose free variables are universal.
func (w *World) Circuit(s *logic.Sentence, numbering Numbering) (*Circuit, error) {
	f := logic.Feature{Whole: s}
	if _, atoms := w.newInstantiator(f, numbering); atoms > maxCircuitSize {
		return nil, fmt.Errorf("it has about %.2g ground atoms, and the limit is %.0g", atoms, maxCircuitSize)
	}
	all := &Circuit{Op: logic.And}
	err := w.EachCircuit(f, numbering, func(c *Circuit, _ float64) { all.Operands = append(all.Operands, c) })
	return all, err
}
