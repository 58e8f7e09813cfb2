package mcmc

import (
	"math"
	"sync"
)

// The logistic function is read from a table, five times faster than it is
// computed. Interpolation is off by at most 3e-6, and beyond the table's ends the
// function is within 4e-11 of 0 or 1.
const (
	logisticRange = 24
	logisticSteps = 64 // for each unit
	logisticCells = 2 * logisticRange * logisticSteps
)

type logistics [logisticCells + 2]float64

var logisticTable = sync.OnceValue(func() *logistics {
	var table logistics
	for i := 1; i < logisticCells; i++ {
		table[i] = 1 / (1 + math.Exp(logisticRange-float64(i)/logisticSteps))
	}
	table[logisticCells], table[logisticCells+1] = 1, 1
	return &table
})

// at returns the logistic function of x / logisticSteps.
func (table *logistics) at(x float64) float64 {
	x += logisticCells / 2
	if x < 0 {
		x = 0
	} else if x > logisticCells {
		x = logisticCells
	}
	cell := int(x)
	return table[cell] + (x-float64(cell))*(table[cell+1]-table[cell])
}

// binBits cuts the probabilities into so many bins that a draw seldom needs a closer look.
const binBits = 9

// binEdges holds the log-odds at which each bin starts, times logisticSteps.
var binEdges = sync.OnceValue(func() *[1<<binBits + 1]float64 {
	var edges [1<<binBits + 1]float64
	for bin := range edges {
		edges[bin] = logisticSteps * math.Log(float64(bin)/float64(1<<binBits-bin))
	}
	return &edges
})
