package hdt

import (
	"bytes"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/athanor/athanor/graph/term"
)

// dictionary numbers terms. Subjects and objects both start with the shared
// section, so above its count an equal number means different terms.
type dictionary struct {
	sections [3][]*section // by role
	// suffixFirst is set if literals are stored as @en"text".
	suffixFirst bool
}

const (
	dictionaryPart = "the dictionary"
	// The sections of a dictionaryMult whose terms are stored whole.
	untypedSection  = "NO_DATATYPE"
	languageSection = "<" + term.RDF + "langString>"
)

var stringSuffix = []byte(term.StringSuffix)

func (d *dictionary) read(c *cursor) {
	format := c.control(blockDictionary, dictionaryPart).format
	if format != formatFour && format != formatPsfc && format != formatMult {
		c.unsupported("dictionary", format)
	}
	d.suffixFirst = format == formatPsfc
	shared := c.section()
	d.sections[Subject] = []*section{shared, c.section()}
	d.sections[Predicate] = []*section{c.section()}
	d.sections[Object] = []*section{shared}

	datatypes := []string{untypedSection}
	if format == formatMult {
		datatypes = c.datatypes()
	}
	for _, datatype := range datatypes {
		s := c.section()
		if c.err != nil {
			return
		}
		if datatype != untypedSection && datatype != languageSection {
			s.datatype = "^^" + datatype
		}
		d.sections[Object] = append(d.sections[Object], s)
	}
}

// datatypes reads the names of the sections of a dictionaryMult.
func (c *cursor) datatypes() (names []string) {
	number := c.number
	// hdt-java 3.0.0 to 3.0.5 wrote the count and the lengths as plain bytes. A
	// variable-length number would have set the top bit of one of the first two.
	if start := c.data[c.at:]; len(start) > 1 && start[0] < 0x80 && (start[1] < 0x80 || start[0] == 0) {
		number = func() uint64 { return uint64(c.byte()) }
	}
	for n := number(); n > 0 && c.err == nil; n-- {
		names = append(names, string(c.take(number())))
	}
	return names
}

// bareDatatype returns where the datatype of a literal starts if it lacks its
// brackets, as hdt-cpp wrote it up to version 1.1.1, and else -1.
func bareDatatype(literal []byte) int {
	end := bytes.LastIndexByte(literal, '"') + 1
	datatype, typed := bytes.CutPrefix(literal[end:], []byte("^^"))
	if end < 2 || !typed || bytes.HasPrefix(datatype, []byte("<")) {
		return -1
	}
	return len(literal) - len(datatype)
}

func (d *dictionary) checks() (checks []func() error) {
	for _, s := range slices.Concat(d.sections[Subject][1:], d.sections[Predicate], d.sections[Object]) {
		checks = append(checks, func() error {
			wellFormed := s.each(func(i uint64, stored []byte) {
				if !d.storesLiteral(stored) {
					return
				}
				s.namesStrings = s.namesStrings || s.datatype == term.StringSuffix ||
					bytes.HasSuffix(stored, stringSuffix) || bytes.HasPrefix(stored, stringSuffix)
				if at := bareDatatype(stored); at >= 0 {
					s.hasBareDatatypes = true
					s.namesStrings = s.namesStrings || string(stored[at:]) == term.XSD+"string"
				}
				if last := len(s.literals) - 1; last >= 0 && s.literals[last].to == i {
					s.literals[last].to++
				} else {
					s.literals = append(s.literals, span{i, i + 1})
				}
			})
			if !wellFormed {
				return corruption(dictionaryPart, "a block of terms is malformed")
			}
			return nil
		})
	}
	return checks
}

func (d *dictionary) storesLiteral(stored []byte) bool {
	return len(stored) > 0 && (stored[0] == '"' || d.suffixFirst && (stored[0] == '@' || stored[0] == '^'))
}

// spell appends the term that a section stores.
func (d *dictionary) spell(to []byte, s *section, stored []byte) []byte {
	if s.hasBareDatatypes && d.storesLiteral(stored) {
		if at := bareDatatype(stored); at >= 0 {
			to = append(append(to, stored[:at]...), '<')
			return append(append(to, stored[at:]...), '>')
		}
	}
	quote := 0
	if d.suffixFirst && d.storesLiteral(stored) {
		quote = max(0, bytes.IndexByte(stored, '"'))
	}
	return append(append(append(to, stored[quote:]...), stored[:quote]...), s.datatype...)
}

// Shared returns how many terms are both subjects and objects. They have the
// same numbers in both roles, from 1.
func (d *dictionary) Shared() uint64 { return d.sections[Subject][0].count }

// Count returns the highest number in a role.
func (d *dictionary) Count(role Role) (count uint64) {
	for _, s := range d.sections[role] {
		count += s.count
	}
	return count
}

// locate panics if the role has no such number.
func (d *dictionary) locate(role Role, id uint64) (s *section, i uint64) {
	sections := d.sections[role]
	for i = id - 1; i >= sections[0].count; sections = sections[1:] {
		i -= sections[0].count
	}
	return sections[0], i
}

// Term returns the term with a number between 1 and Count(role). An
// xsd:string keeps its datatype if the file names it.
func (d *dictionary) Term(role Role, id uint64) string {
	var stored, spelled [256]byte
	s, i := d.locate(role, id)
	return string(d.spell(spelled[:0], s, s.at(i, stored[:0])))
}

// IsLiteral reports whether an object is a literal, without decoding it.
func (d *dictionary) IsLiteral(object uint64) bool {
	s, i := d.locate(Object, object)
	return slices.ContainsFunc(s.literals, func(run span) bool { return run.from <= i && i < run.to })
}

// eachObject visits the number and spelling of every object.
func (d *dictionary) eachObject(visit func(id uint64, spelled []byte)) {
	var (
		id      uint64
		spelled []byte
	)
	for _, s := range d.sections[Object] {
		s.each(func(_ uint64, stored []byte) {
			id++
			spelled = d.spell(spelled[:0], s, stored)
			visit(id, spelled)
		})
	}
}

// Twins finds the literals that occur both as "text" and, with the same meaning,
// as "text"^^xsd:string. It maps the object number of the second to the first.
func (d *dictionary) Twins() map[uint64]uint64 {
	if !slices.ContainsFunc(d.sections[Object], func(s *section) bool { return s.namesStrings }) {
		return nil
	}
	// A Bloom filter of the plain literals spares most binary searches.
	filter, seed := make([]byte, d.Count(Object)), maphash.MakeSeed()
	place := func(plain []byte) (*byte, byte) {
		hash := maphash.Bytes(seed, plain)
		return &filter[hash>>6%uint64(len(filter))], 1<<(hash&7) | 1<<(hash>>3&7)
	}
	d.eachObject(func(_ uint64, spelled []byte) {
		if bytes.HasSuffix(spelled, []byte{'"'}) {
			cell, mask := place(spelled)
			*cell |= mask
		}
	})
	twins := map[uint64]uint64{}
	d.eachObject(func(id uint64, spelled []byte) {
		plain, typed := bytes.CutSuffix(spelled, stringSuffix)
		if !typed {
			return
		}
		if cell, mask := place(plain); *cell&mask == mask {
			if twin := d.Find(Object, string(plain)); twin != 0 {
				twins[id] = twin
			}
		}
	})
	return twins
}

// Find returns the number of a term spelled as Term spells it, or 0.
func (d *dictionary) Find(role Role, spelled string) uint64 {
	if d.suffixFirst && term.IsLiteral(spelled) {
		end := strings.LastIndexByte(spelled, '"') + 1
		spelled = spelled[end:] + spelled[:end]
	}
	var before uint64
	for _, s := range d.sections[role] {
		if stored, ok := strings.CutSuffix(spelled, s.datatype); ok {
			if i, found := s.find([]byte(stored)); found {
				return before + i + 1
			}
		}
		if literal, _ := term.ParseLiteral(spelled); s.hasBareDatatypes && literal.Datatype != "" {
			if i, found := s.find([]byte(`"` + literal.Text + `"^^` + literal.Datatype)); found {
				return before + i + 1
			}
		}
		before += s.count
	}
	return 0
}
