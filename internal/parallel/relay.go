package parallel

import (
	"io"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// Relay fills batches until io.EOF is returned, prepares each, and passes it through the steps.
// Many batches are prepared at once. Fill and each step take them one at a time and in order, so
// they may keep state, and the results are those of a plain loop, as is the error. Only the steps
// before the one that failed may have gone further.
//
// A core takes its own batch all the way, since moving one between caches costs as much as most steps.
func Relay[B any](fill func(*B) error, prepare func(*B), steps ...func(*B) error) error {
	return RelayFrom(new(B), fill, prepare, steps...)
}

// RelayFrom is Relay with a batch for the first core, so that many short runs can share its memory.
func RelayFrom[B any](first *B, fill func(*B) error, prepare func(*B), steps ...func(*B) error) error {
	r := relay{turns: make([]atomic.Int64, 1+len(steps))}
	r.moved.L = &r.mutex
	r.failed.Store(math.MaxInt64)
	var helpers sync.WaitGroup
	var work func(*B)
	work = func(batch *B) {
		for {
			number := r.started.Add(1) - 1
			if !r.inTurn(number, 0, func() error { return fill(batch) }) {
				return
			}
			if number == fewBatches {
				for range Workers(maxRunners) - 1 {
					helpers.Go(func() { work(new(B)) })
				}
			}
			prepare(batch)
			for i, step := range steps {
				if !r.inTurn(number, 1+i, func() error { return step(batch) }) {
					return
				}
			}
		}
	}
	work(first)
	helpers.Wait()
	if r.err == io.EOF { //nolint:errorlint // one that is wrapped is a failure, such as a file that ends too soon
		return nil
	}
	return r.err
}

const (
	// fewBatches are done sooner than another core wakes.
	fewBatches = 2
	// maxRunners is more than the steps that go in order leave work for.
	maxRunners = 8
	// shortWait is about a batch's time. An idle core wakes so slowly that sleeping through such
	// waits can lose all that it adds.
	shortWait = 200 * time.Microsecond
)

type relay struct {
	started atomic.Int64
	// turns holds, for each step, the number of the batch that is next.
	turns []atomic.Int64
	// failed is the number of the first batch that had an error.
	failed atomic.Int64
	err    error

	mutex sync.Mutex
	moved sync.Cond
}

// inTurn runs a step once the earlier batches have, and reports whether this one goes on.
func (r *relay) inTurn(number int64, step int, run func() error) bool {
	isDue := func() bool { return r.turns[step].Load() == number || r.failed.Load() < number }
	if !isDue() {
		r.await(isDue, r.turns[step].Load() == number-1)
	}
	if r.failed.Load() < number {
		return false
	}
	err := run()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if err != nil && number < r.failed.Load() {
		r.err = err
		r.failed.Store(number)
	}
	r.turns[step].Add(1)
	r.moved.Broadcast()
	return err == nil
}

func (r *relay) await(isDue func() bool, isNext bool) {
	for start := time.Now(); isNext && !isDue() && time.Since(start) < shortWait; {
		runtime.Gosched()
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for !isDue() {
		r.moved.Wait()
	}
}
