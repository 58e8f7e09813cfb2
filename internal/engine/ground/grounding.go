package ground

import (
	"context"
	"slices"
	"sort"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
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
	*Network
	w *world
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
func (p *Program) Ground(ctx context.Context, db *facts.Database, scope Scope) (*Grounding, error) {
	w, err := p.newWorld(ctx, db)
	if err != nil {
		return nil, err
	}
	if err := w.restrictTo(scope.Wanted); err != nil {
		return nil, err
	}
	g := &Grounding{Network: NewNetwork(sparse.NewSet()), w: w}
	g.nameAtoms()

	// Everything is planned, and its size checked, before any work starts.
	var jobs []groundingJob
	bytes := 0.0
	for _, c := range w.clauses {
		for _, job := range w.groundingJobs(c) {
			bytes += job.bytes()
			err := memory.Check(bytes, "grounding about %.2g clauses", job.plan.Matches)
			if err == nil {
				err = checkWork(job.plan.Work)
			}
			if err != nil {
				return nil, p.blame(c.members[0].weight, err)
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
	for _, f := range w.wholes {
		if !slices.ContainsFunc(f.Predicates(), func(p *logic.Predicate) bool { return w.relations[p.ID].hasOpenAtoms() }) {
			continue
		}
		err := w.eachCircuit(f, g.Number, func(c *circuit) {
			if c != alwaysTrue && c != alwaysFalse {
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
	clause      *boundClause
	coefficient float64
	plan        *join.Plan
	open        []literal
}

// The memory that a ground clause takes, from the builder to the sampler.
const (
	bytesPerUnitClause = 32
	bytesPerLiteral    = 48
)

func (j groundingJob) bytes() float64 {
	literals := 0.0
	for _, l := range j.open {
		literals += j.clause.instances(l)
	}
	if literals == 1 {
		return j.plan.Matches * bytesPerUnitClause
	}
	return j.plan.Matches * literals * bytesPerLiteral
}

// groundingJobs splits a clause's open groundings by their first open literal, so
// that each join can start from the open atoms.
func (w *world) groundingJobs(c *boundClause) []groundingJob {
	var jobs []groundingJob
	for first, l := range c.literals {
		if !w.relations[l.pred.ID].hasOpenAtoms() {
			continue
		}
		var open []literal
		keep := join.SetOf(c.slots...)
		q := c.where(func(i int, l literal) join.Atom {
			if i < first || !w.relations[l.pred.ID].hasOpenAtoms() {
				return w.isFalse(c, l)
			}
			open, keep = append(open, l), keep|l.universal()
			if i == first {
				return c.every(l, atomSet{w.relations[l.pred.ID].open, true}).Not()
			}
			return w.mayBeFalse(c, l)
		})
		if l.wide != 0 {
			q.Atoms = append(q.Atoms, w.mayBeFalse(c, l))
		}
		for _, term := range join.Reduce(w.ctx, q, keep, keep&^join.SetOf(c.slots...)) {
			jobs = append(jobs, groundingJob{c, term.Coefficient, join.Compile(w.ctx, term.Query, 0, keep), open})
		}
	}
	return jobs
}

// clausesPerCheck spaces out the checks for an interrupt and for memory, which
// the estimates can miss on skewed data.
const clausesPerCheck = 1 << 20

func (g *Grounding) run(ctx context.Context, job groundingJob, b *builder) (err error) {
	c := job.clause
	binding := make([]int32, len(c.domains))
	var literals []Lit
	args, sinceCheck := make([]int32, 0, facts.MaxArity), 0
	job.plan.Each(binding, func(matches float64) bool {
		m := c.memberAt(c.slots, binding)
		if m == nil {
			return true
		}
		literals = g.appendOpen(literals[:0], c, job.open, binding, args)
		b.addGroundings(literals, m.weight, job.coefficient*m.scale*matches)
		if sinceCheck += len(literals); sinceCheck >= clausesPerCheck {
			sinceCheck = 0
			if err = ctx.Err(); err == nil {
				err = memory.Check(float64(b.net.Literals())*bytesPerLiteral/2, "using %d ground clauses", b.net.Clauses())
				err = g.w.program.blame(m.weight, err)
			}
		}
		return err == nil
	})
	return err
}

// appendOpen appends the open instances of some of a clause's literals.
func (g *Grounding) appendOpen(dst []Lit, c *boundClause, literals []literal, binding, scratch []int32) []Lit {
	for _, l := range literals {
		c.eachInstance(l, l.wide, binding, scratch, func(args []int32) {
			if atom := g.Number(l.pred, args); atom >= 0 {
				dst = append(dst, NewLit(atom, l.negated))
			}
		})
	}
	return dst
}

// eachInstance visits the atoms of a literal for all values of the wide variables.
func (c *boundClause) eachInstance(l literal, wide join.Set, binding, scratch []int32, visit func(args []int32)) {
	if wide == 0 {
		visit(join.Values(scratch[:0], l.args, binding))
		return
	}
	v := wide.Lowest()
	for binding[v] = 0; binding[v] < c.domains[v]; binding[v]++ {
		c.eachInstance(l, wide&^join.SetOf(v), binding, scratch, visit)
	}
}

// Number returns an atom's number in the network, or -1 if it is not there.
func (g *Grounding) Number(pred *logic.Predicate, args []int32) int32 {
	if row := g.w.relations[pred.ID].open.Find(args); row >= 0 {
		return g.atomOf[int(g.firstNames[pred.ID])+row]
	}
	return -1
}

// IsTrue reports whether the evidence makes an atom true, by listing it or by
// ruling out the rest of its block.
func (g *Grounding) IsTrue(pred *logic.Predicate, args []int32) bool {
	return g.w.relations[pred.ID].truth.Has(args)
}

// Name returns a ground atom that an atom stands for. Its predicate is nil for a
// defined atom.
func (g *Grounding) Name(atom int32) Atom {
	if int(atom) >= len(g.nameOf) || g.nameOf[atom] < 0 {
		return Atom{}
	}
	name := g.nameOf[atom]
	id := sort.Search(len(g.firstNames), func(i int) bool { return g.firstNames[i] > name }) - 1
	return Atom{g.w.db.Signature.Predicates[id], g.w.relations[id].open.Row(int(name - g.firstNames[id]))}
}

// EachName visits every open ground atom, with its number in the network.
func (g *Grounding) EachName(visit func(name Atom, atom int32)) {
	for _, pred := range g.w.db.Signature.Predicates {
		open := g.w.relations[pred.ID].open
		for row := range open.Len() {
			visit(Atom{pred, open.Row(row)}, g.atomOf[int(g.firstNames[pred.ID])+row])
		}
	}
}

// State returns the truth of every atom, given that of those with a name.
func (g *Grounding) State(truthOf func(pred *logic.Predicate, args []int32) Truth) []Truth {
	state := slices.Repeat([]Truth{Unknown}, g.Atoms())
	g.EachName(func(name Atom, atom int32) {
		if state[atom] == Unknown {
			state[atom] = truthOf(name.Pred, name.Args)
		}
	})
	for _, d := range g.definitions {
		if slices.ContainsFunc(d.literals, func(l Lit) bool { return l.Holds(state) }) {
			state[d.defined.Atom()] = d.defined.Satisfying()
		} else if !slices.ContainsFunc(d.literals, func(l Lit) bool { return state[l.Atom()] == Unknown }) {
			state[d.defined.Atom()] = d.defined.Not().Satisfying()
		}
	}
	return state
}

// Groundings counts, for each weight, the groundings that the evidence leaves open
// and those of them that a state makes false, each times its feature's scale. A
// clause that was added to the network later counts only as false.
func (g *Grounding) Groundings(state []Truth, weights int) (open, broken []float64) {
	open, broken = make([]float64, weights), make([]float64, weights)
	for weight, base := range g.baselines {
		open[weight], broken[weight] = base.open, base.broken
	}
	byTally := make([]float64, g.Tallies.Len())
	g.CountFalse(byTally, state, 1)
	g.Tallies.Combine(broken, byTally)
	return open, broken
}
