package bayes

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/athanor/athanor/blp"
	"github.com/athanor/athanor/facts"
)

// Tally holds the expected statistics of one clause, row after row.
type Tally struct {
	// Sums has Width numbers for each row. For a discrete head they count the
	// groundings that gave each state. For a real head they are the matrix of the
	// sums of products of (1, head, real parents), each less its centre.
	Sums  []float64
	Width int
	// Centres holds a typical value of the head and of each real parent, so that
	// the products keep their digits.
	Centres []float64
}

// NewTally returns the empty tally of a Bayesian clause. The centres are indexed
// by predicate.
func NewTally(c *blp.Clause, centres []float64) *Tally {
	t := &Tally{Width: len(c.Head.Pred.States)}
	if c.Head.Pred.Kind == blp.Real {
		for _, a := range append([]blp.Atom{c.Head}, c.Parents(blp.Real)...) {
			t.Centres = append(t.Centres, centres[a.Pred.ID])
		}
		t.Width = (1 + len(t.Centres)) * (1 + len(t.Centres))
	}
	t.Sums = make([]float64, t.Width*int(facts.CountTuples(c.ParentSizes())))
	return t
}

// Row returns the sums of one row.
func (t *Tally) Row(row int) []float64 { return t.Sums[row*t.Width:][:t.Width] }

// add counts one grounding of a real head, given its operands' moments.
func (t *Tally) add(row int, weight float64, mean func(i int) float64, covariance func(i, j int) float64) {
	sums, n := t.Row(row), 1+len(t.Centres)
	sums[0] += weight
	for i, centre := range t.Centres {
		x := mean(i) - centre
		sums[1+i] += weight * x
		sums[(1+i)*n] += weight * x
		for j, other := range t.Centres {
			sums[(1+i)*n+1+j] += weight * (x*(mean(j)-other) + covariance(i, j))
		}
	}
}

// Count adds to the tallies every grounding whose head and parents are observed,
// as if the grounding alone had given the head its value.
func (n *Network) Count(tallies map[*blp.Clause]*Tally) {
	for v := range n.Nodes {
		node := &n.Nodes[v]
		for _, c := range node.Causes {
			complete, row := node.Observed, 0
			for _, p := range c.Discrete {
				complete = complete && n.Nodes[p].Observed
				row = row*len(n.Nodes[p].Pred.States) + int(n.Nodes[p].Value)
			}
			values := []float64{node.Value}
			for _, p := range c.Real {
				complete = complete && n.Nodes[p].Observed
				values = append(values, n.Nodes[p].Value)
			}
			switch {
			case !complete:
			case node.Pred.Kind == blp.Real:
				tallies[c.Clause].add(row, 1, func(i int) float64 { return values[i] }, func(int, int) float64 { return 0 })
			default:
				tallies[c.Clause].Row(row)[int(node.Value)]++
			}
		}
	}
}

// Likelihood is the probability of the evidence in some networks, as a function
// of their clauses' rows.
type Likelihood struct {
	terms []term
	evaluator
}

// term is a piece, and the number of pieces that equal it.
type term struct {
	*circuit
	copies float64
}

// NewLikelihood prepares networks whose clauses all have rows. It fails if the
// evidence is impossible under those, or if a piece is too wide to be exact.
func NewLikelihood(ctx context.Context, networks []*Network) (*Likelihood, error) {
	l := &Likelihood{}
	known, clauses := map[string]int{}, map[*blp.Clause]int{}
	var key []byte
	for _, n := range networks {
		c := n.newCompiler()
		for _, piece := range c.pieces() {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			k := c.compile(piece)
			if k != nil && len(k.blocks) == 0 {
				key = k.appendKey(key[:0], clauses)
				if at, found := known[string(key)]; found {
					l.terms[at].copies++
					continue
				}
				known[string(key)] = len(l.terms)
			}
			if !k.prepare() {
				return nil, fmt.Errorf("the missing values around %s are too entangled: summing them out passes the limit of %d table cells",
					n.Atom(piece[len(piece)-1]), maxCells)
			}
			if err := c.check(piece, l.sum(k)); err != nil {
				return nil, err
			}
			l.terms = append(l.terms, term{k, 1})
		}
	}
	return l, nil
}

// appendKey appends what equal circuits share, numbering clauses as it meets them.
func (k *circuit) appendKey(key []byte, clauses map[*blp.Clause]int) []byte {
	for _, l := range k.links {
		number, found := clauses[l.clause]
		if !found {
			number = len(clauses)
			clauses[l.clause] = number
		}
		for _, x := range []int32{int32(number), l.position, int32(l.previous), int32(l.result)} {
			key = binary.AppendVarint(key, int64(x))
		}
		for _, p := range l.parents {
			key = binary.AppendVarint(key, int64(p.Arg))
		}
	}
	return key
}

// Evaluate returns the logarithm of the likelihood under the clauses' present
// rows, and adds the expected statistics to their tallies.
//
// Each grounding has a hidden copy of its head. Where the copy cannot affect the
// head it is left uncounted, since it adds nothing to the gradient.
func (l *Likelihood) Evaluate(tallies map[*blp.Clause]*Tally) float64 {
	total := 0.0
	for _, t := range l.terms {
		total += t.copies * l.sum(t.circuit)
		l.solver.Distribute()
		for f := range t.links {
			link, beliefs := &t.links[f], l.solver.Belief(f)
			tally := tallies[link.clause]
			l.cells(&t.graph, f, func(cell int) {
				if beliefs[cell] == 0 {
					return
				}
				row, state := link.row(l.states), link.result.Value(l.states)
				kept, draws := link.mixture(l.states)
				drawn := draws * link.clause.Rows[row].P[state]
				tally.Row(row)[state] += t.copies * beliefs[cell] * drawn / (kept + drawn)
			})
		}
		for at, b := range t.blocks {
			l.components(t.circuit, at, func(share float64) {
				for m := range b.members {
					e, _ := b.members[m].chosen(l.states)
					tallies[e.clause].add(e.row(l.states), share,
						func(i int) float64 { return b.expected(e.operands[i]) },
						func(i, j int) float64 { return b.covariance(e.operands[i], e.operands[j]) })
				}
			})
		}
	}
	return total
}
