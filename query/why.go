package query

import (
	"cmp"
	"math"
	"slices"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/internal/engine/ground"
	"github.com/athanor/athanor/internal/engine/inference"
	"github.com/athanor/athanor/internal/engine/network"
)

// Explanation says what pushes an atom up or down.
//
// A ground clause pushes by its weight when its other literals are all false. The
// chance of that is taken as the product of their marginals, so the pushes add up
// to the atom's log-odds exactly only if its neighbours are known. A value of a
// block is measured against the block's other values.
type Explanation struct {
	Atom        string  `json:"atom"`
	Probability float64 `json:"probability"`
	// IsEvidence says that the evidence alone decides the atom.
	IsEvidence bool `json:"is_evidence"`
	// Formulas has a total for each formula, and Clauses the strongest ground
	// clauses, both from the strongest down.
	Formulas []Push `json:"formulas,omitempty"`
	Clauses  []Push `json:"clauses,omitempty"`
}

// Push is a force on an atom.
type Push struct {
	Text string `json:"text"`
	// LogOdds is what it adds to the atom's log-odds. If Hard, it is instead the
	// expected number of groundings that force the atom, less those that forbid it.
	LogOdds float64 `json:"log_odds"`
	Hard    bool    `json:"hard"`
}

const (
	shownClauses = 10
	// maxMentions bounds the search for the strongest clauses. Totals are not affected.
	maxMentions = 200_000
	leastPush   = 1e-9
)

func (p *problem) explain(atom ground.Atom, atoms []inference.Estimate) *Explanation {
	e := &Explanation{Atom: p.evidence.AtomName(atom.Pred, atom.Args), Probability: p.estimate(atom, atoms).Probability}
	number := p.Number(atom.Pred, atom.Args)
	e.IsEvidence = number < 0
	if e.IsEvidence {
		return e
	}
	// shares holds what a gain for each atom of the variable is worth to this one.
	from, to := p.AtomsOf(p.VariableOf(number))
	shares := make([]float64, to-from)
	for other := from; other < to; other++ {
		shares[other-from] = -1 / float64(max(1, to-from-1))
		if e.Probability < 1-leastPush {
			shares[other-from] = -atoms[other].Probability / (1 - e.Probability)
		}
	}
	shares[number-from] = 1
	pull := func(literals []network.Lit) float64 {
		own, othersFalse := 0.0, 1.0
		for _, l := range literals {
			direction, falsity := 1.0, 1-atoms[l.Atom()].Probability
			if l.Negated() {
				direction, falsity = -1, 1-falsity
			}
			if l.Atom() >= from && l.Atom() < to {
				own += direction * shares[l.Atom()-from]
			} else {
				othersFalse *= falsity
			}
		}
		return own * othersFalse
	}

	counts := make([]float64, len(p.weights))
	for clause := range p.Clauses() {
		if force := pull(p.Clause(clause)); force != 0 {
			p.Counts(p.Tally(clause)).AddTo(counts, force)
		}
	}
	for _, block := range p.model.Theory.Blocks {
		total := Push{Text: block.Text, Hard: block.Kind == cnf.Hard}
		for _, share := range block.Shares {
			if total.Hard {
				total.LogOdds += counts[share.Weight]
			} else {
				total.LogOdds += counts[share.Weight] * share.Sign * share.Amount
			}
		}
		e.Formulas = append(e.Formulas, total)
	}
	e.Formulas = strongest(append(e.Formulas, Push{Text: "soft evidence", LogOdds: counts[len(counts)-1]}))

	p.EachMention(atom, maxMentions, func(m ground.Mention) {
		literals := slices.Compact(slices.Sorted(slices.Values(m.Open)))
		for i := 1; i < len(literals); i++ {
			if literals[i] == literals[i-1].Not() {
				return
			}
		}
		push := Push{LogOdds: m.Scale * pull(literals), Hard: p.model.Theory.Weights[m.Weight].Hard}
		if !push.Hard {
			push.LogOdds *= p.weights[m.Weight]
		}
		if len(e.Clauses) == shownClauses && comparePushes(push, e.Clauses[shownClauses-1]) >= 0 {
			return
		}
		push.Text = m.Spell()
		if !slices.Contains(e.Clauses, push) {
			e.Clauses = strongest(append(e.Clauses, push))
			e.Clauses = e.Clauses[:min(len(e.Clauses), shownClauses)]
		}
	})
	return e
}

func comparePushes(a, b Push) int {
	return cmp.Or(cmp.Compare(network.TruthOf(b.Hard), network.TruthOf(a.Hard)), cmp.Compare(math.Abs(b.LogOdds), math.Abs(a.LogOdds)))
}

func strongest(pushes []Push) []Push {
	pushes = slices.DeleteFunc(pushes, func(p Push) bool { return math.Abs(p.LogOdds) < leastPush })
	slices.SortStableFunc(pushes, comparePushes)
	return pushes
}
