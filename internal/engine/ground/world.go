package ground

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/logic"
)

// atomSet is the atoms in a table, or all the others.
type atomSet struct {
	table      *facts.Table
	complement bool
}

func (s atomSet) not() atomSet { return atomSet{s.table, !s.complement} }

func (s atomSet) has(args []int32) bool { return s.table.Has(args) != s.complement }

// relation is what a world knows of one predicate, with the rule of its blocks
// applied.
type relation struct {
	truth *facts.Table
	// possible holds the atoms that are not false.
	possible atomSet
	// open lists the unknown atoms, block by block. It is nil while they are
	// only known as those that are possible and not true.
	open *facts.Table
	// present lists the blocks that have a value, known or not. It is nil if
	// all do. Ground clauses that touch any other block are dropped.
	present *facts.Table
}

func (r *relation) hasOpenAtoms() bool { return r.open == nil || r.open.Len() > 0 }

// world is a database with a program's features bound to its constants.
type world struct {
	// ctx ends the joins. What they gave is then incomplete.
	ctx        context.Context
	program    *Program
	db         *facts.Database
	relations  []relation
	clauses    []*boundClause
	wholes     []logic.Feature
	identities *identities
}

// identities keeps the tables of equal constants, by their two types.
type identities struct {
	sync.Mutex
	tables map[[2]*logic.Type]*facts.Table
}

// Within returns the same world with joins that end with another context.
func (w *world) Within(ctx context.Context) *world {
	same := *w
	same.ctx = ctx
	return &same
}

// bytesPerOpenAtom covers an unknown atom from its table to its sampler.
const bytesPerOpenAtom = 200

func (p *Program) newWorld(ctx context.Context, db *facts.Database) (*world, error) {
	applying, err := p.featuresIn(db)
	if err != nil {
		return nil, err
	}
	w := &world{ctx: ctx, identities: &identities{}, program: p, db: db, wholes: applying.wholes, relations: make([]relation, len(db.Relations))}
	for _, pred := range db.Signature.Predicates {
		listed := db.Relations[pred.ID]
		switch {
		case pred.HasBlocks():
			if w.relations[pred.ID], err = w.blockRelation(pred); err != nil {
				return nil, err
			}
		case listed.Open:
			w.relations[pred.ID] = relation{truth: listed.True, possible: atomSet{listed.False, true}}
		default:
			possible := atomSet{table: facts.Union(listed.True, listed.Unknown)}
			w.relations[pred.ID] = relation{truth: listed.True, possible: possible, open: listed.Unknown}
		}
	}
	for _, f := range applying.families {
		c, err := w.bind(f)
		if err != nil {
			return nil, p.blame(f.members[0].weight, err)
		}
		if c != nil {
			w.clauses = append(w.clauses, c)
		}
	}
	return w, ctx.Err()
}

// block addresses the atoms of a predicate's blocks.
type block struct {
	pred       *logic.Predicate
	keyArgs    []int
	keySizes   []int32
	valueSizes []int32
}

func (w *world) blockOf(pred *logic.Predicate) block {
	sizes, keyArgs := w.db.Sizes(pred), pred.KeyArgs()
	return block{
		pred, keyArgs,
		facts.Pick(make([]int32, len(sizes)), sizes, keyArgs),
		facts.Pick(make([]int32, len(sizes)), sizes, pred.Exclusive),
	}
}

// eachValue sets the exclusive arguments of an atom to each value in turn.
func (b block) eachValue(atom []int32, visit func()) {
	for value := range facts.Tuples(b.valueSizes) {
		facts.Place(atom, value, b.pred.Exclusive)
		visit()
	}
}

// blockRelation settles each block that has no true atom. Its values are those
// not false if the predicate is open, and otherwise those listed as unknown.
func (w *world) blockRelation(pred *logic.Predicate) (relation, error) {
	listed, b := w.db.Relations[pred.ID], w.blockOf(pred)
	r := relation{truth: listed.True, possible: atomSet{table: listed.True}, open: facts.NewTable(len(pred.Args))}
	blocks, values := facts.CountTuples(b.keySizes), facts.CountTuples(b.valueSizes)
	if float64(listed.True.Len()) == blocks || values == 0 {
		return r, nil
	}
	r.present = listed.True.Project(b.keyArgs)
	keys := facts.Tuples(b.keySizes)
	if !listed.Open {
		keys = rowsOf(listed.Unknown.Project(b.keyArgs))
	} else if err := checkOpenAtoms(pred, (blocks-float64(listed.True.Len()))*values); err != nil {
		return r, err
	}

	forced := facts.NewTable(len(pred.Args))
	atom := make([]int32, len(pred.Args))
	var allowed []int32
	for key := range keys {
		if _, isNew := r.present.Add(key); !isNew {
			continue
		}
		facts.Place(atom, key, b.keyArgs)
		allowed = allowed[:0]
		b.eachValue(atom, func() {
			if listed.Open && !listed.False.Has(atom) || listed.Unknown.Has(atom) {
				allowed = append(allowed, atom...)
			}
		})
		switch len(allowed) / len(atom) {
		case 0:
			return r, fmt.Errorf("%s: every value of the block of %s is false, but one must be true", w.db.Name, w.db.AtomName(pred, atom))
		case 1:
			forced.Add(allowed)
		default:
			for args := range slices.Chunk(allowed, len(atom)) {
				r.open.Add(args)
			}
		}
	}
	r.truth = facts.Union(listed.True, forced)
	r.possible.table = facts.Union(r.truth, r.open)
	if float64(r.present.Len()) == blocks {
		r.present = nil
	}
	return r, nil
}

func rowsOf(t *facts.Table) func(yield func([]int32) bool) {
	return func(yield func([]int32) bool) {
		for row := 0; row < t.Len() && yield(t.Row(row)); {
			row++
		}
	}
}

// maxAtoms leaves an int32 literal room for its sign.
const maxAtoms = 1 << 29

func checkOpenAtoms(pred *logic.Predicate, atoms float64) error {
	if err := memory.Check(atoms*bytesPerOpenAtom, "holding the %.3g unknown atoms of %s", atoms, pred.Name); err != nil {
		return err
	}
	if atoms > maxAtoms {
		return fmt.Errorf("%s has %.3g unknown atoms, and the limit is %d", pred.Name, atoms, maxAtoms)
	}
	return nil
}

// listOpenAtoms makes the unknown atoms of an open predicate explicit.
func (w *world) listOpenAtoms(pred *logic.Predicate) error {
	r := &w.relations[pred.ID]
	if r.open != nil {
		return nil
	}
	sizes := w.db.Sizes(pred)
	if err := checkOpenAtoms(pred, facts.CountTuples(sizes)); err != nil {
		return err
	}
	r.open = facts.NewTable(len(sizes))
	for atom := range facts.Tuples(sizes) {
		if r.possible.has(atom) && !r.truth.Has(atom) {
			r.open.Add(atom)
		}
	}
	if r.possible.table.Len() > r.truth.Len()+r.open.Len() {
		r.possible = atomSet{table: facts.Union(r.truth, r.open)} // the shorter list makes the better join
	}
	return nil
}

// identity returns the pairs of equal constants of two types.
func (w *world) identity(left, right *logic.Type) *facts.Table {
	w.identities.Lock()
	defer w.identities.Unlock()
	key := [2]*logic.Type{left, right}
	if table := w.identities.tables[key]; table != nil {
		return table
	}
	table, from, to := facts.NewTable(2), w.db.Domains[left.ID], w.db.Domains[right.ID]
	for id := range int32(from.Len()) {
		other := id
		if left != right {
			other = to.Find(from.Name(id))
		}
		if other >= 0 {
			table.Add([]int32{id, other})
		}
	}
	if w.identities.tables == nil {
		w.identities.tables = map[[2]*logic.Type]*facts.Table{}
	}
	w.identities.tables[key] = table
	return table
}

// constant numbers a constant. One that the database lacks gets a number that no
// table holds.
func (w *world) constant(t *logic.Type, name string) int32 {
	domain := w.db.Domains[t.ID]
	if id := domain.Find(name); id >= 0 {
		return id
	}
	return int32(domain.Len())
}

// spell writes the predicate literals of a ground clause.
func (w *world) spell(c *boundClause, binding []int32) string {
	var parts []string
	for _, l := range c.literals {
		args := make([]string, len(l.args))
		for i, arg := range l.args {
			if l.wide.Has(arg) {
				args[i] = c.clause.Vars[arg].Name
			} else {
				args[i] = w.db.Domains[l.pred.Args[i].ID].Name(arg.Value(binding))
			}
		}
		text := l.pred.Name
		if len(args) > 0 {
			text += "(" + strings.Join(args, ",") + ")"
		}
		if l.negated {
			text = "!" + text
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, " v ")
}

func checkWork(bindings float64) error {
	if bindings > join.MaxWork {
		return fmt.Errorf("about %.2g groundings would have to be visited, and the limit is %.0g", bindings, join.MaxWork)
	}
	return nil
}

func checkVariables(count int) error {
	if count > join.MaxVars {
		return fmt.Errorf("a clause needs %d variables, and the limit is %d", count, join.MaxVars)
	}
	return nil
}
