//go:build linux || darwin

package main

import (
	"os"
	"runtime"
	"syscall"

	"github.com/athanor/athanor/internal/memory"
)

func peakBytes(state *os.ProcessState) float64 {
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak * 1024
}

// confineMemory makes a peer that outgrows the machine fail by itself, before
// the system has to kill something.
func confineMemory() {
	available := uint64(memory.Available())
	_ = syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: available, Max: available})
}
