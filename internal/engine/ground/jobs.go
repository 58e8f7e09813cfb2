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
	// matches estimates the groundings, until it matters enough to count them.
	matches float64
	// isDistinct says that hardly two groundings are the same clause, and that no other job
	// takes any back. isUnmerged says that they are therefore stored as they come.
	isDistinct, isUnmerged bool
}

// The memory that a ground clause takes, from the builder to the sampler.
const (
	bytesPerUnitClause      = 32
	bytesPerLiteral         = 48
	bytesPerUnmergedLiteral = 32
)

// literals returns the most that a grounding has.
func (j groundingJob) literals() float64 {
	literals := 0.0
	for _, l := range j.open {
		literals += j.clause.Instances(l)
	}
	return literals
}

func (j groundingJob) bytesEach() float64 {
	switch {
	case j.literals() == 1:
		return bytesPerUnitClause
	case j.isUnmerged:
		return j.literals() * bytesPerUnmergedLiteral
	}
	return j.literals() * bytesPerLiteral
}

// maxMerged is the most distinct groundings that are searched for the few that are equal. Beyond
// it the search misses the cache each time, and takes more memory than the network.
var maxMerged = float64(1 << 22)

// planJobs plans every clause, and refuses before any work starts if all of them together
// are too much.
func planJobs(w *bind.World) ([]groundingJob, error) {
	var jobs []groundingJob
	distinct := 0.0
	for _, c := range w.Clauses {
		for _, job := range groundingJobs(w, c) {
			jobs = append(jobs, job)
			if job.isDistinct {
				distinct += job.matches
			}
		}
	}
	for i := range jobs {
		jobs[i].isUnmerged = jobs[i].isDistinct && distinct > maxMerged
	}
	if checkRoomFor(w, jobs) != nil {
		recount(jobs)
		if err := checkRoomFor(w, jobs); err != nil {
			return nil, err
		}
	}
	for _, job := range jobs {
		if err := bind.CheckWork(job.plan.Work); err != nil {
			return nil, w.Program.Blame(job.clause.Members[0].Weight, err)
		}
	}
	return jobs, nil
}

// maxRecounted is the bindings that are tried before a refusal: a few seconds' work.
const maxRecounted = 2e8

// recount replaces estimates, which take the facts to be spread evenly, by counts.
func recount(jobs []groundingJob) {
	left, binding := maxRecounted, make([]int32, join.MaxVars)
	for i := range jobs {
		if jobs[i].plan.Work > left {
			continue
		}
		left -= jobs[i].plan.Work
		matches := 0.0
		jobs[i].plan.Each(binding, func(float64) bool {
			matches++
			return matches <= jobs[i].matches
		})
		jobs[i].matches = matches
	}
}

// checkRoomFor names the clause that takes the most, if it refuses.
func checkRoomFor(w *bind.World, jobs []groundingJob) error {
	var largest *bind.Clause
	var bytes, clauses float64
	byClause := map[*bind.Clause]float64{}
	for _, job := range jobs {
		byClause[job.clause] += job.matches * job.bytesEach()
		bytes, clauses = bytes+job.matches*job.bytesEach(), clauses+job.matches
		if byClause[job.clause] > byClause[largest] {
			largest = job.clause
		}
	}
	err := memory.Check(bytes, "grounding about %.2g clauses", clauses)
	if err == nil {
		return nil
	}
	if byClause[largest] < bytes/2 {
		err = fmt.Errorf("%w; the largest share is %.2g%%", err, 100*byClause[largest]/bytes)
	}
	return w.Program.Blame(largest.Members[0].Weight, err)
}

// minDistinct is the open literals from which different formulas rarely share a clause. A slot
// among their arguments counts as one more, as in a rule on each pair of values.
const minDistinct = 3

// groundingJobs splits a clause's open groundings by their first open literal, so
// that each join can start from the open atoms.
func groundingJobs(w *bind.World, c *bind.Clause) []groundingJob {
	var jobs []groundingJob
	for first, l := range c.Literals {
		if !w.Relations[l.Pred.ID].HasOpenAtoms() {
			continue
		}
		var open []bind.Literal
		var named join.Set
		q := c.Where(func(i int, l bind.Literal) join.Atom {
			if i < first || !w.Relations[l.Pred.ID].HasOpenAtoms() {
				return w.IsFalse(c, l)
			}
			open, named = append(open, l), named|l.Universal()
			if i == first {
				return c.Every(l, bind.AtomSet{Table: w.Relations[l.Pred.ID].Open, Complement: true}).Not()
			}
			return w.MayBeFalse(c, l)
		})
		if l.Wide != 0 {
			q.Atoms = append(q.Atoms, w.MayBeFalse(c, l))
		}
		keep := named | join.SetOf(c.Slots...)
		terms := join.Reduce(w.Context, q, keep, keep&^join.SetOf(c.Slots...))
		for _, term := range terms {
			plan := join.Compile(w.Context, term.Query, 0, keep)
			isDistinct := len(terms) == 1 && len(open) > 1 && len(open)+len(c.Slots) >= minDistinct && (term.Query.Vars() | keep).Within(named)
			jobs = append(jobs, groundingJob{clause: c, coefficient: term.Coefficient, plan: plan, open: open, matches: plan.Matches, isDistinct: isDistinct})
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
	isUnmerged  bool
}

// batchLiterals takes far longer to ground than to hand over.
const batchLiterals = 1 << 13

// runAll adds the groundings of some jobs to a builder. One core joins while another builds.
func (g *Grounding) runAll(ctx context.Context, jobs []groundingJob, b *builder) (err error) {
	var expected, unmerged, literals float64
	for _, job := range jobs {
		expected += job.matches
		if job.isUnmerged {
			unmerged, literals = unmerged+job.matches, literals+job.matches*job.literals()
		}
	}
	if unmerged > 0 {
		// The unit clauses would otherwise double what is reserved.
		b.net.Reserve(int(unmerged)+g.Atoms(), int(literals)+g.Atoms())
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
			next.groundings = append(next.groundings, grounding{int32(len(next.literals)), m.Weight, job.coefficient * m.Scale * matches, job.isUnmerged})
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
