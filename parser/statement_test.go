package parser_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/athanor/athanor/parser"
)

// tree spells an expression with every operator in front.
func tree(e *parser.Expr) string {
	if e.Kind == parser.Group && e.Text == "(" {
		return tree(e.Args[0])
	}
	text := e.Text
	for _, arg := range e.Args {
		text += " " + tree(arg)
	}
	if len(e.Args) > 0 {
		text = "(" + text + ")"
	}
	if e.Exclusive {
		text += "!"
	}
	return text
}

func TestTypeListComments(t *testing.T) {
	got, err := readModel("P(t) //type-list: t = {X}\n//t = {Y}\n//type-list: t = {A, B}\n/*\n//type-list: t = {Z}\n*/ //type-list: t = {W}\n")
	if want := "(P t); t[A B]"; got != want || err != nil {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}

func readModel(text string) (string, error) {
	var items []string
	_, err := parser.Alchemy.ReadModel(strings.NewReader(text), "m.mln", func(s *parser.Statement) error {
		item := s.Name
		if s.Kind == parser.TypeList {
			item += fmt.Sprint(s.Members)
		}
		if s.Weighted {
			item += fmt.Sprint(s.Weight, map[bool]string{true: ". ", false: " "}[s.Fixed])
		}
		if s.Body != nil {
			item += tree(s.Body)
		}
		if s.Hard {
			item += "."
		}
		items = append(items, item)
		return nil
	})
	return strings.Join(items, "; "), err
}

func TestStatementForms(t *testing.T) {
	for text, want := range map[string]string{
		"!A ^ B v C => D <=> E":              "(<=> (=> (v (^ (! A) B) C) D) E)",
		"A => B => C":                        "(=> (=> A B) C)",
		"A <=> B => C v D ^ E ^ !!F":         "(<=> A (=> B (v C (^ D E (! (! F))))))",
		"P(x) ^ exist y,z S(x,y) => Q(z)":    "(^ (P x) (EXIST y z (=> (S x y) (Q z))))",
		"!x = y v *Rain":                     "(v (! (= x y)) (* Rain))",
		"y = x+1 * 2 -3 v x-1 >= -4":         "(v (= y (- (+ x (* 1 2)) 3)) (>= x-1 -4))",
		"2 < x.":                             "(< 2 x).",
		"x<2.":                               "(< x 2).",
		"2 -1 < x":                           "2 (< -1 x)",
		"2 *P(+x)":                           "2 (* (P (+ x)))",
		"2.e1 A\n.5 A\n+1 A\n1E2 A\n-2e-3 A": "20 A; 0.5 A; 1 A; 100 A; -0.002 A",
		"1.5. A\n2. A\n1.5.A\n3A":            "1.5. A; 2. A; 1.5. A; 3 A",
		"P(v)\tv\tQ(v) v v = w":              "(v (P v) (Q v) (= v w))",
		"Exist(x) v x = Forall v P(Exist)":   "(v (Exist x) (= x Forall) (P Exist))",
		"A =>\r\n B v\n\n // c\n C\nD":       "(=> A (v B C)); D",
		"A\n ^ B\n v C\n // c\n => D\nvote":  "(=> (v (^ A B) C) D); vote",
		"EXIST y\n S(x,\n y\n)":              "(EXIST y (S x y))",
		"A\nv = {B}":                         "A; v[B]",
		"[A <=> B].":                         "([ (<=> A B)).",
		"S(t,u!)\nu f(t)":                    "(S t u!); u(f t)",
		"t = {\n A \"b c\",\n 1 -2\n}":       `t[A "b c" 1 -2]`,
		"t = {1}\nu = {}\nw =\n{-1,...,1}":   "t[1]; u[]; w[-1 0 1]",
		"t = {1, ..., 2} // 1,...,9 /* ...":  "t[1 2]",
		`#include "a b.mln"`:                 "a b.mln",
	} {
		if got, err := readModel(text); got != want || err != nil {
			t.Errorf("%q:\n got %s (%v)\nwant %s", text, got, err, want)
		}
	}
}

func TestStatementErrors(t *testing.T) {
	const deep = "the formula is nested deeper than the limit of 1000 levels"
	for text, want := range map[string]string{
		"P(x) & Q(x)":          "1:6: the character '&' is not part of the language; write ^",
		"P(x) Q(x)":            `1:6: expected an operator or the end of the line after ")", found "Q"`,
		"P(x) =>":              `1:8: the statement ends too early, after "=>"`,
		"P(x) ^ ^ Q(x)":        `1:8: unexpected "^" after "^"`,
		"=> P(x)":              `1:1: a statement cannot start with "=>"`,
		"[P(x))":               "1:1: the bracket that opens here is not closed",
		"EXISTS x P(x)":        "1:1: the quantifier is spelled EXIST",
		"EXIST +x P(x)":        "1:7: + cannot mark a quantified variable",
		"1,5 P(x)":             "1:2: a number takes a decimal point, not a comma",
		"1e999 P(x)":           "1:1: the number 1e999 is past the limit of 1e+100",
		"1 P(x).":              "1:7: a formula has a weight or a final period, never both",
		"1.5:2 P(x)":           "1:4: utilities (a number after a colon) are not supported",
		":2 P(x)":              "1:1: utilities (a number after a colon) are not supported",
		"#include x":           `1:10: expected a quoted file name after #include, found "x"`,
		"t = {A,\nB":           "1:5: the list that opens here is never closed",
		"t = {A, b}":           "1:9: b is not a constant: a constant starts with a capital letter, or is an integer or a quoted string",
		"t = {1,3,...,9}":      "1:10: a range gives its first and last integer and nothing else, as in {1,...,20}",
		"t = {5,...,1}":        "1:8: the range ends at 1, before its start 5",
		"t = {01,...,12}":      "1:9: the ends of a range take no leading zeros, because 01 and 1 are different constants; list the members instead",
		"t = {0,...,10000000}": "1:8: the range from 0 to 10000000 is longer than the limit of 10000000 constants",
		"A ... B":              `1:3: "..." belongs in a range, as in t = {1,...,20}`,
		"A @\nB\nC @ D":        "1:3: the character '@' is not part of the language\nm.mln:3:3: the character '@' is not part of the language",

		strings.Repeat("(", 100_000) + "A" + strings.Repeat(")", 100_000): "1:1001: " + deep,
		strings.Repeat("!", 2000) + "A":                                   "1:1001: " + deep,
		strings.Repeat("A=>", 2000) + "A":                                 "1:3002: " + deep,
		strings.Repeat("A^", 60_000) + "A":                                "1:1: the statement is longer than the limit of 100000 names and symbols",
	} {
		if _, err := readModel(text); fmt.Sprint(err) != "m.mln:"+want {
			t.Errorf("%.40q:\n got %v\nwant m.mln:%s", text, err, want)
		}
	}
}
