package model_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/athanor/athanor/model"
)

func writeFile(tb testing.TB, dir, name string, content []byte) string {
	tb.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, content, 0o644); err != nil {
		tb.Fatal(err)
	}
	return path
}

// timeLoad reports the memory that the model keeps, for each of its items.
func timeLoad(b *testing.B, options model.Options, items int) *model.Model {
	var m *model.Model
	for b.Loop() {
		var err error
		if m, err = model.Load(b.Context(), options); err != nil {
			b.Fatal(err)
		}
	}
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	b.ReportMetric(float64(stats.HeapAlloc)/float64(items), "B/item")
	return m
}

func BenchmarkTenMillionFacts(b *testing.B) {
	for _, prefix := range []string{"P", "Person"} {
		b.Run(prefix, func(b *testing.B) { timeFacts(b, prefix) })
	}
}

func timeFacts(b *testing.B, prefix string) {
	const facts, people = 10_000_000, 1_000_000
	random, dir := rand.New(rand.NewPCG(1, 1)), b.TempDir()
	text := make([]byte, 0, facts*(24+2*len(prefix)))
	for range facts {
		text = fmt.Appendf(text, "Friends(%s%d,%s%d)\n", prefix, random.IntN(people), prefix, random.IntN(people))
	}
	b.SetBytes(int64(len(text)))
	m := timeLoad(b, model.Options{
		Models:    []string{writeFile(b, dir, "m.mln", []byte("Friends(person,person)"))},
		Databases: []string{writeFile(b, dir, "d.db", text)},
	}, facts)
	if n := m.Databases[0].Relations[0].True.Len(); n < facts-1000 {
		b.Fatalf("read %d facts", n)
	}
}

func BenchmarkTenThousandDatabases(b *testing.B) {
	dir := b.TempDir()
	options := model.Options{MultipleDatabases: true, Models: []string{writeFile(b, dir, "m.mln", []byte("F(p,p)\nS(p)\nF(x,y) ^ S(x) => S(y)"))}}
	for i := range 10_000 {
		var text []byte
		for j := range 10 {
			text = fmt.Appendf(text, "F(A%d,A%d)\nS(A%d)\n", i+j, i+j*j, i+2*j)
		}
		options.Databases = append(options.Databases, writeFile(b, dir, fmt.Sprint(i, ".db"), text))
	}
	if m := timeLoad(b, options, 10_000); len(m.Databases) != 10_000 {
		b.Fatalf("read %d databases", len(m.Databases))
	}
}

func BenchmarkManyWeights(b *testing.B) {
	const weights = 200_000
	dir := b.TempDir()
	source := "word = {1,...,20000}\nclass = {1,...,10}\nHasWord(word,page)\nTopic(class!,page)\n0.123456 HasWord(+w,p) => Topic(+c,p)"
	options := model.Options{Models: []string{writeFile(b, dir, "m.mln", []byte(source))}}
	b.Run("convert", func(b *testing.B) { timeLoad(b, options, weights) })
	m, err := model.Load(b.Context(), options)
	if err != nil {
		b.Fatal(err)
	}
	var learned bytes.Buffer
	write := func() {
		learned.Reset()
		if err := m.WriteLearned(&learned, means(m), nil); err != nil {
			b.Fatal(err)
		}
	}
	b.Run("write", func(b *testing.B) {
		for b.Loop() {
			write()
		}
	})
	write()
	options.Models = []string{writeFile(b, dir, "learned.mln", learned.Bytes())}
	m, learned = nil, bytes.Buffer{}
	b.Run("read", func(b *testing.B) {
		if n := len(timeLoad(b, options, weights).Theory.Weights); n != weights {
			b.Fatalf("read %d weights", n)
		}
	})
}

func BenchmarkUWCSE(b *testing.B) {
	b.Chdir(shared(b, "data/mln/uwcse"))
	timeLoad(b, model.Options{
		Models: []string{"uw.mln"}, Databases: strings.Fields("ai.db graphics.db language.db systems.db theory.db"),
		MultipleDatabases: true, AddUnitClauses: true,
	}, 1)
}
