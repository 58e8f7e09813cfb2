package learn

import (
	"context"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/logic"
)

// world lays several databases side by side, so that one join serves them all.
// No two of them share a constant's number.
type world struct {
	*language
	// ctx ends the joins. What they gave is then incomplete.
	ctx       context.Context
	databases []*facts.Database
	// offsets holds the first number of each type in each database.
	offsets [][]int32
	// sizes holds the domain size of each variable, and last the number of databases.
	sizes []int32
	// tables holds the tuples of each selection.
	tables []*facts.Table
	// homes ties each head variable to the last variable, its database.
	homes []join.Atom
}

func newWorld(ctx context.Context, l *language, databases []*facts.Database) *world {
	w := &world{language: l, ctx: ctx, databases: databases}
	totals := make([]int32, len(databases[0].Signature.Types))
	for _, db := range databases {
		w.offsets = append(w.offsets, slices.Clone(totals))
		for t := range totals {
			totals[t] += int32(db.Domains[t].Len())
		}
	}
	for _, t := range l.variables {
		w.sizes = append(w.sizes, totals[t.ID])
	}
	w.sizes = append(w.sizes, int32(len(databases)))
	for v, t := range l.target.Args {
		home := facts.NewTable(2)
		for d, db := range databases {
			for id := range int32(db.Domains[t.ID].Len()) {
				home.Add([]int32{w.offsets[d][t.ID] + id, int32(d)})
			}
		}
		w.homes = append(w.homes, join.Atom{Table: home, Args: []join.Arg{join.Arg(v), join.Arg(len(l.variables))}})
	}
	for _, s := range l.selections {
		w.tables = append(w.tables, w.table(s))
	}
	return w
}

// place renumbers a tuple of one database into dst.
func (w *world) place(dst []int32, database int, types []*logic.Type, tuple []int32) []int32 {
	dst = dst[:0]
	for i, t := range types {
		dst = append(dst, w.offsets[database][t.ID]+tuple[i])
	}
	return dst
}

func (w *world) table(s selection) *facts.Table {
	table := facts.NewTable(len(s.types))
	var tuple []int32
	for d, db := range w.databases {
		if s.pred == nil {
			if id := db.Domains[s.types[0].ID].Find(s.constants[0]); id >= 0 {
				table.Add(w.place(tuple, d, s.types, []int32{id}))
			}
			continue
		}
		var columns uint64
		var key []int32
		for column, name := range s.constants {
			if name != "" {
				columns, key = columns|1<<column, append(key, db.Domains[s.pred.Args[column].ID].Find(name))
			}
		}
		index := db.Relations[s.pred.ID].True.Index(columns)
		for from, to := index.Range(key); from < to; from++ {
			tuple = w.place(tuple, d, s.types, index.Rest[from*index.Width:])
			table.Add(tuple)
		}
	}
	return table
}

// query returns a body's atoms.
func (w *world) query(b body) join.Query {
	q := join.Query{Sizes: w.sizes, Atoms: make([]join.Atom, 0, len(b.literals()))}
	for _, t := range b.literals() {
		q.Atoms = append(q.Atoms, join.Atom{Table: w.tables[w.templates[t].selection], Args: w.templates[t].args})
	}
	return q
}

// project returns the head variables that a body mentions, and the values that
// they take in its matches.
func (w *world) project(b body, plan *join.Plan) join.Atom {
	args := slices.Collect((w.vars(b) & w.head).All())
	table := facts.NewTable(len(args))
	binding, tuple := make([]int32, len(w.sizes)), make([]int32, 0, len(args))
	plan.Each(binding, func(float64) bool {
		table.Add(join.Values(tuple, args, binding))
		return true
	})
	return join.Atom{Table: table, Args: args}
}

// causes returns the query whose sum, at a head, is the number of causes that a
// body gives it.
func (w *world) causes(b body, kind Causes) join.Query {
	if kind == PerGrounding {
		return w.query(b)
	}
	q := join.Query{Sizes: w.sizes}
	for part := range w.parts(b) {
		q.Atoms = append(q.Atoms, w.project(part, join.Compile(w.ctx, w.query(part), 0, 0)))
	}
	return q
}

// total returns the sum of a query over all heads whose arguments share a database.
func (w *world) total(q join.Query) float64 {
	q.Atoms = slices.Concat(q.Atoms, w.homes)
	q.Sizes = slices.Clone(q.Sizes)
	for v := range (join.First(len(q.Sizes)) &^ q.Vars()).All() {
		q.Sizes[v] = 1
	}
	return join.Count(w.ctx, q)
}

// eachSum calls visit with the sum of a query at each head where that is not 0.
func (w *world) eachSum(q join.Query, heads *facts.Table, visit func(row int, sum float64)) {
	plan, binding := join.Compile(w.ctx, q, w.head, 0), make([]int32, len(w.sizes))
	for row := range heads.Len() {
		copy(binding, heads.Row(row))
		if sum := plan.Sum(binding); sum > 0 {
			visit(row, sum)
		}
	}
}

// examples divides the target's atoms.
type examples struct {
	positives *facts.Table
	// listed holds the false atoms. If it is nil, all that are not positive are false.
	listed *facts.Table
	// excluded holds the atoms that are unknown or held out, whatever the other tables say.
	excluded *facts.Table
}

// isNegative reports whether an atom is a false example.
func (e examples) isNegative(atom []int32) bool {
	return !e.positives.Has(atom) && !e.excluded.Has(atom) && (e.listed == nil || e.listed.Has(atom))
}

// examples leaves out the atoms whose truth is not known, and those that heldOut
// lists for each database, if it is not nil. onlyListed leaves out the unlisted ones too.
func (w *world) examples(heldOut []*facts.Table, onlyListed bool) examples {
	types := w.target.Args
	e := examples{positives: facts.NewTable(len(types)), excluded: facts.NewTable(len(types))}
	if onlyListed && !w.target.HasBlocks() {
		e.listed = facts.NewTable(len(types))
	}
	var tuple []int32
	for d, db := range w.databases {
		add := func(to, from *facts.Table) {
			for row := range from.Len() {
				tuple = w.place(tuple, d, types, from.Row(row))
				if !e.excluded.Has(tuple) {
					to.Add(tuple)
				}
			}
		}
		add(e.excluded, unknownAtoms(db, w.target))
		if heldOut != nil {
			add(e.excluded, heldOut[d])
		}
		add(e.positives, db.Relations[w.target.ID].True)
		if e.listed != nil {
			add(e.listed, db.Relations[w.target.ID].False)
		}
	}
	return e
}

// unknownAtoms returns those marked with "?", and those of a block that has no
// true atom.
func unknownAtoms(db *facts.Database, target *logic.Predicate) *facts.Table {
	relation := db.Relations[target.ID]
	if !target.HasBlocks() {
		return relation.Unknown
	}
	keyArgs := target.KeyArgs()
	filled := relation.True.Project(keyArgs)
	missing := facts.NewTable(len(target.Args))
	key := make([]int32, len(keyArgs))
	for tuple := range facts.Tuples(db.Sizes(target)) {
		if !filled.Has(facts.Pick(key, tuple, keyArgs)) && !relation.False.Has(tuple) {
			missing.Add(tuple)
		}
	}
	return facts.Union(relation.Unknown, missing)
}
