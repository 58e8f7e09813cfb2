package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/athanor/athanor/internal/testkit/acceptance"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"infer": main}) }

func TestScripts(t *testing.T) { testscript.Run(t, testscript.Params{Dir: "testdata"}) }

// How far a probability may be from the truth. The first allows for tables of four digits.
const (
	exactTolerance   = 2e-4
	sampledTolerance = 0.02
)

// check runs infer, compares out.result with the text of a result file, and returns
// the log.
func check(t *testing.T, f acceptance.Folder, args, want string, tolerance float64) string {
	t.Helper()
	log := f.Run("infer", "-r out.result "+args)
	if _, err := acceptance.ParseResults(f.Read("out.result")).Compare(acceptance.ParseResults(want), tolerance); err != nil {
		t.Errorf("infer %s\n%s%v", args, log, err)
	}
	return log
}
