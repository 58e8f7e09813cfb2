package model

import (
	"io"
	"slices"
	"strings"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
	"github.com/athanor/athanor/progress"
)

func (l *loader) readQueries() error {
	var unseen []string
	visit := func(e *parser.Expr) error {
		q, err := l.checker.query(l, e)
		if err != nil {
			return err
		}
		l.Queries = append(l.Queries, q)
		if err := l.countItem(e.At); err != nil {
			return err
		}
		for _, constant := range l.checker.constants {
			seen := false
			for _, db := range l.Databases {
				domain := db.Domains[constant.of.ID]
				size := domain.Len()
				seen = int(domain.Add(constant.name)) < size || seen
			}
			if !seen {
				unseen = append(unseen, constant.name)
			}
		}
		return nil
	}
	texts := l.options.Queries
	err := gather(len(texts)+len(l.options.QueryFiles), func(i int) error {
		if i < len(texts) {
			return parser.ReadQueries(strings.NewReader(texts[i]), "-q", visit)
		}
		path := l.options.QueryFiles[i-len(texts)]
		return l.read(path, func(r io.Reader) error { return parser.ReadQueries(r, path, visit) })
	})
	if err == nil && len(unseen) > 0 {
		l.options.Log.Warnf("the queries add constants that neither the model nor the evidence has: %s", progress.Some(unseen))
	}
	return err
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
