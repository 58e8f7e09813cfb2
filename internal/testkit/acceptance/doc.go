// Package acceptance runs the binaries as users do, and compares what they write
// with known answers. Tests and benchmarks share it.
//
// It reads outputs as users' scripts do, by splitting lines at two spaces and
// clauses at " v ". It does not use package parser, so that a fault there cannot
// hide itself.
package acceptance
