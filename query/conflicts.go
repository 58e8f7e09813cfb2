package query

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/engine/sat"
	"github.com/athanor/athanor/logic"
)

const breakAdvice = "Options.BreakHardClauses answers with the fewest violations instead"

// refuse reports the hard formulas that the evidence breaks by itself.
func (p *problem) refuse(violations []bind.Violation) error {
	var mistakes logic.Errors
	for _, v := range violations[:min(len(violations), logic.MaxErrors)] {
		w := p.model.Theory.Weights[v.Weight]
		cause := fmt.Sprintf("the evidence breaks the hard formula %s: %s is false", strings.TrimSuffix(w.Source, "."), cmp.Or(v.Example, "a grounding"))
		if p.BreakHardClauses {
			p.Log.Warnf("%s: %s.", w.Pos, cause)
		} else {
			mistakes = append(mistakes, logic.Errorf(w.Pos, "%w; %s", &logic.Contradiction{Cause: cause, Proved: true}, breakAdvice))
		}
	}
	return mistakes.Err()
}

// describe names the ground clauses of a conflict, and their formulas.
func (p *problem) describe(conflict *sat.Conflict) error {
	lines := []string{"given the evidence and the blocks, these ground clauses of hard formulas cannot all hold:"}
	if !conflict.Proved {
		lines[0] = "no state was found that satisfies the hard formulas, which may be contradictory; the best breaks these ground clauses:"
	}
	for _, clause := range conflict.Clauses[:min(len(conflict.Clauses), logic.MaxErrors)] {
		origin := "the inside of a formula"
		for _, weight := range p.Counts(clause.Tally).Index {
			if all := p.model.Theory.Weights; int(weight) < len(all) && all[weight].Hard {
				origin = fmt.Sprintf("%s: %s", all[weight].Pos, all[weight].Source)
				break
			}
		}
		lines = append(lines, fmt.Sprintf("  %s    from %s", p.spell(clause.Literals), origin))
	}
	if more := len(conflict.Clauses) - logic.MaxErrors; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}
	if !p.BreakHardClauses {
		lines = append(lines, breakAdvice)
	}
	return &logic.Contradiction{Cause: strings.Join(lines, "\n"), Proved: conflict.Proved}
}

func (p *problem) atomName(atom network.Atom) string {
	name := p.Name(atom)
	if name.Pred == nil {
		return fmt.Sprintf("Subformula(%d)", atom)
	}
	return p.evidence.AtomName(name.Pred, name.Args)
}
