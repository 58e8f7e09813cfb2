package parallel

import (
	"io"
	"math"
	"sync"
	"sync/atomic"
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
	r := relay{turns: make([]int64, 1+len(steps)), failed: math.MaxInt64}
	r.moved.L = &r.mutex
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
)

type relay struct {
	started atomic.Int64

	mutex sync.Mutex
	moved sync.Cond
	// turns holds, for each step, the number of the batch that is next.
	turns []int64
	// failed is the number of the first batch that had an error.
	failed int64
	err    error
}

// inTurn runs a step once the earlier batches have, and reports whether this one goes on.
func (r *relay) inTurn(number int64, step int, run func() error) bool {
	if !r.await(number, step) {
		return false
	}
	err := run()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if err != nil && number < r.failed {
		r.failed, r.err = number, err
	}
	r.turns[step]++
	r.moved.Broadcast()
	return err == nil
}

// await reports whether a batch's turn came before an earlier one failed.
func (r *relay) await(number int64, step int) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for r.turns[step] != number && number < r.failed {
		r.moved.Wait()
	}
	return number < r.failed
}
