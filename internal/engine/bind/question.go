package bind

import (
	"fmt"

	"github.com/athanor/athanor/logic"
)

// maxQuestionSize bounds the ground atoms in a sentence that is asked about. They take
// about a hundred bytes each, and chains read them at every sweep.
const maxQuestionSize = 1e7

// Circuit returns what the evidence leaves of a sentence, whose free variables are universal.
func (w *World) Circuit(s *logic.Sentence, numbering Numbering) (*Circuit, error) {
	f := logic.Feature{Whole: s}
	if _, atoms := w.newInstantiator(f, numbering); atoms > maxQuestionSize {
		return nil, fmt.Errorf("it has about %.2g ground atoms, and the limit is %.0g", atoms, maxQuestionSize)
	}
	all := &Circuit{Op: logic.And}
	err := w.EachCircuit(f, numbering, func(c *Circuit, _ float64) { all.Operands = append(all.Operands, c) })
	return all, err
}
