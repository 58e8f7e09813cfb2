package ground

import (
	"context"
	"fmt"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/memory"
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

// runAll adds the groundings of some jobs to a builder.
func (g *Grounding) runAll(ctx context.Context, jobs []groundingJob, b *builder) (err error) {
	expected := 0.0
	for _, job := range jobs {
		expected += job.plan.Matches
	}
	binding, args := make([]int32, join.MaxVars), make([]int32, 0, facts.MaxArity)
	var literals []network.Lit
	done, sinceCheck := 0, 0
	for _, job := range jobs {
		c := job.clause
		job.plan.Each(binding, func(matches float64) bool {
			m := c.MemberAt(c.Slots, binding)
			if m == nil {
				return true
			}
			literals = g.appendOpen(literals[:0], c, job.open, binding, args)
			b.addGroundings(literals, m.Weight, job.coefficient*m.Scale*matches)
			done++
			sinceCheck += len(literals)
			if sinceCheck >= literalsPerCheck {
				sinceCheck = 0
				g.w.Program.Log.Step("grounding", done, max(done+1, int(expected)))
				err = g.w.Program.Blame(m.Weight, b.checkRoom())
			}
			return err == nil
		})
		if err != nil {
			return err
		}
	}
	return ctx.Err()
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
