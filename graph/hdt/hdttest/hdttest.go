// Package hdttest writes HDT files for tests and benchmarks.
package hdttest

import (
	"cmp"
	"iter"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/athanor/athanor/graph/hdt/internal/checksum"
	"github.com/athanor/athanor/graph/term"
)

// Layout chooses among the variants of the format. The zero value is what
// hdt-cpp and hdt-java write by default.
type Layout struct {
	// Dictionary is a name such as "dictionaryMult".
	Dictionary string
	// Order is a permutation of "SPO".
	Order     string
	BlockSize int
	// PlainLengths writes the names of a dictionaryMult as hdt-java 3.0.0 did.
	PlainLengths bool
}

// Terms lists a dictionary's sections, each sorted as it is stored.
type Terms struct {
	Shared, Subjects, Predicates, Objects []string
}

// Encode returns an HDT file that holds the triples, spelled as in package term.
func Encode(triples [][3]string, layout Layout) []byte {
	var used [3]map[string]int
	for role := range used {
		used[role] = map[string]int{}
		for _, triple := range triples {
			used[role][triple[role]] = 0
		}
	}
	sorted := func(role int) []string {
		return slices.SortedFunc(maps.Keys(used[role]), func(a, b string) int {
			sectionA, storedA := layout.store(a)
			sectionB, storedB := layout.store(b)
			return cmp.Or(strings.Compare(sectionA, sectionB), strings.Compare(storedA, storedB))
		})
	}
	in := func(role int, want bool) func(string) bool {
		return func(name string) bool { _, ok := used[role][name]; return ok == want }
	}
	terms := Terms{
		Shared:     slices.DeleteFunc(sorted(0), in(2, false)),
		Subjects:   slices.DeleteFunc(sorted(0), in(2, true)),
		Predicates: sorted(1),
		Objects:    slices.DeleteFunc(sorted(2), in(0, true)),
	}
	for role, names := range [][]string{slices.Concat(terms.Shared, terms.Subjects), terms.Predicates, slices.Concat(terms.Shared, terms.Objects)} {
		for i, name := range names {
			used[role][name] = i + 1
		}
	}
	rows := make([][3]int, len(triples))
	for i, triple := range triples {
		for level, letter := range cmp.Or(layout.Order, "SPO") {
			role := strings.IndexRune("SPO", letter)
			rows[i][level] = used[role][triple[role]]
		}
	}
	slices.SortFunc(rows, func(a, b [3]int) int { return slices.Compare(a[:], b[:]) })
	return EncodeRows(terms, slices.Values(slices.Compact(rows)), layout)
}

// EncodeRows is Encode for numbered triples, which must be distinct, sorted and
// arranged in the layout's order.
func EncodeRows(terms Terms, rows iter.Seq[[3]int], layout Layout) []byte {
	const namespace = "<http://purl.org/HDT/hdt#"
	w := writer{layout: layout}
	w.control(1, namespace+"HDTv1>", "")
	w.control(2, "ntriples", "length=0;")
	w.control(3, namespace+cmp.Or(layout.Dictionary, "dictionaryFour")+">", "mapping=1;")
	w.section(terms.Shared)
	w.section(terms.Subjects)
	w.section(terms.Predicates)
	w.objects(terms.Objects)

	order := slices.Index([]string{"SPO", "SOP", "PSO", "POS", "OSP", "OPS"}, cmp.Or(layout.Order, "SPO"))
	w.control(4, namespace+"triplesBitmap>", "order="+strconv.Itoa(order+1)+";")
	var (
		y, z             []uint32
		closesY, closesZ []byte
		last             [3]int
	)
	for row := range rows {
		if row[0] == last[0] && row[1] == last[1] {
			closesZ[len(closesZ)-1] = 0
		} else {
			if row[0] == last[0] {
				closesY[len(closesY)-1] = 0
			}
			y, closesY = append(y, uint32(row[1])), append(closesY, 1)
		}
		z, closesZ, last = append(z, uint32(row[2])), append(closesZ, 1), row
	}
	w.bitmap(closesY)
	w.bitmap(closesZ)
	w.sequence(y)
	w.sequence(z)
	return w.file
}

// store returns the object section of a term, and the term as it is stored.
func (l Layout) store(spelled string) (section, stored string) {
	literal, _ := term.ParseLiteral(spelled)
	quoted := `"` + literal.Text + `"`
	switch {
	case l.Dictionary == "dictionaryFourPsfc" && term.IsLiteral(spelled):
		return "", spelled[len(quoted):] + quoted
	case l.Dictionary != "dictionaryMult":
		return "", spelled
	case literal.Datatype != "":
		return "<" + literal.Datatype + ">", quoted
	case literal.Language != "":
		return "<" + term.RDF + "langString>", spelled
	}
	return "NO_DATATYPE", spelled
}

type writer struct {
	layout Layout
	file   []byte
}

func (w *writer) checked(data []byte, sum func([]byte) []byte) {
	w.file = append(append(w.file, data...), sum(data)...)
}

func (w *writer) control(kind byte, format, properties string) {
	w.checked([]byte("$HDT"+string(kind)+format+"\x00"+properties+"\x00"), checksum.CRC16)
}

func appendNumbers(to []byte, numbers ...int) []byte {
	for _, n := range numbers {
		for ; n >= 0x80; n >>= 7 {
			to = append(to, byte(n&0x7f))
		}
		to = append(to, byte(n|0x80))
	}
	return to
}

func pack[T byte | uint32](values []T, width int) []byte {
	data := make([]byte, (len(values)*width+7)/8)
	for i, value := range values {
		for at, rest := i*width/8, uint64(value)<<(i*width%8); rest != 0; at, rest = at+1, rest>>8 {
			data[at] |= byte(rest)
		}
	}
	return data
}

func (w *writer) bitmap(closes []byte) {
	w.checked(appendNumbers([]byte{1}, len(closes)), checksum.CRC8)
	w.checked(pack(closes, 1), checksum.CRC32)
}

func (w *writer) sequence(values []uint32) {
	width := 0
	for _, value := range values {
		width = max(width, bits.Len32(value))
	}
	w.checked(appendNumbers([]byte{1, byte(width)}, len(values)), checksum.CRC8)
	w.checked(pack(values, width), checksum.CRC32)
}

func (w *writer) section(terms []string) {
	var (
		blockSize = cmp.Or(w.layout.BlockSize, 16)
		text      []byte
		offsets   []uint32
		previous  string
	)
	for i, spelled := range terms {
		_, stored := w.layout.store(spelled)
		shared := 0
		if i%blockSize == 0 {
			offsets = append(offsets, uint32(len(text)))
		} else {
			for shared < min(len(stored), len(previous)) && stored[shared] == previous[shared] {
				shared++
			}
			text = appendNumbers(text, shared)
		}
		text, previous = append(append(text, stored[shared:]...), 0), stored
	}
	w.checked(appendNumbers([]byte{2}, len(terms), len(text), blockSize), checksum.CRC8)
	w.sequence(append(offsets, uint32(len(text))))
	w.checked(text, checksum.CRC32)
}

func (w *writer) objects(terms []string) {
	if w.layout.Dictionary != "dictionaryMult" {
		w.section(terms)
		return
	}
	sections := map[string][]string{}
	for _, spelled := range terms {
		name, _ := w.layout.store(spelled)
		sections[name] = append(sections[name], spelled)
	}
	names := slices.Sorted(maps.Keys(sections))
	appendLength := func(length int) {
		if w.layout.PlainLengths {
			w.file = append(w.file, byte(length))
		} else {
			w.file = appendNumbers(w.file, length)
		}
	}
	appendLength(len(names))
	for _, name := range names {
		appendLength(len(name))
		w.file = append(w.file, name...)
	}
	for _, name := range names {
		w.section(sections[name])
	}
}
