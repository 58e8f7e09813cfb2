package model

import (
	"context"
	"math"
	"slices"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
)

// Constraint asks that a ground formula have a certain probability. Inference meets it by
// shifting a weight.
type Constraint struct {
	Query Query
	P     float64
	// Posterior says that it holds given the evidence. Otherwise it holds without.
	Posterior bool

	// The weight is that of a formula or else of a fact, by its place in Database.Soft.
	formula *cnf.Formula
	soft    int
}

// statedConstraint is a constraint as the model states it, with its variables.
type statedConstraint struct {
	*parser.Statement
	formula *cnf.Formula
}

func (l *loader) addConstraint(s *parser.Statement) error {
	f, err := l.checker.formula(l, &parser.Statement{At: s.At, Body: s.Body, Weighted: true})
	if err != nil {
		return err
	}
	if len(f.Holes) > 0 {
		return s.At.Errorf("a probability constraint takes no + and no *")
	}
	l.constraints = append(l.constraints, statedConstraint{s, f})
	return nil
}

func (c statedConstraint) String() string {
	function := "P("
	if c.Kind == parser.PosteriorConstraint {
		function = "R("
	}
	return function + c.formula.Text + ") = " + parser.FormatNumber(c.Weight)
}

// Constraints lists those of a resolved model with one database. As in ProbCog, a formula
// is measured where each variable is the first constant of its type, and soft evidence in
// its dialect states a posterior probability.
func (m *Model) Constraints() ([]Constraint, error) {
	db, l := m.Databases[0], &loader{MLN: m.MLN}
	var all []Constraint
	for _, stated := range m.constraints {
		vars := stated.formula.Sentence.Vars
		if slices.ContainsFunc(vars, func(v logic.Variable) bool { return db.Domains[v.Type.ID].Len() == 0 }) {
			continue
		}
		ground := replaced(stated.Body, func(e *parser.Expr) *parser.Expr {
			v := slices.IndexFunc(vars, func(v logic.Variable) bool { return v.Name == e.Text })
			isBound := func(q *parser.Expr) bool {
				return q.Kind == parser.Quantifier && slices.ContainsFunc(q.Args, func(bound *parser.Expr) bool { return bound.Text == e.Text })
			}
			if v < 0 || !isVariable(e) || anyPart(stated.Body, isBound) {
				return nil
			}
			return &parser.Expr{Kind: parser.String, Text: db.Domains[vars[v].Type.ID].Name(0), At: e.At}
		})
		q, err := l.checker.query(l, ground)
		if err != nil {
			return nil, err
		}
		all = append(all, Constraint{Query: q, P: stated.Weight, Posterior: stated.Kind == parser.PosteriorConstraint, formula: stated.formula})
	}
	if m.dialect != parser.Pracmln {
		return all, nil
	}
	for i, fact := range db.Soft {
		atom := logic.Literal{Pred: fact.Pred}
		for column, id := range fact.Args {
			atom.Args = append(atom.Args, logic.Const(db.Domains[fact.Pred.Args[column].ID].Name(id)))
		}
		q := Query{Literals: []logic.Literal{atom}, Text: atom.Format(nil), Pos: fact.Pos}
		all = append(all, Constraint{Query: q, P: fact.P, Posterior: true, soft: i})
	}
	return all, nil
}

// Shifted returns the model with an amount added to the weight of each of some constraints.
// It has no constraints left.
func (m *Model) Shifted(ctx context.Context, constraints []Constraint, shifts []float64) (*Model, error) {
	theory, db := m.Theory.Keep(func(int) bool { return true }), m.Databases[0].View()
	db.Soft = slices.Clone(db.Soft)
	for i, c := range constraints {
		if c.formula == nil {
			db.Soft[c.soft].P = 1 / (1 + (1-c.P)/c.P*math.Exp(-shifts[i]))
			continue
		}
		f := *c.formula
		f.Weight, f.Bracketed = shifts[i], true
		if err := theory.Add(ctx, &f, nil); err != nil {
			return nil, err
		}
	}
	theory.Finish()
	shifted := m.WithTheory(theory).With(db).Asking(m.Queries...)
	shifted.constraints, shifted.dialect = nil, parser.Alchemy
	return shifted, nil
}
