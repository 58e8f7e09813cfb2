package bind

import (
	"context"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/logic"
)

// A hard clause such as "Match(x,y) => Candidate(x,y)" makes nearly all atoms of a
// predicate false. Propagating it over the ground network would come too late, so it is
// turned into a list of the atoms that it allows.

// minPruned is the number of unknown atoms from which that pays. Below it the clause
// stays in the network, where an explanation or a conflict can name it.
const minPruned = 1 << 12

// ban is what remains of a hard clause without one negated literal. Where it is false,
// so is that literal's atom.
type ban struct {
	query join.Query
	head  []join.Arg
	check *join.Plan
}

// Prune returns a view of a database in which unknown atoms are false if a hard clause and
// the evidence rule them out. Those in keep stay unknown.
func (p *Program) Prune(ctx context.Context, db *facts.Database, hard []bool, keep map[*logic.Predicate]*facts.Table) (*facts.Database, error) {
	clauses := map[*logic.Predicate][]*logic.Clause{}
	for _, f := range p.theory.Features {
		if f.Clause == nil || !hard[f.Weight] {
			continue
		}
		for _, l := range f.Clause.Literals {
			if l.Pred != nil && l.Negated && unknownAtoms(db, l.Pred) >= minPruned {
				clauses[l.Pred] = append(clauses[l.Pred], f.Clause)
			}
		}
	}
	if len(clauses) == 0 {
		return db, nil
	}
	db = db.View()
	// One predicate's list may give the next one's.
	for changed := true; changed; {
		changed = false
		for _, pred := range db.Signature.Predicates {
			bans, err := p.bansOn(ctx, db, pred, clauses[pred])
			if err != nil {
				return nil, err
			}
			allowed, err := allowedAtoms(ctx, db, pred, bans, keep[pred])
			if err != nil {
				return nil, err
			}
			if allowed != nil {
				db.Relations[pred.ID].Unknown, db.Relations[pred.ID].Open = allowed, false
				delete(clauses, pred)
				changed = true
			}
		}
	}
	return db, ctx.Err()
}

// unknownAtoms bounds the number of a predicate's unknown atoms.
func unknownAtoms(db *facts.Database, pred *logic.Predicate) float64 {
	r, sizes := db.Relations[pred.ID], db.Sizes(pred)
	if !r.Open {
		return float64(r.Unknown.Len())
	}
	values := facts.CountTuples(facts.Pick(slices.Clone(sizes), sizes, pred.Exclusive))
	return facts.CountTuples(sizes) - values*float64(r.True.Len())
}

// bansOn binds the clauses in which a literal can name every atom of a predicate, and the
// other literals' unknown atoms are listed or few.
func (p *Program) bansOn(ctx context.Context, db *facts.Database, pred *logic.Predicate, clauses []*logic.Clause) ([]ban, error) {
	var bans []ban
	for _, clause := range clauses {
		at := slices.IndexFunc(clause.Literals, func(l logic.Literal) bool { return l.Pred == pred && l.Negated })
		rest := &logic.Clause{Vars: clause.Vars, Literals: slices.Delete(slices.Clone(clause.Literals), at, at+1)}
		var head []join.Arg
		for _, term := range clause.Literals[at].Args {
			if term.IsVar() && !clause.Vars[term.Var].Existential {
				head = append(head, join.Arg(term.Var))
			}
		}
		isVague := func(l logic.Literal) bool {
			return l.Pred == pred || l.Pred != nil && db.Relations[l.Pred.ID].Open && unknownAtoms(db, l.Pred) >= minPruned
		}
		if len(clause.Vars) > join.MaxVars || join.SetOf(head...).Len() < len(pred.Args) || slices.ContainsFunc(rest.Literals, isVague) {
			continue
		}
		w := p.newWorld(ctx, db)
		if err := w.readRelations(logic.Feature{Clause: rest}.Predicates()); err != nil {
			return nil, err
		}
		c, err := w.BindClause(rest)
		if err != nil {
			return nil, err
		}
		if c != nil {
			q := w.falseGroundings(c)
			bans = append(bans, ban{q, head, join.Compile(ctx, q, join.SetOf(head...), 0)})
		}
	}
	return bans, nil
}

// escapes returns joins that list every atom which the ban misses, and maybe more. An atom
// escapes if the positive atoms have no match for it, or have one that a negated atom stops.
// The result is nil if those cannot be listed.
func (b ban) escapes(ctx context.Context) []*join.Plan {
	if len(b.query.Filters) > 0 {
		return nil
	}
	head := join.SetOf(b.head...)
	positive := join.Query{Sizes: b.query.Sizes, Atoms: slices.DeleteFunc(slices.Clone(b.query.Atoms), func(a join.Atom) bool { return a.Negated })}
	plans := []*join.Plan{}
	add := func(atoms ...join.Atom) {
		plans = append(plans, join.Compile(ctx, join.Query{Sizes: b.query.Sizes, Atoms: atoms}, 0, head))
	}
	for _, a := range b.query.Atoms {
		if a.Negated {
			add(append(slices.Clone(positive.Atoms), a.Not())...)
		}
	}
	for rest := positive; len(rest.Atoms) > 0; {
		part := rest
		if rest.Vars() != 0 {
			part, rest = rest.Split(rest.Linked(join.SetOf(rest.Vars().Lowest())))
		} else {
			rest.Atoms = nil
		}
		args := slices.Collect((part.Vars() & head).All())
		if len(args) > 1 {
			return nil
		}
		add(join.Atom{Table: matchesOf(ctx, part, args), Args: args, Negated: true})
	}
	return plans
}

// allowedAtoms lists the unknown atoms that no ban rules out, or returns nil if most remain.
func allowedAtoms(ctx context.Context, db *facts.Database, pred *logic.Predicate, bans []ban, keep *facts.Table) (*facts.Table, error) {
	if len(bans) == 0 {
		return nil, nil
	}
	r, unknown := db.Relations[pred.ID], unknownAtoms(db, pred)
	candidates := r.Unknown
	if r.Open {
		var err error
		candidates, err = fewestEscapes(ctx, pred, bans, unknown/2)
		if candidates == nil {
			return nil, err
		}
		candidates = facts.Union(candidates, r.Unknown)
		if keep != nil {
			candidates = facts.Union(candidates, keep)
		}
	}
	allowed, binding := facts.NewTable(len(pred.Args)), make([]int32, join.MaxVars)
	for atom := range RowsOf(candidates) {
		isBanned := slices.ContainsFunc(bans, func(b ban) bool {
			for column, v := range b.head {
				binding[v] = atom[column]
			}
			return b.check.Any(binding)
		})
		if (!isBanned || keep != nil && keep.Has(atom)) && !r.True.Has(atom) && !r.False.Has(atom) {
			allowed.Add(atom)
		}
	}
	if float64(allowed.Len()) > unknown/2 {
		return nil, nil
	}
	return allowed, checkBlocks(db, pred, allowed)
}

// fewestEscapes lists the atoms that escape the tightest ban, or returns nil if there are
// likely to be more than limit.
func fewestEscapes(ctx context.Context, pred *logic.Predicate, bans []ban, limit float64) (*facts.Table, error) {
	var best []*join.Plan
	var head []join.Arg
	for _, b := range bans {
		plans, matches := b.escapes(ctx), 0.0
		for _, plan := range plans {
			matches += plan.Matches
		}
		if plans != nil && matches <= limit {
			best, head, limit = plans, b.head, matches
		}
	}
	if best == nil {
		return nil, nil
	}
	if err := CheckOpenAtoms(pred, limit); err != nil {
		return nil, err
	}
	return (&support{head, best}).list(make([]int32, join.MaxVars)), nil
}

// checkBlocks refuses a block that had unknown atoms, and has none left.
func checkBlocks(db *facts.Database, pred *logic.Predicate, allowed *facts.Table) error {
	if !pred.HasBlocks() {
		return nil
	}
	r, keyArgs, sizes := db.Relations[pred.ID], pred.KeyArgs(), db.Sizes(pred)
	keys := facts.Tuples(facts.Pick(sizes, sizes, keyArgs))
	if !r.Open {
		keys = RowsOf(r.Unknown.Project(keyArgs))
	}
	filled := facts.Union(r.True, allowed).Project(keyArgs)
	for key := range keys {
		if !filled.Has(key) {
			atom := make([]int32, len(pred.Args))
			facts.Place(atom, key, keyArgs)
			return logic.Contradictionf("%s: the evidence and the hard formulas make every value of the block of %s false, but one must be true", db.Name, db.AtomName(pred, atom))
		}
	}
	return nil
}

// Decided counts, for each weight, the groundings that are decided in a pruned world but
// were open in the database that it came from, and those of them that are now false.
func (w *World) Decided(original *facts.Database, weights int) (open, broken []float64, err error) {
	open, broken = make([]float64, weights), make([]float64, weights)
	before := *w
	before.Relations = slices.Clone(w.Relations)
	var pruned []*logic.Predicate
	for _, pred := range w.DB.Signature.Predicates {
		if original.Relations[pred.ID] != w.DB.Relations[pred.ID] && !pred.HasBlocks() {
			before.Relations[pred.ID] = ordinaryRelation(original.Relations[pred.ID])
			pruned = append(pruned, pred)
		}
	}
	for _, c := range w.Clauses {
		if !slices.ContainsFunc(c.Literals, func(l Literal) bool { return slices.Contains(pruned, l.Pred) }) {
			continue
		}
		for i, world := range []*World{&before, w} {
			sign := float64(1 - 2*i)
			unsatisfied := c.Where(func(_ int, l Literal) join.Atom { return world.MayBeFalse(c, l) })
			err := w.countByMember(c, unsatisfied, func(m *Member, n float64) { open[m.Weight] += sign * m.Scale * n })
			if err != nil {
				return nil, nil, err
			}
			err = w.countByMember(c, world.falseGroundings(c), func(m *Member, n float64) {
				open[m.Weight] -= sign * m.Scale * n
				broken[m.Weight] -= sign * m.Scale * n
			})
			if err != nil {
				return nil, nil, err
			}
		}
	}
	return open, broken, nil
}
