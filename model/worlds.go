package model

import (
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
)

// Assumptions says what a database means by leaving an atom out.
type Assumptions struct {
	// Open and Closed name the predicates whose unlisted atoms are unknown, and
	// false. Closed wins.
	Open, Closed []string
	// QueryEvidence makes the listed atoms of target or query predicates the ones
	// to predict, and the unlisted ones false.
	QueryEvidence bool
}

func (m *MLN) assumed(a Assumptions) (open, closed []*logic.Predicate, err error) {
	open, err = m.Predicates("Assumptions.Open", a.Open)
	if err != nil {
		return nil, nil, err
	}
	if i := slices.IndexFunc(open, func(p *logic.Predicate) bool { return p.IsReal }); i >= 0 {
		return nil, nil, unknownRealError("Assumptions.Open", open[i])
	}
	closed, err = m.Predicates("Assumptions.Closed", a.Closed)
	if err != nil {
		return nil, nil, err
	}
	return slices.DeleteFunc(open, func(p *logic.Predicate) bool { return slices.Contains(closed, p) }), closed, nil
}

// Targets divides the predicates into those that learning predicts and the
// evidence, each in declaration order. The targets are those named, or all if none
// is, and the open ones.
func (m *MLN) Targets(names []string, a Assumptions) (targets, evidence []*logic.Predicate, err error) {
	named, err := m.Predicates("Options.Targets", names)
	if err != nil {
		return nil, nil, err
	}
	open, closed, err := m.assumed(a)
	if err != nil {
		return nil, nil, err
	}
	for _, p := range m.Signature.Predicates {
		asked := slices.Contains(named, p) || slices.Contains(open, p)
		switch {
		case asked && p.IsFunction:
			return nil, nil, logic.OptionErrorf("Options.Targets", "%s is the table of a function, which is always evidence", p.Name)
		case asked && p.IsReal:
			return nil, nil, unknownRealError("Options.Targets", p)
		case asked && p.IsDerived:
			return nil, nil, logic.OptionErrorf("Options.Targets", "%s holds the scope of a rule, which is always evidence", p.Name)
		case asked && slices.Contains(closed, p):
			return nil, nil, logic.OptionErrorf("Assumptions.Closed", "%s is named by both Options.Targets and Assumptions.Closed, but a predicate to predict cannot be closed", p.Name)
		case asked || len(named) == 0 && !p.IsAlwaysEvidence() && !slices.Contains(closed, p):
			targets = append(targets, p)
		case !p.IsAlwaysEvidence():
			evidence = append(evidence, p)
		}
	}
	return targets, evidence, nil
}

// Hide returns a database without the truth of the targets' atoms. If onlyListed
// is set, the unlisted ones are false instead of unknown.
//
// A block without a true atom is missing. It is unknown too if keepMissing is set,
// and otherwise the ground clauses that touch it are dropped.
func Hide(db *facts.Database, targets []*logic.Predicate, onlyListed, keepMissing bool) *facts.Database {
	view := db.View()
	for _, p := range db.Signature.Predicates {
		listed, r := db.Relations[p.ID], &view.Relations[p.ID]
		if !slices.Contains(targets, p) {
			r.Open = r.Open || keepMissing && p.HasBlocks()
			continue
		}
		*r = facts.NewRelation(len(p.Args))
		switch {
		case p.HasBlocks() && !keepMissing:
			r.Unknown = wholeBlocks(db, p, listed.True)
		case !onlyListed:
			r.Open = true
		default:
			r.Unknown = facts.Union(facts.Union(listed.True, listed.False), listed.Unknown)
			if p.HasBlocks() {
				r.Unknown = wholeBlocks(db, p, r.Unknown)
			}
		}
	}
	return view
}

// wholeBlocks returns all atoms of the blocks that have one in a table.
func wholeBlocks(db *facts.Database, p *logic.Predicate, atoms *facts.Table) *facts.Table {
	all, atom := facts.NewTable(len(p.Args)), make([]int32, len(p.Args))
	valueSizes := facts.Pick(slices.Clone(atom), db.Sizes(p), p.Exclusive)
	for row := range atoms.Len() {
		copy(atom, atoms.Row(row))
		for value := range facts.Tuples(valueSizes) {
			facts.Place(atom, value, p.Exclusive)
			all.Add(atom)
		}
	}
	return all
}

// MissingBlocks counts the blocks of a predicate that have no true atom.
func MissingBlocks(db *facts.Database, p *logic.Predicate) float64 {
	sizes := db.Sizes(p)
	if !p.HasBlocks() || facts.CountTuples(sizes) == 0 {
		return 0
	}
	return facts.CountTuples(facts.Pick(slices.Clone(sizes), sizes, p.KeyArgs())) - float64(db.Relations[p.ID].True.Len())
}

// Evidence returns a database as inference reads it, and the predicates that it
// opened only because they have no facts.
//
// Queried predicates are open. So are those without facts, unless the model or the
// assumptions close them. A block without a true atom is always unknown.
func (m *MLN) Evidence(db *facts.Database, queried []*logic.Predicate, a Assumptions) (view *facts.Database, opened []*logic.Predicate, err error) {
	open, closed, err := m.assumed(a)
	if err != nil {
		return nil, nil, err
	}
	view = Hide(db, nil, false, true)
	if a.QueryEvidence {
		view = Hide(db, queried, true, true)
	}
	for _, p := range m.Signature.Predicates {
		r := &view.Relations[p.ID]
		switch isQueried := slices.Contains(queried, p); {
		case isQueried && p.IsReal:
			return nil, nil, unknownRealError("Model.Queries", p)
		case isQueried && slices.Contains(closed, p):
			return nil, nil, logic.OptionErrorf("Assumptions.Closed", "%s is both queried and named by Assumptions.Closed, but a query predicate cannot be closed", p.Name)
		case isQueried:
			r.Open = !a.QueryEvidence
		case slices.Contains(open, p):
			r.Open = true
		case r.Open || p.IsAlwaysEvidence() || slices.Contains(closed, p) || slices.Contains(m.ClosedWorld, p):
		case m.allOpen:
			r.Open = true
		case r.Len() == 0:
			r.Open, opened = true, append(opened, p)
		}
		keepInScope(view, p)
	}
	return view, opened, nil
}
