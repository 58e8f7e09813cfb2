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
		p.AddType(source.Name)
	}
	for _, source := range signature.Predicates {
		pred := p.AddPredicate(&blp.Predicate{Name: source.Name})
		for _, arg := range source.Args {
			pred.Args = append(pred.Args, p.Types[arg.ID])
		}
	}
	target := p.Predicates[t.target.ID]
	makeBayesian(target)
	t.addConstants(p, databases)
	standIns := t.addStandIns(p, databases)
	head := general(target)
	for i, r := range t.rules {
		body := t.literals(p, r.body)
		for k, literal := range body {
			if standIn := standIns[literal.Pred]; standIn != nil {
				body[k].Pred = standIn
			}
		}
		comment := fmt.Sprintf("%.0f true, %.0f false", r.successes(), r.failures)
		if t.causes == PerGrounding || r.body.length == 0 {
			p.Clauses = append(p.Clauses, causing(head, body, r.p, comment))
			continue
		}
		cause := general(addPredicate(p, fmt.Sprintf("%s_%d", target.Name, i+1), target.Args))
		definition := causing(cause, body, 1, comment)
		if len(definition.Rows) > 1 {
			makeBayesian(cause.Pred)
			definition.Fixed = true
		} else {
			definition.Rows = nil
		}
		p.Clauses = append(p.Clauses, definition, causing(head, []blp.Literal{{Atom: cause}}, r.p, ""))
	}
	return p
}

// addPredicate declares a logical predicate under a name that is free.
func addPredicate(p *blp.Program, name string, args []*blp.Type) *blp.Predicate {
	for p.Predicate(name) != nil {
		name += "_"
	}
	return p.AddPredicate(&blp.Predicate{Name: name, Args: args})
}

func makeBayesian(pred *blp.Predicate) {
	pred.Kind, pred.States, pred.Combine = blp.Discrete, blp.BooleanStates(), blp.NoisyOr
}

// general returns a predicate's atom over distinct variables.
func general(pred *blp.Predicate) blp.Atom {
	a := blp.Atom{Pred: pred}
	for v := range pred.Args {
		a.Args = append(a.Args, variable(v))
	}
	return a
}

// causing returns the clause that makes a head true with some probability if all its parents are.
func causing(head blp.Atom, body []blp.Literal, probability float64, comment string) *blp.Clause {
	c := &blp.Clause{Head: head, Body: body, Comment: comment, Rows: []blp.Row{{P: []float64{probability, 1 - probability}}}}
	for len(c.Rows) < 1<<len(c.Parents(blp.Discrete)) {
		c.Rows = append(c.Rows, blp.Row{P: []float64{0, 1}})
	}
	return c
}

// addConstants names, as facts, the constants of the target that evidence cannot be relied on
// to mention: those of attributes, and those that the training evidence does not mention.
func (t *theory) addConstants(p *blp.Program, databases []*facts.Database) {
	for arg, source := range t.target.Args {
		if slices.Contains(t.target.Args[:arg], source) {
			continue
		}
		var names facts.Domain
		for _, db := range databases {
			isMentioned := t.mentioned(db, source)
			for id, name := range db.Domains[source.ID].Names() {
				if t.attributes[source.ID] || !isMentioned[id] {
					names.Add(name)
				}
			}
		}
		if names.Len() == 0 {
			continue
		}
		known := addPredicate(p, "known_"+source.Name, []*blp.Type{p.Types[source.ID]})
		for _, name := range slices.Sorted(slices.Values(names.Names())) {
			p.Facts = append(p.Facts, blp.Atom{Pred: known, Args: []blp.Term{{Name: logic.Unquote(name)}}})
		}
	}
}

// mentioned marks the constants of a type that a database's evidence names.
func (l *language) mentioned(db *facts.Database, of *logic.Type) []bool {
	marks := make([]bool, db.Domains[of.ID].Len())
	for _, p := range db.Signature.Predicates {
		r := db.Relations[p.ID]
		for column, t := range p.Args {
			for _, table := range []*facts.Table{r.True, r.False, r.Unknown} {
				for row := 0; row < table.Len() && t == of && p != l.target; row++ {
					marks[table.Row(row)[column]] = true
				}
			}
		}
	}
	return marks
}

// addStandIns gives each predicate with unknown atoms a Bayesian one to take its place in
// bodies. That has a variable only for the atoms that are true or unknown.
func (t *theory) addStandIns(p *blp.Program, databases []*facts.Database) map[*blp.Predicate]*blp.Predicate {
	standIns := map[*blp.Predicate]*blp.Predicate{}
	for _, source := range t.incomplete(databases) {
		pred := p.Predicates[source.ID]
		unknown := addPredicate(p, pred.Name+blp.UnknownSuffix, pred.Args)
		holds := addPredicate(p, pred.Name+"_holds", pred.Args)
		makeBayesian(holds)
		sure := causing(general(holds), []blp.Literal{{Atom: general(pred)}}, 1, "")
		sure.Fixed = true
		p.Clauses = append(p.Clauses, sure, causing(general(holds), []blp.Literal{{Atom: general(unknown)}}, t.rates[source.ID], ""))
		standIns[pred] = holds
	}
	return standIns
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
