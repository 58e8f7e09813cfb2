package tables

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/athanor/athanor/facts"
)

// maxDatabases stops a split by a column of names from filling a folder.
const maxDatabases = 100_000

// Beside the number of a database, a group is one of these.
const (
	everywhere = -1
	nowhere    = -2
)

// merge returns the group of a fact whose parts are in groups a and b.
func merge(a, b int32) int32 {
	switch {
	case a == everywhere || a == b:
		return b
	case b == everywhere:
		return a
	}
	return nowhere
}

// group returns the database of the member in a cell.
func (c *column) group(row int) int32 {
	if c.of.groups == nil || c.cells[row] == blank {
		return everywhere
	}
	return c.of.groups[c.cells[row]]
}

// group returns the database of the fact that some columns of a row give.
func (t *table) group(row int, columns []*column) int32 {
	group := int32(everywhere)
	if t.groups != nil {
		group = t.groups[row]
	}
	for _, col := range columns {
		group = merge(group, col.group(row))
	}
	return group
}

// divide makes the databases.
func (c *Conversion) divide() error {
	names, err := []string{""}, error(nil)
	switch {
	case c.options.Split != "" && c.options.Folds > 0:
		return errors.New("Options.Split and Options.Folds cannot be used together")
	case c.options.Split != "":
		names, err = c.splitByColumn()
	case c.options.Folds > 0:
		names, err = c.drawFolds()
	}
	if err != nil {
		return err
	}
	for c.spreadGroups() {
		continue
	}
	rows := make([]rowsByGroup, len(c.tables))
	for i, t := range c.tables {
		rows[i] = rowsByGroup{}
		for row := range t.rows() {
			group := t.group(row, t.subject)
			rows[i][group] = append(rows[i][group], int32(row))
		}
	}
	for group, name := range names {
		c.Databases = append(c.Databases, Database{Name: name, conversion: c, group: int32(group), rows: rows})
	}
	c.countLinks()
	return nil
}

func (c *Conversion) countLinks() {
	for _, p := range c.predicates {
		if len(p.args) < 2 || !p.args[len(p.args)-1].of.isEntity || p.truth != nil {
			continue
		}
		for row := range p.table.rows() {
			if p.has(row) {
				c.Links++
				if p.table.group(row, p.args) == nowhere {
					c.Dropped++
				}
			}
		}
	}
}

func (t *constantType) startGroups() {
	if t.groups == nil {
		t.groups = slices.Repeat([]int32{everywhere}, t.members.Len())
	}
}

func (c *Conversion) splitByColumn() ([]string, error) {
	var values facts.Domain
	for _, t := range c.tables {
		for _, col := range t.withRole(splitting) {
			if col.blanks > 0 {
				return nil, col.errorAt(blank, "%s is blank, so the row belongs to no database; fill it in, or use Options.Folds", col)
			}
			col.assign(splitting, nil, func(_ int32, text string) int32 { return values.Add(text) })
			t.groups = col.cells
			if key := t.subject[0]; !t.isRelation() {
				key.of.startGroups()
				for row, group := range t.groups {
					if member := &key.of.groups[key.cells[row]]; merge(*member, group) != nowhere {
						*member = group
					} else {
						return nil, t.errorf(row, "%s disagrees with another table; choose one, as in Options.Split %q", col, col.String())
					}
				}
			}
		}
	}
	if values.Len() > maxDatabases {
		return nil, fmt.Errorf("%s has %d values, and the limit is %d databases", c.options.Split, values.Len(), maxDatabases)
	}
	names, taken := values.Names(), nameSet{}
	for i, name := range names {
		names[i] = taken.claim(fmt.Sprintf("%.40s", strings.Map(fileNameRune, name)))
	}
	return names, nil
}

// fileNameRune keeps what is safe in a file name, a Makefile and a comma list.
func fileNameRune(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '-' {
		return r
	}
	return '_'
}

// drawFolds divides the first table's things. Each fold grows along links from
// random starts, because folds drawn one row at a time would cut most links.
func (c *Conversion) drawFolds() ([]string, error) {
	first := max(0, slices.IndexFunc(c.tables, func(t *table) bool { return !t.isRelation() }))
	of, folds := c.tables[first].subject[0].of, c.options.Folds
	size := of.members.Len()
	if folds > min(size, maxDatabases) {
		return nil, fmt.Errorf("%d folds are too many for the %d members of %s", folds, size, of.name)
	}
	of.startGroups()
	neighbours := c.neighbours(of)
	starts := rand.New(rand.NewPCG(c.options.Seed, 0)).Perm(size)
	var names []string
	for fold := range folds {
		var queue []int32
		for room := size*(fold+1)/folds - size*fold/folds; room > 0; {
			if len(queue) == 0 {
				queue, starts = append(queue, int32(starts[0])), starts[1:]
			}
			member := queue[0]
			queue = queue[1:]
			if of.groups[member] == everywhere {
				of.groups[member] = int32(fold)
				queue = append(queue, neighbours[member]...)
				room--
			}
		}
		names = append(names, strconv.Itoa(fold+1))
	}
	return names, nil
}

// neighbours lists, for each member of a type, those that share a row with it.
func (c *Conversion) neighbours(of *constantType) [][]int32 {
	neighbours := make([][]int32, of.members.Len())
	for _, t := range c.tables {
		columns := slices.DeleteFunc(slices.Clone(t.columns), func(col *column) bool { return col.of != of })
		for i := 1; i < len(columns); i++ {
			for row, a := range columns[0].cells {
				if b := columns[i].cells[row]; a != blank && b != blank {
					neighbours[a], neighbours[b] = append(neighbours[a], b), append(neighbours[b], a)
				}
			}
		}
	}
	return neighbours
}

// spreadGroups lets things follow what they refer to, as orders follow their
// customer, and reports whether it placed any. Things of other types, such as
// products, stay in every database.
func (c *Conversion) spreadGroups() (placed bool) {
	for _, t := range c.tables {
		for _, col := range t.withRole(Reference) {
			key := t.subject[0]
			if t.isRelation() || key.of.groups != nil || col.of.groups == nil {
				continue
			}
			key.of.startGroups()
			for row, member := range key.cells {
				key.of.groups[member] = col.group(row)
			}
			placed = true
		}
	}
	return placed
}
