package blp

import (
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/athanor/athanor/logic"
)

// No word is reserved: a keyword is one only where a name follows it.

type statementNode struct {
	Type      *typeNode      `parser:"( (?= 'type' (Name|String)) 'type' @@"`
	Predicate *predicateNode `parser:"| (?= ('logical'|'bayesian') (Name|String)) @@"`
	Query     *queryNode     `parser:"| '?-' @@"`
	Clause    *clauseNode    `parser:"| @@ ) '.'"`
}

type typeNode struct {
	Name    token       `parser:"@(Name|String)"`
	Members []*termNode `parser:"( '=' '{' @@ ( ',' @@ )* '}' )?"`
}

type predicateNode struct {
	Kind    token       `parser:"@Name"`
	Atom    *termNode   `parser:"@@"`
	States  []*termNode `parser:"( ':' ( '{' @@ ( ',' @@ )* '}'"`
	Range   token       `parser:"      | @(Name|String) ) )?"`
	Combine token       `parser:"( 'combine' @Name )?"`
}

type queryNode struct {
	Atoms    []*termNode     `parser:"@@ ( ',' @@ )*"`
	Evidence []*evidenceNode `parser:"( '|' @@ ( ',' @@ )* )?"`
}

type evidenceNode struct {
	Atom  *termNode `parser:"@@"`
	Value token     `parser:"( '=' @(Name|String|Number) )?"`
}

// clauseNode is a fact, an observation, a rule or a Bayesian clause.
type clauseNode struct {
	Head  *termNode      `parser:"@@"`
	Value token          `parser:"( '=' @(Name|String|Number)"`
	Neck  token          `parser:"| @(':-'|'|')"`
	Body  []*literalNode `parser:"  @@ ( ',' @@ )* )?"`
	Table *tableNode     `parser:"( '~' @@ )?"`
}

type literalNode struct {
	Not      token     `parser:"( (?= 'not' (Name|String)) @Name )?"`
	Left     *termNode `parser:"@@"`
	Operator token     `parser:"( @('='|'!='|':')"`
	Right    *termNode `parser:"  @@ )?"`
}

type termNode struct {
	Name token       `parser:"@(Name|String|Number)"`
	Args []*termNode `parser:"( '(' @@ ( ',' @@ )* ')' )?"`
}

type tableNode struct {
	Fixed bool              `parser:"@'fixed'?"`
	Rows  []*rowNode        `parser:"( '{' @@ ( ';' @@? )* '}'"`
	Only  *distributionNode `parser:"| @@ )"`
}

type rowNode struct {
	States       []*termNode       `parser:"@@ ( ',' @@ )* ':'"`
	Distribution *distributionNode `parser:"@@"`
}

type distributionNode struct {
	Pos      lexer.Position
	True     token          `parser:"  @Number"`
	Entries  []*entryNode   `parser:"| '[' @@ ( ',' @@ )* ']'"`
	Mean     []*summandNode `parser:"| 'normal' '(' @@ ( (?= '+'|'-') @@ )* ','"`
	Variance token          `parser:"  @Number ')'"`
}

type entryNode struct {
	State token `parser:"( (?= (Name|String|Number) ':') @(Name|String|Number) ':' )?"`
	P     token `parser:"@Number"`
}

type summandNode struct {
	Sign   token     `parser:"@('+'|'-')?"`
	Number token     `parser:"( @Number"`
	Times  *termNode `parser:"  ( '*' @@ )?"`
	Alone  *termNode `parser:"| @@ )"`
}

// present reports whether an optional token was there.
func present(t token) bool { return t.Type != 0 }

// textOf returns what a name, a number or a string stands for.
func textOf(t token) string { return logic.Unquote(t.Value) }

var grammar = sync.OnceValue(func() *participle.Parser[statementNode] {
	return participle.MustBuild[statementNode](participle.Lexer(tokenKinds{}), participle.UseLookahead(0))
})

// tokenKinds names the scanner's tokens for the grammar.
type tokenKinds struct{}

func (tokenKinds) Symbols() map[string]lexer.TokenType {
	return map[string]lexer.TokenType{"EOF": lexer.EOF, "Name": nameToken, "Number": numberToken, "String": stringToken}
}

func (tokenKinds) Lex(string, io.Reader) (lexer.Lexer, error) { return nil, errors.ErrUnsupported }

// tokenList feeds one statement to the grammar.
type tokenList struct {
	rest []token
	end  lexer.Position
}

func (l *tokenList) Next() (token, error) {
	if len(l.rest) == 0 {
		return lexer.EOFToken(l.end), nil
	}
	t := l.rest[0]
	l.rest = l.rest[1:]
	return t, nil
}

func (s *scanner) parse(tokens []token) (*statementNode, error) {
	last := tokens[len(tokens)-1]
	end := last
	end.Pos.Offset += len(last.Value)
	stream, err := lexer.Upgrade(&tokenList{tokens, end.Pos})
	if err != nil {
		return nil, err
	}
	tree, err := grammar().ParseFromLexer(stream)
	located, failed := errors.AsType[participle.Error](err)
	if !failed {
		return tree, err
	}
	at := slices.IndexFunc(tokens, func(t token) bool { return t.Pos.Offset >= located.Position().Offset })
	switch {
	case at < 0:
		return nil, s.errorf(end, "the statement ends too early, after %s; it needs a final period", quoted(last))
	case at == 0:
		return nil, s.errorf(tokens[0], "a statement cannot start with %s", quoted(tokens[0]))
	}
	found, before, hint := tokens[at], tokens[at-1], ""
	switch {
	case found.Value == "," && before.Type == numberToken && at+1 < len(tokens) && tokens[at+1].Type == numberToken:
		hint = "; a number takes a decimal point, not a comma"
	case found.Pos.Line > before.Pos.Line:
		hint = "; the line before may lack its period or separator"
	}
	return nil, s.errorf(found, "unexpected %s after %s%s", quoted(found), quoted(before), hint)
}

func quoted(t token) string {
	if t.Type == stringToken {
		return t.Value
	}
	return `"` + t.Value + `"`
}

// plainFact parses the facts and observations that make up most of a large file,
// some twenty times faster than the grammar. It reuses its nodes.
type plainFact struct {
	clause clauseNode
	terms  []termNode
	args   []*termNode
}

// parse returns nil for anything but "p(a, b)." and "p(a, b) = c.".
func (f *plainFact) parse(tokens []token) *clauseNode {
	isWord := func(t token) bool { return t.Type != signToken }
	end := len(tokens) - 1
	if tokens[end].Value != "." {
		return nil
	}
	f.clause = clauseNode{}
	if end > 2 && tokens[end-2].Value == "=" && isWord(tokens[end-1]) {
		f.clause.Value = tokens[end-1]
		end -= 2
	}
	if end < 4 || end%2 != 0 || tokens[end-1].Value != ")" {
		return nil
	}
	f.terms, f.args = f.terms[:0], f.args[:0]
	for i := 0; i < end; i += 2 {
		if sign := tokens[i+1].Value; !isWord(tokens[i]) || i == 0 && sign != "(" || i > 0 && i+2 < end && sign != "," {
			return nil
		}
		f.terms = append(f.terms, termNode{Name: tokens[i]})
	}
	for i := range f.terms[1:] {
		f.args = append(f.args, &f.terms[i+1])
	}
	f.terms[0].Args, f.clause.Head = f.args, &f.terms[0]
	return &f.clause
}
