package learn

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/logic"
)

// An unknown atom of the evidence is true with the rate of its predicate's known atoms. The
// search counts only the proofs that need none. Fitting sums them out, for each head by itself.

// completions is how many ways of filling in the unknown atoms stand for all. Each atom is true
// in its share of them, so a head that hangs on one atom is off by less than one part in this.
const completions = 64

// rateOf returns the share of true atoms among the known ones, by Laplace's rule.
func rateOf(databases []*facts.Database, p *logic.Predicate) float64 {
	positives, known := 1.0, 2.0
	for _, db := range databases {
		r := db.Relations[p.ID]
		positives += float64(r.True.Len())
		known += facts.CountTuples(db.Sizes(p)) - float64(r.Unknown.Len())
	}
	return rounded(positives / known)
}

// incomplete lists the predicates of the evidence that have unknown atoms.
func (l *language) incomplete(databases []*facts.Database) []*logic.Predicate {
	return slices.DeleteFunc(slices.Clone(databases[0].Signature.Predicates), func(p *logic.Predicate) bool {
		return p == l.target || !slices.ContainsFunc(databases, func(db *facts.Database) bool { return db.Relations[p.ID].Unknown.Len() > 0 })
	})
}

// completed returns the world in which some unknown atoms are true. They are numbered
// through all predicates and databases.
func (w *world) completed(isTrue func(p *logic.Predicate, number uint64) bool) *world {
	views := make([]*facts.Database, len(w.databases))
	incomplete := w.incomplete(w.databases)
	number := uint64(0)
	for d, db := range w.databases {
		views[d] = db.View()
		for _, p := range incomplete {
			r, added := &views[d].Relations[p.ID], facts.NewTable(len(p.Args))
			for row := range r.Unknown.Len() {
				if isTrue(p, number) {
					added.Add(r.Unknown.Row(row))
				}
				number++
			}
			r.True = facts.Union(r.True, added)
		}
	}
	return newWorld(w.ctx, w.language, views)
}

// eachCompletion visits the worlds that stand for all. Without unknown evidence that is w alone.
func (w *world) eachCompletion(visit func(i int, completed *world)) (count int) {
	if len(w.incomplete(w.databases)) == 0 {
		visit(0, w)
		return 1
	}
	for i := range completions {
		visit(i, w.completed(func(p *logic.Predicate, number uint64) bool {
			// Each atom visits equal strata of the unit interval in an order of its own.
			random := rand.New(rand.NewPCG(number, completions))
			return (float64(random.Perm(completions)[i])+random.Float64())/completions < w.rates[p.ID]
		}))
	}
	return completions
}

// doubtful returns the labelled heads to which unknown atoms could give more causes.
func (j *judge) doubtful(bodies []body, kind Causes) *facts.Table {
	heads := facts.NewTable(len(j.target.Args))
	if len(j.incomplete(j.databases)) == 0 {
		return heads
	}
	hopeful := j.completed(func(*logic.Predicate, uint64) bool { return true })
	binding := make([]int32, len(j.sizes))
	for _, b := range bodies {
		covered, q := facts.NewTable(heads.Arity()), hopeful.causes(b, kind)
		placed := join.Query{Sizes: q.Sizes, Atoms: slices.Concat(q.Atoms, j.homes)}
		join.Compile(j.ctx, placed, 0, 0).Each(binding, func(float64) bool {
			covered.Add(binding[:heads.Arity()])
			return true
		})
		more := make([]float64, covered.Len())
		hopeful.eachSum(q, covered, func(row int, causes float64) { more[row] = causes })
		j.eachSum(j.causes(b, kind), covered, func(row int, causes float64) { more[row] -= causes })
		for row, causes := range more {
			if causes > 0 && (j.positives.Has(covered.Row(row)) || j.isNegative(covered.Row(row))) {
				heads.Add(covered.Row(row))
			}
		}
	}
	return heads
}

// sample is what the probabilities are fitted to.
type sample struct {
	rules []rule
	// positives counts the true heads whose causes are known. doubts holds the truth of the other heads.
	positives int
	doubts    []bool
}

// bytesPerShare covers a share in a list that grows.
const bytesPerShare = 24

// newSample counts the causes of each body and, last, of the leak.
func (j *judge) newSample(bodies []body, kind Causes) (sample, error) {
	heads := j.doubtful(bodies, kind)
	if err := memory.Check(float64(heads.Len()*completions*(len(bodies)+1))*bytesPerShare, "summing over the unknown evidence of %d atoms", heads.Len()); err != nil {
		return sample{}, err
	}
	certain := examples{positives: facts.NewTable(heads.Arity()), listed: j.listed, excluded: facts.Union(j.excluded, heads)}
	for row := range j.positives.Len() {
		if !heads.Has(j.positives.Row(row)) {
			certain.positives.Add(j.positives.Row(row))
		}
	}
	s := sample{rules: j.tally(certain, bodies, kind), positives: certain.positives.Len()}
	if heads.Len() == 0 {
		return s, nil
	}
	for row := range heads.Len() {
		s.doubts = append(s.doubts, j.positives.Has(heads.Row(row)))
	}
	j.eachCompletion(func(i int, w *world) {
		for k := range s.rules {
			r := &s.rules[k]
			w.eachSum(w.causes(r.body, kind), heads, func(row int, causes float64) { r.doubted = append(r.doubted, share{row*completions + i, causes}) })
		}
	})
	return s, nil
}

// logMeanChance returns the log-probability of a head's truth, given its hazard in each
// completion. It replaces those by its slopes in them.
func logMeanChance(hazards []float64, isTrue bool) float64 {
	// Relative to the least hazard, the chances of being false cannot all underflow.
	least, total := slices.Min(hazards), 0.0
	for i, hazard := range hazards {
		if isTrue {
			hazards[i] = math.Exp(-hazard)
			total -= math.Expm1(-hazard)
		} else {
			hazards[i] = -math.Exp(least - hazard)
			total -= hazards[i]
		}
	}
	for i := range hazards {
		hazards[i] /= total
	}
	if isTrue {
		least = 0
	}
	return math.Log(total/float64(len(hazards))) - least
}
