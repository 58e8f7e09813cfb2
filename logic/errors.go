package logic

import (
	"fmt"

	"github.com/athanor/athanor/internal/memory"
)

// Contradiction says that facts, blocks and hard formulas cannot all hold. Where
// one place is to blame, an Error wraps it.
type Contradiction struct {
	Cause string
	// Proved is false if a search gave up, so that a legal world may yet exist.
	Proved bool
}

// Contradictionf returns a proved Contradiction.
func Contradictionf(format string, args ...any) *Contradiction {
	return &Contradiction{Cause: fmt.Sprintf(format, args...), Proved: true}
}

func (c *Contradiction) Error() string { return c.Cause }

// OptionError says that a call's options do not fit each other, or the model.
type OptionError struct {
	// Option is the field to change, as in "Options.Targets".
	Option string
	Cause  string
}

// OptionErrorf returns an OptionError.
func OptionErrorf(option, format string, args ...any) *OptionError {
	return &OptionError{Option: option, Cause: fmt.Sprintf(format, args...)}
}

func (e *OptionError) Error() string { return e.Cause }

// MemoryError is the refusal of work that would not fit in memory.
type MemoryError = memory.Error
