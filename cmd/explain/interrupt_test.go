//go:build unix

package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestInterruptPrintsTheBestSoFar(t *testing.T) {
	var triples, examples strings.Builder
	random := rand.New(rand.NewPCG(1, 1))
	for i := range 300 {
		fmt.Fprintf(&triples, "n%d\tp\tn%d\nn%d\tq\tn%d\nn%d\tr\tn%d\n", i, (i+1)%300, i, random.IntN(300), i, random.IntN(300))
		fmt.Fprintf(&examples, "%d,n%d\n", i%3, i)
	}
	command := exec.Command("explain", "-complete", "0", "-prune", "off", "-heuristic", "spf", "-runtime", "60", "graph", "examples")
	command.Dir = t.TempDir()
	for name, text := range map[string]string{"graph": triples.String(), "examples": examples.String()} {
		if err := os.WriteFile(filepath.Join(command.Dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	var output strings.Builder
	command.Stdout = &output
	log, _ := command.StderrPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	bufio.NewScanner(log).Scan() // the note on balancing comes just before the search
	time.Sleep(300 * time.Millisecond)
	if err := command.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	err := command.Wait()
	if text := output.String(); command.ProcessState.ExitCode() != 130 || strings.Count(text, " -| ") != 20 || !strings.Contains(text, "cut short by an interrupt") {
		t.Errorf("%v, with the output\n%s", err, text)
	}
}
