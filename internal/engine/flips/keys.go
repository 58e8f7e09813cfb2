package flips

import (
	"math"
	"slices"

	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
)

// In "State(t,+s) => Word(t,+w!)" every word has a weight of its own, so a block has as many
// flip counts as values. But they depend on the block only through its state. Blocks that
// the terms cannot tell apart are counted once.

// keySide returns the part of a term that reads a block's key, and the slots that it binds. It
// reports false unless the rest, which reads the value, meets it in those slots alone.
func (b *blocks) keySide(t *flipTerm) (side join.Query, slots join.Set, ok bool) {
	key, slots := b.keys.vars(), join.SetOf(t.slots...)
	var valueSide join.Query
	for near, before := join.First(len(b.pred.Args))&^key, join.Set(0); near != before; {
		valueSide, side = t.Query.Split(near)
		before, near = near, near|valueSide.Vars()&^slots&^key
	}
	return side, slots & (side.Vars() | key), valueSide.Vars()&key == 0
}

// alikeKeys divides the rows of the blocks by their flip counts. It returns nil if no listed
// term that reaches many values has a key side.
func (b *blocks) alikeKeys(listed, wide []flipTerm) (*classes, error) {
	var sides, others []flipTerm
	pays, head := false, join.First(len(b.pred.Args))
	for i, t := range slices.Concat(listed, wide) {
		side, slots, ok := b.keySide(&t)
		switch {
		case ok:
			pays = pays || i < len(listed) && join.Compile(b.Context, t.Query, b.keys.vars(), head).Matches > manyValues
			t.Query, t.slots = side, slices.Collect(slots.All())
			sides = append(sides, t)
		case i < len(listed):
			others = append(others, t)
		default:
			return nil, nil // its matches are too many to hash
		}
	}
	if !pays {
		return nil, nil
	}
	hashes := make([]uint64, b.keys.len())
	for i, t := range slices.Concat(sides, others) {
		told := join.SetOf(t.slots...)
		if i >= len(sides) {
			told |= head &^ b.keys.vars()
		}
		if err := b.hashMatches(&t, told, mix(uint64(i)), hashes); err != nil {
			return nil, err
		}
	}
	return classesByHash(hashes), nil
}

// hashMatches adds to each block's hash what a term's matches give some variables.
func (b *blocks) hashMatches(t *flipTerm, told join.Set, seed uint64, hashes []uint64) error {
	plan := join.Compile(b.Context, t.Query, b.keys.vars(), told)
	if err := bind.CheckWork(float64(len(hashes)) * plan.Work); err != nil {
		return b.blame(t, err)
	}
	binding, vars := make([]int32, join.MaxVars), slices.Collect(told.All())
	for row := range hashes {
		b.keys.bind(binding, int32(row))
		plan.Each(binding, func(matches float64) bool {
			hash := mix(seed ^ math.Float64bits(matches))
			for _, v := range vars {
				hash = mix(hash ^ uint64(binding[v]))
			}
			hashes[row] += hash
			return true
		})
	}
	return nil
}
