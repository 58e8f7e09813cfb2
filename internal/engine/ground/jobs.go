package ground

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
)

// groundingJob lists groundings of a clause, with the literals that may be open.
type groundingJob struct {
	clause      *bind.Clause
	coefficient float64
	plan        *join.Plan
	open        []bind.Literal
}

// The memory that a ground clause takes, from the builder to the sampler.
const (
	bytesPerUnitClause = 32
	bytesPerLiteral    = 48
)

func (j groundingJob) bytes() float64 {
	literals := 0.0
	for _, l := range j.open {
		literals += j.clause.Instances(l)
	}
	if literals == 1 {
		return j.plan.Matches * bytesPerUnitClause
	}
	return j.plan.Matches * literals * bytesPerLiteral
}

// planJobs plans every clause, and refuses before any work starts if all of them together
// are too much. The refusal names the largest.
func planJobs(w *bind.World) ([]groundingJob, error) {
	var jobs []groundingJob
	var largest *bind.Clause
	var bytes, most, clauses float64
	for _, c := range w.Clauses {
		own := 0.0
		for _, job := range groundingJobs(w, c) {
			jobs = append(jobs, job)
			own += job.bytes()
			clauses += job.plan.Matches
		}
		bytes += own
		if own > most {
			largest, most = c, own
		}
	}
	if err := memory.Check(bytes, "grounding about %.2g clauses", clauses); err != nil {
		if most < bytes/2 {
			err = fmt.Errorf("%w; the largest share is %.2g%%", err, 100*most/bytes)
		}
		return nil, w.Program.Blame(largest.Members[0].Weight, err)
	}
	for _, job := range jobs {
		if err := bind.CheckWork(job.plan.Work); err != nil {
			return nil, w.Program.Blame(job.clause.Members[0].Weight, err)
		}
	}
	return jobs, nil
}

// groundingJobs splits a clause's open groundings by their first open literal, so
// that each join can start from the open atoms.
func groundingJobs(w *bind.World, c *bind.Clause) []groundingJob {
	var jobs []groundingJob
	for first, l := range c.Literals {
		if !w.Relations[l.Pred.ID].HasOpenAtoms() {
			continue
		}
		var open []bind.Literal
		keep := join.SetOf(c.Slots...)
		q := c.Where(func(i int, l bind.Literal) join.Atom {
			if i < first || !w.Relations[l.Pred.ID].HasOpenAtoms() {
				return w.IsFalse(c, l)
			}
			open, keep = append(open, l), keep|l.Universal()
			if i == first {
				return c.Every(l, bind.AtomSet{Table: w.Relations[l.Pred.ID].Open, Complement: true}).Not()
			}
			return w.MayBeFalse(c, l)
		})
		if l.Wide != 0 {
			q.Atoms = append(q.Atoms, w.MayBeFalse(c, l))
		}
		for _, term := range join.Reduce(w.Context, q, keep, keep&^join.SetOf(c.Slots...)) {
			jobs = append(jobs, groundingJob{c, term.Coefficient, join.Compile(w.Context, term.Query, 0, keep), open})
		}
	}
	return jobs
}

// literalsPerCheck spaces out the reports of progress, and the checks for memory, which
// the estimates can miss on skewed data.
const literalsPerCheck = 1 << 18

// batch holds groundings on their way from the joins to the builder.
type batch struct {
	groundings []grounding
	literals   []network.Lit
}

// grounding is some equal groundings of a clause. Its literals end at a place in the batch's.
type grounding struct {
	end, weight int32
	count       float64
}

// batchLiterals takes far longer to ground than to hand over.
const batchLiterals = 1 << 13

// runAll adds the groundings of some jobs to a builder. One core joins while another builds.
func (g *Grounding) runAll(ctx context.Context, jobs []groundingJob, b *builder) (err error) {
	expected := 0.0
	for _, job := range jobs {
		expected += job.plan.Matches
	}
	done, sinceCheck := 0, 0
	pipe := parallel.NewPipe(func(full *batch) error {
		b.addBatch(full)
		groundings := full.groundings
		done, sinceCheck = done+len(groundings), sinceCheck+len(full.literals)
		full.groundings, full.literals = groundings[:0], full.literals[:0]
		if sinceCheck < literalsPerCheck {
			return nil
		}
		sinceCheck = 0
		g.w.Program.Log.Step("grounding", done, max(done+1, int(expected)))
		return g.w.Program.Blame(groundings[0].weight, b.checkRoom())
	})
	binding, args := make([]int32, join.MaxVars), make([]int32, 0, facts.MaxArity)
	for _, job := range jobs {
		c := job.clause
		job.plan.Each(binding, func(matches float64) bool {
			m, next := c.MemberAt(c.Slots, binding), pipe.Batch
			if m == nil {
				return true
			}
			start := len(next.literals)
			next.literals = g.appendOpen(next.literals, c, job.open, binding, args)
			slices.Sort(next.literals[start:])
			next.groundings = append(next.groundings, grounding{int32(len(next.literals)), m.Weight, job.coefficient * m.Scale * matches})
			if len(next.literals) >= batchLiterals {
				err = pipe.Send()
			}
			return err == nil
		})
		if err != nil {
			break
		}
	}
	return cmp.Or(pipe.Wait(), ctx.Err())
}

// appendOpen appends the open instances of some of a clause's literals.
func (g *Grounding) appendOpen(dst []network.Lit, c *bind.Clause, literals []bind.Literal, binding, scratch []int32) []network.Lit {
	for _, l := range literals {
		c.EachInstance(l, l.Wide, binding, scratch, func(args []int32) {
			if atom := g.Number(l.Pred, args); atom >= 0 {
				dst = append(dst, network.NewLit(atom, l.Negated))
			}
		})
	}
	return dst
}
