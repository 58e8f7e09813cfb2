package ground

import (
	"context"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/logic"
)

// boundClause is a family of clauses in the numbering of one database.
type boundClause struct {
	*family
	ctx context.Context
	// domains holds the size of each variable's type.
	domains  []int32
	literals []literal
	// side is what a grounding must meet, whatever its atoms, to count as false:
	// its tests fail, its blocks are present and its slots name a member. The
	// size of an existential variable is 1 here.
	side  join.Query
	slots []join.Arg
	// memberRows finds the member for a choice of the slots.
	memberRows *facts.Table
	rowMembers []member
}

// literal is a predicate literal. With wide variables it is the disjunction of
// its instances over them.
type literal struct {
	pred    *logic.Predicate
	negated bool
	args    []join.Arg
	wide    join.Set
}

func (l literal) universal() join.Set { return join.SetOf(l.args...) &^ l.wide }

// bind numbers a family's constants. It returns nil if there are no groundings.
func (w *world) bind(f *family) (*boundClause, error) {
	if err := checkVariables(len(f.clause.Vars)); err != nil {
		return nil, err
	}
	c := &boundClause{family: f, ctx: w.ctx}
	var existential join.Set
	for i, v := range f.clause.Vars {
		size := int32(w.db.Domains[v.Type.ID].Len())
		if size == 0 {
			return nil, nil
		}
		c.domains = append(c.domains, size)
		if v.Existential {
			existential |= join.SetOf(join.Arg(i))
			size = 1
		}
		c.side.Sizes = append(c.side.Sizes, size)
	}
	for _, source := range f.clause.Literals {
		if source.Test != nil {
			w.bindTest(c, source)
			continue
		}
		l := literal{pred: source.Pred, negated: source.Negated, args: make([]join.Arg, len(source.Args))}
		for i, term := range source.Args {
			if l.args[i] = join.Arg(term.Var); !term.IsVar() {
				l.args[i] = join.Const(w.constant(l.pred.Args[i], term.Constant))
			}
		}
		l.wide = join.SetOf(l.args...) & existential
		c.addLiteral(l)
	}
	for _, l := range c.literals {
		if present := w.relations[l.pred.ID].present; present != nil {
			var key literal
			for _, column := range l.pred.KeyArgs() {
				key.args = append(key.args, l.args[column])
			}
			key.wide = l.wide
			c.side.Atoms = append(c.side.Atoms, c.every(key, atomSet{table: present}))
		}
	}
	w.bindWindows(c)
	w.bindSlots(c)
	return c, nil
}

// addLiteral spells out an existential over a block's values, so that no literal
// holds two atoms of one block.
func (c *boundClause) addLiteral(l literal) {
	for _, column := range l.pred.Exclusive {
		spelled := l.args[column]
		if !l.wide.Has(spelled) {
			continue
		}
		for value := range c.domains[spelled] {
			args := join.SubstituteArgs(l.args, func(v join.Arg) join.Arg {
				if v == spelled {
					return join.Const(value)
				}
				return v
			})
			c.addLiteral(literal{l.pred, l.negated, args, l.wide &^ join.SetOf(spelled)})
		}
		return
	}
	c.literals = append(c.literals, l)
}

// denseFamily is the share of its slots' combinations from which a family is
// cheaper to test after the join than to join with.
const denseFamily = 0.25

func (w *world) bindSlots(c *boundClause) {
	slotVars := c.clause.Vars[c.firstSlot:]
	if len(slotVars) == 0 {
		return
	}
	c.memberRows = facts.NewTable(len(slotVars))
	tuple := make([]int32, len(slotVars))
members:
	for _, m := range c.members {
		for i, v := range slotVars {
			if tuple[i] = w.db.Domains[v.Type.ID].Find(m.slots[i]); tuple[i] < 0 {
				continue members
			}
		}
		c.memberRows.Add(tuple)
		c.rowMembers = append(c.rowMembers, m)
	}
	var columns []join.Atom
	combinations := 1.0
	for i := range slotVars {
		slot, values := join.Arg(c.firstSlot+i), c.memberRows.Project([]int{i})
		c.slots = append(c.slots, slot)
		combinations *= float64(values.Len())
		if values.Len() < int(c.domains[slot]) {
			columns = append(columns, join.Atom{Table: values, Args: []join.Arg{slot}})
		}
	}
	if float64(c.memberRows.Len()) < denseFamily*combinations {
		columns = []join.Atom{{Table: c.memberRows, Args: c.slots}}
	}
	c.side.Atoms = append(c.side.Atoms, columns...)
}

// memberAt returns the member that a binding selects, or nil.
func (c *boundClause) memberAt(slots []join.Arg, binding []int32) *member {
	if len(slots) == 0 {
		return &c.members[0]
	}
	var key [maxSlots]int32
	if row := c.memberRows.Find(join.Values(key[:0], slots, binding)); row >= 0 {
		return &c.rowMembers[row]
	}
	return nil
}

// every returns the atom that holds if all of a literal's instances are in a set.
func (c *boundClause) every(l literal, set atomSet) join.Atom {
	switch {
	case join.SetOf(l.args...)&l.wide == 0:
		return join.Atom{Table: set.table, Args: l.args, Negated: set.complement}
	case set.complement:
		return c.witnessed(l, set.table, 0)
	}
	return c.witnessed(l, set.table, c.instances(l))
}

// instances returns the number of ground literals in a wide literal.
func (c *boundClause) instances(l literal) float64 {
	count := 1.0
	for v := range (join.SetOf(l.args...) & l.wide).All() {
		count *= float64(c.domains[v])
	}
	return count
}

// witnessed returns the atom that holds if exactly count of a wide literal's
// instances are in a table.
func (c *boundClause) witnessed(l literal, table *facts.Table, count float64) join.Atom {
	args := slices.Collect(l.universal().All())
	matches := join.Query{Sizes: c.domains, Atoms: []join.Atom{{Table: table, Args: l.args}}}
	counts := join.Compile(c.ctx, matches, 0, 0).Tabulate(c.domains, args)
	chosen := facts.NewTable(len(args))
	for row := range counts.Len() {
		if count == 0 || counts.Weight(row) == count {
			chosen.Add(counts.Row(row))
		}
	}
	return join.Atom{Table: chosen, Args: args, Negated: count == 0}
}

// isFalse returns the atom that holds where the evidence makes a literal false.
func (w *world) isFalse(c *boundClause, l literal) join.Atom {
	r := &w.relations[l.pred.ID]
	if l.negated {
		return c.every(l, atomSet{table: r.truth})
	}
	return c.every(l, r.possible.not())
}

// mayBeFalse returns the atom that holds unless the evidence makes a literal true.
func (w *world) mayBeFalse(c *boundClause, l literal) join.Atom {
	r := &w.relations[l.pred.ID]
	if l.negated {
		return c.every(l, r.possible)
	}
	return c.every(l, atomSet{r.truth, true})
}

// where returns the clause's side conditions with one more atom for each literal.
func (c *boundClause) where(atomFor func(i int, l literal) join.Atom) join.Query {
	q := c.side
	q.Atoms = slices.Clone(q.Atoms)
	for i, l := range c.literals {
		q.Atoms = append(q.Atoms, atomFor(i, l))
	}
	return q
}

// falseGroundings returns the query for the groundings that the evidence breaks.
func (w *world) falseGroundings(c *boundClause) join.Query {
	return c.where(func(_ int, l literal) join.Atom { return w.isFalse(c, l) })
}
