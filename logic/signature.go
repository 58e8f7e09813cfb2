// Package logic is the vocabulary of first-order models: signatures, terms,
// formulas, clauses and source positions.
//
// Constants are strings spelled as in the input, so a quoted constant keeps its
// quotes and 007 is not 7. Package facts numbers them per database.
package logic

import "slices"

// Type is a named set of constants. Each database has its own members.
type Type struct {
	// ID is the type's index in Signature.Types.
	ID   int
	Name string
}

// Predicate is a declared relation. A proposition has no arguments.
type Predicate struct {
	// ID is the predicate's index in Signature.Predicates.
	ID   int
	Name string
	Args []*Type
	// Exclusive lists, in ascending order, the arguments marked with "!". For
	// each choice of the others, exactly one choice of these is true.
	Exclusive []int
	// IsFunction marks the table of a declared function: the result, then the
	// arguments. It is always evidence.
	IsFunction bool
	// IsDerived marks a predicate whose facts come from the model's rules alone.
	IsDerived bool
	// IsReal marks a predicate whose facts have numbers. An atom is true if it has one.
	IsReal bool
	Pos    Pos
}

// IsAlwaysEvidence reports whether the predicate can be neither learned nor inferred.
func (p *Predicate) IsAlwaysEvidence() bool { return p.IsFunction || p.IsDerived || p.IsReal }

// HasBlocks reports whether the predicate's atoms form exactly-one blocks.
func (p *Predicate) HasBlocks() bool { return len(p.Exclusive) > 0 }

// KeyArgs lists the arguments that name a block: all of them if none is exclusive.
func (p *Predicate) KeyArgs() []int {
	key := make([]int, 0, len(p.Args))
	for i := range p.Args {
		if !slices.Contains(p.Exclusive, i) {
			key = append(key, i)
		}
	}
	return key
}

// Signature holds the types and predicates of a model in declaration order.
// The zero value is empty and ready to use.
type Signature struct {
	Types      []*Type
	Predicates []*Predicate

	typesByName      map[string]*Type
	predicatesByName map[string]*Predicate
}

// Type returns the type of that name, or nil.
func (s *Signature) Type(name string) *Type { return s.typesByName[name] }

// Predicate returns the predicate of that name, or nil.
func (s *Signature) Predicate(name string) *Predicate { return s.predicatesByName[name] }

// AddType returns the type of that name, declaring it if it is new.
func (s *Signature) AddType(name string) *Type {
	if t := s.typesByName[name]; t != nil {
		return t
	}
	if s.typesByName == nil {
		s.typesByName = map[string]*Type{}
	}
	t := &Type{ID: len(s.Types), Name: name}
	s.Types = append(s.Types, t)
	s.typesByName[name] = t
	return t
}

// AddPredicate declares a predicate whose name is not yet in use.
func (s *Signature) AddPredicate(name string, args ...*Type) *Predicate {
	if s.predicatesByName == nil {
		s.predicatesByName = map[string]*Predicate{}
	}
	p := &Predicate{ID: len(s.Predicates), Name: name, Args: args}
	s.Predicates = append(s.Predicates, p)
	s.predicatesByName[name] = p
	return p
}
