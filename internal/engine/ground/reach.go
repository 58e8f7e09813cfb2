package ground

import (
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/logic"
)

// Wanted names the atoms whose distribution is asked for.
type Wanted struct {
	// Predicates are wanted with all their atoms.
	Predicates []*logic.Predicate
	Atoms      []Atom
}

// Atom is a ground atom in the numbering of a database.
type Atom struct {
	Pred *logic.Predicate
	Args []int32
}

// search finds the open atoms that open clauses connect to the wanted ones.
type search struct {
	w *world
	// complete marks the predicates whose open atoms are all reached. The others'
	// are listed in reached.
	complete []bool
	reached  []*facts.Table
	blocks   []block
}

// link follows the open groundings of a clause from one of its literals.
type link struct {
	clause *boundClause
	from   literal
	plans  []*join.Plan
	to     []literal
	// followed holds the bindings already used, since all the atoms of a wide
	// literal lead to the same ones.
	followed *facts.Table
}

// restrictTo lists each predicate's open atoms, leaving out any that cannot
// affect the wanted ones. A nil wanted keeps all.
func (w *world) restrictTo(wanted *Wanted) error {
	predicates := w.db.Signature.Predicates
	s := search{w: w, complete: make([]bool, len(predicates))}
	if wanted == nil {
		wanted = &Wanted{Predicates: predicates}
	}
	whole := slices.Clone(wanted.Predicates)
	for _, f := range w.wholes {
		whole = append(whole, f.Predicates()...)
	}
	for _, pred := range predicates {
		if s.complete[pred.ID] = slices.Contains(whole, pred) || !w.relations[pred.ID].hasOpenAtoms(); s.complete[pred.ID] {
			if err := w.listOpenAtoms(pred); err != nil {
				return err
			}
		}
	}
	if !slices.Contains(s.complete, false) {
		return nil
	}
	for _, pred := range predicates {
		s.blocks = append(s.blocks, w.blockOf(pred))
		if s.reached = append(s.reached, facts.NewTable(len(pred.Args))); s.complete[pred.ID] {
			s.reached[pred.ID] = w.relations[pred.ID].open
		}
	}
	for _, atom := range wanted.Atoms {
		s.reach(atom.Pred, atom.Args)
	}
	if err := s.run(); err != nil {
		return err
	}
	for id, reached := range s.reached {
		w.relations[id].open = reached
	}
	return nil
}

func (s *search) reach(pred *logic.Predicate, args []int32) {
	r, reached := &s.w.relations[pred.ID], s.reached[pred.ID]
	if s.complete[pred.ID] || reached.Has(args) || !r.possible.has(args) || r.truth.Has(args) {
		return
	}
	if !pred.HasBlocks() {
		reached.Add(args)
		return
	}
	atom := slices.Clone(args)
	s.blocks[pred.ID].eachValue(atom, func() {
		if r.open.Has(atom) {
			reached.Add(atom)
		}
	})
}

func (s *search) run() error {
	links, err := s.links()
	if err != nil {
		return err
	}
	binding, scratch := make([]int32, join.MaxVars), make([]int32, 0, facts.MaxArity)
	followed, listed := make([]int, len(links)), 0
	for progress := true; progress; {
		progress = false
		for id, reached := range s.reached {
			for ; followed[id] < reached.Len() && len(links[id]) > 0 && s.w.ctx.Err() == nil; followed[id]++ {
				progress = true
				for _, k := range links[id] {
					s.follow(k, reached.Row(followed[id]), binding, scratch)
				}
				if total := s.listed(); total > listed+clausesPerCheck {
					listed = total
					largest := slices.Index(s.reached, slices.MaxFunc(s.reached, func(a, b *facts.Table) int { return a.Len() - b.Len() }))
					if err := checkOpenAtoms(s.blocks[largest].pred, float64(total)); err != nil {
						return err
					}
				}
			}
		}
	}
	return s.w.ctx.Err()
}

func (s *search) listed() int {
	total := 0
	for _, reached := range s.reached {
		total += reached.Len()
	}
	return total
}

// links lists, by predicate, the ways from its atoms to those not yet complete.
func (s *search) links() ([][]link, error) {
	links := make([][]link, len(s.reached))
	for _, c := range s.w.clauses {
		for i, from := range c.literals {
			k := link{clause: c, from: from, followed: facts.NewTable(from.universal().Len())}
			keep := from.universal()
			for j, l := range c.literals {
				if !s.complete[l.pred.ID] && (j != i || l.wide != 0) {
					k.to, keep = append(k.to, l), keep|l.universal()
				}
			}
			if len(k.to) == 0 || !s.w.relations[from.pred.ID].hasOpenAtoms() {
				continue
			}
			q := c.where(func(_ int, l literal) join.Atom { return s.w.mayBeFalse(c, l) })
			for _, term := range join.Reduce(s.w.ctx, q, keep, keep) {
				// Terms that subtract only take away, and reaching too much is safe.
				if term.Coefficient > 0 {
					plan := join.Compile(s.w.ctx, term.Query, from.universal(), keep)
					if err := checkWork(plan.Work * float64(max(1, s.reached[from.pred.ID].Len()))); err != nil {
						return nil, s.w.program.blame(c.members[0].weight, err)
					}
					k.plans = append(k.plans, plan)
				}
			}
			links[from.pred.ID] = append(links[from.pred.ID], k)
		}
	}
	return links, nil
}

func (s *search) follow(k link, atom, binding, scratch []int32) {
	if !k.from.match(atom, binding) {
		return
	}
	if k.from.wide != 0 {
		if _, isNew := k.followed.Add(join.Values(scratch[:0], slices.Collect(k.from.universal().All()), binding)); !isNew {
			return
		}
	}
	for _, plan := range k.plans {
		plan.Each(binding, func(float64) bool {
			for _, l := range k.to {
				k.clause.eachInstance(l, l.wide, binding, scratch, func(args []int32) { s.reach(l.pred, args) })
			}
			return true
		})
	}
}
