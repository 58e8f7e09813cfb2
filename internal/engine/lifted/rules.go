package lifted

import (
	"encoding/binary"
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/bind"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/logic"
)

// An argument is a named constant's number, or one of two distinct anonymous constants.
// In a pair of different types, X has the one that was declared first.
const (
	symbolX int32 = -1
	symbolY int32 = -2
)

// scope is the world, a constant of some type, or a pair of constants.
type scope struct {
	// types are those of X and Y, or nil.
	types [2]*logic.Type
	atoms []network.Atom
	rules []*rule
}

func (s *scope) isPair() bool { return s.types[1] != nil }

type atom struct {
	// pred is nil for an atom of a quantifier.
	pred  *logic.Predicate
	args  []int32
	scope *scope
	// place is its index in the scope.
	place int
	// isShared says that the rules of a larger scope read it.
	isShared bool
	// An atom of one constant has a copy, ofY, that stands for the same atom of Y. The
	// copy's original is the atom of X.
	ofY, original network.Atom
}

// rule is one grounding of a feature, which costs its weight times scale if it is false.
type rule struct {
	circuit *bind.Circuit
	atoms   []network.Atom
	weight  int32
	scale   float64
}

// definition is the weight of the hard rules that give a quantifier its meaning.
const definition = -1

// quantifier stands for "some other anonymous constant is a witness", as said by its owner:
// the world, or one constant.
//
// Where that is false, a hard rule forbids every witness. Where it is true, all states are
// counted, less those without a witness. If each owner's witnesses are independent of the
// others', that difference has a closed form. Otherwise the second part becomes a state of
// its own with a negative weight (Van den Broeck, Meert and Darwiche 2014).
type quantifier struct {
	owner            *scope
	holds, subtracts network.Atom
	isIndependent    bool
	// witnesses has the condition and its rule for the owner as X and as Y, where it can be.
	witnesses [2]witness
}

type witness struct {
	scope     *scope
	condition *bind.Circuit
	forbidden *rule
}

// template is the features grounded over the named constants, X and Y.
type template struct {
	*names
	atoms       []atom
	scopes      []*scope
	quantifiers []*quantifier

	atomByKey map[string]network.Atom
	// nodes counts the work so far, and threeTypes lists those that met in one rule.
	nodes      int
	threeTypes []*logic.Type
}

// maxNodes bounds the formulas of a template, which a fraction of a second builds.
const maxNodes = 1 << 19

// newTemplate names types, the smallest first, until no rule needs three anonymous
// constants. It returns nil if that makes too many rules.
func newTemplate(features []logic.Feature, n *names, open []bool) *template {
	for !n.surelyTooMany(features) {
		t := &template{names: n, atomByKey: map[string]network.Atom{}}
		t.scopeOf(nil, nil)
		for _, p := range n.db.Signature.Predicates {
			if open[p.ID] {
				t.ground(anyAtom(p), func(*scope, *bind.Circuit) {})
			}
		}
		for _, f := range features {
			t.ground(sentenceOf(f), func(s *scope, c *bind.Circuit) { t.addRule(s, c, int32(f.Weight), f.Scale) })
		}
		if t.threeTypes == nil && t.failed() {
			return nil
		}
		if t.threeTypes == nil {
			return t
		}
		n.nameAll(slices.MinFunc(t.threeTypes, func(a, b *logic.Type) int { return n.anonymous(a) - n.anonymous(b) }))
	}
	return nil
}

// surelyTooMany spares building a template whose named constants alone would overflow it.
func (n *names) surelyTooMany(features []logic.Feature) bool {
	nodes := 0.0
	for _, f := range features {
		s := sentenceOf(f)
		own := float64(1 + len(s.Body.Operands))
		for _, v := range s.Vars {
			own *= float64(len(n.named[v.Type.ID]) + min(1, n.anonymous(v.Type)))
		}
		nodes += own
	}
	return nodes > maxNodes
}

func (t *template) failed() bool { return t.threeTypes != nil || t.nodes > maxNodes }

func anyAtom(p *logic.Predicate) *logic.Sentence {
	s := &logic.Sentence{Body: &logic.Formula{Literal: logic.Literal{Pred: p}}}
	for v, argType := range p.Args {
		s.Vars = append(s.Vars, logic.Variable{Type: argType})
		s.Body.Literal.Args = append(s.Body.Literal.Args, logic.Var(v))
	}
	return s
}

func (t *template) scopeOf(x, y *logic.Type) *scope {
	types := [2]*logic.Type{x, y}
	at := slices.IndexFunc(t.scopes, func(s *scope) bool { return s.types == types })
	if at < 0 {
		at = len(t.scopes)
		t.scopes = append(t.scopes, &scope{types: types})
	}
	return t.scopes[at]
}

func keyOf(id int, args []int32) string {
	key := binary.AppendVarint(nil, int64(id))
	for _, arg := range args {
		key = binary.AppendVarint(key, int64(arg))
	}
	return string(key)
}

// swapped exchanges X and Y.
func swapped(args []int32) []int32 {
	args = slices.Clone(args)
	for i, arg := range args {
		if arg < 0 {
			args[i] = symbolX + symbolY - arg
		}
	}
	return args
}

// typeAt returns the type of a symbol among a predicate's arguments, or nil.
func typeAt(p *logic.Predicate, args []int32, symbol int32) *logic.Type {
	if column := slices.Index(args, symbol); column >= 0 {
		return p.Args[column]
	}
	return nil
}

// atomOf numbers an atom. The atoms of a block are numbered together.
func (t *template) atomOf(p *logic.Predicate, args []int32) network.Atom {
	x, y := typeAt(p, args, symbolX), typeAt(p, args, symbolY)
	if x == nil && y != nil {
		return t.copyForY(t.atomOf(p, swapped(args)))
	}
	key := keyOf(p.ID, args)
	if id, known := t.atomByKey[key]; known {
		return id
	}
	sizes := t.db.Sizes(p)
	for value := range facts.Tuples(facts.Pick(sizes, sizes, p.Exclusive)) {
		sibling := slices.Clone(args)
		facts.Place(sibling, value, p.Exclusive)
		t.atomByKey[keyOf(p.ID, sibling)] = t.addAtom(t.scopeOf(x, y), p, sibling)
		t.nodes++
		if t.failed() {
			break
		}
	}
	return t.atomByKey[key]
}

func (t *template) addAtom(s *scope, p *logic.Predicate, args []int32) network.Atom {
	id := network.Atom(len(t.atoms))
	t.atoms = append(t.atoms, atom{pred: p, args: args, scope: s, place: len(s.atoms), ofY: -1, original: id})
	s.atoms = append(s.atoms, id)
	return id
}

func (t *template) copyForY(id network.Atom) network.Atom {
	if t.atoms[id].ofY < 0 {
		t.atoms[id].ofY = network.Atom(len(t.atoms))
		t.atoms = append(t.atoms, atom{original: id})
	}
	return t.atoms[id].ofY
}

func (t *template) addRule(s *scope, c *bind.Circuit, weight int32, scale float64) *rule {
	r := &rule{circuit: c, weight: weight, scale: scale}
	var walk func(c *bind.Circuit)
	walk = func(c *bind.Circuit) {
		for _, operand := range c.Operands {
			walk(operand)
		}
		if c.Op != logic.Atom {
			return
		}
		if a := &t.atoms[t.atoms[c.Literal.Atom()].original]; a.scope == s {
			r.atoms = append(r.atoms, c.Literal.Atom())
		} else {
			a.isShared = true
		}
	}
	walk(c)
	if c != bind.AlwaysTrue {
		s.rules = append(s.rules, r)
	}
	return r
}

// grounder grounds one sentence.
type grounder struct {
	*template
	vars  []logic.Variable
	known map[quantifierKey]*quantifier
}

type quantifierKey struct {
	node *logic.Formula
	// values spells the variables that it is given, and how many of its own.
	values string
}

// ground visits the groundings of a sentence. Those of a pair of one type come both ways round.
func (t *template) ground(s *logic.Sentence, visit func(*scope, *bind.Circuit)) {
	if slices.ContainsFunc(s.Vars, func(v logic.Variable) bool { return t.db.Domains[v.Type.ID].Len() == 0 }) {
		return
	}
	g := grounder{t, s.Vars, map[quantifierKey]*quantifier{}}
	values, bound := make([]int32, len(s.Vars)), bind.BoundVars(s.Body)
	var choose func(v int, people []*logic.Type)
	choose = func(v int, people []*logic.Type) {
		switch {
		case t.failed():
		case v == len(values):
			g.eachOrientation(people, values, func(in *scope, _ int, values []int32) { visit(in, g.circuit(s.Body, values, false)) })
		case slices.Contains(bound, v):
			choose(v+1, people)
		default:
			own := s.Vars[v].Type
			for _, values[v] = range g.valuesAmong(own, people) {
				choose(v+1, people)
			}
			if t.anonymous(own) > 0 && g.hasRoom(people, own) {
				values[v] = symbolX - int32(len(people))
				choose(v+1, append(slices.Clip(people), own))
			}
		}
	}
	choose(0, nil)
}

// valuesAmong lists a type's named constants, and the anonymous ones so far that have it.
func (g grounder) valuesAmong(own *logic.Type, people []*logic.Type) []int32 {
	values := slices.Clip(g.named[own.ID])
	for i, t := range people {
		if t == own {
			values = append(values, symbolX-int32(i))
		}
	}
	return values
}

// hasRoom reports whether a rule can take one more anonymous constant.
func (g grounder) hasRoom(people []*logic.Type, next *logic.Type) bool {
	if len(people) == 2 {
		g.threeTypes = []*logic.Type{people[0], people[1], next}
	}
	return len(people) < 2
}

// eachOrientation visits the ways to put some anonymous constants in a scope: 0 as they are,
// and 1 with X and Y exchanged.
func (g grounder) eachOrientation(people []*logic.Type, values []int32, visit func(in *scope, orientation int, values []int32)) {
	var types [2]*logic.Type
	copy(types[:], people)
	if len(people) < 2 || types[0].ID <= types[1].ID {
		visit(g.scopeOf(types[0], types[1]), 0, values)
	}
	if len(people) == 2 && types[0].ID >= types[1].ID {
		visit(g.scopeOf(types[1], types[0]), 1, swapped(values))
	}
}

func literalOf(atom network.Atom, negated bool) *bind.Circuit {
	return &bind.Circuit{Op: logic.Atom, Literal: network.NewLit(atom, negated)}
}

func (g grounder) circuit(f *logic.Formula, values []int32, negated bool) *bind.Circuit {
	g.nodes++
	switch {
	case g.failed():
		return bind.AlwaysTrue
	case f.Op == logic.Atom:
		return g.leaf(f.Literal, values, negated)
	case len(f.Bound) > 0:
		return g.quantified(f, f.Bound, values, negated)
	}
	return bind.Connect(f, negated, func(operand *logic.Formula, negated bool) *bind.Circuit { return g.circuit(operand, values, negated) })
}

func (g grounder) leaf(l logic.Literal, values []int32, negated bool) *bind.Circuit {
	if l.Test != nil {
		holds := l.Holds(func(v int) string {
			if values[v] < 0 {
				return "?" + keyOf(0, values[v:v+1]) // no constant is spelled so
			}
			return g.db.Domains[g.vars[v].Type.ID].Name(values[v])
		})
		return bind.Constant(holds != negated)
	}
	args := make([]int32, len(l.Args))
	for i, term := range l.Args {
		if term.IsVar() {
			args[i] = values[term.Var]
			continue
		}
		args[i] = g.db.Domains[l.Pred.Args[i].ID].Find(term.Constant)
		if args[i] < 0 {
			return bind.Constant(l.Negated != negated)
		}
	}
	return literalOf(g.atomOf(l.Pred, args), l.Negated != negated)
}

// quantified grounds the remaining variables of a quantifier, one at a time.
func (g grounder) quantified(f *logic.Formula, remaining []int, values []int32, negated bool) *bind.Circuit {
	if len(remaining) == 0 {
		return g.circuit(f.Operands[0], values, negated)
	}
	v, own := remaining[0], g.vars[remaining[0]].Type
	given, people := g.givenTo(f, remaining, values)
	var instances []*bind.Circuit
	for _, given[v] = range g.valuesAmong(own, people[:]) {
		instances = append(instances, g.quantified(f, remaining[1:], given, negated))
	}
	isConjunction := (f.Op == logic.ForAll) != negated
	present := slices.DeleteFunc(slices.Clone(people[:]), func(t *logic.Type) bool { return t == nil })
	if g.anonymous(own) == 0 || !g.hasRoom(present, own) {
		return bind.Combine(isConjunction, instances...)
	}
	given[v] = 0
	if people[1] == nil {
		return bind.Combine(isConjunction, append(instances, literalOf(g.quantifierOf(f, remaining, given, present).holds, isConjunction))...)
	}
	holds := g.copyForY(g.quantifierOf(f, remaining, swapped(given), present).holds)
	return bind.Combine(isConjunction, append(instances, literalOf(holds, isConjunction))...)
}

// givenTo returns the values of the outer variables that a quantifier reads, with 0 for all
// others, and the types of X and Y if they are among them.
func (g grounder) givenTo(f *logic.Formula, remaining []int, values []int32) (given []int32, people [2]*logic.Type) {
	given, inner := make([]int32, len(values)), slices.Concat(remaining, bind.BoundVars(f.Operands[0]))
	read := func(v int) {
		if slices.Contains(inner, v) {
			return
		}
		given[v] = values[v]
		if values[v] < 0 {
			people[symbolX-values[v]] = g.vars[v].Type
		}
	}
	f.EachLiteral(func(l logic.Literal) {
		for _, term := range l.Args {
			term.EachVar(read)
		}
	})
	return given, people
}

// quantifierOf defines the atom for a witness among the anonymous constants other than its
// owner, who is X if there is one.
func (g grounder) quantifierOf(f *logic.Formula, remaining []int, given []int32, owner []*logic.Type) *quantifier {
	key := quantifierKey{f, keyOf(len(remaining), given)}
	if q := g.known[key]; q != nil {
		return q
	}
	q := &quantifier{owner: g.scopes[0]}
	if len(owner) > 0 {
		q.owner = g.scopeOf(owner[0], nil)
	}
	q.holds, q.subtracts = g.addAtom(q.owner, nil, nil), g.addAtom(q.owner, nil, nil)
	g.atoms[q.holds].isShared, g.atoms[q.subtracts].isShared = true, true
	g.addRule(q.owner, bind.Combine(false, literalOf(q.holds, false), literalOf(q.subtracts, true)), definition, 1)
	g.known[key] = q
	g.quantifiers = append(g.quantifiers, q)

	values := slices.Clone(given)
	values[remaining[0]] = symbolX - int32(len(owner))
	g.eachOrientation(append(owner, g.vars[remaining[0]].Type), values, func(in *scope, orientation int, values []int32) {
		holds, subtracts := q.holds, q.subtracts
		if orientation == 1 {
			holds, subtracts = g.copyForY(holds), g.copyForY(subtracts)
		}
		isAllowed := bind.Combine(true, literalOf(holds, false), literalOf(subtracts, true))
		isNoWitness := g.quantified(f, remaining[1:], values, f.Op == logic.Exists)
		q.witnesses[orientation] = witness{
			scope:     in,
			condition: g.quantified(f, remaining[1:], values, f.Op == logic.ForAll),
			forbidden: g.addRule(in, bind.Combine(false, isAllowed, isNoWitness), definition, 1),
		}
	})
	return q
}
