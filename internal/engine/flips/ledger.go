package flips

import (
	"github.com/athanor/athanor/internal/sparse"
)

// ledger gathers the credits of a few cells out of many, in any order.
type ledger struct {
	// last holds each cell's latest credit. Credit 0 ends a list.
	last    []int32
	touched []int32
	credits []credit
}

type credit struct {
	weight, previous int32
	amount           float64
}

func newLedger(cells int) ledger {
	return ledger{last: make([]int32, cells), credits: make([]credit, 1)}
}

func (l *ledger) add(cell, weight int32, amount float64) {
	at := l.last[cell]
	switch {
	case at == 0:
		l.touched = append(l.touched, cell)
	case l.credits[at].weight == weight:
		l.credits[at].amount += amount
		return
	}
	l.last[cell] = int32(len(l.credits))
	l.credits = append(l.credits, credit{weight, at, amount})
}

// addTo adds a cell's credits to a sum.
func (l *ledger) addTo(sum *sparse.Sum, cell int32) {
	for at := l.last[cell]; at != 0; at = l.credits[at].previous {
		sum.Add(l.credits[at].weight, l.credits[at].amount)
	}
}

// hash returns a hash of a cell's credits that adds up as they do.
func (l *ledger) hash(cell int32) uint64 {
	hash := uint64(0)
	for at := l.last[cell]; at != 0; at = l.credits[at].previous {
		hash += hashOf(l.credits[at].weight, l.credits[at].amount)
	}
	return hash
}

func (l *ledger) reset() {
	for _, cell := range l.touched {
		l.last[cell] = 0
	}
	l.touched, l.credits = l.touched[:0], l.credits[:1]
}
