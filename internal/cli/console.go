package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/athanor/athanor/progress"
)

// How often progress shows. The first display waits as long, so that short
// runs print none.
const (
	barInterval  = 200 * time.Millisecond
	lineInterval = 10 * time.Second
)

// console keeps results, messages and the progress bar from overwriting each
// other. As an io.Writer it is standard output.
type console struct {
	stdout, stderr io.Writer
	terminal       bool
	interval       time.Duration
	start          time.Time
	// spellings turns the names of options in messages into flags.
	spellings *strings.Replacer
	// lastStep is when progress last showed, as a duration since start.
	lastStep atomic.Int64
	// stdoutErr is the first failure to write a result.
	stdoutErr atomic.Pointer[error]

	mutex sync.Mutex
	// shown is the bar that is on the screen, if any.
	shown string
}

func newConsole(stdout, stderr io.Writer) *console {
	c := &console{stdout: stdout, stderr: stderr, interval: lineInterval, start: time.Now(), spellings: Respeller(nil)}
	if file, ok := stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		c.terminal, c.interval = true, barInterval
	}
	return c
}

func (c *console) log(quiet bool) progress.Log {
	log := progress.Log{OnWarning: func(line string) { c.print("WARNING: " + c.spellings.Replace(line)) }}
	if !quiet {
		log.OnNote = func(line string) { c.print(c.spellings.Replace(line)) }
		log.OnStep = c.step
	}
	return log
}

func (c *console) Write(data []byte) (int, error) {
	c.clearBar()
	n, err := c.stdout.Write(data)
	if err != nil {
		c.stdoutErr.CompareAndSwap(nil, &err)
	}
	return n, err
}

func (c *console) stdoutError() error {
	if err := c.stdoutErr.Load(); err != nil {
		return *err
	}
	return nil
}

// print writes a message. If standard error is closed, the work goes on.
func (c *console) print(line string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.dropBar()
	fmt.Fprintln(c.stderr, line)
}

func (c *console) clearBar() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.dropBar()
}

func (c *console) dropBar() {
	if c.shown != "" {
		fmt.Fprint(c.stderr, "\r"+blank(c.shown)+"\r")
		c.shown = ""
	}
}

func (c *console) step(task string, done, total int) {
	if total > 0 && done >= total {
		c.clearBar()
		return
	}
	now, last := time.Since(c.start), c.lastStep.Load()
	if now-time.Duration(last) < c.interval || !c.lastStep.CompareAndSwap(last, int64(now)) {
		return
	}
	switch {
	case c.terminal:
		c.drawBar(task, done, total, now.Round(time.Second))
	case total > 0:
		c.print(fmt.Sprintf("%s: %d of %d (%v)", task, done, total, now.Round(time.Second)))
	default:
		c.print(fmt.Sprintf("%s: %d (%v)", task, done, now.Round(time.Second)))
	}
}

// barCells is the length of a full bar.
const barCells = 20

// drawBar does without a library: schollz/progressbar links net/http and cgo
// into every binary, which costs start-up time and address space.
func (c *console) drawBar(task string, done, total int, elapsed time.Duration) {
	status := fmt.Sprintf(": %d (%v)", done, elapsed)
	if total > 0 {
		filled := strings.Repeat("=", int(barCells*float64(max(done, 0))/float64(total)))
		status = fmt.Sprintf(" [%-*s] %d/%d (%v)", barCells, filled, done, total, elapsed)
	}
	// A line that wraps could not be drawn over.
	room := max(0, c.columns()-1-len(status))
	name := []rune(printable(task))
	for len(blank(string(name))) > room {
		name = name[:len(name)-1]
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.dropBar()
	c.shown = string(name) + status
	fmt.Fprint(c.stderr, c.shown)
}

func (c *console) columns() int {
	if file, ok := c.stderr.(*os.File); ok {
		if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
			return columns
		}
	}
	return usageWidth
}
