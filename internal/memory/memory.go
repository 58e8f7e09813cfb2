// Package memory tells how much memory the process may still use, so that work
// which cannot fit is refused before it starts and is never left to the
// operating system's out-of-memory killer.
package memory

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// trivialBytes is an estimate too small to be worth asking the system about,
// which takes tens of microseconds.
const trivialBytes = 8 << 20

// softLimitShare leaves room for what the Go runtime does not count, such as
// the program's own code.
const softLimitShare = 0.9

// room is what one limit leaves.
type room struct {
	bytes int64
	limit string
}

// Available returns the bytes that the process may still allocate: the least
// that physical memory, its control group and its ulimits leave.
func Available() int64 { return tightest().bytes }

// Check returns an *Error if an estimate exceeds Available. The estimate is a
// float because it may pass the range of an integer. The format names the work
// and is the subject of the message:
//
//	grounding formula 3 needs about 12.0 GB of memory, but 1.9 GB is available (ulimit -v)
func Check(estimate float64, format string, args ...any) error {
	if estimate <= trivialBytes || estimate <= float64(Available()) {
		return nil
	}
	runtime.GC() // garbage is room too
	left := tightest()
	if estimate <= float64(left.bytes) {
		return nil
	}
	return &Error{Work: fmt.Sprintf(format, args...), Needed: estimate, Available: left.bytes, Limit: left.limit}
}

// Growth spaces out the checks of something that grows. The zero value is ready to use.
type Growth struct{ next int }

// minChecked is a number of items that is too small to be worth a check.
const minChecked = 1 << 16

// IsDue reports whether the number of items has grown by an eighth since it last did.
func (g *Growth) IsDue(items int) bool {
	if items < max(g.next, minChecked) {
		return false
	}
	g.next = items + items/8
	return true
}

// Watch guards work that grows by many small steps, none of them worth a Check of its own.
// The zero value is ready to use, and safe for concurrent use.
type Watch struct {
	mutex  sync.Mutex
	growth Growth
}

// Check asks for a quarter more than the process holds, each time that has grown by an eighth.
func (w *Watch) Check(format string, args ...any) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	// Counting in kilobytes leaves a process alone until it holds 64 MB.
	held := InUse()
	if !w.growth.IsDue(int(held >> 10)) {
		return nil
	}
	return Check(float64(held)/4, format, args...)
}

// Error is the refusal of work that would not fit.
type Error struct {
	Work      string
	Needed    float64
	Available int64
	// Limit names what bounds Available.
	Limit string
}

func (e *Error) Error() string {
	needed, available := Format(e.Needed), Format(float64(e.Available))
	if needed == available {
		return fmt.Sprintf("%s needs a little more than the %s of memory that is available (%s)", e.Work, available, e.Limit)
	}
	return fmt.Sprintf("%s needs about %s of memory, but %s is available (%s)", e.Work, needed, available, e.Limit)
}

// Format spells a number of bytes in decimal units, such as "1.5 GB".
func Format(bytes float64) string {
	scaled := bytes
	for _, unit := range []string{"kB", "MB", "GB", "TB", "PB"} {
		scaled /= 1000
		if scaled < 1000 {
			return fmt.Sprintf("%.1f %s", scaled, unit)
		}
	}
	return fmt.Sprintf("%.2g bytes", bytes)
}

// SetSoftLimit makes the garbage collector work harder as memory runs out,
// unless the user has set GOMEMLIMIT.
func SetSoftLimit() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(softLimitShare * (float64(Available()) + float64(readHeap().used))))
	}
}

// firstHeapPercent lets the heap reach 32 MB before it is first collected. From the runtime's
// 4 MB, collections took a quarter of the time of a run that needs 20.
const firstHeapPercent = 800

// DelayFirstCollection spares short runs the garbage collector, unless the user has set GOGC.
func DelayFirstCollection() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(firstHeapPercent)
	runtime.AddCleanup(new(*int), func(percent int) { debug.SetGCPercent(percent) }, usual)
}

func tightest() room {
	least := room{math.MaxInt64, "the address space"}
	for _, r := range systemRooms(readHeap()) {
		if r.bytes < least.bytes {
			least = room{max(0, r.bytes), r.limit}
		}
	}
	return least
}

// heap divides what the Go runtime has mapped. The system counts free pages as
// taken, and released ones as address space, yet both serve new allocations.
type heap struct{ used, free, released int64 }

func readHeap() heap {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/free:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	metrics.Read(samples)
	value := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	return heap{used: value(0) - value(1) - value(2), free: value(1), released: value(2)}
}

// InUse returns the bytes that the process holds, without mapped files.
func InUse() int64 { return readHeap().used }
