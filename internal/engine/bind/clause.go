package bind

import (
	"context"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/logic"
)

// Clause is a family of clauses in the numbering of one database.
type Clause struct {
	*family
	ctx context.Context
	// Domains holds the size of each variable's type.
	Domains  []int32
	Literals []Literal
	// Side is what a grounding must meet, whatever its atoms, to count as false:
	// its tests fail, its blocks are present and its slots name a member. The
	// size of an existential variable is 1 here.
	Side join.Query
	*slotting
	comparisons []comparison
	// factors is the table in Side, if any, that holds the values of a real-valued term.
	factors *facts.Table
}

// Literal is a predicate literal. With wide variables it is the disjunction of
// its instances over them.
type Literal struct {
	Pred    *logic.Predicate
	Negated bool
	Args    []join.Arg
	Wide    join.Set
}

// Universal returns the variables that are not wide.
func (l Literal) Universal() join.Set { return join.SetOf(l.Args...) &^ l.Wide }

// bindFamily numbers a family's constants. It returns nil if there are no groundings.
func (w *World) bindFamily(f *family) (*Clause, error) {
	if err := CheckVariables(len(f.clause.Vars)); err != nil {
		return nil, err
	}
	c := &Clause{family: f, ctx: w.Context}
	var existential join.Set
	for i, v := range f.clause.Vars {
		size := int32(w.DB.Domains[v.Type.ID].Len())
		if size == 0 {
			return nil, nil
		}
		c.Domains = append(c.Domains, size)
		if v.Existential {
			existential |= join.SetOf(join.Arg(i))
			size = 1
		}
		c.Side.Sizes = append(c.Side.Sizes, size)
	}
	for _, source := range f.clause.Literals {
		if source.Test != nil {
			w.bindTest(c, source)
			continue
		}
		c.addLiteral(w.bindLiteral(source, existential))
	}
	for _, l := range c.Literals {
		w.requireBlock(c, l)
	}
	c.bindWindows()
	w.bindSlots(c)
	return c, w.bindFactor(c)
}

func (w *World) bindLiteral(source logic.Literal, existential join.Set) Literal {
	l := Literal{Pred: source.Pred, Negated: source.Negated, Args: make([]join.Arg, len(source.Args))}
	for i, term := range source.Args {
		l.Args[i] = join.Arg(term.Var)
		if !term.IsVar() {
			l.Args[i] = join.Const(w.constant(l.Pred.Args[i], term.Constant))
		}
	}
	l.Wide = join.SetOf(l.Args...) & existential
	return l
}

// requireBlock drops the groundings in which a literal's block is missing.
func (w *World) requireBlock(c *Clause, l Literal) {
	present := w.Relations[l.Pred.ID].present
	if present == nil {
		return
	}
	key := Literal{Wide: l.Wide}
	for _, column := range l.Pred.KeyArgs() {
		key.Args = append(key.Args, l.Args[column])
	}
	c.Side.Atoms = append(c.Side.Atoms, c.Every(key, AtomSet{Table: present}))
}

// BindClause binds a clause that need not be in the program. It counts towards
// weight 0, and is nil if it has no groundings.
func (w *World) BindClause(clause *logic.Clause) (*Clause, error) {
	return w.bindFamily(familyOfOne(logic.Feature{Scale: 1, Clause: clause}))
}

// addLiteral spells out an existential over a block's values, so that no literal
// holds two atoms of one block.
func (c *Clause) addLiteral(l Literal) {
	for _, column := range l.Pred.Exclusive {
		spelled := l.Args[column]
		if !l.Wide.Has(spelled) {
			continue
		}
		for value := range c.Domains[spelled] {
			args := join.SubstituteArgs(l.Args, func(v join.Arg) join.Arg {
				if v == spelled {
					return join.Const(value)
				}
				return v
			})
			c.addLiteral(Literal{l.Pred, l.Negated, args, l.Wide &^ join.SetOf(spelled)})
		}
		return
	}
	c.Literals = append(c.Literals, l)
}

// Every returns the atom that holds if all of a literal's instances are in a set.
func (c *Clause) Every(l Literal, set AtomSet) join.Atom {
	switch {
	case join.SetOf(l.Args...)&l.Wide == 0:
		return join.Atom{Table: set.Table, Args: l.Args, Negated: set.Complement}
	case set.Complement:
		return c.Witnessed(l, set.Table, 0)
	}
	return c.Witnessed(l, set.Table, c.Instances(l))
}

// Instances returns the number of ground literals in a wide literal.
func (c *Clause) Instances(l Literal) float64 {
	count := 1.0
	for v := range (join.SetOf(l.Args...) & l.Wide).All() {
		count *= float64(c.Domains[v])
	}
	return count
}

// Witnessed returns the atom that holds if exactly count of a wide literal's
// instances are in a table.
func (c *Clause) Witnessed(l Literal, table *facts.Table, count float64) join.Atom {
	args := slices.Collect(l.Universal().All())
	matches := join.Query{Sizes: c.Domains, Atoms: []join.Atom{{Table: table, Args: l.Args}}}
	counts := join.Compile(c.ctx, matches, 0, 0).Tabulate(c.Domains, args)
	chosen := facts.NewTable(len(args))
	for row := range counts.Len() {
		if count == 0 || counts.Weight(row) == count {
			chosen.Add(counts.Row(row))
		}
	}
	return join.Atom{Table: chosen, Args: args, Negated: count == 0}
}

// IsFalse returns the atom that holds where the evidence makes a literal false.
func (w *World) IsFalse(c *Clause, l Literal) join.Atom {
	r := &w.Relations[l.Pred.ID]
	if l.Negated {
		return c.Every(l, AtomSet{Table: r.Truth})
	}
	return c.Every(l, r.Possible.not())
}

// MayBeFalse returns the atom that holds unless the evidence makes a literal true.
func (w *World) MayBeFalse(c *Clause, l Literal) join.Atom {
	r := &w.Relations[l.Pred.ID]
	if l.Negated {
		return c.Every(l, r.Possible)
	}
	return c.Every(l, AtomSet{r.Truth, true})
}

// Where returns the clause's side conditions with one more atom for each literal.
func (c *Clause) Where(atomFor func(i int, l Literal) join.Atom) join.Query {
	q := c.Side
	q.Atoms = slices.Clone(q.Atoms)
	for i, l := range c.Literals {
		q.Atoms = append(q.Atoms, atomFor(i, l))
	}
	return q
}

// falseGroundings returns the query for the groundings that the evidence breaks.
func (w *World) falseGroundings(c *Clause) join.Query {
	return c.Where(func(_ int, l Literal) join.Atom { return w.IsFalse(c, l) })
}

// IsTransitive reports whether some clause ties three atoms of a relation on one
// type together, as transitivity and its variants do.
func (w *World) IsTransitive(pred *logic.Predicate) bool {
	if len(pred.Args) != 2 || pred.Args[0] != pred.Args[1] || pred.HasBlocks() {
		return false
	}
	return slices.ContainsFunc(w.ClausesOf(pred), func(c *Clause) bool {
		own := 0
		for _, l := range c.Literals {
			if l.Pred == pred {
				own++
			}
		}
		return own >= 3
	})
}

// EachInstance visits the atoms of a literal for all values of the wide variables.
func (c *Clause) EachInstance(l Literal, wide join.Set, binding, scratch []int32, visit func(args []int32)) {
	if wide == 0 {
		visit(join.Values(scratch[:0], l.Args, binding))
		return
	}
	v := wide.Lowest()
	for binding[v] = 0; binding[v] < c.Domains[v]; binding[v]++ {
		c.EachInstance(l, wide&^join.SetOf(v), binding, scratch, visit)
	}
}

// Match binds a literal's variables to make it name an atom, and reports whether it can.
func (l Literal) Match(atom, binding []int32) bool {
	for column, arg := range l.Args {
		if arg.IsVar() {
			binding[arg] = atom[column]
		}
	}
	var named [8]int32
	return slices.Equal(join.Values(named[:0], l.Args, binding), atom)
}
