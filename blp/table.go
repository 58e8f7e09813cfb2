package blp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/memory"
)

const (
	// sumTolerance lets a third be written with six digits.
	sumTolerance = 1e-5
	// roundingNoise is the error in a sum that rescaling could not remove.
	roundingNoise = 1e-11
	// smallTable is the most rows that need no look at the free memory.
	smallTable  = 1000
	bytesPerRow = 200
)

// setRows fills a clause's table. Of the rows that match, the first counts.
func (r *reader) setRows(c *Clause, node *clauseNode) error {
	name, table := node.Head.Name, node.Table
	parents, sizes := c.Parents(Discrete), c.ParentSizes()
	count := facts.CountTuples(sizes)
	if count*float64(max(1, len(c.Head.Pred.States))) > maxTableCells {
		return r.errorf(name, "the table of %s has more than the limit of %d cells", c.Head, maxTableCells)
	}
	if table == nil {
		return nil
	}
	if count > smallTable {
		if err := memory.Check(count*bytesPerRow, "the table at %s", c.Pos); err != nil {
			return err
		}
	}
	c.Fixed, c.Rows = table.Fixed, make([]Row, int(count))
	if table.Only != nil {
		if len(parents) > 0 {
			return r.errorf(token{Pos: table.Only.Pos}, "%s has the parent %s, so it needs a table with a row for each state, as in {%s: …; …}",
				c.Head, parents[0], rowLabel(parents, make([]int32, len(parents))))
		}
		var err error
		c.Rows[0], err = r.distribution(c, table.Only)
		return err
	}
	filled := make([]bool, len(c.Rows))
	for _, line := range table.Rows {
		first := line.States[0].Name
		if len(line.States) != len(parents) {
			return r.errorf(first, "the row has %d states, but the body has %d discrete parents", len(line.States), len(parents))
		}
		states, spans, err := r.rowPattern(parents, line.States)
		if err != nil {
			return err
		}
		row, err := r.distribution(c, line.Distribution)
		if err != nil {
			return err
		}
		used := false
		tuple := make([]int32, len(states))
		for offsets := range facts.Tuples(spans) {
			for i := range tuple {
				tuple[i] = states[i] + offsets[i]
			}
			if at := facts.Rank(tuple, sizes); !filled[at] {
				c.Rows[at], filled[at], used = row, true, true
			}
		}
		if !used {
			return r.errorf(first, "the rows above already cover this one")
		}
	}
	if at := slices.Index(filled, false); at >= 0 {
		return r.errorf(name, "the table of %s has no row for %s", c.Head, rowLabel(parents, facts.Unrank(make([]int32, len(sizes)), at, sizes)))
	}
	return nil
}

// rowPattern returns, for each parent, the first state that a row matches and
// the number of them.
func (r *reader) rowPattern(parents []Atom, nodes []*termNode) (states, spans []int32, err error) {
	for i, node := range nodes {
		state, span := 0.0, len(parents[i].Pred.States)
		if len(node.Args) > 0 {
			return nil, nil, r.errorf(node.Name, "expected a state of %s", parents[i])
		}
		if node.Name.Value != Anonymous {
			state, err = parents[i].Pred.value(textOf(node.Name))
			if err != nil {
				return nil, nil, r.errorf(node.Name, "%v", err)
			}
			span = 1
		}
		states, spans = append(states, int32(state)), append(spans, int32(span))
	}
	return states, spans, nil
}

func (r *reader) probability(t token) (float64, error) {
	p, err := parseNumber(t.Value)
	if err != nil || p < 0 || p > 1 {
		return 0, r.errorf(t, "a probability lies between 0 and 1, and %s does not", t.Value)
	}
	return math.Abs(p), nil
}

func (r *reader) distribution(c *Clause, node *distributionNode) (Row, error) {
	head, at := c.Head.Pred, token{Pos: node.Pos}
	switch {
	case head.Kind == Real && node.Mean == nil:
		return Row{}, r.errorf(at, "%s is real, so it needs normal(MEAN, VARIANCE)", head.Name)
	case head.Kind == Real:
		return r.normal(c, node)
	case present(node.True) && head.IsBoolean():
		p, err := r.probability(node.True)
		return Row{P: []float64{p, 1 - p}}, err
	case node.Entries == nil || !present(node.Entries[0].State) && len(node.Entries) != len(head.States):
		return Row{}, r.errorf(at, "%s needs a list in [ ] with a probability for each of %s", head.Name, stateList(head.States))
	}
	row, given := make([]float64, len(head.States)), make([]bool, len(head.States))
	for state, entry := range node.Entries {
		if present(entry.State) != present(node.Entries[0].State) {
			return Row{}, r.errorf(entry.P, "name the state of every probability in the list, or of none")
		}
		if present(entry.State) {
			value, err := head.value(textOf(entry.State))
			if err != nil {
				return Row{}, r.errorf(entry.State, "%v", err)
			}
			state = int(value)
			if given[state] {
				return Row{}, r.errorf(entry.State, "%s is listed twice", entry.State.Value)
			}
		}
		p, err := r.probability(entry.P)
		if err != nil {
			return Row{}, err
		}
		row[state], given[state] = p, true
	}
	sum := floats.Sum(row)
	if math.Abs(sum-1) > sumTolerance {
		return Row{}, r.errorf(at, "the probabilities of %s sum to %.6g, not 1", c.Head, sum)
	}
	if math.Abs(sum-1) > roundingNoise {
		for i := range row {
			row[i] /= sum
		}
	}
	return Row{P: row}, nil
}

func (r *reader) normal(c *Clause, node *distributionNode) (row Row, err error) {
	parents := c.Parents(Real)
	row.Weights = make([]float64, len(parents))
	row.Variance, err = parseNumber(node.Variance.Value)
	if err != nil || row.Variance < 1/MaxMagnitude {
		return row, r.errorf(node.Variance, "a variance lies between %g and %g", 1/MaxMagnitude, MaxMagnitude)
	}
	for _, summand := range node.Mean {
		amount, parent := 1.0, summand.Alone
		if present(summand.Number) {
			amount, err = parseNumber(summand.Number.Value)
			if err != nil {
				return row, r.errorf(summand.Number, "%v", err)
			}
			parent = summand.Times
		}
		if summand.Sign.Value == "-" {
			amount = -amount
		}
		total := &row.Intercept
		if parent != nil {
			atom, err := r.atom(parent)
			if err != nil {
				return row, err
			}
			same := func(a Atom) bool { return a.String() == atom.String() }
			at := slices.IndexFunc(parents, same)
			if at < 0 || slices.ContainsFunc(parents[at+1:], same) {
				return row, r.errorf(parent.Name, "%s must be a real atom that the body has once", atom)
			}
			total = &row.Weights[at]
		}
		*total += amount
		if math.Abs(*total) > MaxMagnitude {
			return row, r.errorf(token{Pos: node.Pos}, "the mean passes %g", MaxMagnitude)
		}
	}
	return row, nil
}
