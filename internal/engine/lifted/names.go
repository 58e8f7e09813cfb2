package lifted

import (
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/logic"
)

func hasUnknownAtoms(db *facts.Database, p *logic.Predicate) bool {
	r, sizes := db.Relations[p.ID], db.Sizes(p)
	switch {
	case !r.Open || facts.CountTuples(sizes) == 0:
		return r.Unknown.Len() > 0
	case p.HasBlocks():
		return float64(r.True.Len()) < facts.CountTuples(facts.Pick(sizes, sizes, p.KeyArgs()))
	}
	return float64(r.True.Len()+r.False.Len()) < facts.CountTuples(sizes)
}

// relevant marks the predicates with unknown atoms that features connect to the wanted
// ones, and returns the features that mention them and the others.
func relevant(features []logic.Feature, db *facts.Database, wanted []*logic.Predicate) (chosen, others []logic.Feature, open []bool) {
	predicates := db.Signature.Predicates
	open = make([]bool, len(predicates))
	for _, p := range predicates {
		open[p.ID] = hasUnknownAtoms(db, p)
	}
	connected := network.NewPartition(int32(len(predicates)))
	firsts := make([]int32, len(features))
	for i, f := range features {
		firsts[i] = -1
		for _, p := range f.Predicates() {
			if !open[p.ID] {
				continue
			}
			if firsts[i] < 0 {
				firsts[i] = int32(p.ID)
			}
			connected.Join(firsts[i], int32(p.ID))
		}
	}
	if wanted != nil {
		reached := make([]bool, len(predicates))
		for _, p := range wanted {
			reached[connected.Root(int32(p.ID))] = true
		}
		for id := range open {
			open[id] = open[id] && reached[connected.Root(int32(id))]
		}
	}
	for i, f := range features {
		if firsts[i] >= 0 && open[firsts[i]] {
			chosen = append(chosen, f)
		} else {
			others = append(others, f)
		}
	}
	return chosen, others, open
}

// minPairs is the number of pairs from which lifting pays. Up to there variable elimination
// is exact too, and can say more.
const minPairs = 64

// joinsManyPairs is a quick look at whether the unknown atoms of a feature involve two
// variables with many anonymous constants.
func (n *names) joinsManyPairs(f logic.Feature, open []bool) bool {
	vars, tuples := make([]int, 0, 8), 1.0
	visit := func(l logic.Literal) {
		if l.Pred == nil || !open[l.Pred.ID] {
			return
		}
		for column, term := range l.Args {
			constants := n.anonymous(l.Pred.Args[column])
			if term.IsVar() && constants > 0 && !slices.Contains(l.Pred.Exclusive, column) && !slices.Contains(vars, term.Var) {
				vars, tuples = append(vars, term.Var), tuples*float64(constants)
			}
		}
	}
	f.EachLiteral(visit)
	return len(vars) >= 2 && tuples >= minPairs
}

// sentenceOf writes a clause as a formula.
func sentenceOf(f logic.Feature) *logic.Sentence {
	if f.Whole != nil {
		return f.Whole
	}
	body, wide := &logic.Formula{Op: logic.Or}, &logic.Formula{Op: logic.Or}
	for _, l := range f.Clause.Literals {
		into := body
		if slices.ContainsFunc(l.Args, func(t logic.Term) bool { return t.IsVar() && f.Clause.Vars[t.Var].Existential }) {
			into = wide
		}
		into.Operands = append(into.Operands, &logic.Formula{Literal: l})
	}
	quantified := &logic.Formula{Op: logic.Exists, Operands: []*logic.Formula{wide}}
	for v, variable := range f.Clause.Vars {
		if variable.Existential {
			quantified.Bound = append(quantified.Bound, v)
		}
	}
	if len(quantified.Bound) > 0 {
		body.Operands = append(body.Operands, quantified)
	}
	return &logic.Sentence{Vars: f.Clause.Vars, Body: body}
}

// names holds the constants that are not interchangeable.
type names struct {
	db *facts.Database
	// named lists them by type, and isNamed marks them.
	named   [][]int32
	isNamed [][]bool
	// used marks the predicates that the features mention, or that are to be summed over.
	used []bool
}

func newNames(db *facts.Database, open []bool) *names {
	n := &names{db: db, named: make([][]int32, len(db.Domains)), used: slices.Clone(open)}
	for _, domain := range db.Domains {
		n.isNamed = append(n.isNamed, make([]bool, domain.Len()))
	}
	return n
}

func (n *names) anonymous(t *logic.Type) int { return len(n.isNamed[t.ID]) - len(n.named[t.ID]) }

func (n *names) name(t *logic.Type, constant int32) {
	if constant >= 0 && !n.isNamed[t.ID][constant] {
		n.isNamed[t.ID][constant] = true
		n.named[t.ID] = append(n.named[t.ID], constant)
	}
}

func (n *names) nameAll(t *logic.Type) {
	for constant := 0; n.anonymous(t) > 0; constant++ {
		n.name(t, int32(constant))
	}
}

// isIdentity reports whether a test only asks if its two sides are one constant of a type.
func isIdentity(l logic.Literal, vars []logic.Variable) bool {
	if l.Test != logic.Equal || l.Args[0].Func != nil || l.Args[1].Func != nil {
		return false
	}
	return !l.Args[0].IsVar() || !l.Args[1].IsVar() || vars[l.Args[0].Var].Type == vars[l.Args[1].Var].Type
}

// nameAllTold names the constants that the features or the facts tell apart. It reports
// false if those are too many.
func (n *names) nameAllTold(features []logic.Feature) bool {
	for _, f := range features {
		n.nameMentioned(f)
	}
	return n.nameLinked()
}

// nameMentioned names what a feature tells apart.
func (n *names) nameMentioned(f logic.Feature) {
	var vars []logic.Variable
	if f.Whole != nil {
		vars = f.Whole.Vars
	} else {
		vars = f.Clause.Vars
	}
	find := func(t *logic.Type, term logic.Term) {
		if !term.IsVar() {
			n.name(t, n.db.Domains[t.ID].Find(term.Constant))
		}
	}
	f.EachLiteral(func(l logic.Literal) {
		for i, term := range l.Args {
			switch {
			case l.Pred != nil:
				find(l.Pred.Args[i], term)
			case !isIdentity(l, vars):
				term.EachVar(func(v int) { n.nameAll(vars[v].Type) })
			case term.IsVar():
				find(vars[term.Var].Type, l.Args[1-i])
			}
		}
		if l.Pred != nil {
			n.used[l.Pred.ID] = true
		}
	})
}

// eachListed visits the atoms of which the database says more than it does of unlisted ones,
// until visit returns false.
func (n *names) eachListed(visit func(p *logic.Predicate, args []int32) bool) bool {
	for _, p := range n.db.Signature.Predicates {
		if !n.used[p.ID] {
			continue
		}
		r := n.db.Relations[p.ID]
		unusual := r.Unknown
		if r.Open {
			unusual = r.False
		}
		for _, table := range []*facts.Table{r.True, unusual} {
			for args := range bind.RowsOf(table) {
				if !visit(p, args) {
					return false
				}
			}
		}
	}
	return !slices.ContainsFunc(n.db.Soft, func(f facts.SoftFact) bool { return n.used[f.Pred.ID] && !visit(f.Pred, f.Args) })
}

// maxLinked is the most constants that are named because facts link them to others of their
// type. Each multiplies the states of the world and of every other constant.
const maxLinked = 4

// nameLinked leaves each fact one anonymous constant, that of its largest type. It reports
// false if the facts form a network.
func (n *names) nameLinked() bool {
	for _, p := range n.db.Signature.Predicates {
		for _, column := range p.Exclusive {
			if n.used[p.ID] {
				n.nameAll(p.Args[column])
			}
		}
	}
	linked := 0
	return n.eachListed(func(p *logic.Predicate, args []int32) bool {
		kept := -1
		for column, t := range p.Args {
			if !n.isNamed[t.ID][args[column]] && (kept < 0 || len(n.isNamed[t.ID]) > len(n.isNamed[p.Args[kept].ID])) {
				kept = column
			}
		}
		for column, t := range p.Args {
			if n.isNamed[t.ID][args[column]] || t == p.Args[kept] && args[column] == args[kept] {
				continue
			}
			n.name(t, args[column])
			if t == p.Args[kept] {
				linked++
			}
		}
		return linked <= maxLinked
	})
}
