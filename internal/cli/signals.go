package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/athanor/athanor/internal/files"
)

// patience is how long a command may take to stop before the user is told how
// to force it.
const patience = 2 * time.Second

// echoWindow is the time in which a second signal counts as a copy of the
// first. timeout(1), for one, signals both the process and its group.
const echoWindow = 100 * time.Millisecond

// interrupt is the cause of a context that a signal has cancelled.
type interrupt struct{ signal syscall.Signal }

func (interrupt) Error() string { return "interrupted" }
func (interrupt) Unwrap() error { return context.Canceled }
func (i interrupt) status() int { return statusSignal + int(i.signal) }

// watchSignals returns a context that the first request to stop cancels. A
// second request ends the process at once, leaving no temporary file.
func watchSignals(console *console) context.Context {
	// A closed pipe must be an error that unwinds, not a sudden death.
	signal.Ignore(syscall.SIGPIPE)
	requests := make(chan os.Signal, 1)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(requests, s)
		}
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		cause := interrupt{(<-requests).(syscall.Signal)}
		cancel(cause)
		time.AfterFunc(patience, func() { console.print("Stopping. Press Ctrl-C again to stop at once.") })
		for first := time.Now(); time.Since(first) < echoWindow; {
			<-requests
		}
		files.Abandon()
		os.Exit(cause.status())
	}()
	return ctx
}

// reportInterrupt prints why a cancelled run ended, and returns its exit status.
func reportInterrupt(ctx context.Context, err error, console *console) int {
	text := formatError(err, console.spellings)
	console.print(strings.ReplaceAll(text, context.Canceled.Error(), interrupt{}.Error()))
	if cause, ok := errors.AsType[interrupt](context.Cause(ctx)); ok {
		return cause.status()
	}
	return statusInterrupted
}
