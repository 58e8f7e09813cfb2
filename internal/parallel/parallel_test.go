package parallel

import (
	"context"
	"errors"
	"runtime"
	"testing"
)

func TestInOrderUsesResultsInOrderUntilItStops(t *testing.T) {
	const jobs, last = 500, 300
	failure := errors.New("failure")
	for _, want := range []error{nil, failure, context.Canceled} {
		ctx, cancel := context.WithCancel(t.Context())
		next := 0
		err := InOrder(ctx, jobs, func(_, job int) (int, error) {
			for range job % 7 {
				runtime.Gosched()
			}
			return job, nil
		}, func(job, result int) error {
			if job != next || result != job {
				t.Errorf("result %d of job %d came at turn %d", result, job, next)
			}
			next++
			if job == last && errors.Is(want, context.Canceled) {
				cancel()
			} else if job == last {
				return want
			}
			return nil
		})
		cancel()
		if !errors.Is(err, want) || (next == jobs) != (want == nil) {
			t.Errorf("%v after %d jobs, want %v", err, next, want)
		}
	}
}
