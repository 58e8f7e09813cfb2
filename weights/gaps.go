package weights

import (
	"slices"
	"strings"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/holdout"
	"github.com/athanor/athanor/internal/learning"
	"github.com/athanor/athanor/internal/passing"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/progress"
)

// warnOfGaps names what the data leave out, and is likely to be misread.
func (l *learner) warnOfGaps() {
	var empty []string
	for _, p := range l.Model.Signature.Predicates {
		isListed := slices.ContainsFunc(l.Model.Databases, func(db *facts.Database) bool { return db.Relations[p.ID].Len() > 0 })
		if !isListed && l.missingBlocks(p) == 0 && (!l.SumOutMissing || !slices.Contains(l.Predicted, p)) {
			empty = append(empty, p.Name)
		}
	}
	if len(empty) > 0 {
		l.Log.Warnf("No facts are given for %s, so all such atoms are taken as false.", strings.Join(empty, ", "))
	}
	for _, p := range l.Predicted {
		l.warnOfUnlabelled(p)
	}
}

func (l *learner) missingBlocks(p *logic.Predicate) (blocks float64) {
	for _, db := range l.Model.Databases {
		blocks += model.MissingBlocks(db, p)
	}
	return blocks
}

// warnOfDropped counts the blocks of some predicates whose ground clauses are left out.
func (l *learner) warnOfDropped(predicates []*logic.Predicate) {
	var incomplete []string
	missing := 0.0
	for _, p := range predicates {
		if blocks := l.missingBlocks(p); blocks > 0 {
			missing, incomplete = missing+blocks, append(incomplete, p.Name)
		}
	}
	if missing > 0 && !l.SumOutMissing {
		l.Log.Warnf("No true atom is given for %s of %s. Such a value is missing, so the ground clauses that touch it are left out.",
			progress.Count(missing, "block"), strings.Join(incomplete, ", "))
	}
}

// warnOfUnlabelled points out a target that looks like a label which many items lack, but
// is not declared as a block.
func (l *learner) warnOfUnlabelled(p *logic.Predicate) {
	item := holdout.ItemType(l.Model.Databases[0].Domains, p)
	column := slices.Index(p.Args, item)
	if p.HasBlocks() || len(p.Args) < 2 || slices.Contains(p.Args[column+1:], item) || l.SumOutMissing || l.Assumptions.QueryEvidence {
		return
	}
	items, labelled, unlisted := 0, 0, 0
	for _, db := range l.Model.Databases {
		r, count := db.Relations[p.ID], db.Domains[item.ID].Len()
		if r.True.Project([]int{column}).Len() < r.True.Len() {
			return
		}
		items, labelled = items+count, labelled+r.True.Len()
		unlisted += count - facts.Union(r.True, r.False).Project([]int{column}).Len()
	}
	if labelled < learning.MinLabels || float64(unlisted) < learning.PartlyLabelled*float64(items) {
		return
	}
	block := logic.Predicate{Name: p.Name, Args: p.Args}
	for arg := range p.Args {
		if arg != column {
			block.Exclusive = append(block.Exclusive, arg)
		}
	}
	l.Log.Warnf("%s gives no %s more than one value, and %d of %d none. Those are read as negative examples; if they are only unlabelled, declare %s.",
		p.Name, item.Name, unlisted, items, block.Declaration())
}

// labelsPerWeight is the usual least for a logistic regression without a strong prior.
const labelsPerWeight = 10

// noteFewLabels says when the default prior leaves many weights free to fit noise. They may
// then predict worse than the base rate, though learning has converged.
func (l *learner) noteFewLabels(s *solution) {
	if l.Generative || l.NoPrior || len(l.PriorStdDevs) > 0 || s.objective == nil {
		return
	}
	labels, weights := 0, 0
	for _, isMoved := range s.moved {
		if isMoved {
			weights++
		}
	}
	for _, db := range l.Model.Databases {
		for _, p := range l.Predicted {
			labels += db.Relations[p.ID].True.Len()
		}
	}
	if weights > passing.FewWeights && labels < labelsPerWeight*weights {
		l.Log.Notef("%s are fitted to only %s, and may predict poorly. With Options.PriorStdDevs 0.1,0.3,1,3, held-out data choose the prior.",
			progress.Count(weights, "weight"), progress.Count(labels, "true target atom"))
	}
}
