// Package support explores the least Herbrand model of a Bayesian logic program
// on demand, and builds the support network of some of its atoms: those atoms and
// all their ancestors. The model may be infinite.
package support

import (
	"context"
	"slices"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/logic"
)

// Model holds what has been proved of a program and its data. It is not safe for
// concurrent use.
type Model struct {
	terms
	prover
	// relations is indexed by predicate.
	relations []*relation
	// members holds the relation of each type that a body asks about.
	members map[*blp.Type]*relation
	// networks counts the builders so far.
	networks int32
}

// relation is a predicate or a type.
type relation struct {
	pred   *blp.Predicate
	isType bool
	// direct marks a logical relation whose rules are single joins over facts.
	direct bool
	facts  *facts.Table
	rules  []*rule
	// calls holds the arguments of each goal, row by row.
	calls *facts.Table
	goals []*goal
}

func newRelation(pred *blp.Predicate) *relation {
	return &relation{pred: pred, facts: facts.NewTable(len(pred.Args)), calls: facts.NewTable(len(pred.Args))}
}

// rule is a clause with numbered variables and terms.
type rule struct {
	// clause is nil for the rules that stand for facts and types.
	clause *blp.Clause
	head   []pattern
	body   []literal
	vars   int
	// parents lists the discrete parents, of which there are so many, and then the real ones.
	parents  []literal
	discrete int
	plans    map[join.Set][]step
}

type literal struct {
	test     blp.Test
	relation *relation
	args     []pattern
	// table holds all the relation's atoms, or is nil if some must be proved.
	table *facts.Table
}

func (l literal) isCall() bool { return l.test == blp.Holds && l.table == nil }

// New prepares a program with the facts of some data, in place of its own. The
// context bounds all later work.
func New(ctx context.Context, program *blp.Program, data *blp.Data) *Model {
	m := &Model{members: map[*blp.Type]*relation{}, prover: prover{ctx: ctx, answered: facts.NewTable(2)}}
	for _, pred := range program.Predicates {
		m.relations = append(m.relations, newRelation(pred))
	}
	for _, c := range program.Clauses {
		for _, l := range c.Body {
			if l.Test == blp.OfType {
				m.addType(l.Type)
			}
		}
	}
	var tuple []int32
	for _, fact := range data.Facts {
		tuple = m.number(tuple[:0], fact.Args)
		m.relations[fact.Pred.ID].facts.Add(tuple)
		m.enrol(fact.Args, fact.Pred.Args)
	}
	for _, o := range data.Observations {
		m.enrol(o.Args, o.Pred.Args)
	}
	for _, a := range data.Mentioned {
		m.enrol(a.Args, a.Pred.Args)
	}
	for _, c := range program.Clauses {
		m.enrol(c.Head.Args, c.Head.Pred.Args)
		for _, l := range c.Body {
			if l.Pred != nil {
				m.enrol(l.Args, l.Pred.Args)
			}
		}
	}
	for _, c := range program.Clauses {
		head := m.relations[c.Head.Pred.ID]
		head.rules = append(head.rules, m.compile(c))
	}
	m.link()
	m.givenTerms = len(m.shapes)
	return m
}

// addType makes a relation of a type. Each constructor gives it a rule.
func (m *Model) addType(t *blp.Type) *relation {
	if known := m.members[t]; known != nil {
		return known
	}
	r := newRelation(&blp.Predicate{Name: t.Name, Args: []*blp.Type{t}})
	m.members[t], r.isType = r, true
	for _, member := range t.Members {
		functor := m.constant(member.Name)
		if len(member.Args) == 0 {
			r.facts.Add([]int32{functor})
			continue
		}
		args := freshVariables(len(member.Args))
		constructor := &rule{head: []pattern{{join.Const(functor), args, varsOf(args)}}, vars: len(args)}
		for i, inner := range member.Args {
			constructor.body = append(constructor.body, literal{relation: m.addType(inner), args: args[i : i+1]})
		}
		r.rules = append(r.rules, constructor)
	}
	return r
}

func freshVariables(n int) []pattern {
	var s scope
	patterns := make([]pattern, n)
	for i := range patterns {
		patterns[i] = s.variable(blp.Anonymous)
	}
	return patterns
}

// enrol makes ground terms members of the open types that they stand in for.
func (m *Model) enrol(args []blp.Term, types []*blp.Type) {
	if len(m.members) == 0 {
		return
	}
	for i, t := range types {
		if t.Members != nil {
			if len(args[i].Args) > 0 {
				m.enrol(args[i].Args, t.ArgumentsOf(args[i]))
			}
		} else if r := m.members[t]; r != nil && args[i].IsGround() {
			var id [1]int32
			r.facts.Add(m.number(id[:0], args[i:i+1]))
		}
	}
}

func (m *Model) compile(c *blp.Clause) *rule {
	var s scope
	r := &rule{clause: c, head: m.patterns(&s, c.Head.Args)}
	var reals []literal
	for _, l := range c.Body {
		compiled, args := literal{test: l.Test}, l.Args
		switch l.Test {
		case blp.OfType:
			compiled = literal{relation: m.members[l.Type]}
		case blp.Holds:
			compiled.relation = m.relations[l.Pred.ID]
		case blp.Fails:
			// "not p(X, _)" asks about the other columns alone.
			var columns []int
			args = nil
			for i, arg := range l.Args {
				if !arg.Variable || arg.Name != blp.Anonymous {
					columns, args = append(columns, i), append(args, arg)
				}
			}
			compiled.table = m.relations[l.Pred.ID].facts.Project(columns)
		}
		compiled.args = m.patterns(&s, args)
		r.body = append(r.body, compiled)
		if l.Test == blp.Holds && l.Pred.Kind == blp.Discrete {
			r.parents = append(r.parents, compiled)
		} else if l.Test == blp.Holds && l.Pred.Kind == blp.Real {
			reals = append(reals, compiled)
		}
	}
	r.vars, r.discrete, r.parents = s.count, len(r.parents), append(r.parents, reals...)
	return r
}

// link lets literals read facts directly where that is all there is to prove,
// and gives every relation with facts a rule that lists them.
func (m *Model) link() {
	all := slices.Clone(m.relations)
	for _, r := range m.members {
		all = append(all, r)
	}
	for _, r := range all {
		for _, rule := range r.rules {
			for i, l := range rule.body {
				flat := !slices.ContainsFunc(l.args, func(p pattern) bool { return p.args != nil })
				if l.relation != nil && l.relation.rules == nil && flat {
					rule.body[i].table = l.relation.facts
				}
			}
		}
	}
	for _, r := range all {
		if r.facts.Len() > 0 {
			args := freshVariables(r.facts.Arity())
			r.rules = append(r.rules, &rule{head: args, vars: len(args), body: []literal{{relation: r, args: args, table: r.facts}}})
		}
		r.direct = r.pred.Kind == blp.Logical && !slices.ContainsFunc(r.rules, func(rule *rule) bool {
			return slices.ContainsFunc(rule.body, literal.isCall)
		})
	}
}

// Instances returns the atoms of the model that match an atom with variables, in
// the order in which their constants first appear. Errors point to pos.
func (m *Model) Instances(a blp.Atom, pos logic.Pos) ([]blp.Atom, error) {
	var s scope
	patterns := m.patterns(&s, a.Args)
	if s.count > join.MaxVars {
		return nil, logic.Errorf(pos, "the query has more than the limit of %d variables", join.MaxVars)
	}
	var doubtful string
	blp.EachVariable(a.Args, func(name string) {
		if len(name) > 1 && m.hasConstant(name) {
			doubtful = name
		}
	})
	if doubtful != "" {
		return nil, logic.Errorf(pos, "%s is a variable here but a constant in the data; write \"%[1]s\" in quotes, or rename the variable", doubtful)
	}
	binding := make([]int32, s.count)
	g := m.goal(m.relations[a.Pred.ID], m.build(nil, patterns, binding, 0))
	if err := m.complete(g); err != nil {
		return nil, err
	}
	answers := slices.Clone(g.answers)
	slices.SortFunc(answers, func(a, b *goal) int { return slices.Compare(a.args(), b.args()) })
	var atoms []blp.Atom
	for _, answer := range answers {
		if _, ok := m.match(patterns, answer.args(), binding, 0); ok {
			atoms = append(atoms, m.atom(answer))
		}
	}
	return atoms, nil
}

func (m *Model) atom(g *goal) blp.Atom {
	return blp.Atom{Pred: g.relation.pred, Args: m.spell(g.args())}
}
