package ground

import (
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/memory"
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
	w *bind.World
	// complete marks the predicates whose open atoms are all reached. The others'
	// are listed in reached.
	complete []bool
	reached  []*facts.Table
	blocks   []bind.Block
}

// link follows the open groundings of a clause from one of its literals.
type link struct {
	clause *bind.Clause
	from   bind.Literal
	plans  []*join.Plan
	to     []bind.Literal
	// followed holds the bindings already used, since all the atoms of a wide
	// literal lead to the same ones.
	followed *facts.Table
}

// restrictTo lists each predicate's open atoms, leaving out any that cannot
// affect the wanted ones. A nil wanted keeps all.
func restrictTo(w *bind.World, wanted *Wanted) error {
	predicates := w.DB.Signature.Predicates
	s := search{w: w, complete: make([]bool, len(predicates))}
	if wanted == nil {
		wanted = &Wanted{Predicates: predicates}
	}
	whole := slices.Clone(wanted.Predicates)
	for _, f := range w.Wholes {
		whole = append(whole, f.Predicates()...)
	}
	for _, pred := range predicates {
		s.complete[pred.ID] = slices.Contains(whole, pred) || !w.Relations[pred.ID].HasOpenAtoms()
		if s.complete[pred.ID] {
			if err := w.ListOpenAtoms(pred); err != nil {
				return err
			}
		}
	}
	if !slices.Contains(s.complete, false) {
		return nil
	}
	for _, pred := range predicates {
		s.blocks = append(s.blocks, w.BlockOf(pred))
		s.reached = append(s.reached, facts.NewTable(len(pred.Args)))
		if s.complete[pred.ID] {
			s.reached[pred.ID] = w.Relations[pred.ID].Open
		}
	}
	for _, atom := range wanted.Atoms {
		s.reach(atom.Pred, atom.Args)
	}
	if err := s.run(); err != nil {
		return err
	}
	for id, reached := range s.reached {
		w.Relations[id].Open = reached
	}
	return nil
}

func (s *search) reach(pred *logic.Predicate, args []int32) {
	r, reached := &s.w.Relations[pred.ID], s.reached[pred.ID]
	if s.complete[pred.ID] || reached.Has(args) || !r.Possible.Has(args) || r.Truth.Has(args) {
		return
	}
	if !pred.HasBlocks() {
		reached.Add(args)
		return
	}
	atom := slices.Clone(args)
	s.blocks[pred.ID].EachListed(r.Open, atom, func() { reached.Add(atom) })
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
			for ; followed[id] < reached.Len() && len(links[id]) > 0 && s.w.Context.Err() == nil; followed[id]++ {
				progress = true
				for _, k := range links[id] {
					s.follow(k, reached.Row(followed[id]), binding, scratch)
				}
				if total := s.listed(); total > listed+literalsPerCheck {
					listed = total
					largest := slices.Index(s.reached, slices.MaxFunc(s.reached, func(a, b *facts.Table) int { return a.Len() - b.Len() }))
					if err := bind.CheckOpenAtoms(s.blocks[largest].Pred, float64(total)); err != nil {
						return err
					}
				}
			}
		}
	}
	return s.w.Context.Err()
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
	for _, c := range s.w.Clauses {
		for i, from := range c.Literals {
			k := link{clause: c, from: from, followed: facts.NewTable(from.Universal().Len())}
			keep := from.Universal()
			for j, l := range c.Literals {
				if !s.complete[l.Pred.ID] && (j != i || l.Wide != 0) {
					k.to, keep = append(k.to, l), keep|l.Universal()
				}
			}
			if len(k.to) == 0 || !s.w.Relations[from.Pred.ID].HasOpenAtoms() {
				continue
			}
			q := c.Unweighted(c.Where(func(_ int, l bind.Literal) join.Atom { return s.w.MayBeFalse(c, l) }))
			for _, term := range join.Reduce(s.w.Context, q, keep, keep) {
				// Terms that subtract only take away, and reaching too much is safe.
				if term.Coefficient > 0 {
					plan := join.Compile(s.w.Context, term.Query, from.Universal(), keep)
					err := memory.Check(plan.Matches*bytesPerLiteral, "grounding about %.2g clauses", plan.Matches)
					if err == nil {
						err = bind.CheckWork(plan.Work * float64(max(1, s.reached[from.Pred.ID].Len())))
					}
					if err != nil {
						return nil, s.w.Program.Blame(c.Members[0].Weight, err)
					}
					k.plans = append(k.plans, plan)
				}
			}
			links[from.Pred.ID] = append(links[from.Pred.ID], k)
		}
	}
	return links, nil
}

func (s *search) follow(k link, atom, binding, scratch []int32) {
	if !k.from.Match(atom, binding) {
		return
	}
	if k.from.Wide != 0 {
		if _, isNew := k.followed.Add(join.Values(scratch[:0], slices.Collect(k.from.Universal().All()), binding)); !isNew {
			return
		}
	}
	for _, plan := range k.plans {
		plan.Each(binding, func(float64) bool {
			for _, l := range k.to {
				k.clause.EachInstance(l, l.Wide, binding, scratch, func(args []int32) { s.reach(l.Pred, args) })
			}
			return true
		})
	}
}
