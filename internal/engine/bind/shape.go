package bind

import "github.com/athanor/athanor/logic"

// Shape returns a text that a clause shares with those that differ only in the constants of
// their predicates.
func Shape(c *logic.Clause) string { return string(appendShape(nil, c)) }
