package ground

import (
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/logic"
)

// Circuit returns what the evidence leaves of a sentence, whose free variables are
// universal. The grounding must have wanted its atoms.
func (g *Grounding) Circuit(s *logic.Sentence) (*bind.Circuit, error) {
	return g.w.Circuit(s, bind.Numbering{Number: g.Number})
}

// World returns a database that lists the atoms which the evidence or a state makes true.
func (g *Grounding) World(state []network.Truth) *facts.Database {
	db := g.w.DB.View()
	for id, r := range g.w.Relations {
		db.Relations[id] = facts.NewRelation(r.Truth.Arity())
		for row := range r.Truth.Len() {
			db.Relations[id].True.Add(r.Truth.Row(row))
		}
	}
	g.EachName(func(name Atom, atom network.Atom) {
		if state[atom] == network.True {
			db.Relations[name.Pred.ID].True.Add(name.Args)
		}
	})
	return db
}
