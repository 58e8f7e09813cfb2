package docs_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/athanor/athanor/internal/testkit/acceptance"
)

// layers is the table of packages in architecture.md.
type layers struct {
	// rows numbers each entry's row from the top.
	rows map[string]int
	// arrows lists the entries that follow each in a chain of arrows.
	arrows map[string][]string
}

func readLayers(t *testing.T) layers {
	page, err := os.ReadFile("architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	l, entry := layers{map[string]int{}, map[string][]string{}}, regexp.MustCompile("`([^`]+)`")
	_, section, _ := strings.Cut(string(page), "## Packages")
	section, _, _ = strings.Cut(section, "\n## ")
	for row, cells := range regexp.MustCompile(`(?m)^\|[^|]+\|([^|]+)\|`).FindAllStringSubmatch(section, -1) {
		for chain := range strings.SplitSeq(cells[1], ";") {
			var earlier []string
			for link := range strings.SplitSeq(chain, "→") {
				var names []string
				for _, match := range entry.FindAllStringSubmatch(link, -1) {
					name := strings.TrimSuffix(match[1], "/…")
					l.rows[name], names = row, append(names, name)
				}
				for _, from := range earlier {
					l.arrows[from] = append(l.arrows[from], names...)
				}
				earlier = append(earlier, names...)
			}
		}
	}
	return l
}

// entryOf returns the nearest folder at or above a package that the table lists, or ".".
func (l layers) entryOf(name string) string {
	for _, listed := l.rows[name]; !listed && name != "."; _, listed = l.rows[name] {
		name = filepath.ToSlash(filepath.Dir(name))
	}
	return name
}

func TestImportsFollowTheArchitecture(t *testing.T) {
	const module = "github.com/athanor/athanor/"
	l := readLayers(t)
	listing := acceptance.Checkout(t).Run("go", "list -f", `{{if .GoFiles}}{{.ImportPath}} {{len .Doc}} {{join .Imports " "}}{{end}}`, "./...")
	checked := 0
	for line := range strings.Lines(listing) {
		words := strings.Fields(line)
		name, ours := strings.CutPrefix(words[0], module)
		if !ours {
			continue // a note of the go command
		}
		from := l.entryOf(name)
		if from == "." || words[1] == "0" {
			t.Errorf("%s needs a row in architecture.md and a doc comment", name)
		}
		for _, path := range words[2:] {
			imported, ours := strings.CutPrefix(path, module)
			if !ours {
				continue
			}
			checked++
			if to := l.entryOf(imported); to != from && l.rows[to] <= l.rows[from] && !slices.Contains(l.arrows[from], to) {
				t.Errorf("%s imports %s, which architecture.md does not allow", name, imported)
			}
		}
	}
	if checked == 0 {
		t.Fatal("no imports were found in:\n", listing)
	}
}
