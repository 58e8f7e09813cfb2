package cnf

import (
	"cmp"
	"math"
	"slices"

	"github.com/athanor/athanor/logic"
)

// Priors sets the prior means that the model does not give.
type Priors struct {
	// Mean is that of each clause of a formula without a weight.
	Mean float64
	// HardScale times the largest absolute given weight is a hard clause's mean.
	// Zero means DefaultHardScale.
	HardScale float64
	// DefaultScale, unless it is zero, replaces Mean by that multiple of the
	// largest absolute given weight. Implied unit clauses keep Mean.
	DefaultScale float64
}

const (
	// DefaultHardScale is the multiple that Alchemy's manual states.
	DefaultHardScale = 2
	// loneHardMean is a hard clause's mean when there is no weight to scale.
	loneHardMean = 10
)

// Weight is one parameter of a model.
type Weight struct {
	// Mean is the prior mean in learning and the weight in inference: the sum of
	// its formulas' shares, or for a hard weight the hard prior mean.
	Mean float64
	// Soft is the sum of the shares of its weighted formulas, even if it is hard.
	Soft float64
	// Hard says that some formula of it is hard. Fixed says that all are fixed;
	// if only some are, they shift the mean of a weight that is still learned.
	Hard, Fixed bool
	// Given says that no formula of it lacks a weight.
	Given bool
	// Text is the clause, or an existential or bracketed formula, as the learned
	// file prints it, without weight or period.
	Text string
	// Source and Pos are the text and place of its first formula, or of its first
	// hard one.
	Source string
	Pos    logic.Pos
}

// Block is one copy of a formula, after + and * are filled in.
type Block struct {
	// Text is the formula as the learned file's comment shows it.
	Text string
	Pos  logic.Pos
	Kind Kind
	// Undivided says that the formula has one weight of its own, and Existential
	// that the reason is an EXIST outside brackets.
	Undivided, Existential bool
	// Hybrid says that it has a real-valued term.
	Hybrid bool
	Shares []Share
}

// Share ties a formula to one of its weights.
type Share struct {
	Weight int
	// Sign is -1 for a conjunction that became the clause of its negations.
	Sign float64
	// Amount is the part of the formula's weight that goes there, before Sign.
	// For a formula without a weight, it counts the clauses that go there.
	Amount float64
	// Cancelled is what repeats of the formula with opposite signs took from each other.
	Cancelled float64
}

// Theory is a model's formulas as weights and features.
type Theory struct {
	Weights []Weight
	// Features lists those that are the same in every database. Expand returns
	// the rest.
	Features []logic.Feature
	// Blocks lists the formulas in input order. Those of the same text and kind
	// are one.
	Blocks []Block
	// PlusTypes lists the types that some + variable ranges over.
	PlusTypes []*logic.Type

	signature *logic.Signature
	priors    Priors
	deferred  []deferred
	clauses   map[string]int // the weight of a canonical clause or undivided formula, by its text
	blocks    map[blockKey]int
	roomFor   int // how many features memory is known to have room for
}

type blockKey struct {
	text string
	kind Kind
}

// NewTheory returns a theory without formulas. Add them, and then call Finish.
func NewTheory(signature *logic.Signature, priors Priors) *Theory {
	return &Theory{signature: signature, priors: priors, clauses: map[string]int{}, blocks: map[blockKey]int{}}
}

// Finish sets each weight's mean and flags from the formulas added so far.
func (t *Theory) Finish() {
	for i := range t.Weights {
		w := &t.Weights[i]
		w.Mean, w.Hard, w.Fixed, w.Given = 0, false, true, true
	}
	t.eachShare(func(kind Kind, w *Weight, amount float64) {
		w.Hard, w.Fixed, w.Given = w.Hard || kind == Hard, w.Fixed && kind == Fixed, w.Given && kind != Unweighted
		if kind == Weighted || kind == Fixed {
			w.Mean += amount
		}
	})
	for _, block := range slices.Backward(t.Blocks) {
		for _, share := range block.Shares {
			if w := &t.Weights[share.Weight]; block.Kind == Hard {
				w.Source, w.Pos = block.Text, block.Pos
			}
		}
	}
	largest := 0.0
	for i, w := range t.Weights {
		t.Weights[i].Soft = w.Mean
		if !w.Hard {
			largest = max(largest, math.Abs(w.Mean))
		}
	}
	unweighted := t.priors.Mean
	if t.priors.DefaultScale != 0 {
		unweighted = t.priors.DefaultScale * largest
	}
	hard := cmp.Or(cmp.Or(t.priors.HardScale, DefaultHardScale)*largest, loneHardMean)
	t.eachShare(func(kind Kind, w *Weight, amount float64) {
		switch {
		case w.Hard:
			w.Mean = hard
		case kind == Unweighted:
			w.Mean += amount * unweighted
		case kind == Implied:
			w.Mean += amount * t.priors.Mean
		}
	})
}

func (t *Theory) eachShare(visit func(kind Kind, w *Weight, amount float64)) {
	for i := range t.Blocks {
		for _, share := range t.Blocks[i].Shares {
			visit(t.Blocks[i].Kind, &t.Weights[share.Weight], share.Sign*share.Amount)
		}
	}
}

// BlocksByWeight lists, for each weight, the formulas it belongs to.
func (t *Theory) BlocksByWeight() [][]int {
	owners := make([][]int, len(t.Weights))
	for b := range t.Blocks {
		for _, share := range t.Blocks[b].Shares {
			if known := owners[share.Weight]; len(known) == 0 || known[len(known)-1] != b {
				owners[share.Weight] = append(known, b)
			}
		}
	}
	return owners
}

// portions divides learned weights among their formulas: one number for each of
// each block's shares, on the clause and so before Sign. A fixed formula keeps
// what it was given, and the others take equal parts of the rest.
func (t *Theory) portions(weights []float64) [][]float64 {
	rest, takers, shares := slices.Clone(weights), make([]float64, len(weights)), 0
	for _, block := range t.Blocks {
		shares += len(block.Shares)
		for _, share := range block.Shares {
			if block.Kind == Fixed {
				rest[share.Weight] -= share.Sign * share.Amount
			} else {
				takers[share.Weight]++
			}
		}
	}
	portions, all := make([][]float64, len(t.Blocks)), make([]float64, shares)
	for b, block := range t.Blocks {
		portions[b], all = all[:len(block.Shares)], all[len(block.Shares):]
		for i, share := range block.Shares {
			if block.Kind == Fixed {
				portions[b][i] = share.Sign * share.Amount
			} else {
				portions[b][i] = rest[share.Weight] / takers[share.Weight]
			}
		}
	}
	return portions
}

// Weighted returns the theory in which every formula that is not hard has its
// portion of some weights. The two share their features.
func (t *Theory) Weighted(weights []float64) *Theory {
	weighted := *t
	weighted.Weights = slices.Clone(t.Weights)
	weighted.Blocks = slices.Clone(t.Blocks)
	for b, portions := range t.portions(weights) {
		block := &weighted.Blocks[b]
		if block.Kind == Hard {
			continue
		}
		if block.Kind != Fixed {
			block.Kind = Weighted
		}
		block.Shares = slices.Clone(block.Shares)
		for i, share := range block.Shares {
			if t.Weights[share.Weight].Hard {
				portions[i] = 0
			}
			block.Shares[i] = Share{Weight: share.Weight, Sign: share.Sign, Amount: share.Sign * portions[i]}
		}
	}
	weighted.Finish()
	return &weighted
}

// Key returns a text that a clause shares with its renamings and reorderings only.
func Key(c *logic.Clause) string { return c.Canonical().String() }

// Find returns the weight of a clause, or -1.
func (t *Theory) Find(c *logic.Clause) int {
	if weight, ok := t.clauses[Key(c)]; ok {
		return weight
	}
	return -1
}

// Keep returns a finished theory of the weights that pass the test, numbered anew
// in the same order. A formula that loses some of its clauses becomes one formula
// for each of the others. With a test that always passes, it is a copy.
func (t *Theory) Keep(test func(weight int) bool) *Theory {
	kept := NewTheory(t.signature, t.priors)
	kept.PlusTypes = slices.Clone(t.PlusTypes)
	number := make([]int, len(t.Weights))
	for i, w := range t.Weights {
		number[i] = -1
		if test(i) {
			number[i], kept.Weights = len(kept.Weights), append(kept.Weights, w)
		}
	}
	for text, weight := range t.clauses {
		if number[weight] >= 0 {
			kept.clauses[text] = number[weight]
		}
	}
	for _, feature := range t.Features {
		feature.Weight = number[feature.Weight]
		if feature.Weight >= 0 {
			kept.Features = append(kept.Features, feature)
		}
	}
	for _, d := range t.deferred {
		d.weight = number[d.weight]
		if d.weight >= 0 {
			kept.deferred = append(kept.deferred, d)
		}
	}
	for _, block := range t.Blocks {
		var shares []Share
		for _, share := range block.Shares {
			share.Weight = number[share.Weight]
			if share.Weight >= 0 {
				shares = append(shares, share)
			}
		}
		if len(shares) == len(block.Shares) {
			block.Shares = shares
			kept.addBlock(block)
			continue
		}
		for _, share := range shares {
			block.Text, block.Shares = kept.Weights[share.Weight].Text, []Share{{Weight: share.Weight, Sign: 1, Amount: share.Sign * share.Amount}}
			kept.addBlock(block)
		}
	}
	kept.Finish()
	return kept
}

// addBlock appends a block, or adds its amounts to the one with the same text.
func (t *Theory) addBlock(block Block) {
	key := blockKey{block.Text, block.Kind}
	if b, ok := t.blocks[key]; ok && len(t.Blocks[b].Shares) == len(block.Shares) {
		for i, share := range block.Shares {
			sum := &t.Blocks[b].Shares[i]
			sum.Cancelled += (math.Abs(sum.Amount) + math.Abs(share.Amount) - math.Abs(sum.Amount+share.Amount)) / 2
			sum.Amount += share.Amount
		}
		return
	}
	t.blocks[key] = len(t.Blocks)
	t.Blocks = append(t.Blocks, block)
}
