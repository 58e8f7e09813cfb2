package hdt

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/athanor/athanor/graph/hdt/hdttest"
	"github.com/athanor/athanor/graph/hdt/internal/checksum"
	"github.com/athanor/athanor/graph/term"
)

var dictionaries = []string{"dictionaryFour", "dictionaryFourPsfc", "dictionaryMult"}

func randomTriples(random *rand.Rand, n int) (triples [][3]string) {
	node := func() string {
		return []string{"http://e.org/", "_:b", "Z:é"}[random.IntN(3)] + strconv.Itoa(random.IntN(1+n/6))
	}
	for range n {
		object := node()
		if random.IntN(2) == 0 {
			object = `"` + strings.Repeat("a\"\n", random.IntN(3)*random.IntN(70)) + strconv.Itoa(random.IntN(9)) + `"` +
				[]string{"", "@en", "^^<http://e.org/t>", term.StringSuffix}[random.IntN(4)]
		}
		triples = append(triples, [3]string{node(), "http://e.org/p" + strconv.Itoa(random.IntN(5)), object})
	}
	return triples
}

func sorted(triples [][3]string) [][3]string {
	slices.SortFunc(triples, func(a, b [3]string) int { return slices.Compare(a[:], b[:]) })
	return slices.Compact(triples)
}

func spelled(f *File) (triples [][3]string) {
	for t := range f.Triples() {
		triples = append(triples, [3]string{f.Term(Subject, t[Subject]), f.Term(Predicate, t[Predicate]), f.Term(Object, t[Object])})
	}
	return triples
}

// checkAccess compares every way into a file with running through it.
func checkAccess(t *testing.T, f *File) {
	t.Helper()
	twins := map[uint64]uint64{}
	for _, role := range []Role{Subject, Predicate, Object} {
		for id := uint64(1); id <= f.Count(role); id++ {
			name := f.Term(role, id)
			if found := f.Find(role, name); found != id || f.Find(role, name+"?!") != 0 {
				t.Fatalf("%q is number %d, but is found at %d", name, id, found)
			}
			if role != Object {
				continue
			}
			if f.IsLiteral(id) != term.IsLiteral(name) {
				t.Fatalf("IsLiteral is wrong for %q", name)
			}
			if plain := f.Find(Object, term.Canonical(name)); plain != 0 && plain != id {
				twins[id] = plain
			}
		}
	}
	if got := f.Twins(); len(got)+len(twins) > 0 && !cmp.Equal(got, twins) {
		t.Errorf("twins are %v, want %v", got, twins)
	}
	if !f.BySubject() {
		return
	}
	var walked []Triple
	for subject := range f.Count(Subject) + 2 {
		for predicate, object := range f.Edges(subject) {
			walked = append(walked, Triple{subject, predicate, object})
		}
	}
	if !slices.Equal(walked, slices.Collect(f.Triples())) {
		t.Error("the subjects' edges are not the file's triples")
	}
}

func TestEveryLayoutReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, dictionary := range dictionaries {
		for _, order := range []string{"SPO", "SOP", "PSO", "POS", "OSP", "OPS"} {
			for _, n := range []int{0, 1, 40, 3000} {
				want := randomTriples(random, n)
				f, err := Parse(t.Context(), hdttest.Encode(want, hdttest.Layout{Dictionary: dictionary, Order: order, BlockSize: 1 + random.IntN(32)}))
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(sorted(want), sorted(spelled(f))); diff != "" {
					t.Fatalf("%s %s: %s", dictionary, order, diff)
				}
				checkAccess(t, f)
			}
		}
	}
}

func TestChecksumsGiveTheCatalogueValues(t *testing.T) {
	data := []byte("123456789")
	if got := fmt.Sprintf("%x %x %x", checksum.CRC8(data), checksum.CRC16(data), checksum.CRC32(data)); got != "f4 3dbb 839206e3" {
		t.Error(got)
	}
}

func TestSequencesOfEveryWidth(t *testing.T) {
	data := make([]byte, 100)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for width := uint64(1); width <= 64; width++ {
		s := sequence{data: data, width: width, mask: 1<<width - 1}
		for i := range 8 * uint64(len(data)) / width {
			var want uint64
			for bit := range width {
				want |= uint64(data[(i*width+bit)/8]>>((i*width+bit)%8)&1) << bit
			}
			if got := s.at(i); got != want {
				t.Fatalf("entry %d of width %d is %x, want %x", i, width, got, want)
			}
		}
	}
}

func TestDamageIsAnError(t *testing.T) {
	for _, dictionary := range dictionaries {
		data := hdttest.Encode(randomTriples(rand.New(rand.NewPCG(3, 4)), 12), hdttest.Layout{Dictionary: dictionary})
		// The format gives no checksum to the names of a dictionaryMult's sections.
		unguarded := span{}
		if end := bytes.Index(data, []byte(untypedSection)); end >= 0 {
			unguarded = span{uint64(bytes.Index(data, []byte("<http://e.org/t>"))), uint64(end + len(untypedSection))}
		}
		for i := range data {
			if _, err := Parse(t.Context(), data[:i:i]); err == nil || !strings.Contains(err.Error(), "truncated") {
				t.Fatalf("%s cut to %d bytes: %v", dictionary, i, err)
			}
			data[i] ^= 1 << (i % 8)
			if _, err := Parse(t.Context(), data); err == nil && (uint64(i) < unguarded.from || uint64(i) >= unguarded.to) {
				t.Fatalf("%s with byte %d changed is accepted", dictionary, i)
			}
			data[i] ^= 1 << (i % 8)
		}
	}
}

func TestANumberOutsideTheDictionaryIsAnError(t *testing.T) {
	terms := hdttest.Terms{Subjects: []string{"s"}, Predicates: []string{"p"}, Objects: []string{"o"}}
	for _, rows := range [][][3]int{{{1, 2, 1}}, {{1, 1, 2}}, {{1, 1, 0}}, {{1, 1, 1}, {2, 1, 1}}} {
		if _, err := Parse(t.Context(), hdttest.EncodeRows(terms, slices.Values(rows), hdttest.Layout{})); err == nil {
			t.Errorf("%v is accepted", rows)
		}
	}
}

func TestOtherDictionariesAreRefusedByName(t *testing.T) {
	_, err := Parse(t.Context(), hdttest.Encode(nil, hdttest.Layout{Dictionary: "dictionaryLiteral"}))
	if err == nil || !strings.Contains(err.Error(), `dictionary "dictionaryLiteral" is not supported`) {
		t.Error(err)
	}
}

func FuzzParse(f *testing.F) {
	for i, dictionary := range dictionaries {
		f.Add(hdttest.Encode(randomTriples(rand.New(rand.NewPCG(5, 6)), 8), hdttest.Layout{Dictionary: dictionary, Order: []string{"SPO", "OPS", "SPO"}[i], BlockSize: 3}))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := parse(context.Background(), &cursor{data: data, trusting: true})
		if err != nil {
			return
		}
		triples := spelled(file)
		if uint64(len(triples)) != file.Len() {
			t.Errorf("%d of %d triples", len(triples), file.Len())
		}
		file.Twins()
		edges := 0
		for id := range file.Count(Subject) {
			file.Find(Subject, file.Term(Subject, id+1))
			for _, object := range file.Edges(id + 1) {
				edges++
				if file.BySubject() {
					file.IsLiteral(object)
					file.Find(Object, file.Term(Object, object))
				}
			}
		}
		if file.BySubject() && edges != len(triples) {
			t.Errorf("%d edges for %d triples", edges, len(triples))
		}
	})
}

// TestPublishedFiles reads what hdt-cpp and hdt-java wrote.
func TestPublishedFiles(t *testing.T) {
	const folder = "../../../shared/data/explain"
	table, err := os.ReadFile(filepath.Join(folder, "digests.tsv"))
	if err != nil {
		t.Skip("no reference data")
	}
	escape := strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`).Replace
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		fields := strings.Split(row, "\t")
		t.Run(fields[0], func(t *testing.T) {
			data, err := os.ReadFile(filepath.Join(folder, fields[0]))
			if err != nil {
				t.Fatal(err)
			}
			f, err := Parse(t.Context(), data)
			if fields[3] == "-" {
				if err == nil || !strings.Contains(err.Error(), "dictionaryLiteral") {
					t.Errorf("not refused by name: %v", err)
				}
				return
			} else if err != nil {
				t.Fatal(err)
			}
			checkAccess(t, f)
			var terms, dump []string
			for _, triple := range spelled(f) {
				terms = append(terms, escape(triple[0])+"\t"+escape(triple[1])+"\t"+escape(triple[2])+"\n")
				dump = append(dump, dumped(triple[0])+" "+dumped(triple[1])+" "+dumped(triple[2])+" .\n")
			}
			if got := []string{strconv.Itoa(len(terms)), digest(dump), digest(terms)}; !slices.Equal(got, fields[1:]) {
				t.Errorf("got %v, want %v", got, fields[1:])
			}
		})
	}
}

func digest(lines []string) string {
	slices.Sort(lines)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(lines, ""))))
}

// dumped spells a term as hdt-cpp's N-Triples do.
func dumped(name string) string {
	name = term.Canonical(name)
	if literal, ok := term.ParseLiteral(name); ok {
		escapes := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\t", `\t`, "\n", `\n`, "\r", `\r`)
		name = `"` + escapes.Replace(literal.Text) + name[len(literal.Text)+1:]
	} else if !strings.HasPrefix(name, "_:") {
		name = "<" + name + ">"
	}
	var ascii strings.Builder
	for _, c := range name {
		if c < utf8.RuneSelf && c >= ' ' && c != 0x7f {
			ascii.WriteRune(c)
		} else {
			fmt.Fprintf(&ascii, `\u%04X`, c)
		}
	}
	return ascii.String()
}
