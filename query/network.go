package query

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/athanor/athanor/internal/engine/exact"
	"github.com/athanor/athanor/internal/engine/network"
	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/parser"
)

// Network is the ground clauses that bear on a model's queries. In each of its written
// forms, a state has the cost that Result.Cost gives it.
type Network struct {
	p *problem
	// constant is what a state costs beyond the weights of its false clauses.
	constant float64
}

// Ground returns the network of a model's queries, and infers nothing.
func Ground(ctx context.Context, m *model.Model, options Options) (*Network, error) {
	p, err := newProblem(ctx, m, options)
	if err == nil {
		err = p.ground(ctx, true)
	}
	if err != nil {
		return nil, err
	}
	// No clause holds in a state that knows nothing, so they can all be taken off again.
	blank := slices.Repeat([]network.Truth{network.Unknown}, p.Atoms())
	open, broken := p.Groundings(blank, len(p.weights))
	counts := make([]float64, p.Tallies.Len())
	p.CountFalse(counts, blank, -1)
	p.Tallies.Combine(broken, counts)
	return &Network{p, p.cost(open, broken)}, nil
}

// leastCost is the constant where a clause of negative weight costs when it is true.
func (n *Network) leastCost() float64 {
	least := n.constant
	for clause := range n.p.Clauses() {
		least += min(0, n.p.costs[n.p.Tally(clause)])
	}
	if math.Abs(least) < 1e-12*(1+n.constant) {
		return 0
	}
	return least
}

// eachBlock visits the atoms of which exactly one is true.
func (n *Network) eachBlock(visit func(literals []network.Lit)) {
	for v := range n.p.Variables() {
		var literals []network.Lit
		for atom, to := n.p.AtomsOf(v); atom < to; atom++ {
			literals = append(literals, network.NewLit(atom, false))
		}
		if len(literals) > 1 {
			visit(literals)
		}
	}
}

// WriteText writes each clause with its total weight. Comments give the cost that all
// states share, unless it is 0, and the blocks.
func (n *Network) WriteText(w io.Writer) error {
	p, out := n.p, bufio.NewWriter(w)
	if least := n.leastCost(); least != 0 {
		fmt.Fprintf(out, "// constant cost: %.10g\n", least)
	}
	n.eachBlock(func(literals []network.Lit) { fmt.Fprintf(out, "// exactly one: %s\n", p.spell(literals)) })
	for clause := range p.Clauses() {
		if text, tally := p.spell(p.Clause(clause)), p.Tally(clause); p.costs.IsHard(tally) {
			fmt.Fprintf(out, "%s.\n", text)
		} else {
			fmt.Fprintf(out, "%s  %s\n", parser.FormatNumber(p.costs[tally]), text)
		}
	}
	return out.Flush()
}

// eachPositiveClause visits clauses that say the same without blocks or negative costs.
// They may use one atom after the network's.
func (n *Network) eachPositiveClause(visit func(cost float64, literals ...network.Lit)) {
	hard := math.Inf(1)
	if least := n.leastCost(); least > 0 {
		never := network.NewLit(network.Atom(n.p.Atoms()), false)
		visit(hard, never.Not())
		visit(least, never)
	}
	n.eachBlock(func(literals []network.Lit) {
		visit(hard, literals...)
		for i, a := range literals {
			for _, b := range literals[:i] {
				visit(hard, b.Not(), a.Not())
			}
		}
	})
	for clause := range n.p.Clauses() {
		literals, cost := n.p.Clause(clause), n.p.costs[n.p.Tally(clause)]
		if cost > 0 {
			visit(cost, literals...)
			continue
		}
		// A true clause has exactly one first true literal.
		for i, l := range literals {
			visit(-cost, append(slices.Clone(literals[:i]), l.Not())...)
		}
	}
}

// wcnfScale turns costs into the whole numbers of a WCNF file.
const wcnfScale = 1e6

// WriteWCNF writes the network for MaxSAT solvers, with costs in millionths. Comments
// name the variables.
func (n *Network) WriteWCNF(w io.Writer) error {
	clauses, top := 0, 1.0
	n.eachPositiveClause(func(cost float64, _ ...network.Lit) {
		if weight := math.Round(cost * wcnfScale); weight > 0 {
			clauses++
			if !math.IsInf(weight, 1) {
				top += weight
			}
		}
	})
	if top > 1<<53 {
		return errors.New("the weights are too large for the whole numbers of WCNF")
	}
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "c cost = weight / %.0f + %.10g\n", wcnfScale, min(0, n.leastCost()))
	for atom := range network.Atom(n.p.Atoms()) {
		fmt.Fprintf(out, "c %d %s\n", atom+1, n.p.atomName(atom))
	}
	fmt.Fprintf(out, "p wcnf %d %d %.0f\n", n.p.Atoms()+1, clauses, top)
	n.eachPositiveClause(func(cost float64, literals ...network.Lit) {
		weight := min(top, math.Round(cost*wcnfScale))
		if weight == 0 {
			return
		}
		fmt.Fprintf(out, "%.0f", weight)
		for _, l := range literals {
			fmt.Fprintf(out, " %d", int(l.Atom()+1)*(2*int(l.Satisfying())-1))
		}
		fmt.Fprintln(out, " 0")
	})
	return out.Flush()
}

// WriteUAI writes the network as a Markov network in the format of the UAI competitions,
// in which a state weighs exp(-cost). A block is one variable. Long clauses add variables
// after those that WriteUAINames names.
func (n *Network) WriteUAI(w io.Writer) error {
	tables := exact.NewTables(n.p.Network, math.MaxInt, math.MaxInt)
	if err := memory.Check(8*float64(tables.Cells()), "the tables of %d clauses", n.p.Clauses()); err != nil {
		return err
	}
	g, logs, shift := &tables.Graph, tables.Logs(n.p.costs), -n.constant
	// Some readers want every variable in a factor.
	for v := range int32(g.Variables()) {
		g.AddFactor(v)
		logs = append(logs, make([]float64, g.Size(v))...)
	}
	var factors [][]float64
	for f := range g.Factors() {
		cells := int(g.Cells(g.Scope(f)))
		factors = append(factors, logs[:cells])
		logs = logs[cells:]
		shift += peak(factors[f])
	}
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "MARKOV\n%d\n", g.Variables())
	for v := range int32(g.Variables()) {
		fmt.Fprint(out, g.Size(v), " ")
	}
	fmt.Fprintf(out, "\n%d\n", g.Factors())
	for f := range g.Factors() {
		fmt.Fprintln(out, len(g.Scope(f)), strings.Trim(fmt.Sprint(g.Scope(f)), "[]"))
	}
	for _, table := range factors {
		// The factors share the constant, whose weight alone may be too small for a number.
		offset := shift/float64(len(factors)) - peak(table)
		fmt.Fprintf(out, "\n%d\n", len(table))
		for _, x := range table {
			const maxExponent = 700
			if math.Abs(x+offset) > maxExponent && !math.IsInf(x, -1) {
				return fmt.Errorf("UAI holds exp(weight), so weights beyond about %d do not fit; WCNF takes them", maxExponent)
			}
			fmt.Fprint(out, strconv.FormatFloat(math.Exp(x+offset), 'g', -1, 64), " ")
		}
		fmt.Fprintln(out)
	}
	return out.Flush()
}

// peak returns the largest logarithm, or 0 if all cells are forbidden.
func peak(table []float64) float64 {
	if top := slices.Max(table); !math.IsInf(top, -1) {
		return top
	}
	return 0
}

// WriteUAINames writes a line for each atom: its variable in WriteUAI, the value that
// makes it true, and its name.
func (n *Network) WriteUAINames(w io.Writer) error {
	out := bufio.NewWriter(w)
	for v := range n.p.Variables() {
		from, to := n.p.AtomsOf(v)
		for atom := from; atom < to; atom++ {
			value := atom - from
			if to-from == 1 {
				value = 1
			}
			fmt.Fprintln(out, v, value, n.p.atomName(atom))
		}
	}
	return out.Flush()
}
