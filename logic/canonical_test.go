package logic_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/athanor/athanor/logic"
)

const variables = 4

type vocabulary struct {
	t    *logic.Type
	p, s *logic.Predicate
}

func newVocabulary() vocabulary {
	var signature logic.Signature
	t := signature.AddType("t")
	return vocabulary{t, signature.AddPredicate("P", t), signature.AddPredicate("S", t, t)}
}

func (v vocabulary) clause(vars int, literals ...logic.Literal) *logic.Clause {
	return &logic.Clause{Vars: slices.Repeat([]logic.Variable{{Type: v.t}}, vars), Literals: literals}
}

func (v vocabulary) random(random *rand.Rand) *logic.Clause {
	term := func() logic.Term {
		if random.IntN(6) == 0 {
			return logic.Const([]string{"A", "B"}[random.IntN(2)])
		}
		return logic.Var(random.IntN(variables))
	}
	c := v.clause(variables)
	for range 1 + random.IntN(6) {
		l := logic.Literal{Negated: random.IntN(5) == 0, Pred: v.s, Args: []logic.Term{term(), term()}}
		switch random.IntN(6) {
		case 0:
			l.Pred, l.Args = v.p, l.Args[:1]
		case 1:
			l.Pred, l.Test = nil, logic.Equal
		}
		c.Literals = append(c.Literals, l)
	}
	return c
}

// slowKey tries every naming of the variables.
func slowKey(c *logic.Clause) string {
	var keys []string
	for _, naming := range combin.Permutations(variables, variables) {
		var literals []string
		for _, l := range c.Literals {
			nameOf := func(v int) string { return logic.VarName(naming[v]) }
			text := l.Format(nameOf)
			if l.Test != nil {
				l.Args = []logic.Term{l.Args[1], l.Args[0]}
				text = min(text, l.Format(nameOf))
			}
			literals = append(literals, text)
		}
		slices.Sort(literals)
		keys = append(keys, strings.Join(slices.Compact(literals), " v "))
	}
	return slices.Min(keys)
}

func scrambled(c *logic.Clause, random *rand.Rand) *logic.Clause {
	naming := random.Perm(len(c.Vars))
	other := &logic.Clause{Vars: c.Vars}
	for _, i := range random.Perm(len(c.Literals)) {
		l := c.Literals[i]
		l.Args = slices.Clone(l.Args)
		for a := range l.Args {
			if l.Args[a].IsVar() {
				l.Args[a].Var = naming[l.Args[a].Var]
			}
		}
		if l.Test != nil && random.IntN(2) == 0 {
			slices.Reverse(l.Args)
		}
		other.Literals = append(other.Literals, l)
	}
	return other
}

func TestCanonicalFormIsTheSameClauseAndUnique(t *testing.T) {
	v, random := newVocabulary(), rand.New(rand.NewPCG(5, 6))
	for range 5000 {
		c := v.random(random)
		canonical := c.Canonical()
		if slowKey(canonical) != slowKey(c) {
			t.Fatalf("%v became the different clause %v", c, canonical)
		}
		for _, other := range []*logic.Clause{canonical, scrambled(c, random), scrambled(c, random)} {
			if got := other.Canonical(); got.String() != canonical.String() {
				t.Fatalf("%v gives %v, but %v gives %v", c, canonical, other, got)
			}
		}
	}
}

func TestSymmetricClausesFinish(t *testing.T) {
	v, random := newVocabulary(), rand.New(rand.NewPCG(7, 8))
	const n = 14
	ring, clique := v.clause(n), v.clause(n)
	for a := range n {
		for b := range n {
			l := logic.Literal{Pred: v.s, Args: []logic.Term{logic.Var(a), logic.Var(b)}}
			clique.Literals = append(clique.Literals, l)
			if b == (a+1)%n {
				ring.Literals = append(ring.Literals, l)
			}
		}
	}
	for _, c := range []*logic.Clause{ring, clique} {
		if a, b := c.Canonical(), scrambled(c, random).Canonical(); a.String() != b.String() || len(a.Literals) != len(c.Literals) {
			t.Errorf("%v differs from %v", a, b)
		}
	}
}

func TestConstantsDoNotChangeTheLayout(t *testing.T) {
	v := newVocabulary()
	layout := func(first, second string) string {
		text := v.clause(2,
			logic.Literal{Pred: v.s, Args: []logic.Term{logic.Var(0), logic.Const(first)}},
			logic.Literal{Pred: v.s, Args: []logic.Term{logic.Var(1), logic.Const(second)}},
			logic.Literal{Pred: v.p, Args: []logic.Term{logic.Var(1)}},
		).Canonical().String()
		return strings.NewReplacer(first, "First", second, "Second").Replace(text)
	}
	const want = "P(a1) v S(a1,Second) v S(a2,First)"
	if a, b := layout("A", "B"), layout("B", "A"); a != want || b != want {
		t.Errorf("got %s and %s", a, b)
	}
}
