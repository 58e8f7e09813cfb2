package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/athanor/athanor/internal/testkit/acceptance"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"learnwts": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		env.Setenv("UNIV", filepath.Join(acceptance.Root, "testdata", "univ"))
		return nil
	}})
}

const departments = "biology.db,chemistry.db,geology.db,history.db,music.db"

func univ(t *testing.T) acceptance.Folder { return acceptance.CopyFolder(t, "testdata/univ") }

// learn runs learnwts until it converges, and returns the text of out.mln.
func learn(t *testing.T, f acceptance.Folder, args string, more ...string) string {
	t.Helper()
	log := f.Run("learnwts", "-o out.mln "+args, more...)
	if last := log[strings.LastIndex(strings.TrimSpace(log), "\n")+1:]; !strings.HasPrefix(last, "Converged after") {
		t.Errorf("learnwts %s %s does not end by saying that it converged:\n%s", args, more, log)
	}
	return f.Read("out.mln")
}

func checkWeights(t *testing.T, got, want string, tolerance float64) {
	t.Helper()
	if _, err := acceptance.ParseLearned(got).Clauses.Compare(acceptance.ParseLearned(want).Clauses, tolerance); err != nil {
		t.Error(err)
	}
}
