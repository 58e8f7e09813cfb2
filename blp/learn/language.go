package learn

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/join"
	"github.com/athanor/athanor/logic"
)

// maxTemplates bounds the literals to choose from, far beyond what a search of
// some thousand bodies could explore.
const maxTemplates = 100_000

// language holds the literals that bodies are made of.
type language struct {
	target *logic.Predicate
	// variables holds the type of each variable. The head's come first.
	variables  []*logic.Type
	head       join.Set
	attributes []bool
	selections []selection
	templates  []template
	// rates holds, by predicate, the probability of an unknown atom.
	rates []float64
}

// selection is a predicate with constants in its attribute columns, and "" in the
// others. Without a predicate, it says that a variable equals its one constant.
type selection struct {
	pred      *logic.Predicate
	constants []string
	// types holds those of the other columns.
	types []*logic.Type
}

// template is a selection applied to distinct variables.
type template struct {
	selection int
	args      []join.Arg
	vars      join.Set
}

func newLanguage(databases []*facts.Database, options *Options) (*language, error) {
	signature := databases[0].Signature
	l := &language{target: signature.Predicate(options.Target)}
	switch {
	case l.target == nil:
		return nil, fmt.Errorf("the target %s is not a declared predicate", options.Target)
	case len(l.target.Args) == 0:
		return nil, fmt.Errorf("the target %s has no arguments, so no clause can tell its examples apart", options.Target)
	}
	for _, p := range signature.Predicates {
		l.rates = append(l.rates, rateOf(databases, p))
	}
	for _, p := range l.incomplete(databases) {
		if name := p.Name + blp.UnknownSuffix; signature.Predicate(name) != nil {
			return nil, fmt.Errorf("%s has unknown atoms, which the program lists as %s; rename the predicate of that name", p.Name, name)
		}
	}
	background := slices.DeleteFunc(slices.Clone(signature.Predicates), func(p *logic.Predicate) bool {
		return p == l.target || isIdentity(databases, p)
	})
	var err error
	l.attributes, err = attributeTypes(databases, l.target, background, options.Attributes)
	if err != nil {
		return nil, err
	}
	l.variables, l.head = slices.Clone(l.target.Args), join.First(len(l.target.Args))
	for _, t := range signature.Types {
		if !l.isConstant(t) && slices.ContainsFunc(background, func(p *logic.Predicate) bool { return slices.Contains(p.Args, t) }) {
			l.variables = append(l.variables, slices.Repeat([]*logic.Type{t}, min(options.Variables, join.MaxVars))...)
		}
	}
	if len(l.variables) >= join.MaxVars {
		return nil, fmt.Errorf("the types need %d variables, and the limit is %d; make some of them attributes, or declare fewer predicates", len(l.variables), join.MaxVars-1)
	}
	for _, p := range background {
		l.addSelections(databases, p)
	}
	for _, t := range signature.Types {
		if l.attributes[t.ID] && !l.isConstant(t) {
			for _, name := range constantsOf(databases, t).Names() {
				l.selections = append(l.selections, selection{constants: []string{name}, types: []*logic.Type{t}})
			}
		}
	}
	for s := range l.selections {
		l.addTemplates(s, nil)
		if len(l.templates) > maxTemplates {
			return nil, fmt.Errorf("the predicates and attributes give more than the limit of %d templates; name fewer attribute types", maxTemplates)
		}
	}
	return l, nil
}

// isConstant reports whether arguments of a type take constants. A type of the
// head keeps its variables even if it is an attribute.
func (l *language) isConstant(t *logic.Type) bool {
	return l.attributes[t.ID] && !slices.Contains(l.target.Args, t)
}

// isIdentity reports whether a predicate has no facts, or only says p(x, x).
func isIdentity(databases []*facts.Database, p *logic.Predicate) bool {
	for _, db := range databases {
		table := db.Relations[p.ID].True
		for row := range table.Len() {
			if tuple := table.Row(row); len(tuple) != 2 || p.Args[0] != p.Args[1] || tuple[0] != tuple[1] {
				return false
			}
		}
	}
	return true
}

// addSelections adds one for each combination of attributes that the facts have.
func (l *language) addSelections(databases []*facts.Database, p *logic.Predicate) {
	var columns []int
	var types []*logic.Type
	for column, t := range p.Args {
		if l.isConstant(t) {
			columns = append(columns, column)
		} else {
			types = append(types, t)
		}
	}
	if len(types) == 0 {
		return
	}
	var found []selection
	for _, db := range databases {
		combinations := db.Relations[p.ID].True.Project(columns)
		for row := range combinations.Len() {
			s := selection{p, make([]string, len(p.Args)), types}
			for i, column := range columns {
				s.constants[column] = db.Domains[p.Args[column].ID].Name(combinations.Row(row)[i])
			}
			found = append(found, s)
		}
	}
	// Sorting makes the result independent of the order of the facts.
	slices.SortFunc(found, func(a, b selection) int { return slices.Compare(a.constants, b.constants) })
	l.selections = append(l.selections, slices.CompactFunc(found, func(a, b selection) bool { return slices.Equal(a.constants, b.constants) })...)
}

// addTemplates completes args in every way.
func (l *language) addTemplates(selection int, args []join.Arg) {
	s := l.selections[selection]
	if len(args) == len(s.types) {
		l.templates = append(l.templates, template{selection, slices.Clone(args), join.SetOf(args...)})
		return
	}
	for v, t := range l.variables {
		arg := join.Arg(v)
		if t == s.types[len(args)] && !slices.Contains(args, arg) && (s.pred != nil || l.head.Has(arg)) && len(l.templates) <= maxTemplates {
			l.addTemplates(selection, append(args, arg))
		}
	}
}

func (l *language) attributeNames(signature *logic.Signature) string {
	var names []string
	for _, t := range signature.Types {
		if l.attributes[t.ID] {
			names = append(names, t.Name)
		}
	}
	if names == nil {
		return "none"
	}
	return strings.Join(names, ", ")
}

// empty is the value of a slot without a template.
const empty = -1

// body is a set of templates, in ascending order. It can be a map key.
type body struct {
	length    int32
	templates [MaxSlots]int32
}

func (b *body) literals() []int32 { return b.templates[:b.length] }

func (b *body) add(t int32) {
	at := b.length
	for at > 0 && b.templates[at-1] > t {
		at--
	}
	if at == 0 || b.templates[at-1] != t {
		copy(b.templates[at+1:], b.templates[at:b.length])
		b.templates[at] = t
		b.length++
	}
}

func (l *language) vars(b body) (vars join.Set) {
	for _, t := range b.literals() {
		vars |= l.templates[t].vars
	}
	return vars
}

// reach returns the variables that slots link to some, through those in a mask.
func (l *language) reach(slots []int32, vars, mask join.Set) join.Set {
	for before := join.Set(0); before != vars; {
		before = vars
		for _, t := range slots {
			if t != empty && l.templates[t].vars&vars != 0 {
				vars |= l.templates[t].vars & mask
			}
		}
	}
	return vars
}

// decode drops repeats, and literals that are not linked to the head.
func (l *language) decode(slots []int32) (b body) {
	linked := l.reach(slots, l.head, ^join.Set(0))
	for _, t := range slots {
		if t != empty && l.templates[t].vars&linked != 0 {
			b.add(t)
		}
	}
	return b
}

// parts yields the pieces of a body that share no variable but the head's. A head
// is covered if every piece covers it, and pieces recur in many bodies.
func (l *language) parts(b body) iter.Seq[body] {
	return func(yield func(body) bool) {
		var done join.Set
		for _, first := range b.literals() {
			own := l.templates[first].vars &^ l.head
			if own&done != 0 {
				continue
			}
			own = l.reach(b.literals(), own, ^l.head)
			done |= own
			var part body
			for _, t := range b.literals() {
				if t == first || l.templates[t].vars&own != 0 {
					part.add(t)
				}
			}
			if !yield(part) {
				return
			}
		}
	}
}
