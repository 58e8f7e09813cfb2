package cli

import (
	"context"
	"io"
)

// Execute runs the command without touching signals, and returns its exit
// status. A Command can be executed once, since its flags keep their values.
func (c Command) Execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	return c.execute(ctx, args, newConsole(stdout, stderr))
}
