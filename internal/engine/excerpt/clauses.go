package excerpt

import (
	"math/bits"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/logic"
)

// variables is a set of a clause's variables.
type variables uint64

const maxVariables = 64

func (s variables) has(v int) bool { return s>>v&1 == 1 }
func (s variables) lowest() int    { return bits.TrailingZeros64(uint64(s)) }

type clause struct {
	*logic.Clause
	// features holds, for each row of the first literal's members or else once, those that the clause stands for.
	features  [][]int
	literals  []literal
	universal variables
}

type literal struct {
	logic.Literal
	// constants holds the numbers of a predicate's arguments, with facts.Any for a variable.
	constants []int32
	// A literal with wide variables is the disjunction of its instances over them.
	vars, wide variables
	// members is set in the literal that chooses a member of a family, and that is false for its rows.
	members *facts.Table
}

type occurrence struct {
	*clause
	literal *literal
}

// number compiles the clauses, unless the constants still have their numbers.
func (f *Finder) number() {
	if f.all != nil && slices.Equal(f.domains, f.db.Domains) {
		return
	}
	f.domains, f.hardClauses = slices.Clone(f.db.Domains), nil
	f.all = make([][]occurrence, len(f.db.Relations))
	f.ofHard = make([][]occurrence, len(f.db.Relations))
	for _, family := range f.families() {
		c, isHard := f.compile(family), f.hard[f.features[family[0]].Weight]
		if isHard {
			f.hardClauses = append(f.hardClauses, c)
		}
		for j := range c.literals {
			l := &c.literals[j]
			if l.Pred == nil {
				continue
			}
			f.all[l.Pred.ID] = append(f.all[l.Pred.ID], occurrence{c, l})
			if isHard {
				f.ofHard[l.Pred.ID] = append(f.ofHard[l.Pred.ID], occurrence{c, l})
			}
		}
	}
}

// families groups the features that differ only in constants, as a learned file's thousands do.
func (f *Finder) families() (families [][]int) {
	type kind struct {
		shape  string
		isHard bool
	}
	numbers := map[kind]int{}
	for i, feature := range f.features {
		key := kind{bind.Shape(feature.Clause), f.hard[feature.Weight]}
		number, isKnown := numbers[key]
		if !isKnown || len(feature.Clause.Vars)+len(f.constantsOf(feature.Clause)) > maxVariables {
			number, families = len(families), append(families, nil)
			numbers[key] = number
		}
		families[number] = append(families[number], i)
	}
	return families
}

// constantsOf numbers the constants in a clause's predicates.
func (f *Finder) constantsOf(c *logic.Clause) (constants []int32) {
	for _, l := range c.Literals {
		for column, term := range l.Args {
			if l.Pred != nil && !term.IsVar() {
				constants = append(constants, f.db.Domains[l.Pred.Args[column].ID].Find(term.Constant))
			}
		}
	}
	return constants
}

// generalise puts a new variable for each of those constants, and returns the variables.
func generalise(c *logic.Clause) (general *logic.Clause, slots []logic.Term) {
	general = &logic.Clause{Vars: slices.Clone(c.Vars)}
	for _, l := range c.Literals {
		l.Args = slices.Clone(l.Args)
		for column, term := range l.Args {
			if l.Pred != nil && !term.IsVar() {
				l.Args[column] = logic.Var(len(general.Vars))
				slots = append(slots, l.Args[column])
				general.Vars = append(general.Vars, logic.Variable{Type: l.Pred.Args[column]})
			}
		}
		general.Literals = append(general.Literals, l)
	}
	return general, slots
}

// compile makes one clause of a family, so that the facts lead to the members that apply.
func (f *Finder) compile(family []int) *clause {
	c := &clause{Clause: f.features[family[0]].Clause, features: [][]int{family}}
	if len(family) > 1 {
		var slots []logic.Term
		c.Clause, slots = generalise(c.Clause)
		choice := f.compileLiteral(logic.Literal{Args: slots})
		choice.constants, choice.members = slices.Repeat([]int32{facts.Any}, len(slots)), facts.NewTable(len(slots))
		c.literals, c.features = []literal{choice}, nil
		for _, feature := range family {
			row, isNew := choice.members.Add(f.constantsOf(f.features[feature].Clause))
			if isNew {
				c.features = append(c.features, nil)
			}
			c.features[row] = append(c.features[row], feature)
		}
	}
	for v, variable := range c.Vars {
		if !variable.Existential {
			c.universal |= 1 << v
		}
	}
	for _, source := range c.Literals {
		l := f.compileLiteral(source)
		l.wide = l.vars &^ c.universal
		c.literals = append(c.literals, l)
	}
	return c
}

func (f *Finder) compileLiteral(source logic.Literal) literal {
	l := literal{Literal: source}
	for column, term := range source.Args {
		term.EachVar(func(v int) { l.vars |= 1 << v })
		switch {
		case source.Pred == nil:
		case term.IsVar():
			l.constants = append(l.constants, facts.Any)
		default:
			l.constants = append(l.constants, f.db.Domains[source.Pred.Args[column].ID].Find(term.Constant))
		}
	}
	return l
}
