package model

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
	"github.com/athanor/athanor/progress"
)

// WriteLearned writes the model with one weight for each of its theory's, in
// Alchemy's layout. The file reads back as the same model. It tells inference to
// keep the evidence predicates closed.
func (m *Model) WriteLearned(w io.Writer, weights []float64, evidence []*logic.Predicate) error {
	theory := m.Theory
	if len(weights) != len(theory.Weights) {
		return fmt.Errorf("the model has %s, not %d", progress.Count(len(theory.Weights), "weight"), len(weights))
	}
	for i, weight := range weights {
		if !theory.Weights[i].Hard && (math.IsNaN(weight) || math.IsInf(weight, 0)) {
			return fmt.Errorf("the weight of %s is not a finite number", theory.Weights[i].Text)
		}
	}
	out := bufio.NewWriterSize(w, 64<<10)
	if _, err := out.WriteString(m.header(evidence)); err != nil {
		return err
	}
	portions := theory.Portions(weights)
	for _, existential := range []bool{false, true} {
		for b := range theory.Blocks {
			if block := &theory.Blocks[b]; block.Existential == existential {
				if _, err := out.Write(appendBlock(out.AvailableBuffer(), theory, block, portions[b])); err != nil {
					return err
				}
			}
		}
	}
	return out.Flush()
}

func (m *Model) header(evidence []*logic.Predicate) string {
	var predicates, functions, closed []string
	kept := slices.Clone(m.Theory.PlusTypes)
	for _, p := range m.Signature.Predicates {
		predicates = append(predicates, p.Declaration())
		for _, arg := range p.Exclusive {
			kept = append(kept, p.Args[arg])
		}
		if p.IsFunction {
			call := logic.Predicate{Name: strings.TrimPrefix(p.Name, parser.FunctionPrefix), Args: p.Args[1:]}
			functions = append(functions, p.Args[0].Name+" "+call.Declaration())
		} else if slices.Contains(evidence, p) || slices.Contains(m.starred, p) {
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
	section("//type declarations\n", m.typeLists(kept))
	if len(closed) > 0 {
		section(parser.ClosedWorldComment+" ", []string{strings.Join(closed, ",")})
	}
	return text.String()
}

// listLineBytes is where a type list goes on in another statement, so that no
// list is too long to read back.
const listLineBytes = 1 << 20

func (m *Model) typeLists(kept []*logic.Type) []string {
	var lines []string
	for _, t := range m.Signature.Types {
		if !slices.Contains(kept, t) {
			continue
		}
		var all facts.Domain
		for _, db := range m.Databases {
			all.AddAll(db.Domains[t.ID])
		}
		for names := all.Names(); len(names) > 0; {
			n := 0
			for size := 0; n < len(names) && size < listLineBytes; n++ {
				size += len(names[n])
			}
			lines, names = append(lines, t.Name+" = {"+strings.Join(names[:n], ", ")+"}"), names[n:]
		}
	}
	return lines
}

func appendBlock(text []byte, theory *cnf.Theory, block *cnf.Block, portions []float64) []byte {
	text = append(text, "// "...)
	if block.Kind == cnf.Hard {
		text = append(append(text, block.Text...), ".\n"...)
	} else {
		total := 0.0
		for i, share := range block.Shares {
			if !theory.Weights[share.Weight].Hard {
				total += share.Sign * portions[i]
			}
		}
		text = append(append(appendWeight(text, total, false, weightColumns), block.Text...), '\n')
	}
	columns := weightColumns
	if block.Existential {
		columns = 0
	}
	for i, share := range block.Shares {
		if weight := &theory.Weights[share.Weight]; weight.Hard {
			text = append(append(text, weight.Text...), ".\n"...)
		} else {
			text = append(append(appendWeight(text, portions[i], block.Kind == cnf.Fixed, columns), weight.Text...), '\n')
		}
	}
	return append(text, '\n')
}

// weightColumns is the width that Alchemy pads a weight to.
const weightColumns = 6

func appendWeight(text []byte, weight float64, fixed bool, columns int) []byte {
	end := len(text) + columns
	if text = parser.AppendNumber(text, weight); fixed {
		text = append(text, '.')
	}
	for len(text) < end {
		text = append(text, ' ')
	}
	return append(text, "  "...)
}
