package model_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
)

func TestLongFilesKeepEachFactOnceAndInOrder(t *testing.T) {
	const lines, constants = 30_000, 20_000
	for seed := range uint64(6) {
		r := rand.New(rand.NewPCG(seed, 0))
		var text strings.Builder
		byPredicate, seen := map[byte][]string{}, map[string]bool{}
		repeats, firstRepeat := 0, ""
		for line := 1; line <= lines; line++ {
			fact := fmt.Sprintf([]string{"R(A%d,B)", "S(A%d)", "C(A%d,Red)"}[r.IntN(3)], r.IntN(constants))
			if line == lines/2 {
				fact = "!S(Other)"
			}
			fmt.Fprintln(&text, fact)
			if !seen[fact] {
				seen[fact], byPredicate[fact[0]] = true, append(byPredicate[fact[0]], fact)
				continue
			}
			if repeats == 0 {
				firstRepeat = fmt.Sprintf("%s at d.db:%d", fact, line)
			}
			repeats++
		}
		files := folder{"m.mln": "R(t,u)\nS(t)\nC(t,c!)", "d.db": text.String()}
		m, warnings, err := files.load(t, model.Options{})
		if want := fmt.Sprintf("ignored %d repeated facts, starting with %s", repeats, firstRepeat); err != nil || !slices.Equal(warnings, []string{want}) {
			t.Fatalf("got %v and %q, want %q", err, warnings, want)
		}
		want := slices.Concat(byPredicate['R'], byPredicate['S'], byPredicate['!'], byPredicate['C'])
		if got := strings.Fields(dump(m, 0))[len(m.Signature.Types):]; !slices.Equal(got, want) {
			t.Errorf("seed %d: the %d facts differ from the %d of the file", seed, len(got), len(want))
		}
		last := byPredicate['R'][len(byPredicate['R'])-1]
		files["d.db"] += "!" + last
		if _, _, err := files.load(t, model.Options{}); err == nil || !strings.Contains(err.Error(), last+" is false here, but true at d.db:") {
			t.Errorf("seed %d: a contradiction of %s gives %v", seed, last, err)
		}
	}
}

func TestMistakesOfEveryStepComeInTheOrderOfTheirLines(t *testing.T) {
	kinds := []struct{ line, cause string }{
		{"S(a)", "3: a is not a constant"},
		{"T(A)", "1: the predicate T is not declared"},
		{"!C(A0,Red)", "2: C(A0,Red) is false here, but true at d.db:1"},
		{"C(A0,B#)", "1: C(A0,B#) is a second true atom where C(t,c!) allows exactly one; C(A0,Red) is true at d.db:1"},
	}
	for seed := range uint64(6) {
		r := rand.New(rand.NewPCG(seed, 1))
		var text strings.Builder
		var want []string
		for line := 1; line <= 30_000; line++ {
			if line == 1 || r.IntN(100<<seed) > 0 {
				fmt.Fprintf(&text, "C(A%d,Red)\n", line-1)
				continue
			}
			kind, own := kinds[r.IntN(len(kinds))], strings.NewReplacer("#", fmt.Sprint(line))
			fmt.Fprintln(&text, own.Replace(kind.line))
			want = append(want, fmt.Sprintf("d.db:%d:%s", line, own.Replace(kind.cause)))
		}
		_, _, err := folder{"m.mln": "S(t)\nC(t,c!)", "d.db": text.String()}.load(t, model.Options{})
		want = want[:min(len(want), logic.MaxErrors)]
		if !slices.EqualFunc(strings.Split(fmt.Sprint(err), "\n"), want, strings.HasPrefix) {
			t.Errorf("seed %d: got\n%v\nwant\n%s", seed, err, strings.Join(want, "\n"))
		}
	}
}
