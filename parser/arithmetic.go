package parser

import (
	"slices"
	"strings"

	"github.com/athanor/athanor/logic"
)

// DomainSize names the function that, in a weight, counts a type's constants.
const DomainSize = "domSize"

// weightEnd returns the length of the constant expression that opens a formula. It
// returns 0 if there is none, or if it is a plain number.
func weightEnd(text string) int {
	end, depth, operands, calls := 0, 0, 0, 0
	wantOperand := true
scan:
	for i := 0; i < len(text); i = skipSpaces(text, i) {
		first, word := text[i], text[i:wordEnd(text, i)]
		switch {
		case !wantOperand && first == ')' && depth > 0:
			depth, i = depth-1, i+1
		case !wantOperand && strings.HasPrefix(text[i:], "**"):
			wantOperand, i = true, i+2
		case !wantOperand && (strings.IndexByte("+-*/^", first) >= 0 || first == ',' && depth > 0):
			wantOperand, i = true, i+1
		case !wantOperand:
			break scan
		case first == '-' || first == '+':
			i++
		case first == '(':
			depth, calls, i = depth+1, calls+1, i+1
		case isDigit(first) || first == '.' && isDigit(byteAt(text, i+1)):
			wantOperand, operands, i = false, operands+1, realEnd(text, i)
		case first == '$':
			wantOperand, calls, i = false, calls+1, wordEnd(text, i+1)
		case byteAt(text, i+len(word)) != '(':
			break scan
		case word == DomainSize:
			depth, calls, wantOperand, i = depth+1, calls+1, false, nameEnd(text, skipSpaces(text, i+len(word)+1))
		case logic.FindRealOp(word, 1) != nil || logic.FindRealOp(word, 2) != nil:
			i += len(word)
		default:
			break scan
		}
		if !wantOperand && depth == 0 && (operands > 1 || calls > 0) {
			end = i
		}
	}
	if end == 0 || !startsFormula(strings.TrimPrefix(text[end:], ".")) {
		return 0
	}
	return end
}

// startsFormula reports whether blanks, and then a formula rather than an operator, follow.
func startsFormula(text string) bool {
	i := skipSpaces(text, 0)
	switch first := byteAt(text, i); {
	case i == 0, text[i:nameEnd(text, i)] == "v" && byteAt(text, i+1) != '(':
		return false
	case first == '!' || first == '*':
		return byteAt(text, i+1) != '=' && byteAt(text, i+1) != ' '
	default:
		return first == '(' || first == '[' || first == '?' || startsName(text[i:])
	}
}

// wordEnd is nameEnd where a dash is a minus sign.
func wordEnd(text string, i int) int {
	word, _, _ := strings.Cut(text[i:nameEnd(text, i)], "-")
	return i + len(word)
}

// realEnd is numberEnd that also takes the period of "1./3".
func realEnd(text string, i int) int {
	end := numberEnd(text, i)
	if byteAt(text, end) == '.' && strings.IndexByte("+-*/^)", byteAt(text, end+1)) >= 0 {
		return end + 1
	}
	return end
}

// arithmeticToken reads the tokens that differ in arithmetic, where a sign is no
// part of a name. It returns a length of 0 for any other.
func (s *scanner) arithmeticToken(text string) (tokenKind, int) {
	switch first := text[0]; {
	case strings.HasPrefix(text, "**"):
		return infixToken, 2
	case first == '-' && !isDigit(byteAt(text, 1)), first == '+':
		return tokenKind(first), 1
	case first == '$' && s.dialect == Pracmln:
		return nameToken, wordEnd(text, 1)
	case isDigit(first), first == '.' && isDigit(byteAt(text, 1)):
		return numberToken, realEnd(text, 0)
	case first == '-' && !s.last().kind.endsOperand():
		return numberToken, realEnd(text, 1)
	}
	return 0, 0
}

// markFactor finds the * of "F * TERM". One that is part of a comparison multiplies integers.
func markFactor(tokens []token) {
	depth, star, comparing := 0, 0, false
	start := 0
	if tokens[0].kind == amountToken {
		start = 1 + slices.IndexFunc(tokens[1:], func(t token) bool { return t.kind == amountToken })
	}
	for i := start; i < len(tokens); i++ {
		switch t := tokens[i]; {
		case t.kind == '(' || t.kind == '[':
			depth++
		case t.kind == ')' || t.kind == ']':
			depth--
		case depth > 0:
		case t.kind == '*' && star == 0 && !comparing && i > 0 && tokens[i-1].kind.endsOperand():
			star = i
		case t.kind != infixToken && t.kind != '=':
		case precedence(t.text) == comparisons:
			star, comparing = 0, true
		case precedence(t.text) < comparisons:
			comparing = false
		}
	}
	if star > 0 {
		tokens[star].kind = timesToken
	}
}

// arithmetic builds a chain in which ^ is a power.
func (b *builder) arithmetic(n *chainNode) *Expr {
	b.isArithmetic = true
	defer func() { b.isArithmetic = false }()
	return b.chain(n)
}

// power builds an operand with the powers that follow it. They group to the right, and
// bind tighter than a sign.
func (b *builder) power(first *operandNode, links []*linkNode) (*Expr, []*linkNode) {
	if present(first.Prefix) {
		operand, rest := b.power(first.Operand, links)
		return b.expr(Prefix, first.Prefix, operand), rest
	}
	base := b.operand(first)
	if len(links) == 0 || !isPower(b.token(links[0].Operator).text) {
		return base, links
	}
	exponent, rest := b.power(links[0].Operand, links[1:])
	raised := b.expr(Infix, links[0].Operator, base, exponent)
	raised.Text = "^"
	if digits, signed := strings.CutPrefix(base.Text, "-"); signed && base.Kind == Number {
		base.Text = digits
		raised = &Expr{Kind: Prefix, Text: "-", Args: []*Expr{raised}, At: base.At, depth: raised.depth + 1}
	}
	return raised, rest
}

func isPower(operator string) bool { return operator == "^" || operator == "**" }
