package cnf

import (
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
)

// deferred is a formula with one weight of its own, whose features may have to
// wait for a database.
type deferred struct {
	formula  *Formula
	sentence *logic.Sentence
	weight   int
}

// Expand returns the features that depend on db's constants: those of existentials
// over anything but a disjunction of predicates. It is safe for concurrent use.
func (t *Theory) Expand(db *facts.Database) ([]logic.Feature, error) {
	var all []logic.Feature
	for _, d := range t.deferred {
		if slices.ContainsFunc(d.sentence.Vars, func(v logic.Variable) bool { return db.Domains[v.Type.ID].Len() == 0 }) {
			continue
		}
		features, _, err := d.features(t.signature, db)
		if err != nil {
			return nil, err
		}
		all = append(all, features...)
		if len(all) > maxLiterals {
			return nil, d.formula.errorf("the model's existentials expand to more than the limit of %d clauses%s; "+
				"enclose this one in [ ] to count it whole", maxLiterals, over(db))
		}
	}
	return all, nil
}

func over(db *facts.Database) string {
	if db == nil || db.Name == "" {
		return ""
	}
	return " over the constants of " + db.Name
}

// features reports false if it needs a database and db is nil.
func (d deferred) features(signature *logic.Signature, db *facts.Database) (features []logic.Feature, ready bool, err error) {
	f := d.formula
	defer func() {
		for i := range features {
			features[i].Weight = d.weight
		}
	}()
	c := newConverter(d.sentence, db)
	cnf, _ := c.measure(d.sentence.Body)
	divides := !f.Bracketed || f.Kind == Hard
	if f.Bracketed || !cnf.fits(f.Kind) && f.Kind == Hard {
		flat, ok := flatten(signature, d.sentence)
		if !ok {
			return nil, false, f.errorf("the formula's functions and equivalences expand to more than the limit of %d literals", maxLiterals)
		}
		if f.Bracketed {
			features, ok = flat.counters(f.Kind)
			if ok {
				return features, true, nil
			}
		}
		if !divides || !cnf.fits(f.Kind) {
			return flat.whole(), true, nil
		}
	}
	if cnf.expands && db == nil {
		return nil, false, nil
	}
	if !cnf.fits(f.Kind) {
		return nil, false, d.tooLarge(cnf, db)
	}
	features, err = d.divide(signature, c)
	return features, true, err
}

func (d deferred) tooLarge(cnf size, db *facts.Database) error {
	return d.formula.errorf("the formula would expand%s to %s; enclose it in [ ] to count it whole", over(db), cnf.excess())
}

// divide gives each clause an equal part of the weight.
func (d deferred) divide(signature *logic.Signature, c *converter) ([]logic.Feature, error) {
	clauses := c.mergeUnits(c.clauses(d.sentence.Body, false), d.formula.Kind)
	var pinned size
	for _, clause := range clauses {
		pinned = pinned.and(size{clauses: facts.CountTuples(c.sizesOf(pinnedVars(clause.literals))), width: float64(len(clause.literals))})
	}
	if pinned.clauses > float64(len(clauses)) && !pinned.fits(Weighted) {
		return nil, d.tooLarge(pinned, c.db)
	}
	var features []logic.Feature
	for _, clause := range clauses {
		add := func(literals disjunction) {
			flat := flatClause(signature, c.vars, literals)
			features = append(features, logic.Feature{Scale: clause.sign / float64(len(clauses)), Clause: flat})
		}
		if !slices.ContainsFunc(clause.literals, func(l literal) bool { return l.ofWitness }) {
			add(clause.literals)
			continue
		}
		env := identity(len(c.vars))
		c.assign(pinnedVars(clause.literals), env, func() { add(lookUpWitnesses(c.db, clause.literals, env)) })
	}
	return features, nil
}
