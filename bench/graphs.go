package main

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/athanor/athanor/internal/files"
)

// Helpers for the workloads of explain and relpatterns.

// zipfRank draws a number below n, with a chance that falls as the power
// -exponent of its rank. The exponent is below 1.
func zipfRank(random *rand.Rand, n int, exponent float64) int {
	top := math.Pow(float64(n+1), 1-exponent)
	return min(n-1, int(math.Pow(1+random.Float64()*(top-1), 1/(1-exponent)))-1)
}

// unpack copies a file of the workload's data into the scratch folder, without
// its compression, and returns its name there.
func (t *trial) unpack(name string) string {
	source, err := files.OpenText(t.data(name))
	t.check(err)
	defer source.Close()
	plain := strings.TrimSuffix(filepath.Base(name), ".gz")
	t.generate(plain, func(w io.Writer) {
		_, err := io.Copy(w, source)
		t.check(err)
	})
	return plain
}

// matchRows compares rows with the lines of a file of the workload's data, in any order.
func (t *trial) matchRows(rows []string, name string) {
	file, err := os.Open(t.path(t.unpack(name)))
	t.check(err)
	defer file.Close()
	var want []string
	for lines := bufio.NewScanner(file); lines.Scan(); {
		want = append(want, lines.Text())
	}
	slices.Sort(rows)
	slices.Sort(want)
	if !slices.Equal(rows, want) {
		t.failf("the %d rows differ from the %d of %s", len(rows), len(want), name)
	}
}

// rowsOf returns the lines of a table below its header.
func rowsOf(table string) []string { return strings.Split(strings.TrimSuffix(table, "\n"), "\n")[1:] }

// againstRecorded reports the ratio to a peer's time that was recorded elsewhere.
func (t *trial) againstRecorded(peer string, recorded time.Duration) {
	ratio := func(ours time.Duration) string { return fmt.Sprintf("%.0fx", float64(recorded)/float64(ours)) }
	t.notef("%s the recorded %v of %s (%s by CPU time)", ratio(t.ours.Wall), recorded, peer, ratio(t.ours.CPU))
}
