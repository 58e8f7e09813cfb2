package model_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/athanor/athanor/model"
)

// shared returns a folder of data that the project does not hold, or skips.
func shared(tb testing.TB, path string) string {
	tb.Helper()
	path, err := filepath.Abs(filepath.Join("..", "..", "shared", path))
	if err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		tb.Skip(err)
	}
	return path
}

// folder holds the text of each file.
type folder map[string]string

// load reads the folder, by default m.mln and d.db, and returns the warnings too.
func (f folder) load(tb testing.TB, options model.Options) (m *model.Model, warnings []string, err error) {
	tb.Helper()
	fs := fstest.MapFS{}
	for name, text := range f {
		fs[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if options.Models == nil {
		options.Models = []string{"m.mln"}
	}
	if _, ok := f["d.db"]; ok && options.Databases == nil {
		options.Databases = []string{"d.db"}
	}
	options.FS = fs
	options.Log.OnWarning = func(line string) { warnings = append(warnings, line) }
	m, err = model.Load(tb.Context(), options)
	if err == nil {
		m, err = m.Resolve(tb.Context())
	}
	return m, warnings, err
}

func (f folder) mustLoad(tb testing.TB, options model.Options) *model.Model {
	tb.Helper()
	m, _, err := f.load(tb, options)
	if err != nil {
		tb.Fatal(err)
	}
	return m
}

func means(m *model.Model) []float64 {
	weights := make([]float64, len(m.Theory.Weights))
	for i, w := range m.Theory.Weights {
		weights[i] = w.Mean
	}
	return weights
}

// learned writes the model with its prior means as weights.
func learned(tb testing.TB, m *model.Model) string {
	tb.Helper()
	var text strings.Builder
	if err := m.WriteLearned(&text, means(m), m.ClosedWorld); err != nil {
		tb.Fatal(err)
	}
	return text.String()
}

// dump spells a database's domains and then its facts.
func dump(m *model.Model, i int) string {
	db := m.Databases[i]
	var items []string
	for _, t := range m.Signature.Types {
		items = append(items, t.Name+"={"+strings.Join(db.Domains[t.ID].Names(), ",")+"}")
	}
	for _, p := range m.Signature.Predicates {
		r := db.Relations[p.ID]
		for row := range r.True.Len() {
			items = append(items, db.AtomName(p, r.True.Row(row)))
		}
		for row := range r.False.Len() {
			items = append(items, "!"+db.AtomName(p, r.False.Row(row)))
		}
		for row := range r.Unknown.Len() {
			items = append(items, "?"+db.AtomName(p, r.Unknown.Row(row)))
		}
	}
	return strings.Join(items, " ")
}
