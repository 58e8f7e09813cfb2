package structure

import (
	"cmp"
	"context"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/athanor/athanor/cnf"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/logic"
)

// A path is a few true atoms that share constants, starting at a target atom. With
// variables for the constants it is a conjunction that is known to have matches,
// and so a candidate even if none of its parts gains anything (Richards and Mooney,
// "Learning Relations by Pathfinding", 1992). Only paths without loose ends are kept.

const (
	// The walks, and the most frequent paths of each length that are kept, are
	// divided among the targets.
	walks          = 2000
	pathsPerLength = 300
	// A target gets at least this share, and each of its facts at most walksPerFact.
	minShare     = 0.1
	walksPerFact = 20
	// maxPathLength leaves longer clauses to the beam: they rarely recur in a sample.
	maxPathLength = 5
	// maxNeighbours is how many of a constant's facts are tried as a path's last.
	maxNeighbours = 30
)

// paths returns the clauses of the most frequent paths from each target.
func (l *language) paths(ctx context.Context, databases []*facts.Database, seed uint64) []*logic.Clause {
	share := max(minShare, 1/float64(len(l.targets)))
	found, graphs := make([][]*logic.Clause, len(l.targets)), make([]graph, len(databases))
	parallel.Each(len(databases), func(_, i int) { graphs[i] = l.newGraph(databases[i]) })
	parallel.Each(len(l.targets), func(_, i int) {
		p := l.targets[i]
		total := countFacts(databases, p)
		if !l.isUsable[p.ID] {
			return
		}
		w := walker{language: l, random: rand.New(rand.NewPCG(seed, uint64(i))), found: map[string]*path{}}
		for n := min(int(share*walks), walksPerFact*total); n > 0 && ctx.Err() == nil; n-- {
			row := w.random.IntN(total)
			for _, w.graph = range graphs {
				truth := w.db.Relations[p.ID].True
				if row < truth.Len() {
					w.walk(fact{p, truth.Row(row)})
					break
				}
				row -= truth.Len()
			}
		}
		found[i] = w.frequent(int(share * pathsPerLength))
	})
	return slices.Concat(found...)
}

// graph is a database with the places, by type, in which each constant has facts.
type graph struct {
	db     *facts.Database
	places []network.Lists[int32, place]
}

// place is an argument of one of the usable predicates.
type place struct{ pred, arg int32 }

func (l *language) newGraph(db *facts.Database) graph {
	g := graph{db: db}
	for _, t := range db.Signature.Types {
		size := db.Domains[t.ID].Len()
		g.places = append(g.places, network.NewLists(size, func(add func(int32, place)) {
			last := slices.Repeat([]place{{pred: -1}}, size)
			for number, p := range l.usable {
				truth := db.Relations[p.ID].True
				for arg, own := range p.Args {
					at := place{int32(number), int32(arg)}
					for row := 0; row < truth.Len() && own == t; row++ {
						if id := truth.Row(row)[arg]; last[id] != at {
							last[id] = at
							add(id, at)
						}
					}
				}
			}
		}))
	}
	return g
}

type fact struct {
	pred *logic.Predicate
	args []int32
}

type path struct {
	clause *logic.Clause
	seen   int
}

// thing is a constant that a path has replaced by a variable.
type thing struct {
	of *logic.Type
	id int32
}

type walker struct {
	*language
	graph
	random *rand.Rand
	found  map[string]*path

	// The path so far. things has an entry for each variable.
	things   []thing
	literals []logic.Literal
	// keepsValues leaves the constants of attributes as they are.
	keepsValues bool
}

func (w *walker) walk(start fact) {
	w.things, w.literals, w.keepsValues = w.things[:0], w.literals[:0], w.random.IntN(2) == 0
	w.push(start)
	for len(w.literals) < min(maxPathLength, w.maxLiterals) {
		// One fact stands for each predicate and argument, so that a dense relation
		// does not crowd out the others.
		var steps []fact
		for _, from := range w.things {
			for _, at := range w.places[from.of.ID].Of(from.id) {
				near := w.neighbours(w.usable[at.pred], int(at.arg), from.id)
				for _, last := range near {
					w.record(last)
				}
				steps = append(steps, near[0])
			}
		}
		if len(steps) == 0 {
			return
		}
		w.push(steps[w.random.IntN(len(steps))])
		if !w.allows(w.clause()) {
			return
		}
	}
}

// neighbours returns some facts that have a constant as one argument, from a random one on.
func (w *walker) neighbours(p *logic.Predicate, arg int, id int32) []fact {
	index := w.db.Relations[p.ID].True.Index(1 << arg)
	from, to := index.Range([]int32{id})
	near, first := make([]fact, min(to-from, maxNeighbours)), w.random.IntN(to-from)
	args := make([]int32, 0, len(near)*len(p.Args))
	for i := range near {
		rest := index.Rest[(from+(first+i)%(to-from))*index.Width:][:index.Width]
		args = append(append(append(args, rest[:arg]...), id), rest[arg:]...)
		near[i] = fact{p, args[i*len(p.Args):]}
	}
	return near
}

func (w *walker) push(f fact) {
	literal := logic.Literal{Negated: true, Pred: f.pred, Args: make([]logic.Term, len(f.args))}
	for i, id := range f.args {
		t := f.pred.Args[i]
		if w.keepsValues && w.constants[t.ID] != nil {
			literal.Args[i] = logic.Const(w.db.Domains[t.ID].Name(id))
			continue
		}
		v := slices.Index(w.things, thing{t, id})
		if v < 0 {
			v, w.things = len(w.things), append(w.things, thing{t, id})
		}
		literal.Args[i] = logic.Var(v)
	}
	w.literals = append(w.literals, literal)
}

func (w *walker) clause() *logic.Clause {
	c := &logic.Clause{Vars: make([]logic.Variable, len(w.things)), Literals: w.literals}
	for v, thing := range w.things {
		c.Vars[v].Type = thing.of
	}
	return c
}

// record counts the path that ends in one more fact, if it has no loose end.
func (w *walker) record(last fact) {
	things, literals := len(w.things), len(w.literals)
	defer func() { w.things, w.literals = w.things[:things], w.literals[:literals] }()
	w.push(last)
	if len(w.things) > w.maxVars || hasLooseEnd(w.literals) {
		return
	}
	c := w.clause()
	if !w.allows(c) {
		return
	}
	key := cnf.Key(c)
	if w.found[key] == nil {
		w.found[key] = &path{clause: c.Canonical()}
	}
	w.found[key].seen++
}

func hasLooseEnd(literals []logic.Literal) bool {
	shared := sharedVars(literals)
	return slices.ContainsFunc(literals, func(literal logic.Literal) bool { return isLooseEnd(literal, shared) })
}

func (w *walker) frequent(perLength int) []*logic.Clause {
	keys := slices.SortedFunc(maps.Keys(w.found), func(a, b string) int {
		return cmp.Or(w.found[b].seen-w.found[a].seen, cmp.Compare(a, b))
	})
	var clauses []*logic.Clause
	var kept [maxPathLength + 1]int
	for _, key := range keys {
		p := w.found[key]
		if length := len(p.clause.Literals); kept[length] < perLength && p.seen > 1 {
			kept[length]++
			clauses = append(clauses, p.clause)
		}
	}
	return clauses
}
