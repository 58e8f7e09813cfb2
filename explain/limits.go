package explain

import (
	"context"
	"runtime"
	"time"

	"github.com/athanor/athanor/internal/memory"
)

// availableShare of the free memory may be taken by a search. The rest is for
// arrays that double, and for spelling out the results.
const availableShare = 1.0 / 3

// limits says when a search must stop.
type limits struct {
	ctx      context.Context
	deadline time.Time // zero if there is none
	bytes    int64
}

func newLimits(ctx context.Context, options *Options) *limits {
	l := &limits{ctx: ctx, bytes: memory.InUse() + int64(availableShare*float64(memory.Available()))}
	if options.MemoryLimit > 0 {
		l.bytes = min(l.bytes, options.MemoryLimit)
	}
	if options.Runtime > 0 {
		l.deadline = time.Now().Add(options.Runtime)
	}
	return l
}

// check returns a Stop or nil.
func (l *limits) check() error {
	switch {
	case l.ctx.Err() != nil:
		return Interrupted
	case !l.deadline.IsZero() && time.Now().After(l.deadline):
		return TimeLimit
	case memory.InUse() <= l.bytes:
		return nil
	}
	// Garbage does not count. But with under a tenth to spare, the search would
	// do little else than collect it.
	runtime.GC()
	if memory.InUse() > l.bytes/10*9 {
		return MemoryLimit
	}
	return nil
}

// workPerCheck is about a millisecond's worth of edges.
const workPerCheck = 1 << 16

// pacer checks the limits now and then, for one core. Without limits it never fails.
type pacer struct {
	*limits
	work int
}

func (p *pacer) spend(work int) error {
	p.work += work
	if p.work < workPerCheck || p.limits == nil {
		return nil
	}
	p.work = 0
	return p.check()
}
