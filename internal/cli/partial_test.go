package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
)

func TestSavePartialNamesAFileOfItsOwn(t *testing.T) {
	t.Chdir(t.TempDir())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for output, want := range map[string]string{"out.blp": "out.blp.partial", "-": "tool.partial"} {
		var warning string
		env := &Env{binary: "tool"}
		env.Log.OnWarning = func(line string) { warning = line }
		err := env.SavePartial(ctx, ctx.Err(), output, func(w io.Writer) error {
			_, err := io.WriteString(w, "so far")
			return err
		})
		if saved, _ := os.ReadFile(want); !errors.Is(err, context.Canceled) || string(saved) != "so far" || !strings.Contains(warning, want) {
			t.Errorf("%s: got %v, %q in %s, and the warning %q", output, err, saved, want, warning)
		}
	}
}
