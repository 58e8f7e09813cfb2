package main

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"relpatterns": main}) }

func TestScripts(t *testing.T) {
	others := t.TempDir()
	if output, err := exec.Command("go", "build", "-o", others, "../learnwts", "../infer").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", env.Getenv("PATH")+string(filepath.ListSeparator)+others)
			for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
				env.Setenv(name, filepath.Join(env.WorkDir, "cache"))
			}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"validjson": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), new([]struct{ Support int })))
			},
		},
	})
}
