package logic_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/athanor/athanor/logic"
)

func TestBuiltins(t *testing.T) {
	run := map[string]func([]string) string{}
	for _, f := range append(logic.IntegerFuncs(), logic.Concat) {
		run[f.Name] = func(args []string) string {
			if value, defined := f.Apply(args); defined {
				return value
			}
			return "undefined"
		}
	}
	for _, test := range append(logic.IntegerTests(), logic.Substring) {
		run[test.Name] = func(args []string) string { return strconv.FormatBool(test.Holds(args)) }
	}
	for call, want := range map[string]string{
		"plus 007 1": "8", "minus 1 3": "-2", "succ -1": "0", "dividedBy -7 2": "-3", "mod -7 2": "-1",
		"times 12345678901 12345678901": "152415787526596567801", "plus 9223372036854775807 1": "9223372036854775808",
		"dividedBy -70000000001 2": "-35000000000", "dividedBy 1 0": "undefined", "mod 1 0": "undefined", "plus A 1": "undefined",
		"lessThan 2 10": "true", "lessThan 2 2": "false", "lessThanEq 2 2": "true", "greaterThanEq 2 2": "true",
		"greaterThan 2 2": "false", "greaterThan 99999999999999999999 -1": "true", "lessThanEq A A": "false",
		`substr "ell" Hello`: "true", `substr Hello "ell"`: "false",
		"concat Ab Cd": "AbCd", `concat "A" "b"`: `"Ab"`, "concat 1 A": `"1A"`,
	} {
		words := strings.Fields(call)
		if got := run[words[0]](words[1:]); got != want {
			t.Errorf("%s = %s, want %s", call, got, want)
		}
	}
}
