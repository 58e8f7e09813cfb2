package tables

import (
	"slices"
	"sync/atomic"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/logic"
)

// table is a file in memory, and what has been decided about it.
type table struct {
	Source
	columns []*column
	// lines holds the line on which each row starts.
	lines []int32

	// subject holds what a row is about: the key, or a relation's references.
	subject []*column
	// groups holds each row's database, if the table has the column that splits.
	groups []int32
}

func (t *table) rows() int        { return len(t.lines) }
func (t *table) isRelation() bool { return len(t.subject) > 1 }

func (t *table) withRole(roles ...Role) []*column {
	return slices.DeleteFunc(slices.Clone(t.columns), func(col *column) bool { return !slices.Contains(roles, col.role) })
}

func (t *table) errorf(row int, format string, args ...any) error {
	return logic.Errorf(logic.Pos{File: t.Path, Line: int(t.lines[row])}, format, args...)
}

// splitting is the role of the column that Options.Split names.
const splitting Role = "split"

// blank is the number of a cell without a value.
const blank = -1

// column stores each distinct text once.
type column struct {
	table  *table
	header string
	values *facts.Domain
	// cells number the values, and once the column has a type, that type's members.
	cells  []int32
	blanks int
	// isIndex marks unnamed row numbers.
	isIndex bool

	role     Role
	typeName string
	cuts     []float64
	heldOut  bool
	of       *constantType
	// predicate is nil for a key.
	predicate *predicate
}

func (c *column) String() string { return c.table.Name() + "." + c.header }

func (c *column) isUnique() bool { return c.values.Len() == len(c.cells) }

// every reports whether all of the column's texts pass a test, which may run on many cores at once.
func (c *column) every(test func(text string) bool) bool {
	var fails atomic.Bool
	parallel.Ranges(c.values.Len(), func(from, to int) {
		for id := from; id < to && !fails.Load(); id++ {
			if !test(c.values.Name(int32(id))) {
				fails.Store(true)
			}
		}
	})
	return !fails.Load()
}

// errorAt reports a mistake at the first cell that holds a value.
func (c *column) errorAt(value int32, format string, args ...any) error {
	return c.table.errorf(slices.Index(c.cells, value), format, args...)
}

// assign gives the column its type. member says which member a text stands
// for, or blank.
func (c *column) assign(role Role, of *constantType, member func(value int32, text string) int32) {
	members := make([]int32, c.values.Len())
	for id := range int32(len(members)) {
		members[id] = member(id, c.values.Name(id))
	}
	var blanks atomic.Int64
	parallel.Ranges(len(c.cells), func(from, to int) {
		own := 0
		for row := from; row < to; row++ {
			if c.cells[row] != blank {
				c.cells[row] = members[c.cells[row]]
			}
			if c.cells[row] == blank {
				own++
			}
		}
		blanks.Add(int64(own))
	})
	c.role, c.of, c.blanks = role, of, int(blanks.Load())
}

// constantType is a type of the model. Its members are cell texts.
type constantType struct {
	name    string
	members *facts.Domain
	// isEntity marks the type of a key or a reference. Its members differ from
	// one database to the next, so declarations do not list them.
	isEntity bool
	// isReal says that the members are numbers, which are values and no constants.
	isReal bool
	// key is nil if no table lists the members.
	key *column
	// groups holds each member's database. It is nil if they are in all.
	groups []int32
	// constants holds the members as they are written.
	constants []string
}

func (c *Conversion) addType(name string, members *facts.Domain) *constantType {
	t := &constantType{name: c.typeNames.claim(name), members: members}
	c.types = append(c.types, t)
	return t
}
