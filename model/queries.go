package model

import (
	"io"
	"slices"
	"strings"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
	"github.com/athanor/athanor/progress"
)

// Query is one atom, whose variables stand for every constant in turn, or a formula.
type Query struct {
	// Vars are those of an atom. A bare predicate name is one whose variables all differ.
	Vars []logic.Variable
	// Literals holds the atom, or all those of the formula.
	Literals []logic.Literal
	// Formula is nil for an atom. Only its tests apply functions.
	Formula *logic.Sentence
	// Text is the query as a result file shows it.
	Text string
	Pos  logic.Pos
}

// queriesOption is the place of a mistake in queries that come from no file.
const queriesOption = "Options.Queries"

// ParseQueries reads predicates, atoms and formulas, separated by commas. They
// also serve any MLN that is learned from this one.
func (m *MLN) ParseQueries(text string) ([]Query, error) {
	l := &loader{MLN: m}
	err := l.readQueriesFrom(strings.NewReader(text), "query")
	return l.queries, err
}

func (l *loader) addQuery(e *parser.Expr) error {
	q, err := l.checker.query(l, e)
	if err != nil {
		return err
	}
	l.queries = append(l.queries, q)
	return l.countItem(e.At)
}

func (l *loader) readQueries() error {
	texts := l.options.Queries
	err := gather(len(texts)+len(l.options.QueryFiles), func(i int) error {
		if i < len(texts) {
			return l.readQueriesFrom(strings.NewReader(texts[i]), queriesOption)
		}
		path := l.options.QueryFiles[i-len(texts)]
		return l.read(path, func(r io.Reader) error { return l.readQueriesFrom(r, path) })
	})
	if err != nil {
		return err
	}
	var unseen facts.Domain
	eachConstant(l.queries, func(t *logic.Type, name string) {
		if !slices.ContainsFunc(l.databases, func(db *facts.Database) bool { return db.Domains[t.ID].Find(name) >= 0 }) {
			unseen.Add(name)
		}
	})
	if unseen.Len() > 0 {
		l.options.Log.Warnf("the queries add constants that neither the model nor the evidence has: %s", progress.Some(unseen.Names()))
	}
	return nil
}

func eachConstant(queries []Query, visit func(t *logic.Type, name string)) {
	for _, q := range queries {
		for _, l := range q.Literals {
			for i, term := range l.Args {
				if !term.IsVar() {
					visit(l.Pred.Args[i], term.Constant)
				}
			}
		}
	}
}

func constantsOf(queries []Query) *contents {
	asked := &contents{}
	eachConstant(queries, func(t *logic.Type, name string) { asked.domain(t).Add(name) })
	return asked
}

func (c *checker) query(l *loader, e *parser.Expr) (Query, error) {
	c.reset(l)
	if p := l.Signature.Predicate(e.Text); p != nil && e.Kind == parser.Name {
		unit := cnf.UnitClause(p)
		return Query{Vars: unit.Vars, Literals: unit.Literals, Text: p.Name, Pos: e.At.Pos()}, nil
	}
	body := c.node(e)
	if c.mistake == nil {
		c.inferTypes()
	}
	if c.mistake != nil {
		return Query{}, c.mistake
	}
	if c.plus != nil || c.stars != nil {
		return Query{}, e.At.Errorf(`"+" and "*" have no meaning in a query`)
	}
	q := Query{Vars: c.variables(), Text: strings.TrimSpace(string(c.text)), Pos: e.At.Pos()}
	nameOf := func(v int) string { return q.Vars[v].Name }
	if literals := conjuncts(body); literals != nil {
		texts := make([]string, len(literals))
		for i, l := range literals {
			texts[i] = l.Format(nameOf)
		}
		q.Text = strings.Join(texts, "^")
		if len(literals) == 1 && !literals[0].Negated {
			q.Literals = literals
			return q, nil
		}
	}
	isBound := make([]bool, len(q.Vars))
	eachNode(body, func(f *logic.Formula) {
		for _, v := range f.Bound {
			isBound[v] = true
		}
	})
	if free := slices.Index(isBound, false); free >= 0 {
		return Query{}, e.At.Errorf("the query %s has the free variable %s, which only a single atom may have: bind it with EXIST or FORALL", q.Text, nameOf(free))
	}
	flat, fits := cnf.Flatten(l.Signature, &logic.Sentence{Vars: q.Vars, Body: body})
	if !fits {
		return Query{}, e.At.Errorf("the query's functions and equivalences expand to too many literals")
	}
	q.Vars, q.Formula = nil, flat
	eachNode(flat.Body, func(f *logic.Formula) {
		if f.Literal.Pred != nil {
			q.Literals = append(q.Literals, f.Literal)
		}
	})
	if q.Literals == nil {
		return Query{}, e.At.Errorf("the query %s has no predicate", q.Text)
	}
	return q, nil
}

func eachNode(f *logic.Formula, visit func(f *logic.Formula)) {
	visit(f)
	for _, operand := range f.Operands {
		eachNode(operand, visit)
	}
}

// conjuncts returns the literals of a conjunction over constants and variables, or else nil.
func conjuncts(body *logic.Formula) (literals []logic.Literal) {
	operands := []*logic.Formula{body}
	if body.Op == logic.And {
		operands = body.Operands
	}
	for _, f := range operands {
		negated := false
		for ; f.Op == logic.Not; f = f.Operands[0] {
			negated = !negated
		}
		l := f.Literal
		if l.Pred == nil || slices.ContainsFunc(l.Args, func(t logic.Term) bool { return t.Func != nil }) {
			return nil
		}
		l.Negated = negated
		literals = append(literals, l)
	}
	return literals
}
