package sat

import (
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/engine/network"
)

// Reduction is a network without the atoms that its hard clauses decide, or make equal
// or opposite to others. "A before B" and "B before A" are one atom in it, so a single
// flip swaps two neighbours in an order.
type Reduction struct {
	*network.Network
	// Fixed holds the truth of each original atom, or Unknown. For the unknown ones,
	// Images holds the literal that has their truth.
	Fixed  []network.Truth
	Images []network.Lit
	// Origins holds an original atom for each atom, and IsMerged says that some have several.
	Origins  []network.Atom
	IsMerged bool
}

// Reduce settles a network and, if merge is set, merges its atoms. The error is a *Conflict.
func Reduce(n *network.Network, costs network.Costs, merge bool) (*Reduction, error) {
	fixed, free, err := Settle(n, costs, nil)
	if err != nil {
		return nil, err
	}
	r := &Reduction{Network: free.Network, Fixed: fixed, Images: make([]network.Lit, n.Atoms()), Origins: free.Origins}
	for atom, origin := range free.Origins {
		r.Images[origin] = network.NewLit(network.Atom(atom), false)
	}
	if merge {
		if equal := equalLiterals(free.Network, costs); equal != nil {
			r.merge(equal, costs)
		}
	}
	return r, nil
}

// equalLiterals groups the literals of plain atoms that pairs of hard clauses make equal.
// It returns nil if there are none, or if one would equal its own negation.
func equalLiterals(n *network.Network, costs network.Costs) network.Partition[network.Lit] {
	isPlain := func(l network.Lit) bool {
		from, to := n.AtomsOf(n.VariableOf(l.Atom()))
		return to-from == 1
	}
	var equal network.Partition[network.Lit]
	pairs := facts.NewTable(2)
	for clause := range n.Clauses() {
		literals := n.Clause(clause)
		if len(literals) != 2 || !costs.IsHard(n.Tally(clause)) || !isPlain(literals[0]) || !isPlain(literals[1]) {
			continue
		}
		a, b := literals[0], literals[1]
		pairs.Add([]int32{int32(a), int32(b)})
		if !pairs.Has([]int32{int32(a.Not()), int32(b.Not())}) {
			continue
		}
		if equal == nil {
			equal = network.NewPartition(network.Lit(2 * n.Atoms()))
		}
		equal.Join(a, b.Not())
		equal.Join(a.Not(), b)
		if equal.Root(a) == equal.Root(a.Not()) {
			return nil
		}
	}
	return equal
}

func (r *Reduction) merge(equal network.Partition[network.Lit], costs network.Costs) {
	old, origins := r.Network, r.Origins
	r.Network, r.Origins, r.IsMerged = network.NewNetwork(old.Tallies), nil, true
	r.Broken = old.Broken
	rootOf := func(atom network.Atom) network.Lit { return equal.Root(network.NewLit(atom, false)) }
	hasOpposite := make([]bool, old.Atoms())
	for atom := range network.Atom(old.Atoms()) {
		if root := rootOf(atom); root.Negated() {
			hasOpposite[root.Atom()] = true
		}
	}
	images := make([]network.Lit, old.Atoms())
	for v := range old.Variables() {
		from, to := old.AtomsOf(v)
		if root := rootOf(from); root.Atom() != from {
			images[from] = network.NewLit(images[root.Atom()].Atom(), root.Negated())
			continue
		}
		hint := old.Hint(v)
		if hasOpposite[from] {
			hint = network.Hint{Label: hint.Label} // an order has no groups
		}
		first := r.AddVariable(int(to-from), hint)
		for atom := from; atom < to; atom++ {
			images[atom] = network.NewLit(first+atom-from, false)
			r.Origins = append(r.Origins, origins[atom])
		}
	}
	for atom, origin := range origins {
		r.Images[origin] = images[atom]
	}
	r.addClauses(old, images, costs)
}

// PairsAsAtoms returns a network with one plain atom in place of each block of two, or nil if
// it has no such block.
func PairsAsAtoms(n *network.Network, costs network.Costs) *Reduction {
	r := &Reduction{Network: network.NewNetwork(n.Tallies), Fixed: slices.Repeat([]network.Truth{network.Unknown}, n.Atoms())}
	for v := range n.Variables() {
		from, to := n.AtomsOf(v)
		hint := n.Hint(v)
		if to-from == 2 {
			r.Images = append(r.Images, network.NewLit(network.Atom(r.Atoms()), true))
			from, hint, r.IsMerged = from+1, network.Hint{Label: hint.Label}, true
		}
		first := r.AddVariable(int(to-from), hint)
		for atom := from; atom < to; atom++ {
			r.Images = append(r.Images, network.NewLit(first+atom-from, false))
			r.Origins = append(r.Origins, atom)
		}
	}
	if !r.IsMerged {
		return nil
	}
	r.Broken = n.Broken
	r.addClauses(n, r.Images, costs)
	return r
}

// addClauses rewrites clauses, without those that always hold or repeat a hard one.
func (r *Reduction) addClauses(old *network.Network, images []network.Lit, costs network.Costs) {
	hard := map[int]*facts.Table{}
	var literals []network.Lit
	var key []int32
	for clause := range old.Clauses() {
		literals = literals[:0]
		for _, l := range old.Clause(clause) {
			literals = append(literals, images[l.Atom()]^l&1)
		}
		slices.Sort(literals)
		literals = slices.Compact(literals)
		isNeeded := true
		key = key[:0]
		for i, l := range literals {
			isNeeded = isNeeded && (i == 0 || l != literals[i-1].Not())
			key = append(key, int32(l))
		}
		if isNeeded && costs.IsHard(old.Tally(clause)) {
			if hard[len(key)] == nil {
				hard[len(key)] = facts.NewTable(len(key))
			}
			_, isNeeded = hard[len(key)].Add(key)
		}
		if isNeeded {
			r.AddClause(old.Tally(clause), literals...)
		}
	}
}

// Expand returns the state of the original network that a state of this one stands for.
func (r *Reduction) Expand(state []network.Truth) []network.Truth {
	whole := slices.Clone(r.Fixed)
	for atom, truth := range whole {
		if truth == network.Unknown {
			whole[atom] = network.TruthOf(r.Images[atom].Holds(state))
		}
	}
	return whole
}

// Marked returns which atoms stand for one that is marked in the original network. Nil gives nil.
func (r *Reduction) Marked(original []bool) []bool {
	if original == nil {
		return nil
	}
	marked := make([]bool, r.Atoms())
	for atom, isMarked := range original {
		if isMarked && r.Fixed[atom] == network.Unknown {
			marked[r.Images[atom].Atom()] = true
		}
	}
	return marked
}
