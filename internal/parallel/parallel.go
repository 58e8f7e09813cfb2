// Package parallel spreads numbered jobs over the cores that GOMAXPROCS allows.
//
// Results stay the same at any core count as long as each job writes to a place
// of its own and the caller combines those in job order.
package parallel

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// Workers returns how many goroutines run the given number of jobs.
func Workers(jobs int) int { return max(1, min(jobs, runtime.GOMAXPROCS(0))) }

// Each runs jobs 0 to n-1 and waits for them. The worker number, below
// Workers(n), lets jobs share scratch space.
func Each(n int, run func(worker, job int)) {
	var next atomic.Int64
	work := func(worker int) {
		for job := int(next.Add(1)) - 1; job < n; job = int(next.Add(1)) - 1 {
			run(worker, job)
		}
	}
	var others sync.WaitGroup
	for worker := 1; worker < Workers(n); worker++ {
		others.Go(func() { work(worker) })
	}
	work(0)
	others.Wait()
}

// Do runs a few different jobs and waits for them.
func Do(jobs ...func()) { Each(len(jobs), func(_, job int) { jobs[job]() }) }

// Try is Each for jobs that can fail. It starts no job after a failure or after
// ctx ends, and returns the error of the lowest-numbered job that failed, or else
// that of ctx: a job that it cut short may not have noticed.
func Try(ctx context.Context, n int, run func(worker, job int) error) error {
	var (
		mutex    sync.Mutex
		firstErr error
		firstJob atomic.Int64
	)
	firstJob.Store(int64(n))
	Each(n, func(worker, job int) {
		if int64(job) > firstJob.Load() {
			return
		}
		err := ctx.Err()
		if err == nil {
			err = run(worker, job)
		}
		if err == nil {
			return
		}
		mutex.Lock()
		defer mutex.Unlock()
		if int64(job) < firstJob.Load() {
			firstJob.Store(int64(job))
			firstErr = err
		}
	})
	return cmp.Or(firstErr, ctx.Err())
}

// InOrder is Try for jobs whose results are to be used in job order. It calls use for one
// result at a time, and holds at most one result for each worker.
func InOrder[T any](ctx context.Context, n int, run func(worker, job int) (T, error), use func(job int, result T) error) error {
	var mutex sync.Mutex
	turn, next, failed := sync.NewCond(&mutex), 0, false
	stop := context.AfterFunc(ctx, func() {
		mutex.Lock()
		defer mutex.Unlock()
		turn.Broadcast()
	})
	defer stop()
	return Try(ctx, n, func(worker, job int) error {
		result, err := run(worker, job)
		mutex.Lock()
		defer mutex.Unlock()
		// Try skips an earlier job only once ctx has ended.
		for next != job && !failed && ctx.Err() == nil {
			turn.Wait()
		}
		if err == nil && !failed && ctx.Err() == nil {
			err = use(job, result)
		}
		failed = failed || err != nil
		next++
		turn.Broadcast()
		return err
	})
}
