// Package blp reads and writes Bayesian logic programs (Kersting and De Raedt
// 2007). A program declares its types and predicates, and then lists facts,
// rules and Bayesian clauses:
//
//	type person.
//	logical met(person, person).
//	bayesian sick(person).
//	bayesian fever(person) combine noisy_or.
//
//	met(al, bo).
//	sick(P) | P: person ~ 0.2.
//	fever(P) | met(P, Q), sick(Q) ~ {true: 0.4; false: 0}.
//
//	fever(al) = true.
//	?- sick(bo).
//
// The packages below this one do the work: query answers queries, fit estimates
// parameters and learn finds clauses.
package blp

import (
	"slices"

	"github.com/athanor/athanor/logic"
)

// Program is a checked program. The zero value is empty and ready to use.
type Program struct {
	Types      []*Type
	Predicates []*Predicate
	// Clauses holds the logical rules and the Bayesian clauses.
	Clauses []*Clause
	Data

	types      map[string]*Type
	predicates map[string]*Predicate
}

// Data is what a file says about one world.
type Data struct {
	// Facts are ground logical atoms.
	Facts        []Atom
	Observations []Observation
	Queries      []Query
	// Closed marks the data of a .db file. In training, its Boolean atoms that
	// are neither observed nor Mentioned are false.
	Closed bool
	// Mentioned lists atoms that are neither facts nor observed. Their constants
	// belong to their types all the same.
	Mentioned []Atom
}

// Type is a set of terms.
type Type struct {
	Name string
	// Members is nil for an open type, which takes any term.
	Members []Member

	members map[memberKey]int
}

// Member is a constant of a type or, with arguments, a constructor of its terms.
type Member struct {
	Name string
	Args []*Type
}

type memberKey struct {
	name  string
	arity int
}

// Kind says what a predicate's atoms are.
type Kind uint8

// Logical atoms select groundings. The others are random variables.
const (
	Logical Kind = iota
	Discrete
	Real
)

// Combining is the rule that merges several groundings of one head.
type Combining string

// Without a rule, an atom may have only one grounding.
const (
	NoisyOr Combining = "noisy_or"
	Average Combining = "average"
)

// The states of a Boolean predicate.
const (
	True = iota
	False
)

// BooleanStates returns the names of True and False.
func BooleanStates() []string { return []string{"true", "false"} }

// Predicate is a declared relation.
type Predicate struct {
	// ID is the predicate's index in Program.Predicates.
	ID      int
	Name    string
	Args    []*Type
	Kind    Kind
	States  []string
	Combine Combining

	hasRules, isNegated bool
}

// UnknownSuffix follows the name of a logical predicate in that of another, which lists its
// unknown atoms. Where a program declares both, ?p(A) in a .db file is a fact of the second.
const UnknownSuffix = "_unknown"

// IsBoolean reports whether the predicate's states are True and False.
func (p *Predicate) IsBoolean() bool {
	return len(p.States) == 2 && p.States[True] == "true" && p.States[False] == "false"
}

// Term is a variable, a constant or a structured term. Name holds a constant's
// text without quotes.
type Term struct {
	Name     string
	Args     []Term
	Variable bool
}

// Anonymous is the variable that is a new one at each use.
const Anonymous = "_"

// IsGround reports whether the term has no variable.
func (t Term) IsGround() bool {
	return !t.Variable && !slices.ContainsFunc(t.Args, func(arg Term) bool { return !arg.IsGround() })
}

// EachVariable calls visit for every occurrence of a variable in the terms.
func EachVariable(terms []Term, visit func(name string)) {
	for _, t := range terms {
		if t.Variable {
			visit(t.Name)
		}
		EachVariable(t.Args, visit)
	}
}

// Atom is a predicate with its arguments.
type Atom struct {
	Pred *Predicate
	Args []Term
}

// Test is the form of a Literal.
type Test uint8

// The forms of a Literal. Only the first two have a predicate.
const (
	Holds   Test = iota // p(X)
	Fails               // not p(X)
	Equal               // X = Y
	Unequal             // X != Y
	OfType              // X: person
)

// Literal is one condition of a body.
type Literal struct {
	Test Test
	Atom
	// Type belongs to OfType.
	Type *Type
}

// Clause is a logical rule or a Bayesian clause, as its head's kind says.
type Clause struct {
	Head Atom
	Body []Literal
	// Rows has a distribution for each combination of the discrete parents'
	// states, the last parent fastest. It is nil if none has been given.
	Rows []Row
	// Fixed keeps the rows as they are when parameters are fitted.
	Fixed bool
	// Comment is written on a line above the clause.
	Comment string
	Pos     logic.Pos
}

// Row is the distribution of a head, given its discrete parents.
type Row struct {
	// P holds the probability of each state of a discrete head.
	P []float64
	// A real head is normal, with the mean Intercept plus each real parent
	// times its weight.
	Intercept float64
	Weights   []float64
	Variance  float64
}

// Parents returns the body's atoms of one kind.
func (c *Clause) Parents(kind Kind) []Atom {
	var parents []Atom
	for _, l := range c.Body {
		if l.Test == Holds && l.Pred.Kind == kind {
			parents = append(parents, l.Atom)
		}
	}
	return parents
}

// ParentSizes returns the number of states of each discrete parent.
func (c *Clause) ParentSizes() []int32 {
	var sizes []int32
	for _, parent := range c.Parents(Discrete) {
		sizes = append(sizes, int32(len(parent.Pred.States)))
	}
	return sizes
}

// Observation gives the value of a ground Bayesian atom: a number, or the index
// of a state.
type Observation struct {
	Atom
	Value float64
	Pos   logic.Pos
}

// Query asks for the distribution of some atoms. An atom with variables stands
// for each of its instances.
type Query struct {
	Atoms    []Atom
	Evidence []Observation
	Pos      logic.Pos
}

// Type returns the type of that name, or nil.
func (p *Program) Type(name string) *Type { return p.types[name] }

// Predicate returns the predicate of that name, or nil.
func (p *Program) Predicate(name string) *Predicate { return p.predicates[name] }

// AddType declares an open type whose name is not yet in use.
func (p *Program) AddType(name string) *Type {
	if p.types == nil {
		p.types = map[string]*Type{}
	}
	t := &Type{Name: name}
	p.Types, p.types[name] = append(p.Types, t), t
	return t
}

// addMember lists a member, and reports whether it is new.
func (t *Type) addMember(m Member) bool {
	key := memberKey{m.Name, len(m.Args)}
	if _, listed := t.members[key]; listed {
		return false
	}
	if t.members == nil {
		t.members = map[memberKey]int{}
	}
	t.members[key] = len(t.Members)
	t.Members = append(t.Members, m)
	return true
}

// ArgumentsOf returns the types of the arguments of a term that the type lists.
func (t *Type) ArgumentsOf(term Term) []*Type {
	return t.Members[t.members[memberKey{term.Name, len(term.Args)}]].Args
}

// AddPredicate declares a predicate whose name is not yet in use, and sets its ID.
func (p *Program) AddPredicate(pred *Predicate) *Predicate {
	if p.predicates == nil {
		p.predicates = map[string]*Predicate{}
	}
	pred.ID = len(p.Predicates)
	p.Predicates, p.predicates[pred.Name] = append(p.Predicates, pred), pred
	return pred
}

// With returns the data together with more.
func (d *Data) With(more ...*Data) *Data {
	all := &Data{}
	for _, part := range append([]*Data{d}, more...) {
		all.Facts = append(all.Facts, part.Facts...)
		all.Observations = append(all.Observations, part.Observations...)
		all.Queries = append(all.Queries, part.Queries...)
		all.Mentioned = append(all.Mentioned, part.Mentioned...)
		all.Closed = all.Closed || part.Closed
	}
	return all
}
