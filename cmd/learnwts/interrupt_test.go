//go:build unix

package main

import (
	"io"
	"os"
	"testing"

	"github.com/athanor/athanor/internal/testkit/acceptance"
)

func TestInterruptWritesTheWeightsSoFar(t *testing.T) {
	f := univ(t)
	f.Write("out.mln", "old")
	// At this rate learning never ends.
	command, log := f.Start("learnwts", "-d -i univ.mln -o out.mln -t univ-train.db -ne advisedBy -dVP -dLearningRate 1e-12 -dNumIter 1000000000", "Grounded")
	if err := command.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	rest, _ := io.ReadAll(log)
	if err := command.Wait(); command.ProcessState.ExitCode() != 130 || f.Read("out.mln") != "old" {
		t.Errorf("%v, and out.mln holds %q", err, f.Read("out.mln"))
	}
	acceptance.Mentions(t, string(rest), "out.mln.partial")
	learn(t, f, "-d -i out.mln.partial -t univ-train.db -ne advisedBy")
}
