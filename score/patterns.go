package score

import (
	"slices"
	"strings"

	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
)

// patterns holds, by predicate, the arguments of the queries to score. A bare
// name has none, and matches every atom.
type patterns map[string][][]*parser.Expr

func parsePatterns(queries string, dialect parser.Dialect) (patterns, error) {
	all := patterns{}
	err := dialect.ReadQueries(strings.NewReader(queries), "Options.Queries", false, func(query *parser.Expr) error {
		isCompound := func(arg *parser.Expr) bool { return len(arg.Args) > 0 }
		if query.Kind != parser.Name && query.Kind != parser.Call || slices.ContainsFunc(query.Args, isCompound) {
			return query.At.Errorf("only a predicate or an atom can be scored, as in Kind or Kind(x,Hotel)")
		}
		all[query.Text] = append(all[query.Text], query.Args)
		return nil
	})
	return all, err
}

// match reports whether an atom is wanted. Without patterns, all are.
func (all patterns) match(predicate string, args []string) bool {
	return len(all) == 0 || slices.ContainsFunc(all[predicate], func(pattern []*parser.Expr) bool {
		if len(pattern) != len(args) {
			return len(pattern) == 0
		}
		for i, term := range pattern {
			want := term.Text
			if term.Kind == parser.Name && !logic.StartsConstant(term.Text) {
				want = args[slices.IndexFunc(pattern, func(first *parser.Expr) bool { return first.Text == term.Text })]
			}
			if args[i] != want {
				return false
			}
		}
		return true
	})
}
