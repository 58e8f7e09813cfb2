package parser

import (
	"slices"
	"strconv"
	"strings"

	"github.com/athanor/athanor/logic"
)

// lomrfToken ends a name at a dash, which in LoMRF is always a minus sign.
func (s *scanner) lomrfToken(text string) (token, int) {
	if text[0] == '-' && s.last().kind.endsOperand() && !s.list.open && len(s.tokens) > 1 || strings.HasPrefix(text, "-)") || strings.HasPrefix(text, "-,") {
		return token{kind: '-', text: "-"}, 1
	}
	end := wordEnd(text, 0)
	if !startsName(text) || end == 0 || byteAt(text, end) != '-' || s.list.open {
		return token{}, 0
	}
	return token{kind: nameToken, text: text[:end]}, end
}

// respellLoMRF turns t++ and t-- into t + 1 and t - 1.
func (s *scanner) respellLoMRF() {
	for i := 2; i < len(s.tokens); i++ {
		if t := &s.tokens[i]; (t.kind == '+' || t.kind == '-') && s.tokens[i-1].kind == t.kind && s.tokens[i-2].kind == nameToken {
			t.kind, t.text = numberToken, "1"
		}
	}
}

// maxArity is more arguments than any predicate has.
const maxArity = 100

// spellArities turns the query Q/2 into Q(a1,a2).
func spellArities(tokens []token) []token {
	var spelled []token
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		if t.text != "/" || i == 0 || tokens[i-1].kind != nameToken || !slices.Contains([]tokenKind{',', ';', endToken}, tokens[min(i+2, len(tokens)-1)].kind) {
			spelled = append(spelled, t)
			continue
		}
		arity, err := strconv.Atoi(tokens[i+1].text)
		if err != nil || arity < 0 || arity > maxArity {
			spelled = append(spelled, t)
			continue
		}
		spelled = append(spelled, mark("(", t))
		for v := range arity {
			if v > 0 {
				spelled = append(spelled, mark(",", t))
			}
			spelled = append(spelled, token{kind: nameToken, text: logic.VarName(v), at: t.at})
		}
		spelled = append(spelled, mark(")", t))
		i++
	}
	return spelled
}
