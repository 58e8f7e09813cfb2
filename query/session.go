package query

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/excerpt"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/progress"
)

// Session keeps a database between edits and queries. Its answers are those of Run, but a
// request costs only as much as the facts that bear on it.
//
// It owns the database, and serves one goroutine at a time.
type Session struct {
	mln     *model.MLN
	db      *facts.Database
	queries []model.Query
	options Options
	// finder is nil if every request needs the whole database.
	finder *excerpt.Finder
}

// Request is one step of a session. Any part may be left out.
type Request struct {
	// Edits are applied in order, and outlast the request.
	Edits []facts.Fact
	// Given is applied after them, for this request alone.
	Given   []facts.Fact
	Queries []model.Query
	// These are as in Options. Without queries, Why asks for its own atom, and the others
	// for the queries of the session's model.
	MAP     bool
	Why     string
	LogZ    bool
	Samples int
	// Deadline, unless it is zero, is as in Options.
	Deadline time.Time
	// Log hears of this request alone.
	Log progress.Log
}

// NewSession checks a model's one database, as Run would. The predicates of the model's
// queries stay open, whatever is asked later. The options that a Request has play no part.
func NewSession(ctx context.Context, m *model.Model, options Options) (*Session, error) {
	if options.Assumptions.QueryEvidence {
		return nil, logic.OptionErrorf("Assumptions.QueryEvidence", "a session cannot have Assumptions.QueryEvidence: unset the atoms that it should infer")
	}
	if len(m.Queries) == 0 {
		return nil, logic.OptionErrorf("Model.Queries", "a session needs its open predicates: give Model.Queries")
	}
	if len(m.Databases) > 1 {
		return nil, logic.OptionErrorf("Model.Databases", "inference takes one database")
	}
	if len(m.Databases) == 0 {
		m = m.With(m.NewDatabase("the evidence")).Asking(m.Queries...)
	}
	s := &Session{mln: m.MLN, db: m.Databases[0], queries: m.Queries, options: options}
	o := &s.options
	o.MAP, o.Why, o.LogZ, o.Samples, o.Deadline = false, "", false, 0, time.Time{}
	o.Assumptions.Open = slices.Clone(o.Assumptions.Open)
	for _, pred := range queriedPredicates(m.Queries, o.Assumptions) {
		o.Assumptions.Open = append(o.Assumptions.Open, pred.Name)
	}
	hard, err := checkEvidence(ctx, m, *o)
	if err != nil {
		return nil, err
	}
	if o.BreakHardClauses {
		clear(hard) // no edit need be refused for them
	}
	if m.IsLocal() {
		m.DeclareIn(s.db)
		s.finder = excerpt.New(s.db, m.Theory.Features, hard)
	}
	return s, nil
}

// checkEvidence finds the faults that Run finds whatever is asked, and marks the hard weights.
func checkEvidence(ctx context.Context, m *model.Model, options Options) (hard []bool, err error) {
	p := &problem{Options: options}
	p.model, err = m.Resolve(ctx)
	if err != nil {
		return nil, err
	}
	constraints, err := p.model.Constraints()
	if err := cmp.Or(err, p.model.CheckTemplates()); err != nil {
		return nil, err
	}
	asked := slices.Clone(m.Queries)
	for _, c := range constraints {
		if c.Posterior {
			asked = append(asked, c.Query)
		}
	}
	p.scope.Hard, err = p.readWeights()
	if err == nil {
		err = p.assume(asked)
	}
	if err != nil {
		return nil, err
	}
	p.program = bind.Of(p.model.Theory)
	return p.scope.Hard, cmp.Or(p.checkHardFormulas(ctx), p.program.CheckBlocks(ctx, p.evidence))
}

// Do applies a request's edits and answers its queries. The result is nil if nothing is asked.
// Edits that break a hard formula are a *logic.Contradiction. After any error the session is
// as it was.
func (s *Session) Do(ctx context.Context, r Request) (*Result, error) {
	defer s.tidy()
	lasting := s.begin()
	err := lasting.apply(r.Edits)
	if err == nil {
		err = s.check(ctx, lasting, nil, r.Log)
	}
	var result *Result
	if err == nil {
		result, err = s.suppose(ctx, r)
	}
	if err != nil {
		return nil, errors.Join(err, lasting.undo())
	}
	return result, nil
}

// suppose answers with the given facts and the queries' constants, and takes them back.
func (s *Session) suppose(ctx context.Context, r Request) (result *Result, err error) {
	queries, wanted, err := s.questions(r)
	switch {
	case err != nil:
		return nil, err
	case queries == nil && len(r.Given) > 0:
		return nil, logic.OptionErrorf("Request.Given", "Request.Given holds for one request, so that request must ask something")
	case queries == nil:
		return nil, nil
	}
	passing := s.begin()
	defer func() { err = errors.Join(err, passing.undo()) }()
	if err := passing.apply(r.Given); err != nil {
		return nil, err
	}
	// As in Run, asking why adds no constant to a type.
	if len(r.Queries) > 0 || r.Why == "" {
		passing.declare(queries, r.Log)
	}
	if err := s.checkWhy(r.Why, wanted); err != nil {
		return nil, err
	}
	if err := s.check(ctx, passing, queries, r.Log); err != nil {
		return nil, err
	}
	options := s.options
	options.MAP, options.Why, options.LogZ, options.Samples, options.Deadline = r.MAP, r.Why, r.LogZ, r.Samples, r.Deadline
	options.Log = r.Log
	part, err := s.excerptFor(queries, wanted, options)
	if err != nil {
		return nil, err
	}
	if part != nil {
		local := options
		local.isExcerpt = true
		result, err = Run(ctx, part, local)
		// A block at the edge of an excerpt may lack the witness that keeps it legal.
		if _, isContradiction := errors.AsType[*logic.Contradiction](err); !isContradiction {
			return result, err
		}
	}
	return Run(ctx, s.mln.With(s.db).Asking(queries...), options)
}

// questions returns a request's queries, and their literals with that of Why last.
func (s *Session) questions(r Request) (queries []model.Query, wanted []logic.Literal, err error) {
	queries = r.Queries
	var why []model.Query
	if r.Why != "" {
		why, err = s.mln.ParseQueries(r.Why)
		if err == nil && (len(why) != 1 || why[0].Formula != nil || len(why[0].Vars) > 0) {
			err = logic.OptionErrorf("Request.Why", "Request.Why takes one ground atom")
		}
	}
	switch {
	case err != nil:
		return nil, nil, err
	case len(queries) > 0:
	case why != nil:
		queries = why
	case r.MAP || r.LogZ || r.Samples != 0:
		queries = s.queries
	default:
		return nil, nil, nil
	}
	for _, q := range slices.Concat(queries, why) {
		wanted = append(wanted, q.Literals...)
	}
	if slices.ContainsFunc(wanted, func(l logic.Literal) bool { return l.Pred == nil || s.mln.Signature.Predicate(l.Pred.Name) != l.Pred }) {
		return nil, nil, logic.OptionErrorf("Request.Queries", "a query was parsed for another MLN")
	}
	return queries, wanted, nil
}

func (s *Session) checkWhy(why string, wanted []logic.Literal) error {
	if why == "" {
		return nil
	}
	l := wanted[len(wanted)-1]
	for i, term := range l.Args {
		if t := l.Pred.Args[i]; !isMember(s.db, t, term.Constant) {
			return logic.OptionErrorf("Request.Why", "Request.Why: %s is not a constant of the type %s", term.Constant, t.Name)
		}
	}
	return nil
}

// excerptFor returns the part of the model that bears on some queries, or nil if the whole must serve.
func (s *Session) excerptFor(queries []model.Query, wanted []logic.Literal, options Options) (*model.Model, error) {
	isBroad := func(q model.Query) bool {
		if q.Formula != nil {
			return len(q.Formula.Vars) > 0
		}
		return len(q.Vars) > 0 && len(q.Vars) == len(q.Literals[0].Args)
	}
	if s.finder == nil || options.LogZ || slices.ContainsFunc(queries, isBroad) {
		return nil, nil
	}
	evidence, err := s.evidence(queries)
	if err != nil {
		return nil, err
	}
	e := s.finder.Around(wanted, evidence, s.patience())
	if e == nil {
		return nil, nil
	}
	return s.mln.Excerpt(e.Features).With(e.Database).Asking(queries...), nil
}

// evidence returns a view that says which predicates are open while some queries are asked.
func (s *Session) evidence(queries []model.Query) (*facts.Database, error) {
	view, _, err := s.mln.Evidence(s.db, queriedPredicates(queries, s.options.Assumptions), s.options.Assumptions)
	return view, err
}

// setupSteps is about what any run costs, in facts or in steps of a search.
const setupSteps = 1 << 12

// size is what a run over the whole database costs at least.
func (s *Session) size() int {
	size := setupSteps + s.db.Len()
	for _, t := range s.db.Signature.Types {
		size += s.db.Members(t)
	}
	return size
}

// patience ends a search when it has cost about as much as the run that it would spare.
func (s *Session) patience() int { return s.size() }

// factsPerUnused weighs the memory of constants that have left against the time to free them,
// which is that of copying the database. Each then pays for this many facts, a few
// microseconds, and together they hold about as much as a sixth of the facts do.
const factsPerUnused = 16

// tidy frees the constants that have left, once there are enough of them.
func (s *Session) tidy() {
	if factsPerUnused*s.db.Unused() > s.size() {
		s.db.Tidy()
	}
}

// check refuses the evidence that a transaction has left, if Run would. It looks at the
// whole database only if the changes give a reason to.
func (s *Session) check(ctx context.Context, t *transaction, queries []model.Query, log progress.Log) error {
	if t.isEmpty() {
		return nil
	}
	if s.finder != nil {
		after, err := s.evidence(queries)
		if err != nil {
			return err
		}
		changes := t.changes(after)
		if s.acceptsConstants(ctx, changes.Joined) && !s.finder.MayContradict(changes, after, s.patience()) {
			return nil
		}
	}
	options := s.options
	options.Log = progress.Log{OnStep: log.OnStep}
	_, err := checkEvidence(ctx, s.mln.With(s.db).Asking(queries...), options)
	return err
}

// acceptsConstants reports whether the constants are numbers where the model needs them to be.
func (s *Session) acceptsConstants(ctx context.Context, constants []excerpt.Constant) bool {
	if len(constants) == 0 {
		return true
	}
	db := facts.NewDatabase(s.db.Name, s.db.Signature)
	for _, c := range constants {
		db.Domains[c.Type.ID].Add(s.db.Domains[c.Type.ID].Name(c.ID))
	}
	_, err := s.mln.Excerpt(nil).With(db).Resolve(ctx)
	return err == nil
}
