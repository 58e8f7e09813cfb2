package tables

import (
	"slices"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/delimited"
	"github.com/athanor/athanor/internal/parallel"
)

// respellIntegers undoes what pandas and R do to a column of integers that they
// hold as floats, so that 1.0 and 1e+05 are 1 and 100000 again.
func (c *Conversion) respellIntegers() error {
	var columns []*column
	for _, t := range c.tables {
		columns = append(columns, t.columns...)
	}

	spellings := make([]delimited.Spelling, len(columns))
	parallel.Each(len(columns), func(_, i int) { spellings[i] = columns[i].spelling() })
	var keysOfText []*column
	for i, col := range columns {
		if spellings[i] == delimited.NotWhole && col.keyRank() > 1 {
			keysOfText = append(keysOfText, col)
		}
	}
	for i, col := range columns {
		if spellings[i] <= delimited.Plain || col.role == Text || col.role == Ignored {
			continue
		}
		// Among versions such as 1.0 and 1.1, the first is no integer.
		if slices.ContainsFunc(keysOfText, func(key *column) bool { return col.overlap(key.values) == 1 }) {
			continue
		}
		if spellings[i] == delimited.Float {
			col.respell()
		} else if col.namesThings() {
			return col.roundingError()
		}
	}
	return nil
}

// spelling returns the least plain spelling in a column of whole numbers.
func (c *column) spelling() delimited.Spelling {
	worst := delimited.Plain
	for id := range int32(c.values.Len()) {
		text := c.values.Name(id)
		_, spelling := delimited.Whole(text)
		if spelling == delimited.NotWhole && !isMissingWord(text) {
			return delimited.NotWhole
		}
		worst = max(worst, spelling)
	}
	return worst
}

func (c *column) respell() {
	integers := &facts.Domain{}
	c.assign(c.role, nil, func(_ int32, text string) int32 {
		digits, _ := delimited.Whole(text)
		if slices.Contains(c.table.Layout.Missing, digits) {
			return blank
		}
		return integers.Add(digits)
	})
	c.values = integers
}

// namesThings reports whether a column's choice or header says that it holds names.
func (c *column) namesThings() bool {
	return c.role == Key || c.role == Reference || c.role == "" && (c.isCode() || c.hintsAtReference())
}

func (c *column) roundingError() error {
	id := int32(slices.IndexFunc(c.values.Names(), func(text string) bool {
		_, spelling := delimited.Whole(text)
		return spelling == delimited.Rounded
	}))
	return c.errorAt(id, "%q in %s has lost digits, so different names may have become one; export the column as text, or use tables.Number or tables.Ignored",
		c.values.Name(id), c)
}
