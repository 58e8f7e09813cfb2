package parallel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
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

func TestPipeUsesEveryItemInOrderUntilAnError(t *testing.T) {
	errFull := errors.New("full")
	for _, cores := range []int{1, 2} {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		for _, room := range []int{3, 500, 1000} {
			var got, want []int
			pipe := NewPipe(func(batch *[]int) error {
				got, *batch = append(got, *batch...), (*batch)[:0]
				if len(got) > room {
					return errFull
				}
				return nil
			})
			var err error
			for item := 0; item < 1000 && err == nil; item++ {
				*pipe.Batch, want = append(*pipe.Batch, item), append(want, item)
				if item == 700 {
					err = pipe.Wait()
				} else if item%7 == 0 {
					err = pipe.Send()
				}
			}
			err = pipe.Wait()
			if errors.Is(err, errFull) != (room < 1000) || len(got) < room || len(got) > room+7 || !slices.Equal(got, want[:len(got)]) {
				t.Errorf("%d cores, room for %d: got %d items and %v", cores, room, len(got), err)
			}
		}
	}
}

func TestRelayIsAPlainLoop(t *testing.T) {
	const batches = 300
	for _, cores := range []int{1, 2, 5} {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		for seed := range uint64(30) {
			random := rand.New(rand.NewPCG(seed, 0))
			// Filling and each of two steps may fail, at batches that lie close together.
			var failsAt, taken [3]int
			want, last, near := error(nil), batches, random.IntN(2*batches)
			errs := [3]error{fmt.Errorf("fill: %w", io.EOF), errors.New("first"), errors.New("second")}
			for step := range failsAt {
				failsAt[step] = near + random.IntN(3)
				if failsAt[step] < last {
					want, last = errs[step], failsAt[step]
				}
			}
			take := func(step, batch int) error {
				if batch != taken[step] {
					t.Errorf("step %d got batch %d at turn %d", step, batch, taken[step])
				}
				if batch == failsAt[step] {
					return errs[step]
				}
				taken[step]++
				return nil
			}
			err := Relay(func(batch *int) error {
				if taken[0] == batches {
					return io.EOF
				}
				*batch = -taken[0]
				return take(0, taken[0])
			}, func(batch *int) {
				*batch = -*batch
				for range *batch % 7 {
					runtime.Gosched()
				}
			}, func(batch *int) error { return take(1, *batch) }, func(batch *int) error { return take(2, *batch) })
			if !errors.Is(err, want) || taken[2] != last {
				t.Errorf("%d cores, seed %d: %v after %d batches, want %v after %d", cores, seed, err, taken[2], want, last)
			}
		}
	}
}
