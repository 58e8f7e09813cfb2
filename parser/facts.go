package parser

import (
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/athanor/athanor/logic"
)

// FunctionPrefix turns a function's name into that of its table, so the fact
// B = f(A) is isReturnValueOff(B,A).
const FunctionPrefix = "isReturnValueOf"

// Truth is what a database says of an atom.
type Truth uint8

// The four ways to list an atom.
const (
	True    Truth = iota // P(A)
	False                // !P(A)
	Unknown              // ?P(A)
	Soft                 // 0.7 P(A)
)

// Fact is one item of a database.
type Fact struct {
	// Predicate is the name of the function if IsMapping is set.
	Predicate string
	// Args are constants as written, so quoted ones keep their quotes.
	Args []string
	// Probability is that of a Soft atom being true, strictly between 0 and 1.
	// Soft evidence of 0 or 1 is read as False or True.
	Probability float64
	Truth       Truth
	// IsMapping marks B = f(A), whose Args are the result and then the arguments.
	IsMapping bool
	At        Place

	// Value is the number after the atom, if HasValue is set. Not every reader takes one.
	Value    float64
	HasValue bool
	// Only results have conjunctions.
	andNext bool
}

// Atom spells the fact without its sign.
func (f *Fact) Atom() string {
	if f.IsMapping {
		return f.Args[0] + " = " + FormatAtom(f.Predicate, f.Args[1:])
	}
	return FormatAtom(f.Predicate, f.Args)
}

// ReadFacts calls visit for each fact of a database. The fact and its Args slice
// are reused. Its strings may be kept, but each holds on to a part of the file.
//
// Mistakes in the file, and those that visit returns, are gathered in a
// logic.Errors. Any other error ends the reading at once.
func ReadFacts(r io.Reader, file string, visit func(*Fact) error) error {
	return newFactScanner(r, file).each(visit)
}

// ReadFacts reads one database of a dialect, which may hold real values. It passes over type lists.
func (d Dialect) ReadFacts(r io.Reader, file string, visit func(*Fact) error) error {
	return d.NewFactReader(r, file).scanner.each(visit)
}

type factScanner struct {
	scanner
	// results allows what only result files hold.
	results bool
	// values allows a number after an atom.
	values bool
	// grammarOnly turns off the fast path, for its test.
	grammarOnly bool
	known       shapes[factsNode]

	// What has been scanned.
	batch   []Fact
	args    []string
	heading Heading
}

func newFactScanner(r io.Reader, file string) *factScanner {
	return &factScanner{scanner: scanner{lines: lineReader{file: file, reader: r}}}
}

func (s *factScanner) each(visit func(*Fact) error) error {
	var waiting []Fact
	return collect(func() error {
		for len(waiting) == 0 {
			s.batch, s.args, s.heading = s.batch[:0], s.args[:0], Heading{}
			if err := s.scan(); err != nil {
				return err
			}
			if at := s.heading.Separator; at != nil {
				return at.Errorf("another database starts here, but each needs a file of its own")
			}
			waiting = s.batch
		}
		fact := &waiting[0]
		waiting = waiting[1:]
		return visit(fact)
	})
}

// scan adds the facts of the next line to the batch, unless it has a mistake.
func (s *factScanner) scan() error {
	if s.lines.unread == "" && !s.lines.fill() {
		return s.fileDialect.nameMark(s.stop(), factMarks)
	}
	before := len(s.batch)
	if s.comment != nil || s.grammarOnly || !s.plainLine() {
		s.line, s.offset = s.lines.next(), 0
		if err := s.scanLine(); err != nil {
			s.batch = s.batch[:before]
			if !s.results {
				err = withRepair(err)
			}
			return s.fileDialect.nameMark(err, factMarks)
		}
	}
	if s.fileDialect == Tuffy {
		unquoteTuffy(s.batch[before:])
	}
	return nil
}

// scanLine reads the line at hand by the grammar.
func (s *factScanner) scanLine() error {
	if !s.skipInLine() {
		return nil
	}
	if s.fileDialect == Pracmln && strings.TrimSpace(s.line) == "---" {
		s.heading.Separator = new(s.place())
		return nil
	}
	if err := s.statement(); err != nil {
		return err
	}
	if t := s.tokens; len(t) == 4 && t[0].kind == nameToken && t[1].kind == '=' && t[2].kind == listToken {
		s.heading.TypeList = &Statement{Kind: TypeList, At: t[0].at, Name: t[0].text, Members: s.list.members}
		return nil
	}
	if err := misplacedInFacts(s.tokens); err != nil {
		return err
	}
	tree, err := s.known.parse(factsGrammar, s.tokens)
	if err != nil {
		return err
	}
	b := builder{tokens: s.tokens}
	for _, node := range tree.Facts {
		s.batch = append(s.batch, s.fact(&b, node))
	}
	if b.mistake != nil {
		return b.mistake
	}
	return nil
}

// misplacedInFacts names the parts of models that people put in databases.
func misplacedInFacts(tokens []token) *logic.Error {
	for i, t := range tokens {
		switch {
		case t.kind == '.' && tokens[i+1].kind == endToken:
			return t.at.Errorf("a fact takes no final period")
		case t.kind == '{', t.kind == includeToken, t.text == "=>", t.text == "<=>":
			return t.at.Errorf("a database holds only facts; %q belongs in a model file", t.text)
		}
	}
	return nil
}

func (s *factScanner) fact(b *builder, n *factNode) Fact {
	name := b.token(n.Name)
	f := Fact{Predicate: name.text, At: name.at, IsMapping: present(n.Result), HasValue: present(n.Value), andNext: present(n.And)}
	start := len(s.args)
	addArg := func(r ref) {
		t := s.fileDialect.constant(b.token(r))
		if err := constantError(t); err != nil {
			b.fail(err)
		}
		s.args = append(s.args, t.text)
	}
	if f.IsMapping {
		addArg(n.Result)
	}
	for _, arg := range n.Args {
		addArg(arg.Constant)
	}
	f.Args = slices.Clip(s.args[start:])
	switch n.Sign.Type {
	case '!':
		f.Truth = False
	case '?':
		f.Truth = Unknown
	}
	if present(n.Probability) {
		f.soften(b, n.Probability)
	}
	if f.HasValue {
		f.Value = b.number(n.Value)
	}
	switch {
	case f.IsMapping && (present(n.Sign) || present(n.Probability)):
		b.fail(name.at.Errorf("the value of a function is always certain, as in %s", f.Atom()))
	case s.results && (f.IsMapping || f.Truth == Unknown || present(n.Probability)):
		b.fail(name.at.Errorf("a result is an atom and then its probability, as in P(A) 0.83"))
	case s.results:
	case f.HasValue && (!s.values || f.IsMapping):
		b.fail(b.token(n.Value).at.Errorf("a number cannot follow a fact here; soft evidence is written with its probability first, as in 0.7 %s", f.Atom()))
	case f.andNext:
		b.fail(b.token(n.And).at.Errorf(`a database holds only facts; "^" belongs in a model file`))
	}
	return f
}

func (f *Fact) soften(b *builder, r ref) {
	t, p := b.token(r), b.number(r)
	if p < 0 || p > 1 {
		b.fail(t.at.Errorf("the probability %s is not between 0 and 1", t.text))
	}
	switch f.Truth {
	case Unknown:
		b.fail(t.at.Errorf(`an atom takes a probability or "?", never both`))
	case False:
		p = 1 - p
	}
	switch p {
	case 0:
		f.Truth = False
	case 1:
		f.Truth = True
	default:
		f.Truth, f.Probability = Soft, p
	}
}

func skipSpaces(text string, i int) int {
	for i < len(text) && (text[i] == ' ' || text[i] == '\t') {
		i++
	}
	return i
}

func skipSign(text string, i int) int {
	if byteAt(text, i) == '-' {
		return i + 1
	}
	return i
}

func endsLine(text string, i int) bool { return i == len(text) || text[i] == '\n' || text[i] == '\r' }

// plainLine takes the next line if it holds only atoms with arguments, with or
// without signs. It leaves anything else, and every mistake, to the grammar.
func (s *factScanner) plainLine() bool {
	text, facts, args := s.lines.unread, len(s.batch), len(s.args)
	i := skipSpaces(text, 0)
	for i >= 0 && !endsLine(text, i) {
		if text[i] == '/' && byteAt(text, i+1) == '/' {
			for !endsLine(text, i) {
				i++
			}
			break
		}
		i = s.plainFact(text, i)
	}
	if i < 0 {
		s.batch, s.args = s.batch[:facts], s.args[:args]
		return false
	}
	line := s.lines.take(i)
	for f := facts; f < len(s.batch); f++ {
		at := &s.batch[f].At
		at.file, at.source, at.line = s.lines.file, line, s.lines.number
	}
	return true
}

// plainFact adds the fact at i, and returns where the next one starts, or -1.
func (s *factScanner) plainFact(text string, i int) int {
	truth := True
	switch {
	case text[i] == '!':
		truth, i = False, i+1
	case text[i] == '?' && !s.results:
		truth, i = Unknown, i+1
	}
	if letter := byteAt(text, i) | 0x20; letter < 'a' || letter > 'z' {
		return -1
	}
	name, args := i, len(s.args)
	i = nameEnd(text, i)
	predicate := text[name:i]
	if byteAt(text, i) != '(' {
		return -1
	}
	for {
		start := skipSpaces(text, i+1)
		i = plainConstantEnd(text, start)
		if i < 0 {
			return -1
		}
		s.args = append(s.args, text[start:i])
		i = skipSpaces(text, i)
		if byteAt(text, i) != ',' {
			break
		}
	}
	if byteAt(text, i) != ')' {
		return -1
	}
	s.batch = append(s.batch, Fact{})
	f := &s.batch[len(s.batch)-1]
	f.Predicate, f.Args, f.Truth, f.At.offset = predicate, slices.Clip(s.args[args:]), truth, int32(name)
	i = skipSpaces(text, i+1)
	if s.results && isDigit(byteAt(text, i)) || s.values && isDigit(byteAt(text, skipSign(text, i))) {
		end := numberEnd(text, skipSign(text, i))
		value, err := strconv.ParseFloat(text[i:end], 64)
		i = skipSpaces(text, end)
		if err != nil || math.Abs(value) > maxNumber || !endsLine(text, i) {
			return -1
		}
		f.Value, f.HasValue = value, true
	}
	return i
}

// plainConstantEnd returns where the constant at i ends, or -1.
func plainConstantEnd(text string, i int) int {
	switch first := byteAt(text, i); {
	case 'A' <= first && first <= 'Z':
		return nameEnd(text, i)
	case isDigit(first), first == '-' && isDigit(byteAt(text, i+1)):
		return digitsEnd(text, i+1)
	case first == '"':
		return stringEnd(text, i)
	case logic.StartsConstant(text[i:]):
		return nameEnd(text, i)
	}
	return -1
}

// FormatAtom spells an atom as databases and results do.
func FormatAtom(predicate string, args []string) string {
	if len(args) == 0 {
		return predicate
	}
	return predicate + "(" + strings.Join(args, ",") + ")"
}
