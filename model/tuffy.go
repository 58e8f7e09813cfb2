package model

import (
	"context"
	"slices"
	"strings"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
)

// splitVariables gives a variable that fills arguments of several types a twin for each
// further type, and makes the formula hold unless they are the same constant. Tuffy joins
// constants by name, whatever their types.
func (l *loader) splitVariables(body *parser.Expr) *parser.Expr {
	type twin struct {
		variable string
		of       *logic.Type
	}
	first, twins := map[string]*logic.Type{}, map[twin]string{}
	var identities []*parser.Expr
	split := replaced(body, func(e *parser.Expr) *parser.Expr {
		p := l.Signature.Predicate(e.Text)
		if e.Kind == parser.Quantifier && slices.ContainsFunc(e.Args, isVariable) {
			for _, bound := range e.Args[:len(e.Args)-1] {
				twins[twin{variable: bound.Text}] = bound.Text
			}
		}
		if e.Kind != parser.Call || p == nil || len(p.Args) != len(e.Args) {
			return nil
		}
		atom := *e
		atom.Args = slices.Clone(e.Args)
		for i, arg := range e.Args {
			own := twin{arg.Text, p.Args[i]}
			if _, isBound := twins[twin{variable: arg.Text}]; isBound || !isVariable(arg) {
				continue
			}
			if first[arg.Text] == nil {
				first[arg.Text] = own.of
			}
			if first[arg.Text] == own.of {
				continue
			}
			if twins[own] == "" {
				twins[own] = freshName(arg.Text+"_"+own.of.Name, body)
				left, right := name(arg.Text, arg.At), name(twins[own], arg.At)
				left.Type, right.Type = first[arg.Text].Name, own.of.Name
				identities = append(identities, infix("=", left, right))
			}
			atom.Args[i] = name(twins[own], arg.At)
		}
		return &atom
	})
	if len(identities) == 0 {
		return body
	}
	return infix("=>", infix("^", identities...), split)
}

// rule adds facts to each database: its head is true wherever the evidence makes its body
// so. The head of a scoping rule is in the predicate that holds the scope.
type rule struct {
	vars []logic.Variable
	head logic.Literal
	body []logic.Literal
	// scoped is the predicate whose other atoms are false, if any.
	scoped *logic.Predicate
	// text reads back as the rule.
	text string
	at   parser.Place
}

// scopePrefix turns a predicate's name into that of its scope.
const scopePrefix = "isInScopeOf"

func (l *loader) addRule(s *parser.Statement) error {
	head, operator := s.Body.Args[0], s.Body.Text
	if s.Weighted || s.Factor != nil {
		return s.At.Errorf("a rule with %s takes no weight", operator)
	}
	alone, err := l.checker.formula(l, &parser.Statement{At: s.At, Body: group(head)})
	if err != nil {
		return err
	}
	f, err := l.checker.formula(l, &parser.Statement{At: s.At, Body: infix("=>", head, s.Body.Args[1])})
	if err != nil {
		return err
	}
	parts := f.Sentence.Body.Operands
	r := rule{vars: f.Sentence.Vars, head: parts[0].Literal, at: s.At}
	if r.head.Pred == nil || len(f.Holes) > 0 || !r.addConjuncts(parts[1]) || slices.ContainsFunc(r.head.Args, isComputed) {
		return s.At.Errorf("a rule has one atom before %s, and after it literals and comparisons that are joined by commas", operator)
	}
	if r.head.Pred.IsFunction || r.head.Pred.HasBlocks() && operator == parser.Defines {
		return s.At.Errorf("a rule cannot give facts to %s, which allows only one value", r.head.Pred.Declaration())
	}
	r.text = alone.Text + " " + operator + strings.TrimPrefix(f.Text, alone.Text+" =>") + "."
	if operator == parser.Scopes {
		if err := l.declareScope(&r); err != nil {
			return err
		}
	}
	l.rules = append(l.rules, r)
	return nil
}

func isComputed(t logic.Term) bool { return t.Func != nil }

// addConjuncts reports false if f is no conjunction of plain literals.
func (r *rule) addConjuncts(f *logic.Formula) bool {
	if f.Op == logic.And {
		return !slices.ContainsFunc(f.Operands, func(operand *logic.Formula) bool { return !r.addConjuncts(operand) })
	}
	negated := false
	for ; f.Op == logic.Not; f = f.Operands[0] {
		negated = !negated
	}
	literal := f.Literal
	literal.Negated = literal.Negated != negated
	r.body = append(r.body, literal)
	return f.Op == logic.Atom && !slices.ContainsFunc(literal.Args, func(t logic.Term) bool {
		return isComputed(t) && (literal.Pred != nil || t.Func.Apply == nil)
	})
}

// declareScope points a scoping rule at the predicate that holds the scope. A hard formula
// keeps learning, which opens whole predicates, within it.
func (l *loader) declareScope(r *rule) error {
	r.scoped = r.head.Pred
	d := declaration{name: scopePrefix + r.scoped.Name, at: r.at}
	for _, t := range r.scoped.Args {
		d.types = append(d.types, t.Name)
	}
	isNew := l.Signature.Predicate(d.name) == nil
	scope, err := l.declare(d)
	if err != nil {
		return err
	}
	r.head.Pred, scope.IsDerived = scope, true
	if !isNew {
		return nil
	}
	return l.addHard(infix("=>", generalAtom(r.scoped.Name, len(d.types), r.at), generalAtom(d.name, len(d.types), r.at)))
}

// applyRules adds to a view what the rules derive. As in Tuffy, each is applied once, in
// order, and the scoping rules come last.
func (m *MLN) applyRules(ctx context.Context, view *facts.Database) error {
	for _, scoping := range []bool{false, true} {
		for _, r := range m.rules {
			if scoping != (r.scoped != nil) {
				continue
			}
			if err := r.apply(ctx, view); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func (r *rule) apply(ctx context.Context, view *facts.Database) error {
	if len(r.vars) > join.MaxVars {
		return r.at.Errorf("the rule has more than the limit of %d variables", join.MaxVars)
	}
	q := join.Query{}
	for _, v := range r.vars {
		q.Sizes = append(q.Sizes, int32(view.Domains[v.Type.ID].Len()))
	}
	for _, l := range r.body {
		if l.Pred != nil {
			q.Atoms = append(q.Atoms, join.Atom{Table: view.Relations[l.Pred.ID].True, Args: joinArgs(view, l), Negated: l.Negated})
		} else {
			q.Filters = append(q.Filters, r.filter(view, l))
		}
	}
	head := joinArgs(view, r.head)
	plan := join.Compile(ctx, q, 0, join.SetOf(head...))
	if plan.Work > join.MaxWork {
		return r.at.Errorf("about %.2g groundings of the rule would have to be visited, and the limit is %.0g", plan.Work, join.MaxWork)
	}
	relation, derived := &view.Relations[r.head.Pred.ID], facts.NewTable(len(head))
	binding, atom := make([]int32, len(r.vars)), make([]int32, 0, len(head))
	var full error
	plan.Each(binding, func(float64) bool {
		atom = join.Values(atom[:0], head, binding)
		if relation.False.Has(atom) || relation.Unknown.Has(atom) {
			return true
		}
		if _, isNew := derived.Add(atom); isNew && derived.Len()%factsPerCheck == 0 {
			full = memory.Check(2*float64(derived.Len()*len(head))*bytesPerFact, "going on after %d atoms of the rule", derived.Len())
		}
		return full == nil
	})
	if full != nil {
		return r.at.Errorf("%w", full)
	}
	relation.True = facts.Union(relation.True, derived)
	if r.scoped != nil {
		listed := view.Relations[r.scoped.ID]
		relation.True = facts.Union(relation.True, facts.Union(listed.True, listed.Unknown))
	}
	return nil
}

func joinArgs(db *facts.Database, l logic.Literal) []join.Arg {
	args := make([]join.Arg, len(l.Args))
	for i, t := range l.Args {
		args[i] = join.Arg(t.Var)
		if !t.IsVar() {
			args[i] = join.Const(db.Domains[l.Pred.Args[i].ID].Find(t.Constant))
		}
	}
	return args
}

func (r *rule) filter(db *facts.Database, test logic.Literal) join.Filter {
	var vars []join.Arg
	for _, t := range test.Args {
		t.EachVar(func(v int) { vars = append(vars, join.Arg(v)) })
	}
	return join.Filter{Args: vars, Holds: func(args []join.Arg, binding []int32) bool {
		return test.Holds(func(v int) string {
			return db.Domains[r.vars[v].Type.ID].Name(args[slices.Index(vars, join.Arg(v))].Value(binding))
		})
	}}
}

// keepInScope leaves an open predicate only the unknown atoms that its scope has.
func keepInScope(view *facts.Database, p *logic.Predicate) {
	r, scope := &view.Relations[p.ID], view.Signature.Predicate(scopePrefix+p.Name)
	if !r.Open || scope == nil || !scope.IsDerived {
		return
	}
	r.Open, r.Unknown = false, facts.NewTable(len(p.Args))
	atoms := view.Relations[scope.ID].True
	for row := range atoms.Len() {
		if atom := atoms.Row(row); !r.True.Has(atom) && !r.False.Has(atom) {
			r.Unknown.Add(atom)
		}
	}
}
