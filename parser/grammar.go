package parser

import (
	"errors"
	"io"
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/athanor/athanor/logic"
)

// ref is a captured token. Its offset is its index in the statement, so a tree
// serves every statement of the same shape.
type ref = lexer.Token

// present reports whether an optional token was there.
func present(r ref) bool { return r.Type != 0 }

// The grammar of models. Terms and formulas share one rule, because only the
// declarations tell f(x) from P(x); precedence is applied to the flat chain.

type statementNode struct {
	Include  ref          `parser:"( Include @String"`
	Type     ref          `parser:"| (?= Name '=' List) @Name '=' List"`
	Result   ref          `parser:"| (?= Name Name '(') @Name"`
	Function *callNode    `parser:"  @@"`
	Formula  *formulaNode `parser:"| @@ ) End"`
}

type formulaNode struct {
	Weight ref        `parser:"( ( @Weight"`
	Amount *chainNode `parser:"  | Amount @@ Amount )"`
	Fixed  ref        `parser:"  @'.'? )?"`
	Body   *chainNode `parser:"@@"`
	Factor *chainNode `parser:"( Times @@ )?"`
	Hard   ref        `parser:"@'.'?"`
}

type queriesNode struct {
	Queries []*chainNode `parser:"( @@ | ',' | ';' )+ End"`
}

type chainNode struct {
	First *operandNode `parser:"@@"`
	Links []*linkNode  `parser:"@@*"`
}

type linkNode struct {
	Operator ref          `parser:"@( Infix | '=' | '+' | '-' | '*' )"`
	Operand  *operandNode `parser:"@@"`
}

type operandNode struct {
	Call       *callNode    `parser:"  @@"`
	Constant   ref          `parser:"| @( Number | String )"`
	Prefix     ref          `parser:"| @( '!' | '*' | '+' | '-' )"`
	Operand    *operandNode `parser:"  @@"`
	Open       ref          `parser:"| @( '(' | '[' )"`
	Inner      *chainNode   `parser:"  @@ ( ')' | ']' )"`
	Quantifier ref          `parser:"| @Quantifier"`
	Bound      []*boundNode `parser:"  @@ ( ',' @@ )*"`
	Scope      *chainNode   `parser:"  @@"`
}

type boundNode struct {
	Name ref `parser:"@Bound"`
}

type callNode struct {
	Name ref             `parser:"@Name"`
	Type ref             `parser:"( ':' @Name"`
	Open ref             `parser:"| @'('"`
	Args []*argumentNode `parser:"  ( @@ ( ',' @@ )* )? ')' )?"`
}

type argumentNode struct {
	Value *chainNode `parser:"@@"`
	Mark  ref        `parser:"@( '!' | '?' )?"`
}

// The grammar of databases and results.

type factsNode struct {
	Facts []*factNode `parser:"@@+ End"`
}

type factNode struct {
	Result      ref             `parser:"( (?= ( Name | Number | String ) '=' ) @( Name | Number | String ) '=' )?"`
	Probability ref             `parser:"@Number?"`
	Sign        ref             `parser:"@( '!' | '?' )?"`
	Name        ref             `parser:"@Name"`
	Args        []*constantNode `parser:"( '(' ( @@ ( ',' @@ )* )? ')' )?"`
	Value       ref             `parser:"( (?= Number End ) @Number )?"`
	And         ref             `parser:"( (?= '^' ( Name | '!' ) ) @'^' )?"`
}

type constantNode struct {
	Constant ref `parser:"@( Name | Number | String )"`
}

// Building a grammar takes a millisecond, and most databases never need theirs.
var (
	statementGrammar = sync.OnceValue(build[statementNode])
	queriesGrammar   = sync.OnceValue(build[queriesNode])
	factsGrammar     = sync.OnceValue(build[factsNode])
)

func build[T any]() *participle.Parser[T] {
	return participle.MustBuild[T](participle.Lexer(shapeDefinition{}), participle.UseLookahead(0))
}

// shapeDefinition lets participle read a shape: one byte for each token's kind.
type shapeDefinition struct{}

func (shapeDefinition) Symbols() map[string]lexer.TokenType {
	symbols := map[string]lexer.TokenType{"EOF": lexer.EOF}
	for kind, name := range map[tokenKind]string{
		nameToken: "Name", numberToken: "Number", weightToken: "Weight", stringToken: "String", listToken: "List",
		includeToken: "Include", quantifierToken: "Quantifier", boundToken: "Bound", infixToken: "Infix", endToken: "End",
		amountToken: "Amount", timesToken: "Times",
	} {
		symbols[name] = lexer.TokenType(kind)
	}
	return symbols
}

func (d shapeDefinition) Lex(file string, r io.Reader) (lexer.Lexer, error) {
	shape, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	return d.LexString(file, string(shape))
}

func (shapeDefinition) LexString(_, shape string) (lexer.Lexer, error) {
	return &shapeLexer{shape: shape}, nil
}

type shapeLexer struct {
	shape string
	next  int
}

func (l *shapeLexer) Next() (lexer.Token, error) {
	at := lexer.Position{Offset: l.next}
	if l.next == len(l.shape) {
		return lexer.EOFToken(at), nil
	}
	l.next++
	return lexer.Token{Type: lexer.TokenType(l.shape[at.Offset]), Value: l.shape[at.Offset:l.next], Pos: at}, nil
}

// maxCachedTokens bounds the memory of the trees that one reader remembers.
const maxCachedTokens = 50_000

// shapes remembers the trees of the statements that one reader has seen.
type shapes[T any] struct {
	trees  map[string]*T
	tokens int
	shape  []byte
}

func (c *shapes[T]) parse(grammar func() *participle.Parser[T], tokens []token) (*T, error) {
	c.shape = c.shape[:0]
	for _, t := range tokens {
		c.shape = append(c.shape, byte(t.kind))
	}
	if tree := c.trees[string(c.shape)]; tree != nil {
		return tree, nil
	}
	if err := checkNesting(tokens); err != nil {
		return nil, err
	}
	shape := string(c.shape)
	tree, err := grammar().ParseString("", shape)
	if err != nil {
		index := 0
		if located, ok := errors.AsType[participle.Error](err); ok {
			index = min(located.Position().Offset, len(tokens)-1)
		}
		return nil, unexpected(tokens, index)
	}
	c.tokens += len(tokens)
	if c.trees == nil || c.tokens > maxCachedTokens {
		c.trees, c.tokens = map[string]*T{}, len(tokens)
	}
	c.trees[shape] = tree
	return tree, nil
}

func tooDeep(at Place) *logic.Error {
	return at.Errorf("the formula is nested deeper than the limit of %d levels", maxNesting)
}

// checkNesting pairs the parentheses, and bounds the grammar's recursion.
func checkNesting(tokens []token) *logic.Error {
	type opening struct{ index, depth int }
	var open []opening
	depth, prefixes := 0, 0
	noun := map[tokenKind]string{'(': "parenthesis", ')': "parenthesis", '[': "bracket", ']': "bracket"}
	for i, t := range tokens {
		switch t.kind {
		case '!', '*', '+', '-':
			prefixes++
		case '(', '[':
			open = append(open, opening{i, depth})
			fallthrough
		case quantifierToken:
			depth, prefixes = depth+prefixes+1, 0
		case ')', ']', endToken:
			if len(open) == 0 {
				if t.kind == endToken {
					break
				}
				return t.at.Errorf("this %s closes nothing", noun[t.kind])
			}
			last := open[len(open)-1]
			if opener := tokens[last.index]; noun[opener.kind] != noun[t.kind] {
				return opener.at.Errorf("the %s that opens here is not closed", noun[opener.kind])
			}
			open, depth, prefixes = open[:len(open)-1], last.depth, 0
		default:
			prefixes = 0
		}
		if depth+prefixes > maxNesting {
			return tooDeep(t.at)
		}
	}
	return nil
}

// unexpected words a syntax error in the user's terms rather than the grammar's.
func unexpected(tokens []token, index int) *logic.Error {
	t := tokens[index]
	found := `"` + t.text + `"`
	switch t.kind {
	case endToken:
		found = "the end of the statement"
	case stringToken:
		found = t.text
	}
	if index == 0 {
		return t.at.Errorf("a statement cannot start with %s", found)
	}
	before := tokens[index-1]
	inside := 0
	for _, earlier := range tokens[:index] {
		if earlier.kind == nameToken && strings.EqualFold(earlier.text, "EXISTS") {
			return earlier.at.Errorf("the quantifier is spelled EXIST")
		}
		switch earlier.kind {
		case '(':
			inside++
		case ')':
			inside--
		}
	}
	switch {
	case before.kind == quantifierToken && t.kind == '+':
		return t.at.Errorf("+ cannot mark a quantified variable")
	case before.kind == includeToken:
		return t.at.Errorf("expected a quoted file name after #include, found %s", found)
	case (before.kind == weightToken || before.kind == numberToken) && t.kind == ',' && inside == 0:
		return t.at.Errorf("a number takes a decimal point, not a comma")
	case before.kind.endsOperand() && inside > 0:
		return t.at.Errorf(`expected "," or ")" after "%s", found %s`, before.text, found)
	case before.kind.endsOperand() && t.kind == nameToken:
		return t.at.Errorf(`expected an operator or the end of the line after "%s", found %s`, before.text, found)
	case t.kind == endToken:
		return t.at.Errorf(`the statement ends too early, after "%s"`, before.text)
	}
	return t.at.Errorf(`unexpected %s after "%s"`, found, before.text)
}
