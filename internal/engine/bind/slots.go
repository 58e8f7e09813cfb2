package bind

import (
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
)

// slotting finds the member of a family for each choice of its slots. It depends on the domains
// of the slots alone, so databases that share those share it too.
type slotting struct {
	Slots      []join.Arg
	domains    []domainState
	memberRows *facts.Finder
	rowMembers []Member
	// atoms rule out most choices that have no member.
	atoms []join.Atom
}

// domainState stands for the constants of a domain, which only ever grows.
type domainState struct {
	*facts.Domain
	size int
}

var noSlots = &slotting{}

func (w *World) bindSlots(c *Clause) {
	c.slotting = noSlots
	var domains []domainState
	for _, v := range c.clause.Vars[c.firstSlot:] {
		domain := w.DB.Domains[v.Type.ID]
		domains = append(domains, domainState{domain, domain.Len()})
	}
	if len(domains) == 0 {
		return
	}
	c.slotting = c.lastSlotting.Load()
	if c.slotting == nil || !slices.Equal(c.domains, domains) {
		c.slotting = c.newSlotting(domains)
		c.lastSlotting.Store(c.slotting)
	}
	c.Side.Atoms = append(c.Side.Atoms, c.atoms...)
}

// denseFamily is the share of its slots' combinations from which a family is
// cheaper to test after the join than to join with.
const denseFamily = 0.25

func (f *family) newSlotting(domains []domainState) *slotting {
	s := &slotting{domains: domains, rowMembers: make([]Member, 0, len(f.Members))}
	rows, tuple := facts.NewTable(len(domains)), make([]int32, len(domains))
	numbers := make([][]int32, len(domains))
	for i, domain := range domains {
		for constant := range int32(f.constants[i].Len()) {
			numbers[i] = append(numbers[i], domain.Find(f.constants[i].Name(constant)))
		}
	}
	for member, m := range f.Members {
		for i, constant := range f.choices.Row(member) {
			tuple[i] = numbers[i][constant]
		}
		if !slices.Contains(tuple, -1) {
			rows.Add(tuple)
			s.rowMembers = append(s.rowMembers, m)
		}
	}
	s.memberRows = rows.Finder()
	combinations := 1.0
	for i, domain := range domains {
		slot, values := join.Arg(f.firstSlot+i), rows.Project([]int{i})
		s.Slots = append(s.Slots, slot)
		combinations *= float64(values.Len())
		if values.Len() < domain.size {
			s.atoms = append(s.atoms, join.Atom{Table: values, Args: []join.Arg{slot}})
		}
	}
	if float64(rows.Len()) < denseFamily*combinations {
		s.atoms = []join.Atom{{Table: rows, Args: s.Slots}}
	}
	return s
}

// MemberAt returns the member that a binding selects, or nil.
func (c *Clause) MemberAt(slots []join.Arg, binding []int32) *Member {
	if len(slots) == 0 {
		return &c.Members[0]
	}
	var key [maxSlots]int32
	if row := c.memberRows.Find(join.Values(key[:0], slots, binding)); row >= 0 {
		return &c.rowMembers[row]
	}
	return nil
}
