package learn

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
	"github.com/athanor/athanor/progress"
	"github.com/athanor/athanor/score"
)

// ByDatabase is the number of folds that leaves one database out at a time.
const ByDatabase = 0

// maxValidated bounds the target atoms of a cross-validation, which predicts and
// writes every one.
const maxValidated = 100_000_000

// Comparison holds a cross-validation of each search, on the same folds.
type Comparison struct {
	Trials []Trial

	databases []*facts.Database
	target    *logic.Predicate
	folds     []fold
}

// Trial is the cross-validation of one search.
type Trial struct {
	Search Search
	// Scores are those of the probabilities as a result file has them.
	Scores score.Row
	// Coverings holds the milestones of every covering of every fold.
	Coverings [][]Milestone
	// Clauses and Elapsed are the means of learning one fold.
	Clauses float64
	Elapsed time.Duration

	// predictions has a probability for each fold, database and held-out atom.
	predictions [][][]float64
}

// fold lists the atoms that are held out of each database.
type fold struct {
	name  string
	atoms []*facts.Table
}

// CrossValidate learns and predicts with each search. With a number of folds, the
// target's atoms are dealt out so that each fold has its share of the true ones,
// and all other facts are shared.
func CrossValidate(ctx context.Context, databases []*facts.Database, folds int, methods []Search, options Options) (*Comparison, error) {
	if len(databases) == 0 || len(methods) == 0 {
		return nil, errors.New("cross-validation needs a database and a search")
	}
	l, err := newLanguage(databases, &options)
	if err != nil {
		return nil, err
	}
	for i, method := range methods {
		options.Search = method
		if slices.Contains(methods[:i], method) {
			return nil, fmt.Errorf("the search %s is named twice", method)
		}
		if err := options.check(); err != nil {
			return nil, err
		}
	}
	c := &Comparison{databases: databases, target: l.target}
	if err := c.divide(folds, len(methods), &options); err != nil {
		return nil, err
	}
	log := options.Log
	options.Log = progress.Log{OnWarning: log.OnWarning}
	for i, method := range methods {
		options.Search = method
		trial := Trial{Search: method, Scores: score.Row{Predicate: c.target.Name, Method: string(method)}}
		for f := range c.folds {
			log.Step("Folds", i*len(c.folds)+f, len(methods)*len(c.folds))
			if err := c.try(ctx, &trial, f, folds == ByDatabase, &options); err != nil {
				return nil, fmt.Errorf("fold %s: %w", c.folds[f].name, err)
			}
		}
		c.Trials = append(c.Trials, trial)
	}
	log.Step("Folds", len(methods)*len(c.folds), len(methods)*len(c.folds))
	return c, nil
}

func (c *Comparison) divide(folds, methods int, options *Options) error {
	atoms, positives := 0.0, 0
	onlyListed := options.QueryEvidence && !c.target.HasBlocks()
	for _, db := range c.databases {
		r := db.Relations[c.target.ID]
		positives += r.True.Len()
		if onlyListed {
			atoms += float64(r.True.Len() + r.False.Len())
		} else {
			atoms += facts.CountTuples(db.Sizes(c.target))
		}
	}
	switch {
	case folds == ByDatabase && len(c.databases) < 2:
		return errors.New("leaving one database out needs at least two")
	case folds != ByDatabase && (folds < 2 || folds > positives):
		return fmt.Errorf("the folds must number from 2 to the %d true atoms of %s", positives, c.target.Name)
	case atoms > maxValidated:
		return fmt.Errorf("%s has %.3g atoms, and cross-validation predicts each; the limit is %d", c.target.Name, atoms, maxValidated)
	}
	if err := memory.Check(atoms*float64(40+16*len(c.target.Args)+8*methods), "predicting all %.0f atoms of %s", atoms, c.target.Name); err != nil {
		return err
	}
	count := folds
	if folds == ByDatabase {
		count = len(c.databases)
	}
	c.folds = make([]fold, count)
	for f := range c.folds {
		c.folds[f].name = fmt.Sprint(f + 1)
		if folds == ByDatabase {
			c.folds[f].name = c.databases[f].Name
		}
		for range c.databases {
			c.folds[f].atoms = append(c.folds[f].atoms, facts.NewTable(len(c.target.Args)))
		}
	}
	// True and false atoms are each dealt from a pack of folds, shuffled when it runs out.
	random := rand.New(rand.NewPCG(options.Seed, foldStream))
	packs := map[bool][]int{}
	for d, db := range c.databases {
		for tuple := range labelled(db, c.target, onlyListed) {
			f := d
			if folds != ByDatabase {
				truth := db.Relations[c.target.ID].True.Has(tuple)
				if len(packs[truth]) == 0 {
					packs[truth] = random.Perm(count)
				}
				f, packs[truth] = packs[truth][0], packs[truth][1:]
			}
			c.folds[f].atoms[d].Add(tuple)
		}
	}
	return nil
}

// labelled yields the atoms of a target whose truth is known.
func labelled(db *facts.Database, target *logic.Predicate, onlyListed bool) iter.Seq[[]int32] {
	return func(yield func([]int32) bool) {
		if onlyListed {
			listed := facts.Union(db.Relations[target.ID].True, db.Relations[target.ID].False)
			for row := range listed.Len() {
				if !yield(listed.Row(row)) {
					return
				}
			}
			return
		}
		unknown := unknownAtoms(db, target)
		for tuple := range facts.Tuples(db.Sizes(target)) {
			if !unknown.Has(tuple) && !yield(tuple) {
				return
			}
		}
	}
}

// foldStream keeps the dealing apart from the coverings' random numbers.
const foldStream = 1 << 63

func (c *Comparison) try(ctx context.Context, trial *Trial, f int, byDatabase bool, options *Options) error {
	training, heldOut := c.databases, c.folds[f].atoms
	if byDatabase {
		training, heldOut = slices.Delete(slices.Clone(training), f, f+1), nil
	}
	began := time.Now()
	t, err := train(ctx, training, heldOut, options)
	if err != nil {
		return err
	}
	trial.Elapsed += time.Since(began) / time.Duration(len(c.folds))
	trial.Clauses += float64(len(t.rules)-1) / float64(len(c.folds))
	trial.Coverings = append(trial.Coverings, t.milestones...)
	predictions := make([][]float64, len(c.databases))
	var scored []score.Prediction
	for d, db := range c.databases {
		atoms := c.folds[f].atoms[d]
		if atoms.Len() == 0 {
			continue
		}
		predictions[d] = t.predict(ctx, db, atoms)
		if err := ctx.Err(); err != nil {
			return err
		}
		for row, p := range predictions[d] {
			predictions[d][row] = rounded(parser.Smooth(p))
			scored = append(scored, score.Prediction{P: predictions[d][row], True: db.Relations[c.target.ID].True.Has(atoms.Row(row))})
		}
	}
	ranking := score.Rank(scored)
	trial.predictions = append(trial.predictions, predictions)
	trial.Scores.Folds = append(trial.Scores.Folds, score.FoldScore{Name: c.folds[f].name, Ranking: ranking, Measures: ranking.Measure(score.DefaultThreshold)})
	return nil
}
