//go:build unix

package main

import (
	"io"
	"math"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/athanor/athanor/internal/testkit/acceptance"
)

// A grid of fair coins, which would be sampled for ever at such a precision.
const (
	grid    = "n = {1,...,16}; On(n,n); 0.4 On(x,y) <=> On(x + 1,y); 0.4 On(x,y) <=> On(x,y + 1)"
	endless = "-q On -r out.result -noExact -precision 1e-9 -maxSteps 2000000000 "
)

func checkCoins(t *testing.T, results string, tolerance float64) {
	t.Helper()
	answers := acceptance.ParseResults(results)
	for _, a := range answers {
		if math.Abs(a.Value-0.5) > tolerance {
			t.Errorf("%s is %v", a.Atom, a.Value)
		}
	}
	if len(answers) != 16*16 {
		t.Errorf("there are %d answers", len(answers))
	}
}

func TestTerminationWritesTheAnswersSoFar(t *testing.T) {
	t.Parallel()
	f, args := scenario(t, grid, "")
	f.Write("out.result", "old")
	command, log := f.Start("infer", args+endless, "Grounded")
	time.Sleep(time.Second) // for some hundreds of sweeps at least
	if err := command.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	rest, _ := io.ReadAll(log)
	if err := command.Wait(); err == nil || f.Read("out.result") != "old" {
		t.Errorf("%v, and out.result holds %q", err, f.Read("out.result"))
	}
	acceptance.Mentions(t, string(rest), "out.result.partial")
	checkCoins(t, f.Read("out.result.partial"), 0.2)
}

func TestTheTimeLimitEndsSamplingWithAnswers(t *testing.T) {
	t.Parallel()
	f, args := scenario(t, grid, "")
	acceptance.Mentions(t, f.Run("infer", args+endless+"-maxSeconds 2"), "the time limit was reached (-maxSeconds)")
	checkCoins(t, f.Read("out.result"), 0.2)
}

func TestFreeMemoryChangesNoByte(t *testing.T) {
	t.Parallel()
	f, args := scenario(t, grid+"; 0.1 On(x,x)", "")
	f.Run("infer", args+"-q On -r free.result")
	// The test's own binary may hold the race detector, which needs more than the limit.
	command := f.Command(filepath.Join(acceptance.Build(t, "infer"), "infer"), args+"-q On -r tight.result")
	limited := exec.CommandContext(t.Context(), "sh", append([]string{"-c", `ulimit -d 400000 && exec "$0" "$@"`, command.Path}, command.Args[1:]...)...)
	limited.Dir, limited.Env = command.Dir, command.Env
	if log, err := limited.CombinedOutput(); err != nil || f.Read("tight.result") != f.Read("free.result") {
		t.Errorf("the results differ: %v\n%s", err, log)
	}
}
