package model

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
	"github.com/athanor/athanor/progress"
)

// noise bounds what rounding leaves on a weight that the data do not move from 0.
// It is far below what the optimisers resolve.
const noise = 1e-9

// Weighted returns the MLN that has one of the given weights for each of the theory's,
// and keeps the evidence predicates closed. Of the databases' constants it keeps only
// the values of blocks and those that + formulas were filled in for.
func (m *Model) Weighted(weights []float64, evidence []*logic.Predicate) (*MLN, error) {
	if len(weights) != len(m.Theory.Weights) {
		return nil, fmt.Errorf("the model has %s, not %d", progress.Count(len(m.Theory.Weights), "weight"), len(weights))
	}
	weights = slices.Clone(weights)
	isScaled := map[int]bool{} // by a real-valued term, which may be of any size
	for _, f := range m.Theory.Features {
		if f.Factor() != nil {
			isScaled[f.Weight] = true
		}
	}
	for i, weight := range weights {
		w := &m.Theory.Weights[i]
		if !w.Hard && (math.IsNaN(weight) || math.IsInf(weight, 0)) {
			return nil, fmt.Errorf("the weight of %s is not a finite number", w.Text)
		}
		if w.Mean == 0 && math.Abs(weight) < noise && !isScaled[i] {
			weights[i] = 0
		}
	}
	weighted := m.WithTheory(m.Theory.Weighted(weights)).MLN
	weighted.ClosedWorld, weighted.shared, weighted.listed = nil, contents{}, map[*logic.Type]bool{}
	weighted.allOpen = false
	kept := slices.Clone(m.Theory.PlusTypes)
	for _, p := range m.Signature.Predicates {
		for _, arg := range p.Exclusive {
			kept = append(kept, p.Args[arg])
		}
		if !p.IsAlwaysEvidence() && (slices.Contains(evidence, p) || slices.Contains(m.starred, p)) {
			weighted.ClosedWorld = append(weighted.ClosedWorld, p)
		}
	}
	for _, t := range m.Signature.Types {
		if slices.Contains(kept, t) {
			weighted.shared.domain(t).AddAll(allConstants(m.Databases, t))
			weighted.listed[t] = true
		}
		if t.ID < len(m.mentioned.constants) && m.mentioned.constants[t.ID] != nil {
			weighted.shared.domain(t).AddAll(m.mentioned.constants[t.ID])
		}
	}
	return weighted, nil
}

// WriteLearned writes the MLN that Weighted returns.
func (m *Model) WriteLearned(w io.Writer, weights []float64, evidence []*logic.Predicate) error {
	weighted, err := m.Weighted(weights, evidence)
	if err != nil {
		return err
	}
	return weighted.Write(w)
}

// Write writes an MLN whose formulas all have weights, in the layout of Alchemy's
// learned files. It reads back as the same MLN, with weights of six digits.
func (m *MLN) Write(w io.Writer) error {
	theory := m.Theory
	for _, block := range theory.Blocks {
		if block.Kind == cnf.Unweighted {
			return logic.Errorf(block.Pos, "the formula %s has no weight to write", block.Text)
		}
	}
	out := bufio.NewWriterSize(w, 64<<10)
	if _, err := out.WriteString(m.header()); err != nil {
		return err
	}
	for _, part := range []cnf.Block{{}, {Existential: true}, {Hybrid: true}} {
		for b := range theory.Blocks {
			if block := &theory.Blocks[b]; block.Existential == part.Existential && block.Hybrid == part.Hybrid {
				if _, err := out.Write(appendBlock(out.AvailableBuffer(), theory, block)); err != nil {
					return err
				}
			}
		}
	}
	return out.Flush()
}

func (m *MLN) header() string {
	var predicates, functions, closed, reals []string
	for _, p := range m.Signature.Predicates {
		predicates = append(predicates, p.Declaration())
		switch {
		case p.IsFunction:
			call := logic.Predicate{Name: strings.TrimPrefix(p.Name, parser.FunctionPrefix), Args: p.Args[1:]}
			functions = append(functions, p.Args[0].Name+" "+call.Declaration())
		case p.IsReal:
			reals = append(reals, p.Name)
		case slices.Contains(m.ClosedWorld, p):
			closed = append(closed, p.Name)
		}
	}
	var text strings.Builder
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			text.WriteString(title + strings.Join(lines, "\n") + "\n\n")
		}
	}
	section("//predicate declarations\n", predicates)
	section("//function declarations\n", functions)
	section("", m.typeLists())
	if len(closed) > 0 {
		section(parser.ClosedWorldComment+" ", []string{strings.Join(closed, ",")})
	}
	if len(reals) > 0 {
		section(parser.RealValuedComment+" ", []string{strings.Join(reals, ",")})
	}
	var carried []string
	for _, r := range m.rules {
		carried = append(carried, parser.RuleComment+" "+r.text)
	}
	for _, c := range m.constraints {
		carried = append(carried, parser.ConstraintComment+" "+c.String())
	}
	section("", carried)
	return text.String()
}

// listLineBytes is where a type list goes on in another statement, so that no
// list is too long to read back.
const listLineBytes = 1 << 20

func (m *MLN) typeLists() []string {
	var lines []string
	for _, t := range m.Signature.Types {
		if !m.listed[t] || t.ID >= len(m.shared.constants) || m.shared.constants[t.ID] == nil {
			continue
		}
		for names := m.shared.constants[t.ID].Names(); len(names) > 0; {
			n := 0
			for size := 0; n < len(names) && size < listLineBytes; n++ {
				size += len(names[n])
			}
			lines, names = append(lines, parser.TypeListComment+" "+t.Name+" = {"+strings.Join(names[:n], ", ")+"}"), names[n:]
		}
	}
	return lines
}

func appendBlock(text []byte, theory *cnf.Theory, block *cnf.Block) []byte {
	text = append(text, "// "...)
	if block.Kind == cnf.Hard {
		text = append(append(text, block.Text...), ".\n"...)
	} else {
		total := 0.0
		for _, share := range block.Shares {
			if !theory.Weights[share.Weight].Hard {
				total += share.Amount
			}
		}
		text = append(append(appendWeight(text, total, false, weightColumns), block.Text...), '\n')
	}
	columns := weightColumns
	if block.Existential {
		columns = 0
	}
	for _, share := range block.Shares {
		if weight := &theory.Weights[share.Weight]; weight.Hard {
			text = append(append(text, weight.Text...), ".\n"...)
		} else {
			text = append(append(appendWeight(text, share.Sign*share.Amount, block.Kind == cnf.Fixed, columns), weight.Text...), '\n')
		}
	}
	return append(text, '\n')
}

// weightColumns is the width that Alchemy pads a weight to.
const weightColumns = 6

func appendWeight(text []byte, weight float64, fixed bool, columns int) []byte {
	end := len(text) + columns
	text = parser.AppendNumber(text, weight)
	if fixed {
		text = append(text, '.')
	}
	for len(text) < end {
		text = append(text, ' ')
	}
	return append(text, "  "...)
}
