package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
	"time"
)

// trial is one run of a workload. As in a test, a failure ends it at once, so
// its methods return no errors. Programs run in its scratch folder.
type trial struct {
	*settings
	workload
	ctx    context.Context
	folder string

	ours, theirs cost
	// peerFailure says why the peer gave no answer, other than by the time cap.
	peerFailure string
	notes       []string
	missed      []string
	skipped     string
	failure     error
}

func (s *settings) try(ctx context.Context, w workload) *trial {
	t := &trial{settings: s, workload: w, ctx: ctx, folder: filepath.Join(s.scratch, "work", w.name)}
	done := make(chan struct{})
	go func() {
		defer close(done)
		if w.data != "" {
			t.data(".")
		}
		t.check(os.MkdirAll(t.folder, 0o777))
		w.run(t)
	}()
	<-done
	if !s.keep {
		os.RemoveAll(t.folder)
	}
	return t
}

// failf ends the trial because an answer is wrong or a step failed.
func (t *trial) failf(format string, args ...any) {
	t.failure = fmt.Errorf(format, args...)
	runtime.Goexit()
}

// check ends the trial if err is not nil.
func (t *trial) check(err error) {
	if err != nil {
		t.failf("%w", err)
	}
}

// notef adds a line to the report, such as an accuracy or a rate.
func (t *trial) notef(format string, args ...any) {
	t.notes = append(t.notes, fmt.Sprintf(format, args...))
}

// expect reports a figure whose goal does not fit the goal type, and whether
// it was met.
func (t *trial) expect(met bool, format string, args ...any) {
	if met {
		t.notef(format, args...)
	} else {
		t.missed = append(t.missed, fmt.Sprintf(format, args...))
	}
}

// data returns the paths of files in the workload's data folder, joined by
// commas. It skips the trial if one is absent.
func (t *trial) data(names ...string) string {
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = filepath.Join(t.dataRoot, t.workload.data, name)
		if _, err := os.Stat(paths[i]); err != nil {
			t.skipped = "no " + paths[i]
			runtime.Goexit()
		}
	}
	return strings.Join(paths, ",")
}

// source returns the path of a file of the checkout.
func (t *trial) source(name string) string { return filepath.Join(t.root, name) }

// path returns the path of a file in the scratch folder.
func (t *trial) path(name string) string { return filepath.Join(t.folder, name) }

// generate writes a file in the scratch folder through a buffer. Unlike a binary's output,
// it may replace one that a check has read.
func (t *trial) generate(name string, write func(w io.Writer)) {
	file, err := os.Create(t.path(name))
	t.check(err)
	buffer := bufio.NewWriter(file)
	write(buffer)
	t.check(errors.Join(buffer.Flush(), file.Close()))
}

// write puts a short text in the scratch folder.
func (t *trial) write(name, text string) {
	t.generate(name, func(w io.Writer) { fmt.Fprint(w, text) })
}

// read returns a file of the scratch folder.
func (t *trial) read(name string) string {
	text, err := os.ReadFile(t.path(name))
	t.check(err)
	return string(text)
}

// binary returns the path of one of our commands, building it on first use.
// Any other name, such as make, is left to the PATH.
func (t *trial) binary(name string) string {
	if _, err := os.Stat(t.source("cmd/" + name)); err != nil {
		return name
	}
	folder := filepath.Join(t.scratch, "bin") + string(filepath.Separator)
	if !t.built[name] {
		build := exec.CommandContext(t.ctx, "go", "build", "-o", folder, "./cmd/"+name)
		build.Dir = t.root
		if output, err := build.CombinedOutput(); err != nil {
			t.failf("cannot build %s: %w\n%s", name, err, output)
		}
		t.built[name] = true
	}
	return folder + name
}

// exec runs a program that must succeed, without counting its cost.
func (t *trial) exec(name string, args ...string) outcome {
	program := t.binary(name)
	debug.FreeOSMemory() // so that a generator's garbage does not compete
	result, err := measure(t.ctx, t.folder, 0, program, args)
	t.check(err)
	if result.Failure != "" {
		t.failf("%s %s: %s\n%s", name, strings.Join(args, " "), result.Failure, lastLines(result.stderr))
	}
	return result
}

// time is exec that counts. The times of several calls add up.
func (t *trial) time(name string, args ...string) outcome { return t.timeBest(1, name, args...) }

// timeBest counts the fastest of several runs, for those too short to time once.
func (t *trial) timeBest(runs int, name string, args ...string) outcome {
	best := t.exec(name, args...)
	for range runs - 1 {
		if result := t.exec(name, args...); result.Wall < best.Wall {
			best = result
		}
	}
	t.ours.add(best.cost)
	return best
}

// peer times one of Alchemy's binaries, and reports whether it ran to its end.
// It does nothing without ALCHEMY_BIN.
func (t *trial) peer(name string, args ...string) bool {
	if t.peerFolder == "" {
		return false
	}
	limit := time.Duration(t.peerSeconds * float64(time.Second))
	result, err := measure(t.ctx, t.folder, limit, filepath.Join(t.peerFolder, name), args)
	t.check(err)
	t.theirs.add(result.cost)
	if result.Failure != "" && !result.Stopped {
		t.peerFailure = result.Failure
	}
	return result.Failure == ""
}

// failureLines is enough of a log to show why a program failed.
const failureLines = 10

func lastLines(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-failureLines):], "\n")
}
