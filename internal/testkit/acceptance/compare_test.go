package acceptance

import (
	"strings"
	"testing"
)

func TestLearnedModelsDifferOnlyByContent(t *testing.T) {
	const want = `S(t,t)
Rain(AlchemyPropositionalType)
// 1.5  S(x,y) => S(y,"b c") v x = y
1.5  !S(a1,a2) v S(a2,"b c") v a1 = a2
// Rain.
Rain.
`
	for change, same := range map[[2]string]bool{
		{`!S(a1,a2) v S(a2,"b c") v a1 = a2`, `p = q v S(p,"b c") v !S(q,p)`}: true,
		{"(AlchemyPropositionalType)", "\nt = {A}"}:                           true,
		{"1.5", "1.50001"}:                      true,
		{"1.5  !", "1.6  !"}:                    false,
		{"1.5  !", "NaN  !"}:                    false,
		{"1.5  S", "1.6  S"}:                    false,
		{`S(a2,"`, `S(a1,"`}:                    false,
		{"a1 = a2", "!(a1 = a2)"}:               false,
		{"\nRain.", "\n10  Rain"}:               false,
		{"S(t,t)", "S(t,t!)"}:                   false,
		{"=>", "v"}:                             false,
		{"// Rain.\nRain.\n", ""}:               false,
		{"// Rain.", "1  S(a1,a1)"}:             false,
		{"// Rain.", "// Rain.\n0  X\n// 0  Y"}: false,
	} {
		got := ParseLearned(strings.ReplaceAll(want, change[0], change[1]))
		if err := got.Compare(ParseLearned(want), 1e-4, true); (err == nil) != same {
			t.Errorf("%q: got %v", change, err)
		}
	}
}

func TestResultsDifferByOrderAndValue(t *testing.T) {
	want := ParseResults(Lines(`P("a 1"); P(B) 0.25`))
	for got, same := range map[string]bool{
		`P("a 1") 1; P(B) 0.2501`: true,
		`P("a 1") 1; P(B) 0.26`:   false,
		`P("a 1") 1; P(B) NaN`:    false,
		`P(B) 0.25; P("a 1")`:     false,
		`P("a 1")`:                false,
	} {
		if _, err := ParseResults(Lines(got)).Compare(want, 1e-3); (err == nil) != same {
			t.Errorf("%s: got %v", got, err)
		}
	}
}
