package parser

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/athanor/athanor/logic"
)

// Dialect names the tool whose files are read. The zero value is Alchemy.
//
// A dialect has a few tokens of its own, and respells each statement's tokens so
// that the one grammar reads them with that tool's meaning.
type Dialect string

// The dialects. Pracmln is also ProbCog's.
const (
	Alchemy Dialect = "alchemy"
	Tuffy   Dialect = "tuffy"
	Pracmln Dialect = "pracmln"
	LoMRF   Dialect = "lomrf"
)

// Dialects lists them all.
func Dialects() []Dialect { return []Dialect{Alchemy, Tuffy, Pracmln, LoMRF} }

func (d Dialect) isAlchemy() bool { return d == "" || d == Alchemy }

// dialectToken reads a token that only the dialect has. It returns a length of 0 for any other.
func (s *scanner) dialectToken(text string) (t token, length int) {
	if word := s.looseConstant(text); word != "" {
		return token{kind: stringToken, text: logic.Quote(word)}, len(word)
	}
	if !s.formulas {
		return token{}, 0
	}
	for _, spelling := range spellings[s.dialect] {
		if strings.HasPrefix(text, spelling.theirs) {
			return token{kind: infixToken, text: spelling.ours}, len(spelling.theirs)
		}
	}
	switch s.dialect {
	case Pracmln:
		return s.pracmlnToken(text)
	case LoMRF:
		return s.lomrfToken(text)
	}
	return token{}, 0
}

var spellings = map[Dialect][]struct{ theirs, ours string }{
	Tuffy:   {{":=", Scopes}, {":-", Defines}, {"<>", "!="}, {"&&", "^"}, {"||", "v"}},
	Pracmln: {{"=/=", "!="}},
	LoMRF:   {{":-", Defines}, {"=<", "<="}},
}

// maxDeclarationTokens is more than any declaration has.
const maxDeclarationTokens = 2 * maxArity

// looseConstant returns the constant that starts text, if Alchemy's syntax would need
// quotes around it for more than its case.
func (s *scanner) looseConstant(text string) string {
	last := s.last()
	if s.arithmetic || !s.list.open && last.kind != '(' && last.kind != ',' && last.kind != '=' && last.text != "!=" {
		return ""
	}
	isPart := func(r rune) bool { return r == '.' || logic.IsNameRune(r) && (r != '-' || !s.formulas) }
	if s.dialect == Pracmln {
		declares := s.formulas && !s.list.open && len(s.tokens) <= maxDeclarationTokens && s.tokens[0].kind == nameToken && !slices.ContainsFunc(s.tokens, isQuestionVariable)
		isPart = func(r rune) bool {
			return logic.IsNameRune(r) || strings.ContainsRune(`.:;$~\/`, r) || r == '!' && !declares
		}
	}
	unsigned := strings.TrimPrefix(text, "-")
	rest := strings.TrimLeftFunc(unsigned, isPart)
	word, _, _ := strings.Cut(text[:len(text)-len(rest)], "//")
	word = strings.TrimRight(word, "./")
	if unsigned == rest || word == "" || word[0] == '!' && s.formulas || strings.HasPrefix(rest, "(") || strings.HasSuffix(word, "!") && strings.HasPrefix(rest, "=") || logic.IsInteger(word) || IsName(word) || strings.Contains(word, "...") || !utf8.ValidString(word) {
		return ""
	}
	return word
}

// respell turns the tokens of a statement of a model into Alchemy's.
func (s *scanner) respell() *logic.Error {
	switch s.dialect {
	case Tuffy:
		return s.respellTuffy()
	case Pracmln:
		return s.respellPracmln()
	case LoMRF:
		s.respellLoMRF()
	}
	return nil
}

// constant spells a token that stands where only a constant can.
func (d Dialect) constant(t token) token {
	switch {
	case d == Tuffy && t.kind == stringToken:
		t.text = tuffyConstant(t.text)
	case (d == Tuffy || d == Pracmln) && t.kind == nameToken:
		t.kind, t.text = stringToken, logic.Quote(t.text)
	}
	return t
}

// mark makes a token of punctuation, at the place of another.
func mark(symbol string, near token) token {
	return token{kind: tokenKind(symbol[0]), text: symbol, at: near.at}
}

// closer returns the index of the token that closes the one at open, or of the end token.
func closer(tokens []token, open int) int {
	depth := 0
	for i := open; i < len(tokens); i++ {
		switch tokens[i].kind {
		case '(', '[':
			depth++
		case ')', ']':
			depth--
		}
		if depth == 0 {
			return i
		}
	}
	return len(tokens) - 1
}

// foreignMark is syntax that gives a mistake away as another tool's.
type foreignMark struct {
	pattern string
	// readBy is empty for what no dialect reads.
	readBy []Dialect
	what   string
}

var foreignMarks = []foreignMark{
	{`^\s*#fuzzy`, nil, "pracmln's fuzzy truth (#fuzzy)"},
	{`^\s*#(fixWeightFreq|fixUnitary|AdaptiveMLNDependency)`, nil, "this directive of ProbCog's"},
	{`\bcount\(\w+\(.*\)\s*[<>]?=\s*\d`, nil, "ProbCog's count constraint"},
	{`^\s*\S+\s+[!*]?\w+(\|\w+)+\(.*\?\w`, []Dialect{Pracmln}, "a group of predicates, as in p|q,"},
	{`^\s*\|[\w, ]+\|`, nil, "RockIt's cardinality constraint"},
	{`^\s*\w+\([\w, ]*\)\s*:=\s*(\[|.*[^.,\s]\s*$)|\(.*\[\w+\s*[-+*/].*\]\s*[,)]`, nil, "RockIt's numeric syntax"},
	{`\\(exists|forall)|^\s*ExactlyOne\[|^\s*\|\w+\|\s*[<>=]|^\s*[a-z]\w*\s*=\s*\d+\s*$|\([X-Z](,\s*[X-Z])*\)+\s*([&|]|<?->)|~\w+\([X-Z][,)]`, nil, "WFOMC's syntax"},
	{`^\s*(FD|FUNCTIONAL DEPENDENCY)\s*:`, nil, "Tuffy's functional dependency (FD:)"},
	{`^\s*\*\*`, nil, "Tuffy's completely specified predicate (**)"},
	{`^\s*\[\s*priorProb`, nil, "Tuffy's priorProb"},
	{`^\s*[@#$]\$?\s*\w+\(.*:-`, nil, "Tuffy's rule for after inference (@, # or $ before the head)"},
	{`:[-=].*[\s,]\+\w+\(`, nil, "Tuffy's + before an atom"},
	{`^\s*@?[a-z]\w*\s*:\s+[!\w].*\(`, []Dialect{Tuffy}, "a weight taken from a variable, which RockIt has too,"},
	{`^\s*@`, []Dialect{Tuffy}, "@ before a weight"},
	{`:=`, []Dialect{Tuffy}, "a scoping rule"},
	{`:-`, []Dialect{LoMRF, Tuffy}, "a rule with :-"},
	{`^([^()]*\([^()]*\))+\s*,\s*[!\w\[].*=>`, []Dialect{Tuffy}, `a comma for "and"`},
	{`^\s*\[\+?Label\+?\]`, []Dialect{Tuffy}, "a label"},
	{`^\s*\*?\w+\((\w+!?,\s*)*\w+ [a-z]\w*!?(,\s*\w+( \w+)?!?)*\)\s*$`, []Dialect{Tuffy}, "a name after an argument's type"},
	{`^\s*#(fixweight|unique|group)`, []Dialect{Pracmln}, "this directive"},
	{`[(,+]\s*\?\w`, []Dialect{Pracmln}, "a variable with ?"},
	{`\w\?\s*[,)]`, []Dialect{Pracmln}, `? for "at most one"`},
	{`=/=`, []Dialect{Pracmln}, "=/="},
	{`\$\w`, []Dialect{Pracmln}, "a $name for a number"},
	{constraintPattern, []Dialect{Pracmln}, "a probability constraint"},
	{`\w(\+\+|--)\s*[,)]`, []Dialect{LoMRF}, "++ or -- after a variable"},
	{`=<|\b(Equals|NotEquals|LessThan(Eq)?|GreaterThan(Eq)?|Substr|prec)\(`, []Dialect{LoMRF}, "this built-in"},
}

var (
	queryMarks = []foreignMark{
		{`\w/\d+\s*(,|$)`, []Dialect{LoMRF}, "a predicate with its arity"},
		{`[(,]\s*\?\w`, []Dialect{Pracmln}, "a variable with ?"},
	}
	factMarks = []foreignMark{
		{`^\s*---\s*$`, []Dialect{Pracmln}, "--- between databases"},
		{`^\s*\w+\s*=\s*\{`, []Dialect{Pracmln}, "a type list in a database"},
	}
)

// patterns compiles each pattern once, and only if a file needs it.
var patterns sync.Map

func matches(pattern, text string) bool {
	compiled, known := patterns.Load(pattern)
	if !known {
		compiled = regexp.MustCompile(pattern)
		patterns.Store(pattern, compiled)
	}
	expression, _ := compiled.(*regexp.Regexp)
	return expression.MatchString(text)
}

// nameMark ends a mistake with the name of the foreign syntax on its line, if it has any.
func (d Dialect) nameMark(err error, marks []foreignMark) error {
	mistake, ok := errors.AsType[*logic.Error](err)
	if !ok {
		return err
	}
	line, _, _ := strings.Cut(mistake.Source, "//")
	for _, m := range marks {
		if slices.Contains(m.readBy, d) || !matches(m.pattern, line) {
			continue
		}
		// Where the mark itself is the stray character, naming it says all.
		if strings.HasPrefix(mistake.Cause, "the character") && (strings.Contains(mistake.Cause, "'#'") || !strings.Contains(mistake.Cause, "; write")) {
			mistake.Cause = m.String()
		} else {
			mistake.Cause += "; " + m.String()
		}
		break
	}
	return err
}

func (m foreignMark) String() string {
	if m.readBy == nil {
		return m.what + " is not supported"
	}
	options := make([]string, len(m.readBy))
	for i, dialect := range m.readBy {
		options[i] = "Options.Dialect " + string(dialect)
	}
	return m.what + " needs " + strings.Join(options, " or ")
}
