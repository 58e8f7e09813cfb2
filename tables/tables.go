// Package tables turns CSV tables into declarations and databases.
//
// Convert reads the tables and gives each column a role. A key column names the
// members of a type, and columns that share its values refer to them. A yes/no
// column is a predicate, a category is a "!" block, and a number is a block of
// quantile bins. A table without a key, but with two references, is a relation.
//
// A blank cell is missing, not false. It leaves its block without a true atom,
// so a yes/no column with blanks becomes a block of two values. References,
// texts and the columns of a relation are no blocks: there a blank means that there
// is none, and a warning says so.
package tables

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/progress"
)

// Role is what a column becomes.
type Role string

// The roles of a column.
const (
	Key       Role = "key"       // names the rows, and so makes a type
	Reference Role = "reference" // names members of a type
	YesNo     Role = "yes/no"    // a predicate that is true or false
	Category  Role = "category"  // a block with one value for each text
	Number    Role = "number"    // a block with one value for each bin
	Real      Role = "real"      // a predicate whose facts have the numbers as their values
	Text      Role = "text"      // a predicate that is no block
	Ignored   Role = "ignored"
)

// Choice overrides what Convert would choose.
type Choice struct {
	// Column is a header, or a table's name, a period and a header. Case is ignored.
	Column string
	Role   Role
	// Type names the type of a Key or a Reference. It may be empty.
	Type string
	// Cuts lists where the bins of a Number start, apart from the lowest.
	Cuts []float64
}

// Layout says how a file is written. What is left zero is recognised, or else
// is an error.
type Layout struct {
	Separator rune
	// Decimal is the decimal mark, '.' or ','.
	Decimal rune
	// Header is the line of the column names, or NoHeader.
	Header int
	// Footer is the number of rows to drop from the end, or NoFooter.
	Footer int
	// Encoding is a name such as windows-1252. The default is UTF-8.
	Encoding string
	// Missing lists texts that stand for a blank cell.
	Missing []string
	// Ragged fills short rows with blank cells.
	Ragged bool
	// LazyQuotes allows quotation marks that are not doubled.
	LazyQuotes bool
}

// NoHeader and NoFooter say that every row is data, however it looks.
const (
	NoHeader = -1
	NoFooter = -1
)

// Source is a file to convert.
type Source struct {
	Path   string
	Layout Layout
}

// Name returns the name of the table: that of the file, without extensions.
// Standard input is the table "rows".
func (s Source) Name() string {
	if s.Path == files.Stdin {
		return "rows"
	}
	name, _ := files.SplitEnding(filepath.Base(s.Path))
	return name
}

// DefaultBins gives quartiles.
const DefaultBins = 4

// Options adjusts Convert. The zero value chooses everything and makes one database.
type Options struct {
	Choices []Choice
	// Bins is the number of quantile bins. Zero means DefaultBins.
	Bins int
	// Split names a column, and asks for a database for each of its values.
	Split string
	// Folds asks for that many databases of equal size, drawn with Seed.
	Folds int
	Seed  uint64
	// HoldOut names the columns that Database.WriteEvidence leaves out.
	HoldOut []string
	Log     progress.Log
}

// Conversion is a set of tables, ready to be written.
type Conversion struct {
	// Databases has one member, unless the options ask for a split.
	Databases []Database
	// Links counts the facts that join two members, and Dropped those among
	// them that would join two databases.
	Links, Dropped int

	options        Options
	tables         []*table
	types          []*constantType
	predicates     []*predicate
	typeNames      nameSet
	predicateNames nameSet
}

// Convert reads tables and chooses their declarations.
func Convert(ctx context.Context, sources []Source, options Options) (*Conversion, error) {
	if options.Bins == 0 {
		options.Bins = DefaultBins
	}
	c := &Conversion{options: options, tables: make([]*table, len(sources)), typeNames: reservedTypeNames(), predicateNames: nameSet{}}
	paths := map[string]string{}
	for _, source := range sources {
		name := strings.ToLower(source.Name())
		if other, taken := paths[name]; taken {
			return nil, fmt.Errorf("%s and %s would both be the table %s; rename one", other, source.Path, source.Name())
		}
		paths[name] = source.Path
	}
	if err := parallel.Try(ctx, len(sources), func(_, i int) (err error) {
		c.tables[i], err = readTable(ctx, sources[i], options.Log)
		return err
	}); err != nil {
		return nil, err
	}
	for _, step := range []func() error{c.applyChoices, c.respellIntegers, c.findKeys, c.findReferences, c.encodeValues, c.declare, c.divide} {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := step(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// listedColumns shows every column of most tables in a message.
const listedColumns = 30

// find returns the columns that a user's name stands for.
func (c *Conversion) find(name string) ([]*column, error) {
	var found []*column
	var all []string
	for _, t := range c.tables {
		for _, col := range t.columns {
			if strings.EqualFold(name, col.header) || strings.EqualFold(name, col.String()) {
				found = append(found, col)
			}
			all = append(all, col.String())
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("no column is named %q; the columns are %s", name, progress.AtMost(listedColumns, all))
	}
	return found, nil
}

func (c *Conversion) applyChoices() error {
	for _, choice := range c.options.Choices {
		columns, err := c.find(choice.Column)
		if err != nil {
			return err
		}
		for _, col := range columns {
			if col.role != "" && col.role != choice.Role {
				return fmt.Errorf("%s cannot have both the roles %s and %s", col, col.role, choice.Role)
			}
			col.role, col.typeName = choice.Role, choice.Type
			col.cuts = append(col.cuts, choice.Cuts...)
		}
	}
	for _, name := range c.options.HoldOut {
		columns, err := c.find(name)
		if err != nil {
			return err
		}
		for _, col := range columns {
			col.heldOut = true
		}
	}
	if c.options.Split == "" {
		return nil
	}
	columns, err := c.find(c.options.Split)
	for _, col := range columns {
		col.role = splitting
	}
	return err
}
