package parser

import (
	"io"
	"math"
	"strconv"

	"github.com/athanor/athanor/logic"
)

// StatementKind is the form of a Statement.
type StatementKind uint8

// The forms of a Statement.
const (
	// Formula has a Body. An unweighted atom whose name is new declares a predicate.
	Formula StatementKind = iota
	// TypeList adds Members to the type Name.
	TypeList
	// Function declares the function in Body, whose result has the type Name.
	Function
	// Include reads the file Name.
	Include
)

// Statement is one item of a model file.
type Statement struct {
	Kind    StatementKind
	At      Place
	Name    string
	Members []string
	Body    *Expr

	Weight float64
	// Fixed says that a period follows the weight, and Hard that one follows
	// the formula.
	Weighted, Fixed, Hard bool
	// Doubt is a warning about a reading that the author may not have meant.
	Doubt *logic.Error
}

// ReadModel calls visit for each statement of a model file, and returns the
// names in its closed-world comments.
//
// Mistakes in the file, and those that visit returns, are gathered in a
// logic.Errors. Any other error ends the reading at once.
func ReadModel(r io.Reader, file string, visit func(*Statement) error) (closedWorld []string, err error) {
	s := scanner{lines: lineReader{file: file, reader: r}, formulas: true}
	var known shapes[statementNode]
	err = collect(func() error {
		if err := s.statement(); err != nil {
			return err
		}
		if err := markWeight(s.tokens); err != nil {
			return err
		}
		tree, err := known.parse(statementGrammar, s.tokens)
		if err != nil {
			return err
		}
		b := builder{tokens: s.tokens}
		statement := b.statement(tree, s.list.members)
		if b.mistake != nil {
			return b.mistake
		}
		return visit(statement)
	})
	return s.closedWorld, err
}

// markWeight tells a weight from the first operand of "2 < x".
func markWeight(tokens []token) *logic.Error {
	next := tokens[0]
	if next.kind == numberToken {
		next = tokens[1]
		if next.kind != infixToken && next.kind != '=' && next.kind != '+' && next.kind != '-' {
			tokens[0].kind = weightToken
		}
	}
	if next.kind == ':' {
		return next.at.Errorf("utilities (a number after a colon) are not supported")
	}
	return nil
}

func (b *builder) statement(n *statementNode, members []string) *Statement {
	s := &Statement{At: b.tokens[0].at}
	switch {
	case present(n.Include):
		path := b.token(n.Include)
		s.Kind, s.Name, s.At = Include, path.text[1:len(path.text)-1], path.at
	case present(n.Type):
		s.Kind, s.Name, s.Members = TypeList, b.token(n.Type).text, members
	case present(n.Result):
		s.Kind, s.Name, s.Body = Function, b.token(n.Result).text, b.call(n.Function)
	default:
		f := n.Formula
		s.Body, s.Doubt = b.chain(f.Body), exactlyOneDoubt(b.tokens)
		s.Weighted, s.Fixed, s.Hard = present(f.Weight), present(f.Fixed), present(f.Hard)
		if s.Weighted {
			s.Weight = b.number(f.Weight)
		}
		if s.Weighted && s.Hard {
			b.fail(b.token(f.Hard).at.Errorf("a formula has a weight or a final period, never both"))
		}
	}
	return s
}

func (b *builder) number(r ref) float64 {
	t := b.token(r)
	value, err := strconv.ParseFloat(t.text, 64)
	if err != nil || math.Abs(value) > maxNumber {
		b.fail(t.at.Errorf("the number %s is past the limit of %g", t.text, maxNumber))
	}
	return value
}

// exactlyOneDoubt finds "EXIST y! F", which other dialects read as "exactly one".
func exactlyOneDoubt(tokens []token) *logic.Error {
	for i := 1; i+1 < len(tokens); i++ {
		if name, mark := &tokens[i-1], &tokens[i]; name.kind == boundToken && mark.kind == '!' &&
			mark.at.offset == name.at.offset+int32(len(name.text)) && tokens[i+1].at.offset > mark.at.offset+1 {
			return mark.at.Errorf(`this "!" negates what follows it; for "exactly one %s", put "!" in the predicate's declaration`, name.text)
		}
	}
	return nil
}

// ReadQueries calls visit for each query in a list that is separated by commas,
// semicolons or lines. It handles errors as ReadModel does.
func ReadQueries(r io.Reader, file string, visit func(*Expr) error) error {
	s := scanner{lines: lineReader{file: file, reader: r}, formulas: true}
	var known shapes[queriesNode]
	var waiting []*chainNode
	return collect(func() error {
		for len(waiting) == 0 {
			if err := s.statement(); err != nil {
				return err
			}
			tree, err := known.parse(queriesGrammar, s.tokens)
			if err != nil {
				return err
			}
			waiting = tree.Queries
		}
		b := builder{tokens: s.tokens}
		query := b.chain(waiting[0])
		waiting = waiting[1:]
		if b.mistake != nil {
			return b.mistake
		}
		return visit(query)
	})
}
