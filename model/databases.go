package model

import (
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/progress"
)

// findings is what reading a database turned up for the warnings.
type findings struct {
	repeats     int
	firstRepeat string
	skipped     map[string]int
	newValues   map[*logic.Type][]string
}

// What a constant of ordinary length and a fact of two arguments take, with the
// slack of their hash tables.
const (
	bytesPerConstant = 60
	bytesPerFact     = 24
)

// What a database and each of its relations take before they hold a fact.
const (
	bytesPerDatabase = 500
	bytesPerRelation = 500
)

// Small databases never check for room themselves. After so many of them, this
// share of the memory in use must still be free.
const (
	databasesPerMemoryCheck = 32
	reserveShare            = 0.25
)

// roomForCopies refuses to give every database domains that they cannot all hold.
func roomForCopies(databases int, domains ...*facts.Domain) error {
	constants, bytes := 0, 0
	for _, domain := range domains {
		if domain != nil {
			constants, bytes = constants+domain.Len(), bytes+domain.Bytes()
		}
	}
	return memory.Check(float64(databases)*float64(bytes), "giving %d constants to %s", constants, progress.Count(databases, "database"))
}

func (l *loader) readDatabases() error {
	groups := [][]string{l.options.Databases}
	if l.options.MultipleDatabases && len(l.options.Databases) > 0 {
		groups = slices.Collect(slices.Chunk(l.options.Databases, 1))
	}
	if err := roomForCopies(len(groups), l.shared.constants...); err != nil {
		return err
	}
	bytesEach := bytesPerDatabase + len(l.Signature.Predicates)*bytesPerRelation
	if err := memory.Check(float64(len(groups))*float64(bytesEach), "holding %s of %s",
		progress.Count(len(groups), "database"), progress.Count(len(l.Signature.Predicates), "predicate")); err != nil {
		return err
	}
	parts := make([][]*facts.Database, len(groups))
	found, errs := make([]findings, len(groups)), make([]error, len(groups))
	scratch := make([]factBatch, parallel.Workers(len(groups)))
	var done atomic.Int64
	err := parallel.Try(l.ctx, len(groups), func(worker, i int) error {
		parts[i], found[i], errs[i] = l.readDatabase(i, groups[i], &scratch[worker])
		count := int(done.Add(1))
		if len(groups) > 1 {
			l.options.Log.Step("reading databases", count, len(groups))
		}
		if count%databasesPerMemoryCheck != 0 {
			return nil
		}
		return memory.Check(reserveShare*float64(memory.InUse()), "going on after %d of %d databases", count, len(groups))
	})
	if err != nil {
		return err
	}
	if err := gather(len(errs), func(i int) error { return errs[i] }); err != nil {
		return err
	}
	l.databases = slices.Concat(parts...)
	l.warnOf(found)
	return nil
}

// readDatabase reads some files as one. That gives one database, unless they have separators.
func (l *loader) readDatabase(i int, paths []string, scratch *factBatch) ([]*facts.Database, findings, error) {
	sources := []*contents{&l.shared}
	if l.own != nil {
		sources = append(sources, &l.own[i])
	}
	var included []string
	for _, source := range sources {
		included = append(included, source.factFiles...)
	}
	r := factReader{loader: l, sources: sources}
	db := r.start(strings.Join(paths, ","))
	listedValues := map[*logic.Type]int{}
	for _, p := range l.Signature.Predicates {
		for _, arg := range p.Exclusive {
			if t := p.Args[arg]; l.listed[t] && db.Domains[t.ID].Len() > 0 {
				listedValues[t] = db.Domains[t.ID].Len()
			}
		}
	}
	err := r.readAll(append(included, paths...), scratch)
	for t, listed := range listedValues {
		for _, db := range r.databases {
			if domain := db.Domains[t.ID]; domain.Len() > listed {
				if r.newValues == nil {
					r.newValues = map[*logic.Type][]string{}
				}
				r.newValues[t] = append(r.newValues[t], domain.Names()[listed:]...)
			}
		}
	}
	return r.databases, r.findings, err
}

// warnOf gives one warning of each kind for all the databases together.
func (l *loader) warnOf(found []findings) {
	repeats, firstRepeat, skippedFacts := 0, "", 0
	skipped := map[string]bool{}
	var newValues contents
	for _, f := range found {
		if repeats == 0 {
			firstRepeat = f.firstRepeat
		}
		repeats += f.repeats
		for name, n := range f.skipped {
			skipped[name], skippedFacts = true, skippedFacts+n
		}
		for t, names := range f.newValues {
			for _, name := range names {
				newValues.domain(t).Add(name)
			}
		}
	}
	if repeats > 0 {
		l.options.Log.Warnf("ignored %s, starting with %s", progress.Count(repeats, "repeated fact"), firstRepeat)
	}
	if skippedFacts > 0 {
		l.options.Log.Warnf("skipped %s of predicates that the model does not declare: %s",
			progress.Count(skippedFacts, "fact"), progress.Some(slices.Sorted(maps.Keys(skipped))))
	}
	for id, values := range newValues.constants {
		if values != nil {
			l.options.Log.Warnf(`the data add %s to the listed values of the "!" type %s: %s`,
				progress.Count(values.Len(), "value"), l.Signature.Types[id].Name, progress.Some(values.Names()))
		}
	}
}
