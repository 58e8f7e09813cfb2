package blp

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/athanor/athanor/facts"
)

// The ranges of Bayesian predicates that need no declaration.
const (
	booleanRange = "bool"
	realRange    = "real"
)

// maxStates bounds the states of a predicate, which are searched in order.
const maxStates = 10_000

func (r *reader) addType(node *typeNode) error {
	if r.program.Type(textOf(node.Name)) != nil {
		return r.errorf(node.Name, "the type %s is already declared", node.Name.Value)
	}
	t := r.program.AddType(textOf(node.Name))
	for _, member := range node.Members {
		args, err := r.typesNamed(member.Args)
		if err != nil {
			return err
		}
		if len(args) > facts.MaxArity {
			return r.errorf(member.Name, "%s has more than the limit of %d arguments", member.Name.Value, facts.MaxArity)
		}
		if member.isVariable() {
			return r.notConstant(member.Name)
		}
		if !t.addMember(Member{textOf(member.Name), args}) {
			return r.errorf(member.Name, "%s is listed twice", member.Name.Value)
		}
	}
	return nil
}

func (r *reader) notConstant(name token) error {
	return r.errorf(name, "%s is a variable; for a constant, write \"%[1]s\" in quotes", name.Value)
}

func (r *reader) typesNamed(nodes []*termNode) ([]*Type, error) {
	var types []*Type
	for _, node := range nodes {
		t := r.program.Type(textOf(node.Name))
		switch {
		case len(node.Args) > 0:
			return nil, r.errorf(node.Name, "expected the name of a type")
		case t == nil:
			return nil, r.errorf(node.Name, "the type %s is not declared; write \"type %[1]s.\" above", node.Name.Value)
		}
		types = append(types, t)
	}
	return types, nil
}

func (r *reader) addPredicate(node *predicateNode) (err error) {
	name := node.Atom.Name
	p := &Predicate{Name: textOf(name), Combine: Combining(node.Combine.Value)}
	if r.program.Predicate(p.Name) != nil {
		return r.errorf(name, "the predicate %s is already declared", name.Value)
	}
	p.Args, err = r.typesNamed(node.Atom.Args)
	if err != nil {
		return err
	}
	if node.Kind.Value == "bayesian" {
		if err := r.setRange(p, node); err != nil {
			return err
		}
	}
	switch {
	case len(p.Args) > facts.MaxArity:
		return r.errorf(name, "%s has more than the limit of %d arguments", name.Value, facts.MaxArity)
	case p.Kind == Logical && (node.States != nil || present(node.Range) || p.Combine != ""):
		return r.errorf(name, "%s is logical, so it has no states and no combining rule", name.Value)
	case p.Combine != "" && p.Combine != NoisyOr && p.Combine != Average:
		return r.errorf(node.Combine, "the combining rules are %s and %s", NoisyOr, Average)
	case p.Combine == NoisyOr && !p.IsBoolean():
		return r.errorf(node.Combine, "%s needs the states {true, false}, which %s does not have", NoisyOr, name.Value)
	}
	r.program.AddPredicate(p)
	return nil
}

func (r *reader) setRange(p *Predicate, node *predicateNode) error {
	p.Kind = Discrete
	listed := r.program.Type(textOf(node.Range))
	switch {
	case len(node.States) > maxStates || present(node.Range) && listed != nil && len(listed.Members) > maxStates:
		return r.errorf(node.Atom.Name, "%s has more than the limit of %d states", p.Name, maxStates)
	case node.States != nil:
		for _, state := range node.States {
			if len(state.Args) > 0 || state.Name.Value == Anonymous || slices.Contains(p.States, textOf(state.Name)) {
				return r.errorf(state.Name, "states are distinct names or numbers")
			}
			p.States = append(p.States, textOf(state.Name))
		}
	case !present(node.Range) || node.Range.Value == booleanRange:
		p.States = BooleanStates()
	case node.Range.Value == realRange:
		p.Kind = Real
	case listed == nil || listed.Members == nil || slices.ContainsFunc(listed.Members, func(m Member) bool { return m.Args != nil }):
		return r.errorf(node.Range, "expected bool, real, a list of states, or a type that lists constants")
	default:
		for _, member := range listed.Members {
			p.States = append(p.States, member.Name)
		}
	}
	return nil
}

// admit returns the types of a member's arguments. An open type takes any
// term, and gives its arguments no type.
func (t *Type) admit(name string, arity int) ([]*Type, error) {
	if t == nil || t.Members == nil {
		return make([]*Type, arity), nil
	}
	at, listed := t.members[memberKey{name, arity}]
	if listed {
		return t.Members[at].Args, nil
	}
	name = spell(name)
	if arity > 0 {
		name += "(_" + strings.Repeat(", _", arity-1) + ")"
	}
	return nil, fmt.Errorf("%s is not of the type %s", name, t.Name)
}

func (p *Predicate) wrongArity(found int) error {
	return fmt.Errorf("%s is declared with %d arguments, but has %d here", p.Name, len(p.Args), found)
}

// MaxMagnitude bounds real numbers, and its inverse bounds variances, so that no
// product in a density overflows.
const MaxMagnitude = 1e50

func parseNumber(text string) (float64, error) {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || !(math.Abs(x) <= MaxMagnitude) {
		return 0, fmt.Errorf("expected a number within ±%g, not %s", MaxMagnitude, text)
	}
	return x, nil
}

// value returns the number, or the index of the state, that a text spells.
func (p *Predicate) value(text string) (float64, error) {
	if p.Kind == Real {
		return parseNumber(text)
	}
	state := slices.Index(p.States, text)
	if state < 0 {
		return 0, fmt.Errorf("%s is not a state of %s, which has %s", spell(text), p.Name, stateList(p.States))
	}
	return float64(state), nil
}
