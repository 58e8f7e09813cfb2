package model

import (
	"errors"
	"slices"
	"strings"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
)

// ParseFacts reads one or more facts, as a database file of the MLN's dialect has them.
func (m *MLN) ParseFacts(text string) ([]facts.Fact, error) {
	return m.parseFacts(text, func(*parser.Fact) {})
}

// ParseAtoms reads one or more ground atoms. A sign, probability or value plays no part, so
// a fact's own text names its atom.
func (m *MLN) ParseAtoms(text string) ([]facts.Atom, error) {
	parsed, err := m.parseFacts(text, func(f *parser.Fact) {
		p := m.Signature.Predicate(f.Predicate)
		f.Truth, f.HasValue = parser.True, p != nil && p.IsReal
	})
	var atoms []facts.Atom
	for _, fact := range parsed {
		atoms = append(atoms, fact.Atom)
	}
	return atoms, err
}

func (m *MLN) parseFacts(text string, adjust func(*parser.Fact)) ([]facts.Fact, error) {
	const name, expected = "facts", "expected a fact"
	var all []facts.Fact
	l := &loader{MLN: m, options: Options{Unknowns: true, SoftEvidence: true}}
	err := m.dialect.NewFactReader(strings.NewReader(text), name).Each(func(b *parser.Batch) error {
		c := factChecker{loader: l}
		for i := range b.Facts {
			adjust(&b.Facts[i])
			if p := c.resolve(&b.Facts[i]); p != nil {
				all = append(all, factOf(&b.Facts[i], p))
			}
		}
		if b.TypeList != nil {
			c.refused = append(c.refused, b.TypeList.At.Errorf(expected))
		} else if b.Separator != nil {
			c.refused = append(c.refused, b.Separator.Errorf(expected))
		}
		return c.refused.Err()
	})
	mistakes, _ := errors.AsType[logic.Errors](err)
	for _, mistake := range mistakes {
		mistake.Cause = strings.Replace(mistake.Cause, skipAdvice, "", 1)
	}
	switch {
	case err != nil:
		return nil, err
	case all == nil:
		return nil, logic.Errorf(logic.Pos{}, expected)
	}
	return all, nil
}

// skipAdvice applies only to the facts of files.
const skipAdvice = " (Options.SkipUndeclared passes over such facts)"

var stateOf = [...]facts.State{parser.True: facts.True, parser.False: facts.False, parser.Unknown: facts.Unknown, parser.Soft: facts.Soft}

// factOf copies a fact out of the reader's buffer.
func factOf(f *parser.Fact, p *logic.Predicate) facts.Fact {
	fact := facts.Fact{Atom: facts.Atom{Predicate: p.Name, Args: slices.Clone(f.Args)}, State: stateOf[f.Truth]}
	for i, name := range fact.Args {
		fact.Args[i] = strings.Clone(name)
	}
	if f.HasValue {
		fact.State, fact.Number = facts.Real, f.Value
	} else if f.Truth == parser.Soft {
		fact.Number = f.Probability
	}
	return fact
}
