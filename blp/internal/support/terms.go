package support

import (
	"encoding/binary"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
)

// unbound stands for a term that is not known yet.
const unbound = -1

// terms numbers ground terms, so that equal terms have equal numbers.
type terms struct {
	keys   facts.Domain
	shapes []shape
	key    []byte
}

// shape describes a structured term. That of a constant has only a size.
type shape struct {
	functor int32
	// size counts the term's symbols.
	size int32
	args []int32
}

// The first byte of a key.
const (
	constantKey = iota
	structureKey
)

func (t *terms) constant(name string) int32 {
	t.key = append(append(t.key[:0], constantKey), name...)
	id := t.keys.AddBytes(t.key)
	if int(id) == len(t.shapes) {
		t.shapes = append(t.shapes, shape{size: 1})
	}
	return id
}

func (t *terms) hasConstant(name string) bool {
	return t.keys.Find(string(rune(constantKey))+name) >= 0
}

// structure keeps args if the term is new.
func (t *terms) structure(functor int32, args []int32) int32 {
	t.key = binary.AppendUvarint(append(t.key[:0], structureKey), uint64(functor))
	size := int32(1)
	for _, arg := range args {
		t.key = binary.AppendUvarint(t.key, uint64(arg))
		size = min(size+t.shapes[arg].size, maxTermSize+1)
	}
	id := t.keys.AddBytes(t.key)
	if int(id) == len(t.shapes) {
		t.shapes = append(t.shapes, shape{functor, size, args})
	}
	return id
}

// number appends the numbers of ground terms to ids.
func (t *terms) number(ids []int32, ground []blp.Term) []int32 {
	for _, term := range ground {
		id := t.constant(term.Name)
		if len(term.Args) > 0 {
			id = t.structure(id, t.number(nil, term.Args))
		}
		ids = append(ids, id)
	}
	return ids
}

// spell is the inverse of number. It writes "_" for what is unbound.
func (t *terms) spell(ids []int32) []blp.Term {
	if len(ids) == 0 {
		return nil
	}
	spelled := make([]blp.Term, len(ids))
	for i, id := range ids {
		switch {
		case id == unbound:
			spelled[i] = blp.Term{Name: blp.Anonymous, Variable: true}
		case t.shapes[id].args == nil:
			spelled[i].Name = t.keys.Name(id)[1:]
		default:
			spelled[i] = blp.Term{Name: t.keys.Name(t.shapes[id].functor)[1:], Args: t.spell(t.shapes[id].args)}
		}
	}
	return spelled
}

// pattern is a variable, a ground term or, if it has args, a functor applied to
// patterns that hold a variable.
type pattern struct {
	join.Arg
	args []pattern
	vars join.Set
}

func varsOf(patterns []pattern) (vars join.Set) {
	for _, p := range patterns {
		vars |= p.vars
	}
	return vars
}

// scope numbers the variables of one clause.
type scope struct {
	names map[string]join.Arg
	count int
}

func (s *scope) variable(name string) pattern {
	v, known := s.names[name]
	if !known || name == blp.Anonymous {
		if s.names == nil {
			s.names = map[string]join.Arg{}
		}
		v = join.Arg(s.count)
		s.names[name] = v
		s.count++
	}
	return pattern{Arg: v, vars: join.SetOf(v)}
}

func (t *terms) patterns(s *scope, source []blp.Term) []pattern {
	patterns := make([]pattern, len(source))
	for i, term := range source {
		if term.Variable {
			patterns[i] = s.variable(term.Name)
			continue
		}
		args := t.patterns(s, term.Args)
		if vars := varsOf(args); vars != 0 {
			patterns[i] = pattern{join.Const(t.constant(term.Name)), args, vars}
		} else {
			patterns[i].Arg = join.Const(t.number(nil, source[i:i+1])[0])
		}
	}
	return patterns
}

// build appends the terms that patterns stand for, or unbound for those with a
// variable outside bound.
func (t *terms) build(ids []int32, patterns []pattern, binding []int32, bound join.Set) []int32 {
	for _, p := range patterns {
		id := p.Value(binding)
		switch {
		case !p.vars.Within(bound):
			id = unbound
		case p.args != nil:
			id = t.structure(id, t.build(nil, p.args, binding, bound))
		}
		ids = append(ids, id)
	}
	return ids
}

// match binds variables so that the patterns stand for the terms, passing over
// those that are unbound. It returns the variables that are then bound.
func (t *terms) match(patterns []pattern, ids, binding []int32, bound join.Set) (_ join.Set, ok bool) {
	for i, p := range patterns {
		switch id := ids[i]; {
		case id == unbound:
		case p.args != nil:
			s := &t.shapes[id]
			if len(s.args) != len(p.args) || s.functor != p.Value(nil) {
				return 0, false
			}
			bound, ok = t.match(p.args, s.args, binding, bound)
			if !ok {
				return 0, false
			}
		case !p.vars.Within(bound):
			binding[p.Arg], bound = id, bound|p.vars
		case p.Value(binding) != id:
			return 0, false
		}
	}
	return bound, true
}
