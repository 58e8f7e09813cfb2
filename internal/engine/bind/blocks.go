package bind

import (
	"context"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
)

// CheckBlocks refuses a block whose values are all listed as false, as Bind does.
func (p *Program) CheckBlocks(ctx context.Context, db *facts.Database) error {
	doubtful := slices.DeleteFunc(slices.Clone(db.Signature.Predicates), func(pred *logic.Predicate) bool {
		return !pred.HasBlocks() || db.Relations[pred.ID].False.Len() == 0
	})
	return p.newWorld(ctx, db).readRelations(doubtful)
}
