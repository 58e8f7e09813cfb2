package tables

import (
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/internal/parallel"
)

const (
	// maxLabels is the number of distinct texts beyond which a column that
	// rarely repeats is free text, such as names, and no category.
	maxLabels = 100
	// fewGrades is how many distinct texts a scale such as 1, 2, 3, 4+ may have.
	fewGrades = 6
	// mostlyNumbers is the share of numbers that makes other texts in their
	// column a likely mistake.
	mostlyNumbers = 0.8
)

// truthWords pairs the words for no and yes.
var truthWords = [][2]string{
	{"no", "yes"}, {"false", "true"}, {"0", "1"}, {"n", "y"}, {"f", "t"},
	{"nein", "ja"}, {"falsch", "wahr"}, {"non", "oui"}, {"faux", "vrai"}, {"no", "sí"}, {"falso", "verdadero"},
}

// truthOf returns 0 for a word for no, and 1 for a word for yes.
func truthOf(text string) (truth int32, ok bool) {
	for _, pair := range truthWords {
		for truth, word := range pair {
			if strings.EqualFold(text, word) {
				return int32(truth), true
			}
		}
	}
	return blank, false
}

// missingWords are what programs write for a missing value. They are blank
// among numbers, truth values and references. In a category, NA may be Namibia.
var missingWords = []string{"NA", "N/A", "#N/A", "NaN", "null", "None", `\N`, "?", "-", "–", "—", "."}

func isMissingWord(text string) bool {
	return len(text) <= len("null") && slices.ContainsFunc(missingWords, func(word string) bool { return strings.EqualFold(text, word) })
}

func (c *column) isYesNo() bool {
	if !c.every(func(text string) bool {
		_, ok := truthOf(text)
		return ok || isMissingWord(text)
	}) {
		return false
	}
	var seen [2]bool
	var spelledOut bool
	for _, text := range c.values.Names() {
		if truth, ok := truthOf(text); ok {
			seen[truth], spelledOut = true, spelledOut || len(text) > 1
		}
	}
	return spelledOut || seen[0] && seen[1] // F alone may be a sex, and 1 a count
}

// codeWords end the header of a column whose digits are no quantity.
var codeWords = []string{"code", "zip", "zipcode", "postcode", "plz", "phone"}

func (c *column) isCode() bool {
	parts, isIdentifier := c.stem()
	return isIdentifier || len(parts) > 0 && slices.Contains(codeWords, parts[len(parts)-1]) ||
		!c.every(func(text string) bool { return !hasLeadingZero(text) })
}

// encodeValues gives a role and a type to each column that is no key or reference.
func (c *Conversion) encodeValues() error {
	for _, t := range c.tables {
		columns := t.withRole("", YesNo, Category, Number, Real, Text)
		readings := make([]*reading, len(columns))
		parallel.Each(len(columns), func(_, i int) {
			if col := columns[i]; col.role == Number || col.role == Real || col.role == "" && !col.isYesNo() && !col.isCode() {
				readings[i] = col.readNumbers()
			}
		})
		var needs [2]bool
		for _, r := range readings {
			for mark := range needs {
				needs[mark] = needs[mark] || r != nil && r.stray == blank && r.needs[mark] != blank
			}
		}
		for i, col := range columns {
			if err := c.encode(col, readings[i], needs); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *Conversion) encode(col *column, r *reading, tableNeeds [2]bool) error {
	role := col.role
	if role == "" {
		role = c.guessRole(col, r)
	}
	name := typeName(words(col.header))
	if c.typeNames[strings.ToLower(name)] {
		name = typeName(append(tableWords(col.table), words(col.header)...))
	}
	of := c.addType(name, &facts.Domain{})
	switch role {
	case YesNo:
		return col.encodeTruth(of)
	case Real:
		return col.encodeReals(of, r, tableNeeds)
	case Number:
		return col.encodeBins(of, r, tableNeeds, c.options.Bins)
	}
	numeric := r != nil && r.stray == blank && r.numbers > 0
	of.members = col.values
	if numeric {
		of.members = &facts.Domain{}
	}
	col.assign(role, of, func(id int32, text string) int32 {
		switch {
		case numeric && isMissingWord(text):
			return blank
		case numeric:
			return of.members.Add(text)
		case isMissingWord(text) && !strings.EqualFold(text, "none"):
			c.options.Log.Warnf("%s: %q is kept as a value; if it stands for a blank, add Layout.Missing %q", col, text, text)
		}
		return id
	})
	if role == Category {
		c.warnOfSpellings(col)
	}
	return nil
}

func (c *Conversion) guessRole(col *column, r *reading) Role {
	distinct := col.values.Len()
	switch {
	case col.isYesNo():
		return YesNo
	case r != nil && r.stray == blank && r.numbers > c.options.Bins:
		return Number
	case r != nil && r.stray != blank && distinct > fewGrades && float64(r.numbers) >= mostlyNumbers*float64(distinct):
		return Number // which reports the stray text
	case distinct > maxLabels && 2*distinct > len(col.cells)-col.blanks:
		return Text
	}
	return Category
}

// warnOfSpellings points out values that differ only in case.
func (c *Conversion) warnOfSpellings(col *column) {
	seen := map[string]string{}
	for _, text := range col.of.members.Names() {
		folded := strings.ToLower(text)
		if other, found := seen[folded]; found {
			c.options.Log.Warnf("%s: %q and %q are different values", col, other, text)
			return
		}
		seen[folded] = text
	}
}

// encodeTruth makes member 0 the word for no and member 1 that for yes, each as
// the column first spells it.
func (c *column) encodeTruth(of *constantType) error {
	spellings := [2]string{"No", "Yes"}
	for id := int32(c.values.Len()) - 1; id >= 0; id-- {
		text := c.values.Name(id)
		if truth, ok := truthOf(text); ok {
			spellings[truth] = text
		} else if !isMissingWord(text) {
			return c.errorAt(id, "%q in %s is neither yes nor no; use tables.Category, or Layout.Missing %q", text, c, text)
		}
	}
	of.members.Add(spellings[0])
	of.members.Add(spellings[1])
	c.assign(YesNo, of, func(_ int32, text string) int32 {
		truth, _ := truthOf(text)
		return truth
	})
	return nil
}

// numbers returns the number of each distinct text, or NaN for a missing one.
func (c *column) numbers(r *reading, tableNeeds [2]bool) ([]float64, error) {
	if r.stray != blank {
		text := c.values.Name(r.stray)
		return nil, c.errorAt(r.stray, "%q is not a number like the rest of %s; use Layout.Missing %q, or tables.Category %q", text, c, text, c.String())
	}
	mark, err := c.chooseMark(r, tableNeeds)
	if err != nil {
		return nil, err
	}
	return r.byMark[mark], nil
}

func (c *column) encodeBins(of *constantType, r *reading, tableNeeds [2]bool, bins int) error {
	numbers, err := c.numbers(r, tableNeeds)
	if err != nil {
		return err
	}
	if c.cuts == nil {
		c.cuts = c.quantiles(numbers, bins)
	}
	slices.Sort(c.cuts)
	c.cuts = slices.Compact(c.cuts)
	for _, name := range binNames(c.cuts) {
		of.members.Add(name)
	}
	c.assign(Number, of, func(id int32, _ string) int32 {
		if math.IsNaN(numbers[id]) {
			return blank
		}
		return int32(sort.Search(len(c.cuts), func(i int) bool { return c.cuts[i] > numbers[id] }))
	})
	return nil
}
