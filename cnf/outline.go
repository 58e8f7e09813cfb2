package cnf

import (
	"slices"

	"github.com/athanor/athanor/logic"
)

// outline is the CNF that the copies of a formula share if they differ only in constants.
type outline struct {
	*converter
	size
	isUndivided bool
	// general has the + variables in place, and present the constants of the last copy. They
	// are empty for a formula that is undivided or too large.
	general, present []disjunction
	plus             []int
	meanings         []logic.Term
}

// outlineOf converts a formula with a sign for each of its stars.
func (f *Formula) outlineOf(positive []bool) *outline {
	body := f.Sentence.Body
	if len(f.Stars) > 0 {
		body = f.copyNode(body, identity(len(f.Sentence.Vars)), positive)
	}
	o := &outline{converter: newConverter(&f.Sentence, nil), plus: f.Plus}
	o.size, _ = o.measure(body)
	o.isUndivided = f.Bracketed || o.exists || f.Kind == Hard && !o.fits(Hard)
	if !o.isUndivided && o.fits(f.Kind) {
		o.general = o.converter.clauses(body, false)
	}
	return o
}

// filled returns the clauses with a constant for each + variable. They are valid until the next call.
func (o *outline) filled(constants []string) []disjunction {
	if len(constants) == 0 {
		return o.general
	}
	if o.present == nil {
		o.meanings = identity(len(o.vars))
		for _, d := range o.general {
			own := slices.Clone(d)
			for i := range own {
				own[i].Args = slices.Clone(own[i].Args)
			}
			o.present = append(o.present, own)
		}
	}
	for i, v := range o.plus {
		o.meanings[v] = logic.Const(constants[i])
	}
	for k, d := range o.general {
		for i, l := range d {
			substituteInto(o.present[k][i].Args, l.Args, o.meanings)
		}
	}
	return o.present
}
