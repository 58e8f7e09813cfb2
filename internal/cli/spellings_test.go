package cli

import (
	"context"
	"strings"
	"testing"

	"github.com/athanor/athanor/logic"
)

func TestMessagesNameFlagsInPlaceOfOptions(t *testing.T) {
	run := func(_ context.Context, env *Env) error {
		env.Log.Notef("set Options.Query")
		env.Log.Warnf("set Options.QueryFiles")
		return &logic.Error{Pos: logic.Pos{File: "Options.Query", Line: 1, Column: 1}, Cause: "or Options.QueryFiles", Source: "Options.Query"}
	}
	var stderr strings.Builder
	Command{
		Name:      "tool",
		Spellings: map[string]string{"Options.Query": "-other", "Options.QueryFiles": "-f"},
		Commands:  []Command{{Name: "ask", Spellings: map[string]string{"Options.Query": "-q"}, Run: run}},
	}.Execute(t.Context(), []string{"ask", "-threads", "0"}, &stderr, &stderr)
	if want := "set -q\nWARNING: set -f\nERROR: -q:1:1: or -f\n  Options.Query\n  ^\n"; stderr.String() != want {
		t.Errorf("got %q, want %q", stderr.String(), want)
	}
}
