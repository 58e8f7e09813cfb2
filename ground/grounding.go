package ground

import (
	"context"
	"slices"
	"sort"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/sparse"
	"github.com/athanor/athanor/join"
	"github.com/athanor/athanor/logic"
)

// Grounding is the network that one database leaves open, with the names of its
// atoms.
//
// Atoms that no predicate names may follow those that one does. Each is defined
// by hard clauses, counted under the weight after the theory's last.
type Grounding struct {
	*Network
	w *world
	// firstAtoms holds the number of each predicate's first open atom, and the end.
	firstAtoms  []int32
	definitions []definition
	baselines   []baseline
}

// Ground returns the ground clauses that a database leaves open. The slice hard
// has an entry for each weight.
//
// If wanted is not nil, only clauses that can affect those atoms are grounded.
func (p *Program) Ground(ctx context.Context, db *facts.Database, hard []bool, wanted *Wanted) (*Grounding, error) {
	w, err := p.newWorld(db)
	if err != nil {
		return nil, err
	}
	if err := w.restrictTo(ctx, wanted); err != nil {
		return nil, err
	}
	g := &Grounding{Network: NewNetwork(sparse.NewSet()), w: w}
	g.addVariables()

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
	b := &builder{net: g.Network, hard: hard, baselines: make([]baseline, len(hard)), defined: map[string]Lit{}}
	for _, job := range jobs {
		if err := g.run(ctx, job, b); err != nil {
			return nil, err
		}
	}
	for _, f := range w.wholes {
		if !slices.ContainsFunc(f.Predicates(), func(p *logic.Predicate) bool { return w.relations[p.ID].hasOpenAtoms() }) {
			continue
		}
		err := w.eachCircuit(ctx, f, g.Number, func(c *circuit) {
			if c != alwaysTrue && c != alwaysFalse {
				b.addGroundings(b.disjuncts(c, false), int32(f.Weight), f.Scale)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	b.finish()
	g.definitions, g.baselines = b.definitions, b.baselines
	return g, nil
}

func (g *Grounding) addVariables() {
	for _, pred := range g.w.db.Signature.Predicates {
		g.firstAtoms = append(g.firstAtoms, int32(g.Atoms()))
		open, keyArgs := g.w.relations[pred.ID].open, pred.KeyArgs()
		for from := 0; from < open.Len(); {
			to := from + 1
			for pred.HasBlocks() && to < open.Len() &&
				!slices.ContainsFunc(keyArgs, func(arg int) bool { return open.Row(to)[arg] != open.Row(from)[arg] }) {
				to++
			}
			g.AddVariable(to-from, int32(pred.ID))
			from = to
		}
	}
	g.firstAtoms = append(g.firstAtoms, int32(g.Atoms()))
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
		for _, term := range join.Reduce(q, keep, keep&^join.SetOf(c.slots...)) {
			jobs = append(jobs, groundingJob{c, term.Coefficient, join.Compile(term.Query, 0, keep), open})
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
				err = memory.Check(float64(g.Literals())*bytesPerLiteral/2, "using %d ground clauses", g.Clauses())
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
		return g.firstAtoms[pred.ID] + int32(row)
	}
	return -1
}

// IsTrue reports whether the evidence makes an atom true, by listing it or by
// ruling out the rest of its block.
func (g *Grounding) IsTrue(pred *logic.Predicate, args []int32) bool {
	return g.w.relations[pred.ID].truth.Has(args)
}

// Atom returns the predicate and arguments of an atom. The predicate is nil for
// a defined atom.
func (g *Grounding) Atom(atom int32) (*logic.Predicate, []int32) {
	id := sort.Search(len(g.firstAtoms), func(i int) bool { return g.firstAtoms[i] > atom }) - 1
	if id == len(g.w.relations) {
		return nil, nil
	}
	return g.w.db.Signature.Predicates[id], g.w.relations[id].open.Row(int(atom - g.firstAtoms[id]))
}

// State returns the truth of every atom, given that of those with a predicate.
func (g *Grounding) State(truthOf func(pred *logic.Predicate, args []int32) Truth) []Truth {
	state := make([]Truth, 0, g.Atoms())
	for _, pred := range g.w.db.Signature.Predicates {
		for args := range rowsOf(g.w.relations[pred.ID].open) {
			state = append(state, truthOf(pred, args))
		}
	}
	for _, d := range g.definitions {
		truth := False
		for _, l := range d.literals {
			if l.Holds(state) {
				truth = True
				break
			}
			if state[l.Atom()] == Unknown {
				truth = Unknown
			}
		}
		state = append(state, truth)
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
