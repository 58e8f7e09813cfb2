package bind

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

// AtomSet is the atoms in a table, or all the others.
type AtomSet struct {
	Table      *facts.Table
	Complement bool
}

func (s AtomSet) not() AtomSet { return AtomSet{s.Table, !s.Complement} }

// Has reports whether an atom is in the set.
func (s AtomSet) Has(args []int32) bool { return s.Table.Has(args) != s.Complement }

// relation is what a world knows of one predicate, with the rule of its blocks
// applied.
type relation struct {
	Truth *facts.Table
	// Possible holds the atoms that are not false.
	Possible AtomSet
	// Open lists the unknown atoms, block by block. It is nil while they are
	// only known as those that are possible and not true.
	Open *facts.Table
	// present lists the blocks that have a value, known or not. It is nil if
	// all do. Ground clauses that touch any other block are dropped.
	present *facts.Table
}

func (r *relation) HasOpenAtoms() bool { return r.Open == nil || r.Open.Len() > 0 }

// HasMissingBlocks reports whether some ground clauses are dropped for want of a value.
func (w *World) HasMissingBlocks(pred *logic.Predicate) bool {
	return w.Relations[pred.ID].present != nil
}

// World is a database with a program's features bound to its constants.
type World struct {
	// Context ends the joins. What they gave is then incomplete.
	Context    context.Context
	Program    *Program
	DB         *facts.Database
	Relations  []relation
	Clauses    []*Clause
	Wholes     []logic.Feature
	clausesOf  [][]*Clause
	identities *identities
}

// identities keeps the tables of equal constants, by their two types.
type identities struct {
	sync.Mutex
	tables map[[2]*logic.Type]*facts.Table
}

// Within returns the same world with joins that end with another context.
func (w *World) Within(ctx context.Context) *World {
	same := *w
	same.Context = ctx
	return &same
}

// bytesPerOpenAtom covers an unknown atom from its table to its sampler.
const bytesPerOpenAtom = 200

// Bind numbers the program's constants as a database does.
func (p *Program) Bind(ctx context.Context, db *facts.Database) (*World, error) {
	applying, err := p.featuresIn(db)
	if err != nil {
		return nil, err
	}
	w := p.newWorld(ctx, db)
	w.Wholes = applying.wholes
	if err := w.readRelations(db.Signature.Predicates); err != nil {
		return nil, err
	}
	for _, f := range applying.families {
		c, err := w.bindFamily(f)
		if err != nil {
			return nil, p.Blame(f.Members[0].Weight, err)
		}
		if c != nil {
			w.Clauses = append(w.Clauses, c)
		}
	}
	w.indexClauses()
	return w, ctx.Err()
}

func (w *World) indexClauses() {
	w.clausesOf = make([][]*Clause, len(w.Relations))
	for _, c := range w.Clauses {
		for _, l := range c.Literals {
			if own := w.clausesOf[l.Pred.ID]; len(own) == 0 || own[len(own)-1] != c {
				w.clausesOf[l.Pred.ID] = append(own, c)
			}
		}
	}
}

// ClausesOf returns the clauses that have a literal of a predicate.
func (w *World) ClausesOf(pred *logic.Predicate) []*Clause { return w.clausesOf[pred.ID] }

func (p *Program) newWorld(ctx context.Context, db *facts.Database) *World {
	return &World{Context: ctx, identities: &identities{}, Program: p, DB: db, Relations: make([]relation, len(db.Relations))}
}

func (w *World) readRelations(preds []*logic.Predicate) (err error) {
	for _, pred := range preds {
		if !pred.HasBlocks() {
			w.Relations[pred.ID] = ordinaryRelation(w.DB.Relations[pred.ID])
			continue
		}
		w.Relations[pred.ID], err = w.blockRelation(pred)
		if err != nil {
			return err
		}
	}
	return nil
}

func ordinaryRelation(listed facts.Relation) relation {
	if listed.Open {
		return relation{Truth: listed.True, Possible: AtomSet{listed.False, true}}
	}
	return relation{Truth: listed.True, Possible: AtomSet{Table: facts.Union(listed.True, listed.Unknown)}, Open: listed.Unknown}
}

// Block addresses the atoms of a predicate's blocks.
type Block struct {
	Pred       *logic.Predicate
	KeyArgs    []int
	keySizes   []int32
	ValueSizes []int32
}

// BlockOf returns the layout of a predicate's blocks.
func (w *World) BlockOf(pred *logic.Predicate) Block {
	sizes, keyArgs := w.DB.Sizes(pred), pred.KeyArgs()
	return Block{
		pred, keyArgs,
		facts.Pick(make([]int32, len(sizes)), sizes, keyArgs),
		facts.Pick(make([]int32, len(sizes)), sizes, pred.Exclusive),
	}
}

// EachValue sets the exclusive arguments of an atom to each value in turn.
func (b Block) EachValue(atom []int32, visit func()) {
	for value := range facts.Tuples(b.ValueSizes) {
		facts.Place(atom, value, b.Pred.Exclusive)
		visit()
	}
}

// EachListed is EachValue for the values that give an atom of a table.
func (b Block) EachListed(table *facts.Table, atom []int32, visit func()) {
	var keyColumns uint64
	for _, column := range b.KeyArgs {
		keyColumns |= 1 << column
	}
	index := table.Index(keyColumns)
	from, to := index.Range(facts.Pick(slices.Clone(atom), atom, b.KeyArgs))
	values := slices.Collect(slices.Chunk(index.Rest[from*index.Width:to*index.Width], index.Width))
	slices.SortFunc(values, slices.Compare)
	for _, value := range values {
		facts.Place(atom, value, b.Pred.Exclusive)
		visit()
	}
}

// blockRelation settles each block that has no true atom. Its values are those
// not false if the predicate is open, and otherwise those listed as unknown.
func (w *World) blockRelation(pred *logic.Predicate) (relation, error) {
	listed, b := w.DB.Relations[pred.ID], w.BlockOf(pred)
	r := relation{Truth: listed.True, Possible: AtomSet{Table: listed.True}, Open: facts.NewTable(len(pred.Args))}
	blocks, values := facts.CountTuples(b.keySizes), facts.CountTuples(b.ValueSizes)
	if float64(listed.True.Len()) == blocks || values == 0 {
		return r, nil
	}
	r.present = listed.True.Project(b.KeyArgs)
	keys := facts.Tuples(b.keySizes)
	if !listed.Open {
		keys = RowsOf(listed.Unknown.Project(b.KeyArgs))
	} else if err := CheckOpenAtoms(pred, (blocks-float64(listed.True.Len()))*values); err != nil {
		return r, err
	}

	forced := facts.NewTable(len(pred.Args))
	atom := make([]int32, len(pred.Args))
	var allowed []int32
	for key := range keys {
		if _, isNew := r.present.Add(key); !isNew {
			continue
		}
		facts.Place(atom, key, b.KeyArgs)
		allowed = allowed[:0]
		if listed.Open {
			b.EachValue(atom, func() {
				if !listed.False.Has(atom) {
					allowed = append(allowed, atom...)
				}
			})
		} else {
			b.EachListed(listed.Unknown, atom, func() { allowed = append(allowed, atom...) })
		}
		switch len(allowed) / len(atom) {
		case 0:
			return r, logic.Contradictionf("%s: every value of the block of %s is false, but one must be true", w.DB.Name, w.DB.AtomName(pred, atom))
		case 1:
			forced.Add(allowed)
		default:
			for args := range slices.Chunk(allowed, len(atom)) {
				r.Open.Add(args)
			}
		}
	}
	r.Truth = facts.Union(listed.True, forced)
	r.Possible.Table = facts.Union(r.Truth, r.Open)
	if float64(r.present.Len()) == blocks {
		r.present = nil
	}
	return r, nil
}

// RowsOf yields the rows of a table.
func RowsOf(t *facts.Table) func(yield func([]int32) bool) {
	return func(yield func([]int32) bool) {
		for row := 0; row < t.Len() && yield(t.Row(row)); {
			row++
		}
	}
}

// MaxAtoms leaves an int32 literal room for its sign.
const MaxAtoms = 1 << 29

// CheckOpenAtoms refuses more unknown atoms than can be held.
func CheckOpenAtoms(pred *logic.Predicate, atoms float64) error {
	if err := memory.Check(atoms*bytesPerOpenAtom, "holding the %.3g unknown atoms of %s", atoms, pred.Name); err != nil {
		return err
	}
	if atoms > MaxAtoms {
		return fmt.Errorf("%s has %.3g unknown atoms, and the limit is %d", pred.Name, atoms, MaxAtoms)
	}
	return nil
}

// ListOpenAtoms makes the unknown atoms of an open predicate explicit.
func (w *World) ListOpenAtoms(pred *logic.Predicate) error {
	r := &w.Relations[pred.ID]
	if r.Open != nil {
		return nil
	}
	sizes := w.DB.Sizes(pred)
	if err := CheckOpenAtoms(pred, facts.CountTuples(sizes)); err != nil {
		return err
	}
	r.Open = facts.NewTable(len(sizes))
	for atom := range facts.Tuples(sizes) {
		if r.Possible.Has(atom) && !r.Truth.Has(atom) {
			r.Open.Add(atom)
		}
	}
	if r.Possible.Table.Len() > r.Truth.Len()+r.Open.Len() {
		r.Possible = AtomSet{Table: facts.Union(r.Truth, r.Open)} // the shorter list makes the better join
	}
	return nil
}

// Identity returns the pairs of equal constants of two types.
func (w *World) Identity(left, right *logic.Type) *facts.Table {
	w.identities.Lock()
	defer w.identities.Unlock()
	key := [2]*logic.Type{left, right}
	if table := w.identities.tables[key]; table != nil {
		return table
	}
	table, from, to := facts.NewTable(2), w.DB.Domains[left.ID], w.DB.Domains[right.ID]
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
func (w *World) constant(t *logic.Type, name string) int32 {
	domain := w.DB.Domains[t.ID]
	if id := domain.Find(name); id >= 0 {
		return id
	}
	return int32(domain.Len())
}

// Spell writes the predicate literals of a ground clause.
func (w *World) Spell(c *Clause, binding []int32) string {
	var parts []string
	for _, l := range c.Literals {
		if c.HasFactor() && l.Pred.IsReal && l.Negated {
			continue
		}
		args := make([]string, len(l.Args))
		for i, arg := range l.Args {
			if l.Wide.Has(arg) {
				args[i] = c.clause.Vars[arg].Name
			} else {
				args[i] = w.DB.Domains[l.Pred.Args[i].ID].Name(arg.Value(binding))
			}
		}
		text := l.Pred.Name
		if len(args) > 0 {
			text += "(" + strings.Join(args, ",") + ")"
		}
		if l.Negated {
			text = "!" + text
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, " v ")
}

// CheckWork refuses a join that would take too long.
func CheckWork(bindings float64) error {
	if bindings > join.MaxWork {
		return fmt.Errorf("about %.2g groundings would have to be visited, and the limit is %.0g", bindings, join.MaxWork)
	}
	return nil
}

// CheckVariables refuses more variables than a query may have.
func CheckVariables(count int) error {
	if count > join.MaxVars {
		return fmt.Errorf("a clause needs %d variables, and the limit is %d", count, join.MaxVars)
	}
	return nil
}
