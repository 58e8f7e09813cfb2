package logic

import (
	"errors"
	"fmt"
	"strings"
)

// Pos is a place in an input file. Lines and columns count from 1, and columns
// count characters. A zero Line or Column is left out when printed.
type Pos struct {
	File   string
	Line   int
	Column int
}

func (p Pos) String() string {
	switch {
	case p.Line == 0:
		return p.File
	case p.Column == 0:
		return fmt.Sprintf("%s:%d", p.File, p.Line)
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Error is a mistake in a user's input.
type Error struct {
	Pos   Pos
	Cause string
	// Source is the offending line, if known. Commands show it above a caret.
	Source string
	// Err is the typed error behind the cause, if there is one.
	Err error
}

// Errorf returns an Error at pos. Its Err is the operand of a %w verb.
func Errorf(pos Pos, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	return &Error{Pos: pos, Cause: cause.Error(), Err: errors.Unwrap(cause)}
}

func (e *Error) Unwrap() error { return e.Err }

func (e *Error) Error() string {
	if e.Pos.File == "" {
		return e.Cause
	}
	return e.Pos.String() + ": " + e.Cause
}

// MaxErrors is how many mistakes a reader collects before it stops. Later ones
// are mostly echoes of the first.
const MaxErrors = 20

// Errors lists the mistakes of one run in input order.
type Errors []*Error

func (list Errors) Error() string {
	lines := make([]string, len(list))
	for i, e := range list {
		lines[i] = e.Error()
	}
	return strings.Join(lines, "\n")
}

// Unwrap lets errors.As find the first Error.
func (list Errors) Unwrap() []error {
	all := make([]error, len(list))
	for i, e := range list {
		all[i] = e
	}
	return all
}

// Err returns the list as an error, or nil if it is empty.
func (list Errors) Err() error {
	if len(list) == 0 {
		return nil
	}
	return list
}
