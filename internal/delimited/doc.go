// Package delimited reads and writes text whose cells are separated by commas,
// tabs or the like. Every table, file of triples and file of examples goes
// through it.
package delimited
