package model_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/athanor/athanor/model"
)

// In a long file R stays plain, S stops being so halfway, and the block C never is.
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
