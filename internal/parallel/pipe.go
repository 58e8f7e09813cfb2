package parallel

import "runtime"

// Pipe lets another core use batches, in order, while the caller fills the next. Work that fits
// in one batch starts no goroutine.
type Pipe[B any] struct {
	// Batch is the one to fill. After Send it is new, or one that has been used.
	Batch *B

	use func(*B) error
	// full is nil while no goroutine runs.
	full chan *B
	used chan usedBatch[B]
	// sent counts the batches that have not come back.
	sent int
	err  error
}

type usedBatch[B any] struct {
	batch *B
	err   error
}

// pipeDepth is the batches that may wait, which evens out those that take long on either side.
const pipeDepth = 8

// NewPipe returns a pipe to a function, which must leave each batch ready to be filled again.
// After an error it is called no more.
func NewPipe[B any](use func(*B) error) *Pipe[B] { return &Pipe[B]{Batch: new(B), use: use} }

// Send hands over the batch. An error may be that of an earlier one. Wait must follow in any case.
func (p *Pipe[B]) Send() error {
	if p.err != nil || p.full == nil && runtime.GOMAXPROCS(0) == 1 {
		return p.Wait()
	}
	if p.full == nil {
		p.full, p.used = make(chan *B, pipeDepth), make(chan usedBatch[B], pipeDepth)
		go p.serve(p.full, p.used)
	}
	p.full <- p.Batch
	p.sent++
	if p.sent < pipeDepth {
		p.Batch = new(B)
	} else {
		p.Batch = p.receive()
	}
	return p.err
}

func (p *Pipe[B]) serve(full <-chan *B, used chan<- usedBatch[B]) {
	var err error
	for batch := range full {
		if err == nil {
			err = p.use(batch)
		}
		used <- usedBatch[B]{batch, err}
	}
}

func (p *Pipe[B]) receive() *B {
	u := <-p.used
	p.sent--
	p.err = u.err
	return u.batch
}

// Wait returns once every batch has been used, the present one too. The pipe may then be used again.
func (p *Pipe[B]) Wait() error {
	if p.full != nil {
		close(p.full)
		p.full = nil
	}
	for p.sent > 0 {
		p.receive()
	}
	if p.err == nil {
		p.err = p.use(p.Batch)
	}
	return p.err
}
