package term

import "testing"

func TestParseLiteral(t *testing.T) {
	for spelled, want := range map[string]Literal{
		`""`:               {},
		`"say "hi"@home"`:  {Text: `say "hi"@home`},
		`"chat"@fr-CA`:     {Text: "chat", Language: "fr-CA"},
		`"1"^^<http://t#>`: {Text: "1", Datatype: "http://t#"},
	} {
		if got, ok := ParseLiteral(spelled); !ok || got != want {
			t.Errorf("%s gives %+v, %v", spelled, got, ok)
		}
	}
	for _, other := range []string{"", `"`, "http://a", "_:b", `"12" ruler`} {
		if _, ok := ParseLiteral(other); ok {
			t.Errorf("%s passes for a literal", other)
		}
	}
}
