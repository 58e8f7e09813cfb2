// Package progress carries what a long job has to say to whoever started it.
package progress

import (
	"fmt"
	"strings"
)

// Log receives a job's messages. Any field may be nil, so the zero value is
// silent. The functions may be called from several goroutines at once.
type Log struct {
	// OnNote receives a line that describes the run.
	OnNote func(line string)
	// OnWarning receives a line about something the user should look at.
	OnWarning func(line string)
	// OnStep receives progress through a task. A total of 0 is unknown.
	OnStep func(task string, done, total int)
}

// Notef reports a line that describes the run.
func (l Log) Notef(format string, args ...any) {
	if l.OnNote != nil {
		l.OnNote(fmt.Sprintf(format, args...))
	}
}

// Warnf reports something the user should look at.
func (l Log) Warnf(format string, args ...any) {
	if l.OnWarning != nil {
		l.OnWarning(fmt.Sprintf(format, args...))
	}
}

// Step reports progress through a task. A total of 0 is unknown.
func (l Log) Step(task string, done, total int) {
	if l.OnStep != nil {
		l.OnStep(task, done, total)
	}
}

// Count spells a number of things, such as "1 atom" or "2 atoms".
func Count[N int | float64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%.0f %s", float64(n), noun)
}

// few is how many items of a list make its point in a message.
const few = 5

// Some lists the first few items, and says how many are left.
func Some(items []string) string { return AtMost(few, items) }

// AtMost lists up to limit items, and says how many are left.
func AtMost(limit int, items []string) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}
