package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"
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
	// lastStep is when progress last showed, as a duration since start.
	lastStep atomic.Int64
	// stdoutErr is the first failure to write a result.
	stdoutErr atomic.Pointer[error]

	mutex    sync.Mutex
	bar      *progressbar.ProgressBar
	barTask  string
	barTotal int
}

func newConsole(stdout, stderr io.Writer) *console {
	c := &console{stdout: stdout, stderr: stderr, interval: lineInterval, start: time.Now()}
	if file, ok := stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		c.terminal, c.interval = true, barInterval
	}
	return c
}

func (c *console) log(quiet bool) progress.Log {
	log := progress.Log{OnWarning: func(line string) { c.print("WARNING: " + line) }}
	if !quiet {
		log.OnNote, log.OnStep = c.print, c.step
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
	if c.bar != nil {
		_ = c.bar.Clear()
		c.bar = nil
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
		c.drawBar(task, done, total)
	case total > 0:
		c.print(fmt.Sprintf("%s: %d of %d (%v)", task, done, total, now.Round(time.Second)))
	default:
		c.print(fmt.Sprintf("%s: %d (%v)", task, done, now.Round(time.Second)))
	}
}

func (c *console) drawBar(task string, done, total int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if total <= 0 {
		total = -1 // a spinner
	}
	if c.bar == nil || task != c.barTask || total != c.barTotal {
		c.dropBar()
		c.barTask, c.barTotal = task, total
		c.bar = progressbar.NewOptions(total,
			progressbar.OptionSetWriter(c.stderr),
			progressbar.OptionSetDescription(task),
			progressbar.OptionSetWidth(20),
			progressbar.OptionShowCount(),
			progressbar.OptionSetPredictTime(false), // the bar starts after its task does
			progressbar.OptionSetElapsedTime(false),
			progressbar.OptionSetSpinnerChangeInterval(0),
		)
	}
	_ = c.bar.Set(done)
}
