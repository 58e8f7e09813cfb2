// Package parser reads and writes the text of models (.mln), databases (.db),
// queries and results. It knows their syntax only; package model gives names
// their meaning.
//
// One scanner splits any of these files into statements, and a participle
// grammar parses them one at a time, so that a mistake costs one statement. Two
// things keep that fast. The grammar sees only the kinds of the tokens, so
// statements of the same shape share one parse. And a line of plain ground facts
// goes straight from the buffer to the caller.
//
// Mistakes are *logic.Error values that carry the offending line.
package parser

// Limits on input. Each is far above real use, and stops a damaged or hostile
// file before it exhausts memory or the stack.
const (
	// maxLineBytes leaves room for a type list of some million constants.
	maxLineBytes = 64 << 20
	// maxLines keeps line numbers, and the rows of a relation, within 32 bits.
	maxLines = 2_000_000_000
	// maxTokens bounds a statement, apart from the members of a type list. The
	// grammar needs about a kilobyte for each token.
	maxTokens = 100_000
	// maxNesting bounds the depth of a formula, which every later stage recurses on.
	maxNesting = 1000
	// maxNumber bounds a weight, so that sums and squares of weights stay finite.
	maxNumber = 1e100
	// maxListMembers bounds a type list or an integer range. A constant takes
	// about 50 bytes in each database.
	maxListMembers = 10_000_000
)
