package model

import (
	"io"
	"slices"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
	"github.com/athanor/athanor/progress"
)

// checkDialect refuses a dialect that does not exist.
func (o *Options) checkDialect() error {
	if o.Dialect == "" || slices.Contains(parser.Dialects(), o.Dialect) {
		return nil
	}
	return logic.OptionErrorf("Options.Dialect", "Options.Dialect is %q, but the dialects are %v", o.Dialect, parser.Dialects())
}

func (l *loader) readQueriesFrom(r io.Reader, file string) error {
	return l.dialect.ReadQueries(r, file, l.questionMarks, l.addQuery)
}

// addFormula adds a formula with the meaning that it has in its dialect.
func (l *loader) addFormula(s *parser.Statement) error {
	var weight *amount
	var err error
	if s.Amount != nil {
		weight, err = l.checkAmount(s.Amount)
		if err != nil {
			return err
		}
	}
	switch s.Dialect {
	case parser.Tuffy:
		s.Body = l.splitVariables(s.Body)
		if s.Factor != nil {
			s.Body = group(s.Body)
		}
	case parser.LoMRF:
		s.Body = l.withAlchemyBuiltins(s.Body)
	}
	f, err := l.checker.formula(l, s)
	if err != nil {
		return err
	}
	f.DropsTautologies = s.Dialect == parser.LoMRF
	if s.Dialect == parser.Pracmln || s.Dialect == parser.Tuffy {
		weighWhole(f)
	}
	if err := applyUnique(f, s); err != nil {
		return err
	}
	switch {
	case weight == nil:
	case weight.sizes != nil:
		l.sized[f] = weight
	default:
		f.Weight, err = weight.value(nil)
	}
	if err != nil {
		return err
	}
	return l.add(f)
}

// weighWhole puts brackets around a formula whose weight would otherwise be divided.
func weighWhole(f *cnf.Formula) {
	if body := f.Sentence.Body; f.Kind == cnf.Hard || f.Bracketed || isClause(body, false) || isClause(body, true) {
		return
	}
	f.Bracketed, f.Text = true, "["+f.Text+"]"
	for i := range f.Holes {
		f.Holes[i].From++
		f.Holes[i].To++
	}
}

// isClause reports whether a formula, or its negation, is a disjunction of literals.
// Such a formula is counted whole as it stands.
func isClause(f *logic.Formula, negated bool) bool {
	switch {
	case f.Op == logic.Atom:
		return true
	case f.Op == logic.Not:
		return isClause(f.Operands[0], !negated)
	case f.Op == logic.Implies:
		return !negated && isClause(f.Operands[0], true) && isClause(f.Operands[1], false)
	case f.Op == logic.Or && !negated, f.Op == logic.And && negated:
		return !slices.ContainsFunc(f.Operands, func(operand *logic.Formula) bool { return !isClause(operand, negated) })
	}
	return false
}

// noteMeaning says in one line where the answers to the queries may differ from those of the
// tool that the model was plainly written for.
func (l *loader) noteMeaning(theory *cnf.Theory) {
	var closed []string // only because they have facts
	for _, p := range l.Signature.Predicates {
		isQueried := slices.ContainsFunc(l.queries, func(q Query) bool {
			return slices.ContainsFunc(q.Literals, func(literal logic.Literal) bool { return literal.Pred == p })
		})
		isClosed := p.IsAlwaysEvidence() || p.HasBlocks() || slices.Contains(l.starred, p) || slices.Contains(l.comments.ClosedWorld, p.Name)
		if len(l.queries) > 0 && !isQueried && !isClosed && l.databases[0].Relations[p.ID].Len() > 0 {
			closed = append(closed, p.Name)
		}
	}
	isDivided := func(b cnf.Block) bool { return b.Kind != cnf.Hard && len(b.Shares) > 1 }
	switch log := l.options.Log; {
	case l.dialect == parser.Pracmln && len(closed) > 0:
		log.Notef("Unlisted atoms of %s are false, as with pracmln's option cw, unless Assumptions.Open names them.", progress.Some(closed))
	case l.dialect != "" && l.dialect != parser.Alchemy:
	case len(l.starred) > 0 && len(closed) > 0:
		log.Warnf("the model looks like Tuffy's, where unlisted atoms of %s would be unknown, not false; for that meaning, give Options.Dialect tuffy", progress.Some(closed))
	case l.comments.ByPracmln && slices.ContainsFunc(theory.Blocks, isDivided):
		log.Warnf("the model looks like pracmln's, where a weight is not divided among a formula's clauses; for that meaning, give Options.Dialect pracmln")
	}
}
