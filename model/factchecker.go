package model

import (
	"strings"

	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
	"github.com/athanor/athanor/progress"
)

// factChecker holds facts to the declarations, each by itself.
type factChecker struct {
	*loader
	refused logic.Errors
	// skipped counts the facts of each predicate that is not declared.
	skipped map[string]int
	last    *logic.Predicate
}

func (c *factChecker) refuse(f *parser.Fact, format string, args ...any) {
	c.refused = append(c.refused, f.At.Errorf(format, args...))
}

// resolve returns the predicate of a fact, or nil if the fact is not to be added.
func (c *factChecker) resolve(f *parser.Fact) *logic.Predicate {
	p := c.last
	if f.IsMapping {
		p = c.function(f.Predicate)
	} else if p == nil || p.Name != f.Predicate {
		p = c.Signature.Predicate(f.Predicate)
		c.last = p
	}
	switch {
	case p != nil && (f.HasValue || p.IsReal) && !c.checkValue(f, p):
	case p != nil && len(p.Args) == len(f.Args) && f.Truth <= parser.False:
		return p
	case c.refused.Full():
	case p == nil:
		c.undeclared(f)
	case len(p.Args) != len(f.Args) && f.IsMapping:
		c.refuse(f, "%s takes %s, but is given %d", f.Predicate, progress.Count(len(p.Args)-1, "argument"), len(f.Args)-1)
	case len(p.Args) != len(f.Args):
		c.refuse(f, "%s takes %s, but is given %d", f.Predicate, progress.Count(len(p.Args), "argument"), len(f.Args))
	case p.IsFunction:
		c.refuse(f, "%s is the table of a function, so %s must be true or false", p.Name, f.Atom())
	case f.Truth == parser.Unknown && !c.options.Unknowns:
		c.refuse(f, "%s is unknown, and learning takes only true and false atoms; use Options.SumOutMissing to sum it out", f.Atom())
	case f.Truth == parser.Soft && !c.options.SoftEvidence:
		c.refuse(f, "%s has a probability, but soft evidence is for infer, not for training data", f.Atom())
	default:
		return p
	}
	return nil
}

func (c *factChecker) undeclared(f *parser.Fact) {
	if len(f.Args) == 0 && strings.EqualFold(f.Predicate, "not") { // skipping it would make the atom true
		c.refuse(f, `a false atom is written with "!" in place of %q, as in !P(A)`, f.Predicate)
		return
	}
	if c.options.SkipUndeclared {
		if c.skipped == nil {
			c.skipped = map[string]int{}
		}
		c.skipped[strings.Clone(f.Predicate)]++
		return
	}
	noun, suggestion := "function", ""
	if !f.IsMapping {
		noun, suggestion = "predicate", suggestPredicate(c.Signature, f.Predicate)
	}
	c.refuse(f, "the %s %s is not declared (Options.SkipUndeclared passes over such facts)%s", noun, f.Predicate, suggestion)
}
