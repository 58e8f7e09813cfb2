package cli

import (
	"context"
	"io"

	"github.com/athanor/athanor/internal/files"
)

// SavePartial writes what an interrupted run has learned to its output's name
// plus .partial, and says so. If the output is a stream, the file is named after
// the binary. It returns the interruption, or else why the file could not be written.
func (e *Env) SavePartial(ctx context.Context, interruption error, output string, write func(io.Writer) error) error {
	stem, untouched := output, ", and "+output+" is unchanged"
	if files.IsStream(output) {
		stem, untouched = e.binary, ""
	}
	path := stem + ".partial"
	if err := files.Write(context.WithoutCancel(ctx), path, write); err != nil {
		return err
	}
	e.Log.Warnf("The work so far is in %s%s.", path, untouched)
	return interruption
}
