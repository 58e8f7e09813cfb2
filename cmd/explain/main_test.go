package main

import (
	"encoding/json"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"explain": main}) }

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", Cmds: map[string]func(*testscript.TestScript, bool, []string){
		"validjson": func(ts *testscript.TestScript, _ bool, args []string) {
			ts.Check(json.Unmarshal([]byte(ts.ReadFile(args[0])), new([]struct{ Score float64 })))
		},
	}})
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{"1000": 1000, "1e9": 1e9, "500M": 5e8, "1.5 GB": 1.5e9, "2kib": 2048} {
		if got, err := parseSize(text); got != want || err != nil {
			t.Errorf("%s gives %d, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "G", "-1", "2MG", "NaN", "1e30"} {
		if _, err := parseSize(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}
