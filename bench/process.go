package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// cost is what one or more processes took.
type cost struct {
	Wall, CPU time.Duration
	// PeakBytes is 0 where the system does not tell.
	PeakBytes float64
	// Stopped marks times that were cut short by a cap.
	Stopped bool
}

func (c *cost) add(other cost) {
	c.Wall += other.Wall
	c.CPU += other.CPU
	c.PeakBytes = max(c.PeakBytes, other.PeakBytes)
	c.Stopped = c.Stopped || other.Stopped
}

// outcome describes a finished process.
type outcome struct {
	cost
	// Failure is empty if the process succeeded.
	Failure        string
	stdout, stderr string
}

// launchFlag makes this program a launcher. Linux starts a child's peak memory
// at its parent's, so a process that has generated large inputs cannot measure
// its own children. A fresh copy of it can.
const launchFlag = "-launch"

// measure runs a program in a folder, for at most limit unless that is 0.
func measure(ctx context.Context, folder string, limit time.Duration, program string, args []string) (outcome, error) {
	self, err := os.Executable()
	if err != nil {
		return outcome{}, err
	}
	report := filepath.Join(folder, ".outcome.json")
	var stdout, stderr strings.Builder
	launcher := exec.CommandContext(ctx, self, append([]string{launchFlag, report, limit.String(), program}, args...)...)
	launcher.Dir, launcher.Stdout, launcher.Stderr = folder, &stdout, &stderr
	launcher.Cancel = func() error { return launcher.Process.Signal(syscall.SIGTERM) }
	if err := launcher.Run(); err != nil {
		return outcome{}, fmt.Errorf("cannot run %s: %w\n%s", program, err, lastLines(stderr.String()))
	}
	text, err := os.ReadFile(report)
	if err != nil {
		return outcome{}, err
	}
	result := outcome{stdout: stdout.String(), stderr: stderr.String()}
	err = json.Unmarshal(text, &result)
	return result, err
}

// launch is the other side of measure, and returns an exit status.
func launch(args []string) int {
	if err := runAndReport(args[0], args[1], args[2], args[3:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

func runAndReport(report, limitText, program string, args []string) error {
	limit, err := time.ParseDuration(limitText)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if limit > 0 {
		ctx, stop = context.WithTimeout(ctx, limit)
		defer stop()
		confineMemory()
	}
	process := exec.CommandContext(ctx, program, args...)
	process.Stdout, process.Stderr = os.Stdout, os.Stderr
	start := time.Now()
	err = process.Run()
	wall, state := time.Since(start), process.ProcessState
	if state == nil {
		return err
	}
	result := outcome{cost: cost{Wall: wall, CPU: state.UserTime() + state.SystemTime(), PeakBytes: peakBytes(state)}}
	if err != nil {
		result.Failure, result.Stopped = err.Error(), ctx.Err() != nil
	}
	text, err := json.Marshal(result)
	if err != nil {
		return err
	}
	return os.WriteFile(report, text, 0o666)
}
