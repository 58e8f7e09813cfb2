package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/athanor/athanor/internal/memory"
)

// Rows have fixed widths, so that each can be printed as soon as it is known.
const rowFormat = "%-22s %9s %9s %9s %9s %8s  %-22s %s\n"

func printHeader(w io.Writer) {
	fmt.Fprintf(w, rowFormat, "workload", "wall", "CPU", "memory", "peer", "ratio", "goal", "verdict")
}

func printList(w io.Writer, list []workload) {
	for _, item := range list {
		fmt.Fprintf(w, "%-22s %-22s %s\n", item.name, item.goal, item.about)
	}
}

func (g goal) String() string {
	var parts []string
	if g.wall > 0 {
		parts = append(parts, spellDuration(g.wall))
	}
	if g.bytes > 0 {
		parts = append(parts, memory.Format(g.bytes))
	}
	if g.speedup > 0 {
		parts = append(parts, fmt.Sprintf("%gx", g.speedup))
	}
	return strings.Join(parts, ", ")
}

func spellDuration(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.3g ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.3g s", d.Seconds())
}

// speedup returns the peer's time over ours, or 0 if there is none. It is a
// lower bound if the peer was stopped.
func (t *trial) speedup() float64 {
	if t.peerFailure != "" || t.ours.Wall == 0 {
		return 0
	}
	return t.theirs.Wall.Seconds() / t.ours.Wall.Seconds()
}

func (t *trial) misses() []string {
	var misses []string
	if t.goal.wall > 0 && t.ours.Wall > t.goal.wall {
		misses = append(misses, "time")
	}
	if t.goal.bytes > 0 && t.ours.PeakBytes > t.goal.bytes {
		misses = append(misses, "memory")
	}
	if ratio := t.speedup(); ratio > 0 && ratio < t.goal.speedup && !t.theirs.Stopped {
		misses = append(misses, "ratio")
	}
	return append(misses, t.missed...)
}

func (t *trial) verdict() string {
	switch misses := t.misses(); {
	case t.failure != nil:
		return "FAILED"
	case len(misses) > 0:
		return "MISSED " + strings.Join(misses, "; ")
	case t.speedup() < t.goal.speedup:
		return "ok, ratio not known"
	}
	return "ok"
}

func (t *trial) print(w io.Writer) {
	if t.skipped != "" {
		fmt.Fprintf(w, "%-22s skipped: %s\n", t.name, t.skipped)
		return
	}
	peer, ratio, bound := "-", "-", ""
	if t.theirs.Stopped {
		bound = ">"
	}
	if t.peerFailure != "" {
		peer = "failed"
		t.notef("the peer failed after %s: %s", spellDuration(t.theirs.Wall), t.peerFailure)
	} else if t.speedup() > 0 {
		peer, ratio = bound+spellDuration(t.theirs.Wall), fmt.Sprintf("%s%.1fx", bound, t.speedup())
	}
	fmt.Fprintf(w, rowFormat, t.name, spellDuration(t.ours.Wall), spellDuration(t.ours.CPU),
		memory.Format(t.ours.PeakBytes), peer, ratio, t.goal, t.verdict())
	for _, note := range t.notes {
		fmt.Fprintf(w, "    %s\n", note)
	}
}
