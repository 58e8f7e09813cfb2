package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == launchFlag {
		main()
	}
	m.Run()
}

func TestWorkloadNamesAreUnique(t *testing.T) {
	seen := map[string]bool{}
	for _, w := range workloads {
		if seen[w.name] {
			t.Errorf("two workloads are named %s", w.name)
		}
		seen[w.name] = true
	}
}

func TestVerdicts(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in programs are Unix's")
	}
	peers := t.TempDir()
	for name, body := range map[string]string{"slow": "exec sleep 60", "quick": "", "broken": "exit 3"} {
		if err := os.WriteFile(filepath.Join(peers, name), []byte("#!/bin/sh\n"+body), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	beside := func(peer string) func(*trial) {
		return func(t *trial) {
			t.time("sleep", "0.01")
			t.peer(peer)
		}
	}
	for want, w := range map[string]workload{
		"skipped: no ":  {data: "absent"},
		"FAILED":        {run: func(t *trial) { t.time("false") }},
		"MISSED time":   {goal: goal{wall: time.Millisecond}, run: beside("quick")},
		"MISSED memory": {goal: goal{bytes: 1}, run: beside("quick")},
		"MISSED ratio":  {goal: goal{speedup: 1e6}, run: beside("quick")},
		"    echoed": {run: func(t *trial) {
			t.write("word", "echoed")
			t.notef("%s", t.time("cat", "word").stdout)
		}},
		"MISSED 3 of 4": {run: func(t *trial) { t.expect(false, "%d of 4", 3) }},
		"exit status 3": {run: beside("broken")},
		"x  1e+06x":     {goal: goal{speedup: 1e6}, run: beside("quick")},
		" >":            {run: beside("slow")},
	} {
		s := &settings{root: t.TempDir(), scratch: t.TempDir(), dataRoot: t.TempDir(), peerFolder: peers, peerSeconds: 1}
		var report strings.Builder
		s.try(t.Context(), w).print(&report)
		if !strings.Contains(report.String(), want) {
			t.Errorf("want %q in %q", want, report.String())
		}
	}
}

func TestPeakMemoryIsTheChildsOwn(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux passes a peak on to children")
	}
	ballast := strings.Repeat("x", 200<<20)
	result, err := measure(t.Context(), t.TempDir(), 0, "true", nil)
	if err != nil || result.PeakBytes == 0 || result.PeakBytes >= float64(len(ballast)) {
		t.Errorf("peak %g, error %v", result.PeakBytes, err)
	}
	runtime.KeepAlive(ballast)
}
