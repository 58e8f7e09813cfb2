package parser

import (
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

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
	// Definition gives the number in Body the Name that later weights use.
	Definition
	// PriorConstraint asks that the formula in Body have the probability Weight without
	// the evidence, and PosteriorConstraint that it have it given the evidence.
	PriorConstraint
	PosteriorConstraint
)

// Statement is one item of a model file.
type Statement struct {
	Kind    StatementKind
	At      Place
	Name    string
	Members []string
	Body    *Expr

	// Factor is the real-valued term of "F * TERM".
	Factor *Expr
	// Unique lists + variables whose constants are taken in one order only, and all differ.
	Unique []string
	// Dialect is the one that the statement was read in.
	Dialect Dialect
	// QuestionMarks says that its file marks variables with "?".
	QuestionMarks bool

	// Weight is a plain number. Amount is set instead if the weight is an expression.
	Weight float64
	Amount *Expr
	// Fixed says that a period follows the weight, and Hard that one follows
	// the formula.
	Weighted, Fixed, Hard bool
	// Doubt is a warning about a reading that the author may not have meant.
	Doubt *logic.Error
}

// ReadModel calls visit for each statement of a model file.
//
// Mistakes in the file, and those that visit returns, are gathered in a
// logic.Errors. Any other error ends the reading at once.
func (d Dialect) ReadModel(r io.Reader, file string, visit func(*Statement) error) (_ Comments, err error) {
	questionMarks := false
	if d == Pracmln {
		r, questionMarks, err = findGrammar(r, file)
		if err != nil {
			return Comments{}, err
		}
	}
	s := newScanner(r, file, d)
	s.questionMarks = questionMarks
	var known shapes[statementNode]
	err = collect(func() error {
		statement, err := s.parseStatement(&known)
		if err == nil {
			err = visit(statement)
			if statement.Kind == Include {
				return err
			}
		}
		return s.dialect.nameMark(err, foreignMarks)
	})
	return s.comments, err
}

func (s *scanner) parseStatement(known *shapes[statementNode]) (*Statement, error) {
	if err := s.statement(); err != nil {
		return nil, err
	}
	statement := &Statement{At: s.tokens[0].at, Dialect: s.dialect, QuestionMarks: s.questionMarks}
	if s.constraint {
		if err := s.takeConstraint(statement); err != nil {
			return nil, err
		}
	}
	if err := s.respell(); err != nil {
		return nil, err
	}
	if name := s.tokens[0].text; strings.HasPrefix(name, "$") && s.tokens[1].kind == '=' {
		statement.Kind, statement.Name = Definition, name
		s.tokens = s.tokens[2:]
	} else if err := markWeight(s.tokens); err != nil {
		return nil, err
	} else if s.arithmetic {
		markFactor(s.tokens)
	}
	tree, err := known.parse(statementGrammar, s.tokens)
	if err != nil {
		return nil, err
	}
	b := builder{tokens: s.tokens, regrouped: s.regrouped(), isArithmetic: statement.Kind == Definition}
	b.statement(statement, tree, s.list.members)
	if b.mistake != nil {
		return nil, b.mistake
	}
	statement.Fixed = statement.Fixed || s.fixed && statement.Weighted
	for _, name := range s.unique {
		statement.Unique = append(statement.Unique, variableName(name))
	}
	return statement, nil
}

// How operators group in the dialects that differ from Alchemy.
var (
	orFirst     = map[string]string{"^": "v", "v": "^"}
	andFirst    = map[string]string{"^": "^", "v": "v"}
	arrowsAlike = map[string]string{"<=>": "=>", "=>": "=>"}
)

func (s *scanner) regrouped() map[string]string {
	switch {
	case s.dialect == LoMRF:
		return arrowsAlike
	case s.dialect != Pracmln:
		return nil
	case s.questionMarks:
		return andFirst
	}
	return orFirst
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

func (b *builder) statement(s *Statement, n *statementNode, members []string) {
	switch {
	case s.Kind != Formula && (n.Formula == nil || present(n.Formula.Weight) || n.Formula.Amount != nil || n.Formula.Factor != nil):
		b.fail(b.tokens[0].at.Errorf("unexpected %q", b.tokens[0].text))
	case s.Kind != Formula:
		s.Body = b.chain(n.Formula.Body)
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
		if f.Amount != nil {
			s.Weighted, s.Amount = true, b.arithmetic(f.Amount)
		}
		if f.Factor != nil {
			s.Factor = b.arithmetic(f.Factor)
		}
		if s.Weighted && s.Hard {
			b.fail(b.token(f.Hard).at.Errorf("a formula has a weight or a final period, never both"))
		}
	}
}

func (b *builder) number(r ref) float64 { return b.value(b.token(r)) }

func (b *builder) value(t token) float64 {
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

// ReadQueries calls visit for each query in a list that is separated by commas, semicolons or
// lines. It handles errors as ReadModel does. If the model marks its variables with "?", or a
// query does, the other names are constants.
func (d Dialect) ReadQueries(r io.Reader, file string, questionMarks bool, visit func(*Expr) error) error {
	s := newScanner(r, file, d)
	var known shapes[queriesNode]
	var waiting []*chainNode
	next := func() error {
		for len(waiting) == 0 {
			if err := s.statement(); err != nil {
				return err
			}
			s.questionMarks = questionMarks || slices.ContainsFunc(s.tokens, isQuestionVariable)
			if err := s.respellQueries(); err != nil {
				return err
			}
			tree, err := known.parse(queriesGrammar, s.tokens)
			if err != nil {
				return err
			}
			waiting = tree.Queries
		}
		b := builder{tokens: s.tokens, regrouped: s.regrouped()}
		query := b.chain(waiting[0])
		waiting = waiting[1:]
		if b.mistake != nil {
			return b.mistake
		}
		return visit(query)
	}
	return collect(func() error { return d.nameMark(next(), queryMarks) })
}

func (s *scanner) respellQueries() *logic.Error {
	switch s.dialect {
	case Tuffy:
		for i, t := range s.tokens {
			if t.kind == stringToken {
				s.tokens[i] = Tuffy.constant(t)
			}
		}
	case Pracmln:
		return s.respellFormula()
	case LoMRF:
		s.tokens = spellArities(s.tokens)
	}
	return nil
}
