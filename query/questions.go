package query

import (
	"context"
	"slices"
	"strings"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/ground"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/parser"
	"github.com/athanor/athanor/progress"
)

// question is a ground atom, or else a formula.
type question struct {
	ground.Atom
	formula *model.Query
}

// bytesPerAnswer covers a question, its answer and its atom in the network.
const bytesPerAnswer = 400

// readQueries applies the world assumptions, lists the questions, and returns the
// atoms that they need.
func (p *problem) readQueries(ctx context.Context) (*ground.Wanted, error) {
	m := p.model
	if len(m.Queries) == 0 && !p.LogZ {
		return nil, logic.OptionErrorf("Model.Queries", "there is no query: give Model.Queries")
	}
	if err := p.assume(m.Queries); err != nil {
		return nil, err
	}
	candidates, err := p.findCandidates(ctx)
	if err != nil {
		return nil, err
	}

	wanted := &ground.Wanted{}
	seen, listed := map[*logic.Predicate]*facts.Table{}, 0
	for _, q := range m.Queries {
		if q.Formula != nil {
			p.askFormula(q, wanted)
			continue
		}
		pred := q.Literals[0].Pred
		if seen[pred] == nil {
			seen[pred] = facts.NewTable(len(pred.Args))
		}
		few, isSparse := candidates[pred]
		wantsAll, r := isWhole(q) && !isSparse, p.evidence.Relations[pred.ID]
		if wantsAll {
			wanted.Predicates = append(wanted.Predicates, pred)
		}
		ask := func(atom ground.Atom) {
			if r.True.Has(atom.Args) || r.False.Has(atom.Args) || !r.Open && !r.Unknown.Has(atom.Args) {
				listed += int(network.TruthOf(len(q.Vars) == 0))
			} else if _, isNew := seen[pred].Add(atom.Args); isNew {
				p.asked = append(p.asked, question{Atom: atom})
				if !wantsAll {
					wanted.Atoms = append(wanted.Atoms, atom)
				}
			}
		}
		if isWhole(q) && isSparse {
			for _, atom := range few {
				ask(atom)
			}
		} else if err := p.eachInstance(q, ask); err != nil {
			return nil, err
		}
	}
	for pred := range candidates {
		p.unasked += p.unknownAtoms(pred) - seen[pred].Len()
	}
	if listed > 0 {
		p.Log.Notef("The results leave out %s that the evidence lists.", progress.Count(listed, "queried atom"))
	}
	if p.Why != "" {
		why, err := p.readAtom(p.Why)
		if err != nil {
			return nil, err
		}
		p.why, wanted.Atoms = why, append(wanted.Atoms, *why)
	}
	return wanted, nil
}

// queriedPredicates returns those that asking leaves open.
func queriedPredicates(queries []model.Query, assumed model.Assumptions) (queried []*logic.Predicate) {
	for _, q := range queries {
		for _, l := range q.Literals {
			isKeptClosed := q.Formula != nil && (l.Pred.IsFunction || slices.Contains(assumed.Closed, l.Pred.Name))
			if !isKeptClosed && !slices.Contains(queried, l.Pred) {
				queried = append(queried, l.Pred)
			}
		}
	}
	return queried
}

// assume settles what unlisted atoms mean while some queries are asked.
func (p *problem) assume(queries []model.Query) error {
	queried := queriedPredicates(queries, p.Assumptions)
	evidence, opened, err := p.model.Evidence(p.model.Databases[0], queried, p.Assumptions)
	p.evidence = evidence
	if err == nil && !p.isExcerpt {
		p.noteGaps(queried, opened)
	}
	return err
}

func (p *problem) noteGaps(queried, opened []*logic.Predicate) {
	var names, incomplete []string
	for _, pred := range opened {
		names = append(names, pred.Name)
	}
	if len(names) > 0 {
		p.Log.Notef("No facts are given for %s, so their atoms are unknown and summed out (Assumptions.Closed makes them false).", strings.Join(names, ", "))
	}
	missing := 0.0
	for _, pred := range p.model.Signature.Predicates {
		if blocks := model.MissingBlocks(p.evidence, pred); blocks > 0 && !slices.Contains(queried, pred) {
			missing, incomplete = missing+blocks, append(incomplete, pred.Name)
		}
	}
	const named = 8
	if len(incomplete) > named {
		incomplete = append(incomplete[:named], "others")
	}
	if missing > 0 {
		p.Log.Warnf("No true atom is given for %s of %s. Such a value is missing, and is summed out.", progress.Count(missing, "block"), strings.Join(incomplete, ", "))
	}
}

func (p *problem) instance(l logic.Literal, binding []int32) ground.Atom {
	args := make([]int32, len(l.Args))
	for i, term := range l.Args {
		if term.IsVar() {
			args[i] = binding[term.Var]
		} else {
			args[i] = p.evidence.Domains[l.Pred.Args[i].ID].Find(term.Constant)
		}
	}
	return ground.Atom{Pred: l.Pred, Args: args}
}

// eachInstance visits the atoms of a one-literal query, the last argument fastest.
// Of a closed predicate it skips those that are not listed as unknown.
func (p *problem) eachInstance(q model.Query, visit func(ground.Atom)) error {
	l := q.Literals[0]
	sizes := make([]int32, len(q.Vars))
	for i, v := range q.Vars {
		sizes[i] = int32(p.evidence.Domains[v.Type.ID].Len())
	}
	if r := p.evidence.Relations[l.Pred.ID]; !r.Open && facts.CountTuples(sizes) > float64(r.Unknown.Len()) {
		var matches []ground.Atom
		for row := range r.Unknown.Len() {
			for i, term := range l.Args {
				if term.IsVar() {
					sizes[term.Var] = r.Unknown.Row(row)[i]
				}
			}
			if atom := p.instance(l, sizes); slices.Equal(atom.Args, r.Unknown.Row(row)) {
				matches = append(matches, atom)
			}
		}
		slices.SortFunc(matches, func(a, b ground.Atom) int { return slices.Compare(a.Args, b.Args) })
		for _, atom := range matches {
			visit(atom)
		}
		return nil
	}
	count := facts.CountTuples(sizes)
	if err := memory.Check(count*bytesPerAnswer, "answering the %.3g atoms of the query %s", count, q.Text); err != nil {
		return err
	}
	for binding := range facts.Tuples(sizes) {
		visit(p.instance(l, binding))
	}
	return nil
}

// readAtom finds a ground atom. Unlike a query, it adds no constant to a type, so
// asking why cannot change the answers.
func (p *problem) readAtom(text string) (*ground.Atom, error) {
	var atoms []ground.Atom
	err := parser.ReadFacts(strings.NewReader(text), "Options.Why", func(fact *parser.Fact) error {
		pred := p.model.Signature.Predicate(fact.Predicate)
		if pred == nil || len(pred.Args) != len(fact.Args) {
			return logic.OptionErrorf("Options.Why", "Options.Why: the model declares no predicate %s with %d arguments", fact.Predicate, len(fact.Args))
		}
		atom := ground.Atom{Pred: pred}
		for i, name := range fact.Args {
			atom.Args = append(atom.Args, p.evidence.Domains[pred.Args[i].ID].Find(name))
			if atom.Args[i] < 0 {
				return logic.OptionErrorf("Options.Why", "Options.Why: %s is not a constant of the type %s", name, pred.Args[i].Name)
			}
		}
		atoms = append(atoms, atom)
		return nil
	})
	if err == nil && len(atoms) != 1 {
		err = logic.OptionErrorf("Options.Why", "Options.Why takes one ground atom")
	}
	if err != nil {
		return nil, err
	}
	return &atoms[0], nil
}
