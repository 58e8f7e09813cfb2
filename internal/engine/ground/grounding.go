// Package ground lists the ground clauses that a database leaves open.
package ground

import (
	"context"
	"slices"
	"sort"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/logic"
)

// Grounding is the network that one database leaves open, with the names of its
// atoms.
//
// Some atoms have no name. Hard clauses or a block define each, and the clauses
// count under the weight after the theory's last.
type Grounding struct {
	*network.Network
	w *bind.World
	// The open ground atoms, or names, are numbered by predicate from firstNames.
	// Several names may be one atom, whose nameOf is the first.
	firstNames     []int32
	atomOf, nameOf []int32
	definitions    []definition
	baselines      []baseline
}

// Scope says what to ground.
type Scope struct {
	// Hard has an entry for each weight.
	Hard []bool
	// Wanted, if not nil, leaves out the clauses that cannot affect those atoms.
	Wanted *Wanted
	// Plain keeps every hard clause as a clause, so that it can be named or broken.
	// Otherwise equal atoms become one, and exclusive ones a block.
	Plain bool
}

// Ground returns the ground clauses that a database leaves open.
func Ground(ctx context.Context, p *bind.Program, db *facts.Database, scope Scope) (*Grounding, error) {
	w, err := p.Bind(ctx, db)
	if err != nil {
		return nil, err
	}
	if err := restrictTo(w, scope.Wanted); err != nil {
		return nil, err
	}
	g := &Grounding{Network: network.NewNetwork(sparse.NewSet()), w: w}
	g.nameAtoms()

	// Everything is planned, and its size checked, before any work starts.
	var jobs []groundingJob
	bytes := 0.0
	for _, c := range w.Clauses {
		for _, job := range groundingJobs(w, c) {
			bytes += job.bytes()
			err := memory.Check(bytes, "grounding about %.2g clauses", job.plan.Matches)
			if err == nil {
				err = bind.CheckWork(job.plan.Work)
			}
			if err != nil {
				return nil, p.Blame(c.Members[0].Weight, err)
			}
			jobs = append(jobs, job)
		}
	}
	var definitions []definition
	if !scope.Plain {
		pairs, err := g.hardPairs(ctx, jobs, scope.Hard)
		if err != nil {
			return nil, err
		}
		if pairs.Len() > 0 {
			definitions = g.absorb(pairs)
		}
	}
	b := newBuilder(g.Network, scope.Hard)
	for _, job := range jobs {
		if err := g.run(ctx, job, b); err != nil {
			return nil, err
		}
	}
	for _, f := range w.Wholes {
		if !slices.ContainsFunc(f.Predicates(), func(p *logic.Predicate) bool { return w.Relations[p.ID].HasOpenAtoms() }) {
			continue
		}
		err := w.EachCircuit(f, g.Number, func(c *bind.Circuit) {
			if c != bind.AlwaysTrue && c != bind.AlwaysFalse {
				b.addGroundings(b.disjuncts(c, false), int32(f.Weight), f.Scale)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	b.finish()
	g.definitions, g.baselines = slices.Concat(definitions, b.definitions), b.baselines
	return g, nil
}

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

// clausesPerCheck spaces out the checks for an interrupt and for memory, which
// the estimates can miss on skewed data.
const clausesPerCheck = 1 << 20

func (g *Grounding) run(ctx context.Context, job groundingJob, b *builder) (err error) {
	c := job.clause
	binding := make([]int32, len(c.Domains))
	var literals []network.Lit
	args, sinceCheck := make([]int32, 0, facts.MaxArity), 0
	job.plan.Each(binding, func(matches float64) bool {
		m := c.MemberAt(c.Slots, binding)
		if m == nil {
			return true
		}
		literals = g.appendOpen(literals[:0], c, job.open, binding, args)
		b.addGroundings(literals, m.Weight, job.coefficient*m.Scale*matches)
		if sinceCheck += len(literals); sinceCheck >= clausesPerCheck {
			sinceCheck = 0
			if err = ctx.Err(); err == nil {
				err = memory.Check(float64(b.net.Literals())*bytesPerLiteral/2, "using %d ground clauses", b.net.Clauses())
				err = g.w.Program.Blame(m.Weight, err)
			}
		}
		return err == nil
	})
	return err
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

// Number returns an atom's number in the network, or -1 if it is not there.
func (g *Grounding) Number(pred *logic.Predicate, args []int32) int32 {
	if row := g.w.Relations[pred.ID].Open.Find(args); row >= 0 {
		return g.atomOf[int(g.firstNames[pred.ID])+row]
	}
	return -1
}

// IsTrue reports whether the evidence makes an atom true, by listing it or by
// ruling out the rest of its block.
func (g *Grounding) IsTrue(pred *logic.Predicate, args []int32) bool {
	return g.w.Relations[pred.ID].Truth.Has(args)
}

// Name returns a ground atom that an atom stands for. Its predicate is nil for a
// defined atom.
func (g *Grounding) Name(atom int32) Atom {
	if int(atom) >= len(g.nameOf) || g.nameOf[atom] < 0 {
		return Atom{}
	}
	name := g.nameOf[atom]
	id := sort.Search(len(g.firstNames), func(i int) bool { return g.firstNames[i] > name }) - 1
	return Atom{g.w.DB.Signature.Predicates[id], g.w.Relations[id].Open.Row(int(name - g.firstNames[id]))}
}

// EachName visits every open ground atom, with its number in the network.
func (g *Grounding) EachName(visit func(name Atom, atom int32)) {
	for _, pred := range g.w.DB.Signature.Predicates {
		open := g.w.Relations[pred.ID].Open
		for row := range open.Len() {
			visit(Atom{pred, open.Row(row)}, g.atomOf[int(g.firstNames[pred.ID])+row])
		}
	}
}

// State returns the truth of every atom, given that of those with a name.
func (g *Grounding) State(truthOf func(pred *logic.Predicate, args []int32) network.Truth) []network.Truth {
	state := slices.Repeat([]network.Truth{network.Unknown}, g.Atoms())
	g.EachName(func(name Atom, atom int32) {
		if state[atom] == network.Unknown {
			state[atom] = truthOf(name.Pred, name.Args)
		}
	})
	for _, d := range g.definitions {
		if slices.ContainsFunc(d.literals, func(l network.Lit) bool { return l.Holds(state) }) {
			state[d.defined.Atom()] = d.defined.Satisfying()
		} else if !slices.ContainsFunc(d.literals, func(l network.Lit) bool { return state[l.Atom()] == network.Unknown }) {
			state[d.defined.Atom()] = d.defined.Not().Satisfying()
		}
	}
	return state
}

// Groundings counts, for each weight, the groundings that the evidence leaves open
// and those of them that a state makes false, each times its feature's scale. A
// clause that was added to the network later counts only as false.
func (g *Grounding) Groundings(state []network.Truth, weights int) (open, broken []float64) {
	open, broken = make([]float64, weights), make([]float64, weights)
	for weight, base := range g.baselines {
		open[weight], broken[weight] = base.open, base.broken
	}
	byTally := make([]float64, g.Tallies.Len())
	g.CountFalse(byTally, state, 1)
	g.Tallies.Combine(broken, byTally)
	return open, broken
}
