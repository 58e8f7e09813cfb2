package chains

import (
	"math"
	"slices"
	"testing"

	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/random"
	"github.com/athanor/athanor/internal/sparse"
)

// records is a transitive relation with an atom for each ordered pair. Tally 0 is
// the transitive rule, and each atom has a tally for being false.
type records struct {
	*network.Network
	atoms [][]int32
}

func newRecords(count int) records {
	n := records{network.NewNetwork(sparse.NewSet()), make([][]int32, count)}
	for a := range count {
		n.atoms[a] = make([]int32, count)
		for b := range count {
			if a != b {
				n.atoms[a][b] = n.AddVariable(1, network.Hint{From: int32(a), To: int32(b)})
				n.AddClause(1+n.atoms[a][b], network.NewLit(n.atoms[a][b], false))
			}
		}
	}
	n.eachPair(func(a, b int, atom int32) {
		for c := range count {
			if c != a && c != b {
				literals := []network.Lit{network.NewLit(atom, true), network.NewLit(n.atoms[b][c], true), network.NewLit(n.atoms[a][c], false)}
				slices.Sort(literals)
				n.AddClause(0, literals...)
			}
		}
	})
	return n
}

func (n records) eachPair(visit func(a, b int, atom int32)) {
	for a, row := range n.atoms {
		for b, atom := range row {
			if a != b {
				visit(a, b, atom)
			}
		}
	}
}

// grouped returns the state in which records with the same letter are the same.
func (n records) grouped(letters string) []network.Truth {
	state := make([]network.Truth, n.Atoms())
	n.eachPair(func(a, b int, atom int32) { state[atom] = network.TruthOf(letters[a] == letters[b]) })
	return state
}

func (n records) falses(state []network.Truth) []float64 {
	counts := make([]float64, 1+n.Atoms())
	n.CountFalse(counts, state, 1)
	return counts
}

func TestScoutFindsTheGroupsThatTheCostsFavour(t *testing.T) {
	for name, c := range map[string]struct{ origin, favoured string }{
		"merger":          {"aaaaabbbbbcccc", "aaaaaaaaaacccc"},
		"split":           {"aaaaaaaaaacccc", "ababababbacccc"},
		"one moves":       {"aaaaabbbbbcccc", "aaaabbbbbbcccc"},
		"a faction moves": {"aaaaaaaabbbbbb", "aaaaabbbbbbbbb"},
	} {
		for _, rule := range []float64{3, math.Inf(1)} {
			n := newRecords(len(c.origin))
			origin, favoured := n.grouped(c.origin), n.grouped(c.favoured)
			costs, want := network.Costs{rule}, 0.0
			for atom, truth := range favoured {
				costs = append(costs, 2*float64(truth)-1)
				want += float64(truth ^ origin[atom])
			}
			scout := NewSampler(n.Network, costs).NewScout(origin)
			if got := scout.Search(t.Context()); math.Abs(got-want) > 1e-3 {
				t.Errorf("%s with a rule of %v: the best log-odds are %v, want %v", name, rule, got, want)
			}
			if !slices.ContainsFunc(scout.Modes, func(m *Mode) bool { return m.Covers(favoured) }) {
				t.Errorf("%s with a rule of %v: no mode covers the favoured state", name, rule)
			}
			if again := scout.Search(t.Context()); !math.IsInf(again, -1) {
				t.Errorf("%s with a rule of %v: a second search found a new mode at %v", name, rule, again)
			}
		}
	}
}

// Modes are measured from the origin, even where single flips improve on it.
func TestModesMatchRecounting(t *testing.T) {
	n, found, slips := newRecords(12), 0, 0
	for seed := range uint64(20) {
		r, letters := random.New(seed, 0), make([]byte, len(n.atoms))
		for i := range letters {
			letters[i] = byte(r.Below(3))
		}
		costs := network.Costs{[]float64{0.2, 2, math.Inf(1)}[seed%3]}
		for range n.Atoms() {
			costs = append(costs, 4*r.Uniform()-2)
		}
		origin := n.grouped(string(letters))
		scout := NewSampler(n.Network, costs).NewScout(origin)
		scout.Search(t.Context())
		slips += len(scout.slips)
		for _, m := range scout.Modes {
			state, counts := slices.Clone(origin), n.falses(origin)
			for _, l := range m.changed {
				state[l.Atom()] = network.TruthOf(!l.Negated())
			}
			if m.Falses.AddTo(counts, 1); !slices.Equal(counts, n.falses(state)) {
				t.Fatalf("seed %d: a mode has the false clauses %v, want %v", seed, counts, n.falses(state))
			}
			if costs.IsHard(0) && counts[0] > 0 {
				t.Fatalf("seed %d: a mode breaks the hard rule %v times", seed, counts[0])
			}
			if !m.Covers(state) || m.Covers(origin) {
				t.Fatalf("seed %d: a mode must cover its own state and not the origin", seed)
			}
			found++
		}
	}
	if found < 200 || slips < 20 {
		t.Errorf("only %d modes were checked, and only %d atoms slipped from the origins", found, slips)
	}
}
