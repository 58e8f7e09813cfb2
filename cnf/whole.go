package cnf

import (
	"slices"

	"github.com/athanor/athanor/logic"
)

// flatSentence is a sentence without functions in its predicates. It is true
// where a guard or the body is.
type flatSentence struct {
	logic.Sentence
	guards []logic.Literal
}

// binding says how a variable is quantified, once negations are pushed in.
type binding uint8

const (
	free binding = iota
	universal
	existential
)

// sentenceFlattener gives functions the meaning they have in clauses: a literal
// over an undefined term is false if an existential supplies the term, and
// otherwise true.
type sentenceFlattener struct {
	flattener
	env      []logic.Term
	bindings []binding
	bound    []bool // whether any quantifier binds each of the original variables
	nodes    int
}

// flatten reports false if the sentence grows past maxLiterals.
func flatten(signature *logic.Signature, s *logic.Sentence) (flatSentence, bool) {
	n := len(s.Vars)
	f := sentenceFlattener{
		flattener: flattener{signature: signature, vars: slices.Clip(s.Vars)},
		env:       identity(n), bindings: make([]binding, n), bound: boundVars(s),
	}
	body := s.Body
	var inputs []logic.Literal
	if s.Factor != nil {
		last := len(body.Operands) - 1
		for _, input := range body.Operands[:last] {
			inputs = append(inputs, f.literal(input.Literal))
		}
		body = body.Operands[last]
	}
	body = f.node(body, false)
	return flatSentence{logic.Sentence{Vars: f.vars, Body: body, Factor: s.Factor}, append(inputs, f.guards...)}, f.nodes <= maxLiterals
}

func boundVars(s *logic.Sentence) []bool {
	bound := make([]bool, len(s.Vars))
	anyNode(s.Body, func(node *logic.Formula) bool {
		for _, v := range node.Bound {
			bound[v] = true
		}
		return false
	})
	return bound
}

func connect(op logic.Op, operands ...*logic.Formula) *logic.Formula {
	return &logic.Formula{Op: op, Operands: operands}
}

func atoms(literals []logic.Literal) []*logic.Formula {
	nodes := make([]*logic.Formula, len(literals))
	for i, l := range literals {
		nodes[i] = &logic.Formula{Literal: l}
	}
	return nodes
}

func (f *sentenceFlattener) node(node *logic.Formula, negated bool) *logic.Formula {
	f.nodes++
	if f.nodes > maxLiterals {
		return node
	}
	if node.Op == logic.Atom {
		return f.atom(node.Literal, negated)
	}
	looksUpBound := func(n *logic.Formula) bool { return looksUp(n.Literal, func(v int) bool { return f.bound[v] }) }
	if node.Op == logic.Iff && anyNode(node, looksUpBound) {
		// Each side is both asserted and denied, and undefined terms differ in the two.
		a, b := node.Operands[0], node.Operands[1]
		return f.node(connect(logic.And, connect(logic.Implies, a, b), connect(logic.Implies, b, a)), negated)
	}
	flat := &logic.Formula{Op: node.Op}
	for _, v := range node.Bound {
		if f.bindings[v] != free { // a second copy of the quantifier
			f.env[v], f.vars = logic.Var(len(f.vars)), append(f.vars, f.vars[v])
		}
		f.bindings[v] = universal
		if negated == (node.Op == logic.ForAll) {
			f.bindings[v] = existential
		}
		flat.Bound = append(flat.Bound, f.env[v].Var)
	}
	for i, operand := range node.Operands {
		flips := node.Op == logic.Not || node.Op == logic.Implies && i == 0
		flat.Operands = append(flat.Operands, f.node(operand, negated != flips))
	}
	return flat
}

func (f *sentenceFlattener) atom(l logic.Literal, negated bool) *logic.Formula {
	quantified := looksUp(l, func(v int) bool { return f.bindings[v] != free })
	ofWitness := looksUp(l, func(v int) bool { return f.bindings[v] == existential })
	l.Args = substitute(l.Args, f.env)
	if !quantified {
		return &logic.Formula{Literal: f.literal(l)}
	}
	local := flattener{signature: f.signature, vars: f.vars}
	flat := &logic.Formula{Literal: local.literal(l)}
	f.vars = local.vars
	guards := atoms(local.guards)
	if ofWitness == negated {
		return &logic.Formula{Op: logic.ForAll, Bound: local.results, Operands: []*logic.Formula{connect(logic.Or, append(guards, flat)...)}}
	}
	for _, guard := range guards {
		guard.Literal.Negated = false
	}
	return &logic.Formula{Op: logic.Exists, Bound: local.results, Operands: []*logic.Formula{connect(logic.And, append(guards, flat)...)}}
}

// whole returns the feature that evaluates the sentence as it stands.
func (s flatSentence) whole() []logic.Feature {
	if len(s.guards) > 0 || s.Factor != nil {
		s.Body = connect(logic.Or, append(atoms(s.guards), s.Body)...)
	}
	return []logic.Feature{{Scale: 1, Whole: &s.Sentence}}
}

// counters returns clauses whose scaled counts add up to the sentence's count
// plus a constant. It reports false if there is no small set of them.
func (s flatSentence) counters(kind Kind) ([]logic.Feature, bool) {
	if anyNode(s.Body, func(node *logic.Formula) bool { return len(node.Bound) > 0 }) {
		return s.oneClause(kind)
	}
	tree := decisionTree{body: s.Body}
	if !tree.grow() {
		return nil, false
	}
	scale, clauses := 1.0, tree.avoidFalse
	if kind != Hard && len(tree.avoidTrue) < len(clauses) {
		scale, clauses = -1, tree.avoidTrue
	}
	features := make([]logic.Feature, len(clauses))
	for i, literals := range clauses {
		features[i] = logic.Feature{Scale: scale, Clause: &logic.Clause{Vars: s.Vars, Literals: append(literals, s.guards...), Factor: s.Factor}}
	}
	return features, true
}

// oneClause handles a quantified sentence that is, or negates, a single clause
// with lifted existentials.
func (s flatSentence) oneClause(kind Kind) ([]logic.Feature, bool) {
	c := newConverter(&s.Sentence, nil)
	plain, negated := c.measure(s.Body)
	scale := 1.0
	if !plain.isOneClause() {
		scale = -1
		if kind == Hard || !negated.isOneClause() {
			return nil, false
		}
	}
	d := c.clauses(s.Body, scale < 0)[0]
	// The free variables stay even if unused, and the bound ones have fresh copies.
	clause := &logic.Clause{Factor: s.Factor}
	env, bound := make([]logic.Term, len(c.vars)), boundVars(&s.Sentence)
	for v, variable := range c.vars {
		if v >= len(bound) || !bound[v] {
			env[v], clause.Vars = logic.Var(len(clause.Vars)), append(clause.Vars, variable)
		}
	}
	for _, guard := range s.guards {
		d = append(d, literal{Literal: guard})
	}
	for _, l := range d {
		l.Args = substitute(l.Args, env)
		clause.Literals = append(clause.Literals, l.Literal)
	}
	return []logic.Feature{{Scale: scale, Clause: clause}}, true
}

// maxLeaves bounds a decision tree. Past it, evaluating the formula whole is
// cheaper than one query for each leaf.
const maxLeaves = 1024

// decisionTree splits a formula without quantifiers on one atom at a time. Every
// grounding reaches exactly one leaf, even if two of its atoms coincide, so the
// clauses that deny the paths are false in disjoint sets of groundings.
type decisionTree struct {
	body *logic.Formula
	// path holds the literals that are false on the way to the present node.
	path                  []logic.Literal
	avoidTrue, avoidFalse [][]logic.Literal
}

func (t *decisionTree) grow() bool {
	value, open := t.eval(t.body)
	switch {
	case len(t.path)+len(t.avoidTrue)+len(t.avoidFalse) > maxLeaves:
		return false
	case open == nil && value:
		t.avoidTrue = append(t.avoidTrue, slices.Clone(t.path))
		return true
	case open == nil:
		t.avoidFalse = append(t.avoidFalse, slices.Clone(t.path))
		return true
	}
	last := len(t.path)
	t.path = append(t.path, *open)
	fits := t.grow()
	t.path[last].Negated = !open.Negated
	fits = fits && t.grow()
	t.path = t.path[:last]
	return fits
}

// eval returns the value of f on the path, or else a literal that it depends on.
func (t *decisionTree) eval(f *logic.Formula) (value bool, open *logic.Literal) {
	switch f.Op {
	case logic.Atom:
		for _, l := range t.path {
			opposite := l.Negated != f.Literal.Negated
			l.Negated = f.Literal.Negated
			if logic.CompareLiterals(l, f.Literal) == 0 {
				return opposite, nil
			}
		}
		return false, &f.Literal
	case logic.Not:
		value, open = t.eval(f.Operands[0])
		return !value, open
	case logic.Iff:
		value, open = t.eval(f.Operands[0])
		if open != nil {
			return false, open
		}
		right, open := t.eval(f.Operands[1])
		return value == right, open
	}
	deciding := f.Op != logic.And
	for i, operand := range f.Operands {
		operandValue, operandOpen := t.eval(operand)
		if operandOpen == nil && (operandValue != (f.Op == logic.Implies && i == 0)) == deciding {
			return deciding, nil
		}
		if open == nil {
			open = operandOpen
		}
	}
	return !deciding, open
}
