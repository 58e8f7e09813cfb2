package patterns

import (
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/athanor/athanor/progress"
)

func TestCache(t *testing.T) {
	folder, d := filepath.Join(t.TempDir(), "cache"), datasetOf(Input{}, randomTriples(18))
	check := func(step string, d *Dataset, options Options, wantMining bool) {
		t.Helper()
		fresh := Options{Thresholds: options.Thresholds}
		var mined atomic.Bool
		options.CacheFolder, options.Log = folder, progress.Log{OnStep: func(string, int, int) { mined.Store(true) }}
		if !slices.Equal(must(d.Patterns(t.Context(), options)), must(d.Patterns(t.Context(), fresh))) ||
			!slices.Equal(must(d.Rules(t.Context(), options)), must(d.Rules(t.Context(), fresh))) {
			t.Errorf("%s: the answer differs from a fresh one", step)
		}
		if mined.Load() != wantMining {
			t.Errorf("%s: mined is %v", step, mined.Load())
		}
	}
	low := Options{Thresholds: Thresholds{2, 0.05}}
	check("first run", d, low, true)
	check("second run", d, low, false)
	check("higher thresholds", d, Options{Thresholds: Thresholds{9, 0.3}}, false)
	check("lower support", d, Options{Thresholds: Thresholds{1, 0.3}}, true)
	check("lower confidence", d, low, true)
	check("forced", d, Options{Thresholds: low.Thresholds, Force: true}, true)

	entries := must(filepath.Glob(filepath.Join(folder, "*")))
	for step, damage := range map[string]func([]byte) []byte{
		"emptied":   func([]byte) []byte { return nil },
		"truncated": func(data []byte) []byte { return data[:len(data)-1] },
		"changed":   func(data []byte) []byte { data[len(data)/2] ^= 1; return data },
		"swapped":   func([]byte) []byte { return must(os.ReadFile(entries[1])) },
	} {
		if err := os.WriteFile(entries[0], damage(must(os.ReadFile(entries[0]))), 0o666); err != nil {
			t.Fatal(err)
		}
		check(step, d, low, true)
		check("after being "+step, d, low, false)
	}
	check("one more triple", datasetOf(Input{}, append(randomTriples(18), [3]string{"0", "r0", "new"})), low, true)

	folder = filepath.Join(entries[0], "below a file")
	check("unwritable", d, low, true)
}
