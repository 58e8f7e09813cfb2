package tables

import (
	"math"
	"strconv"

	"github.com/athanor/athanor/facts"
)

// encodeReals makes the members the numbers themselves, spelled to read back exactly.
func (c *column) encodeReals(of *constantType, r *reading, tableNeeds [2]bool) error {
	numbers, err := c.numbers(r, tableNeeds)
	if err != nil {
		return err
	}
	for id, number := range numbers {
		if math.Abs(number) > facts.MaxValue {
			return c.errorAt(int32(id), "%q in %s is past the limit of %g", c.values.Name(int32(id)), c, facts.MaxValue)
		}
	}
	of.isReal = true
	c.assign(Real, of, func(id int32, _ string) int32 {
		if math.IsNaN(numbers[id]) {
			return blank
		}
		return of.members.Add(spellNumber(numbers[id]))
	})
	return nil
}

func spellNumber(number float64) string {
	if size := math.Abs(number); size != 0 && (size < 1e-6 || size > 1e15) {
		return strconv.FormatFloat(number, 'g', -1, 64)
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}

// isReal reports whether the last of args is the value of the atom over the others.
func (p *predicate) isReal() bool { return p.args[len(p.args)-1].of.isReal }

// checkOneValue refuses two values for one link of a relation, once repeats are found.
func (p *predicate) checkOneValue() error {
	link := p.args[:len(p.args)-1]
	seen, tuple := facts.NewTable(len(link)), make([]int32, len(link))
	for row := range p.table.rows() {
		if !p.has(row) {
			continue
		}
		for i, arg := range link {
			tuple[i] = arg.cells[row]
		}
		if _, isNew := seen.Add(tuple); !isNew {
			return p.table.errorf(row, "this row repeats a link with another value of %s, but a link has one real value; merge the rows, or use tables.Number", p.args[len(link)])
		}
	}
	return nil
}
