//go:build unix

package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestInterruptWritesTheBestSoFar(t *testing.T) {
	output := filepath.Join(t.TempDir(), "out.mln")
	if err := os.WriteFile(output, []byte("old"), 0o666); err != nil {
		t.Fatal(err)
	}
	// Without a penalty the search goes on for a long time.
	command := exec.Command("learnstruct", "-i", "univ.mln", "-t", "univ-train.db", "-o", output, "-penalty", "0", "-minWt", "0", "-maxSeconds", "60")
	command.Dir = filepath.Join("..", "..", "testdata", "univ")
	pipe, _ := command.StderrPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	log := bufio.NewReader(pipe)
	for line, err := "", error(nil); err == nil && !strings.HasPrefix(line, "gain"); {
		line, err = log.ReadString('\n')
	}
	if err := command.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	rest, _ := io.ReadAll(log)
	err := command.Wait()
	old, _ := os.ReadFile(output)
	partial, _ := os.ReadFile(output + ".partial")
	if command.ProcessState.ExitCode() != 130 || string(old) != "old" || !strings.Contains(string(partial), " v ") || !strings.Contains(string(rest), "out.mln.partial") {
		t.Errorf("%v, with the log\n%s\nthe output %q, and the partial one\n%s", err, rest, old, partial)
	}
}
