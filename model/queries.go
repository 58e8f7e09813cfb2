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

// queriesOption is the place of a mistake in queries that come from no file.
const queriesOption = "Options.Queries"

// ParseQueries reads predicates, atoms and conjunctions, separated by commas. They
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
	if c.mistake != nil {
		return Query{}, c.mistake
	}
	q := Query{Vars: c.variables(), Pos: e.At.Pos()}
	conjuncts := []*logic.Formula{body}
	if body.Op == logic.And {
		conjuncts = body.Operands
	}
	texts := make([]string, len(conjuncts))
	for i, f := range conjuncts {
		negated := false
		for ; f.Op == logic.Not; f = f.Operands[0] {
			negated = !negated
		}
		if f.Literal.Pred == nil || c.plus != nil || c.stars != nil || slices.ContainsFunc(f.Literal.Args, func(t logic.Term) bool { return t.Func != nil }) {
			return Query{}, e.At.Errorf(`a query is a predicate's name, an atom, or atoms joined by "^", over constants and variables`)
		}
		f.Literal.Negated = negated
		q.Literals = append(q.Literals, f.Literal)
		texts[i] = f.Literal.Format(func(v int) string { return q.Vars[v].Name })
	}
	q.Text = strings.Join(texts, "^")
	return q, nil
}
