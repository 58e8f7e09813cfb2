package learn

import (
	"fmt"
	"slices"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/logic"
)

// program declares every predicate, so that it can be asked about a database like
// those it was learned from.
func (t *theory) program(databases []*facts.Database) *blp.Program {
	p, signature := &blp.Program{}, databases[0].Signature
	for _, source := range signature.Types {
		declared := p.AddType(source.Name)
		// A database without the target's facts would not mention these values.
		if t.attributes[source.ID] && !t.isConstant(source) {
			for _, name := range constantsOf(databases, source).Names() {
				declared.AddMember(blp.Member{Name: logic.Unquote(name)})
			}
		}
	}
	for _, source := range signature.Predicates {
		pred := p.AddPredicate(&blp.Predicate{Name: source.Name})
		for _, arg := range source.Args {
			pred.Args = append(pred.Args, p.Types[arg.ID])
		}
	}
	target := p.Predicates[t.target.ID]
	target.Kind, target.States, target.Combine = blp.Discrete, blp.BooleanStates(), blp.NoisyOr
	head := blp.Atom{Pred: target}
	for v := range t.head.All() {
		head.Args = append(head.Args, variable(int(v)))
	}
	for i, r := range t.rules {
		c := &blp.Clause{Head: head, Body: t.literals(p, r.body), Rows: []blp.Row{{P: []float64{r.p, 1 - r.p}}}}
		comment := fmt.Sprintf("%.0f true, %.0f false", r.successes(), r.failures)
		if t.causes == PerGrounding || r.body.length == 0 {
			c.Comment, p.Clauses = comment, append(p.Clauses, c)
			continue
		}
		name := fmt.Sprintf("%s_%d", target.Name, i+1)
		for p.Predicate(name) != nil {
			name += "_"
		}
		cause := blp.Atom{Pred: p.AddPredicate(&blp.Predicate{Name: name, Args: target.Args}), Args: head.Args}
		p.Clauses = append(p.Clauses, &blp.Clause{Head: cause, Body: c.Body, Comment: comment}, c)
		c.Body = []blp.Literal{{Atom: cause}}
	}
	return p
}

func variable(number int) blp.Term {
	name := string(rune('A' + number%26))
	if number >= 26 {
		name += fmt.Sprint(number / 26)
	}
	return blp.Term{Name: name, Variable: true}
}

// literals spells a body, and gives a type to each head variable that no atom binds.
func (l *language) literals(p *blp.Program, b body) []blp.Literal {
	order := slices.Collect(l.head.All())
	term := func(v join.Arg) blp.Term {
		if !slices.Contains(order, v) {
			order = append(order, v)
		}
		return variable(slices.Index(order, v))
	}
	var atoms, tests []blp.Literal
	var bound join.Set
	for _, number := range b.literals() {
		t := l.templates[number]
		s, args := l.selections[t.selection], t.args
		if s.pred == nil {
			tests = append(tests, blp.Literal{Test: blp.Equal, Atom: blp.Atom{Args: []blp.Term{term(args[0]), {Name: logic.Unquote(s.constants[0])}}}})
			continue
		}
		a := blp.Atom{Pred: p.Predicates[s.pred.ID]}
		for _, constant := range s.constants {
			if constant == "" {
				a.Args, args = append(a.Args, term(args[0])), args[1:]
			} else {
				a.Args = append(a.Args, blp.Term{Name: logic.Unquote(constant)})
			}
		}
		atoms, bound = append(atoms, blp.Literal{Atom: a}), bound|t.vars
	}
	for v := range (l.head &^ bound).All() {
		atoms = append(atoms, blp.Literal{Test: blp.OfType, Type: p.Types[l.variables[v].ID], Atom: blp.Atom{Args: []blp.Term{term(v)}}})
	}
	return append(atoms, tests...)
}
