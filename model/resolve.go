package model

import (
	"context"
	"slices"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
)

// Resolve returns the model as learning and inference read it, and changes none of
// its parts. Each database becomes a view whose domains also hold the constants of
// the MLN, of the queries, and of the other databases where a + variable has the
// type. The + formulas are filled in for those. Without a database it gets an empty one.
func (m *Model) Resolve(ctx context.Context) (*Model, error) {
	resolved, err := m.resolve(ctx)
	if err != nil {
		return nil, err
	}
	for _, db := range resolved.Databases {
		if resolved.template != nil && len(resolved.Databases) > 1 {
			db.Adopt(resolved.template.constants)
		}
		if err := resolved.applyRules(ctx, db); err != nil {
			return nil, err
		}
	}
	return resolved, nil
}

// resolve leaves out the sharing of constants between databases.
func (m *Model) resolve(ctx context.Context) (*Model, error) {
	databases := m.Databases
	if len(databases) == 0 {
		databases = []*facts.Database{m.NewDatabase("")}
	}
	resolved := &Model{MLN: m.MLN, Queries: m.Queries}
	if slices.ContainsFunc(m.Queries, m.isForeign) {
		return nil, logic.OptionErrorf("Model.Queries", "a query was parsed for another MLN")
	}
	asked := constantsOf(m.Queries)
	for _, db := range databases {
		if db.Signature != m.Signature {
			return nil, logic.OptionErrorf("Model.Databases", "the database %s was made for another MLN", db.Name)
		}
		db.Tidy()
		view := db.View()
		m.shared.extend(view)
		asked.extend(view)
		resolved.Databases = append(resolved.Databases, view)
	}
	if m.template != nil {
		var err error
		resolved.MLN, err = m.filledFor(ctx, resolved.Databases)
		if err != nil {
			return nil, err
		}
	}
	return resolved, resolved.checkIntegers()
}

func (m *MLN) isForeign(q Query) bool {
	return len(q.Literals) == 0 || slices.ContainsFunc(q.Literals, func(l logic.Literal) bool {
		return l.Pred == nil || m.Signature.Predicate(l.Pred.Name) != l.Pred
	})
}

func (c *contents) extend(view *facts.Database) {
	for id, constants := range c.constants {
		if constants != nil {
			view.Domains[id] = view.Domains[id].With(constants)
		}
	}
}

// template holds the formulas whose copies depend on the data.
type template struct {
	// before has the formulas ahead of the first with a + variable, and formulas the rest.
	before         *cnf.Theory
	formulas       []*cnf.Formula
	sized          map[*cnf.Formula]*amount
	addUnitClauses bool
	// constants holds, by type, those that the MLN's theory is filled in for.
	constants []*facts.Domain
}

// CheckTemplates refuses the + formulas that have no weight. If its type has no
// constants such a formula has no copies, so the theory does not show it.
func (m *MLN) CheckTemplates() error {
	if m.template == nil {
		return nil
	}
	return gather(len(m.template.formulas), func(i int) error {
		if f := m.template.formulas[i]; len(f.Plus) > 0 && f.Kind == cnf.Unweighted {
			return logic.Errorf(f.Pos, "this formula has no weight: give it one, end it with a period, or run learnwts first")
		}
		return nil
	})
}

// filledFor returns the MLN with a copy of each + formula for the databases' constants.
func (m *MLN) filledFor(ctx context.Context, databases []*facts.Database) (*MLN, error) {
	t := *m.template
	t.constants = make([]*facts.Domain, len(m.Signature.Types))
	for _, f := range t.formulas {
		for _, v := range f.Plus {
			if of := f.Sentence.Vars[v].Type; t.constants[of.ID] == nil {
				t.constants[of.ID] = allConstants(databases, of)
			}
		}
	}
	for _, f := range t.formulas {
		weight := t.sized[f]
		if weight == nil {
			continue
		}
		if len(databases) > 1 {
			return nil, weight.at.Errorf("%s differs between databases, so it takes only one", parser.DomainSize)
		}
		for _, of := range weight.sizes {
			t.constants[of.ID] = allConstants(databases, of)
		}
	}
	isSame := func(a, b *facts.Domain) bool { return a == nil || a.Len() == b.Len() && a.StartsWith(b) }
	if m.template.constants != nil && slices.EqualFunc(t.constants, m.template.constants, isSame) {
		return m, nil
	}
	filled := *m
	filled.template, filled.Theory = &t, t.before.Keep(func(int) bool { return true })
	err := gather(len(t.formulas), func(i int) (err error) {
		f := t.formulas[i]
		if weight := t.sized[f]; weight != nil {
			sized := *f
			sized.Weight, err = weight.value(t.constants)
			f = &sized
		}
		if err != nil {
			return err
		}
		return filled.Theory.Add(ctx, f, t.constants)
	})
	finish(filled.Theory, t.addUnitClauses)
	return &filled, err
}

// allConstants returns a new domain of a type's constants in all the databases.
func allConstants(databases []*facts.Database, t *logic.Type) *facts.Domain {
	all := &facts.Domain{}
	for i, db := range databases {
		if i == 0 || db.Domains[t.ID] != databases[i-1].Domains[t.ID] {
			all.AddAll(db.Domains[t.ID])
		}
	}
	return all
}

// integerUse is the first place where a type's constants are read as numbers.
type integerUse struct {
	of        *logic.Type
	operation string
	at        parser.Place
	isReal    bool
}

// checkIntegers refuses arithmetic on names, which would be silently undefined.
func (m *Model) checkIntegers() error {
	return gather(len(m.integerUses), func(i int) error {
		use := m.integerUses[i]
		for _, db := range m.Databases {
			domain := db.Domains[use.of.ID]
			for id := range int32(domain.Len()) {
				if use.isReal && !logic.Numeric.Holds([]string{domain.Name(id)}) {
					return use.at.Errorf("%s stands for a number here, but the type %s has the constant %s", use.operation, use.of.Name, domain.Name(id))
				}
				if !use.isReal && !logic.IsInteger(domain.Name(id)) {
					return use.at.Errorf("%q needs integers, but the type %s has the constant %s", use.operation, use.of.Name, domain.Name(id))
				}
			}
		}
		return nil
	})
}
