package logic

// Op is the connective or quantifier at the root of a Formula.
type Op uint8

// The forms of a Formula. And and Or take any number of operands, Implies and
// Iff two, and Not and the quantifiers one.
const (
	Atom Op = iota
	Not
	And
	Or
	Implies
	Iff
	Exists
	ForAll
)

// Formula is a tree of connectives and quantifiers over literals.
type Formula struct {
	Op       Op
	Literal  Literal // for Atom
	Operands []*Formula
	Bound    []int // for Exists and ForAll: indexes into the Sentence's Vars
}

// Sentence is a formula with its variables. Each quantifier binds variables of
// its own; the sentence has one grounding for each choice of the others.
type Sentence struct {
	Vars []Variable
	Body *Formula
	// Factor, if not nil, is how much each grounding counts for. The Body is then a
	// disjunction that has its inputs among the operands.
	Factor *Real
}
