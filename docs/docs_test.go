//go:build unix

// Package docs_test runs the commands that the manual shows.
package docs_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/athanor/athanor/internal/testkit/acceptance"
)

var (
	// commands matches an sh block, and the text block of its output if one follows directly.
	commands = regexp.MustCompile("(?s)```sh\n(.*?)```(?:\\s*```text\n(.*?)```)?")
	// elsewhere matches the commands that a test cannot run: those that run the tests
	// or benchmarks, need the network, or write outside the checkout.
	elsewhere = regexp.MustCompile(`(?m)^(git clone|cd athanor|go (install|get|test)|go run \./bench|make (test|lint|bench|install|dist)|\.ci/run)\b.*$`)
)

// checkout copies the sources, without anything that has been built from them.
func checkout(t *testing.T) acceptance.Folder {
	f, sources := acceptance.NewFolder(t, nil), os.DirFS(acceptance.Root)
	err := fs.WalkDir(sources, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "bin", "dist", "out", "tutorial", "conformance"}, entry.Name()):
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(f.Path, path), 0o777)
		}
		text, err := fs.ReadFile(sources, path)
		f.Write(path, string(text))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestCommandsRunAndPrintWhatIsShown(t *testing.T) {
	f := checkout(t)
	for _, page := range []string{"README.md", "docs/tutorial.md"} {
		var script strings.Builder
		var shown []string
		for _, block := range commands.FindAllStringSubmatch(f.Read(page), -1) {
			script.WriteString(elsewhere.ReplaceAllString(block[1], ""))
			shown = append(shown, block[2])
		}
		if strings.TrimSpace(script.String()) == "" {
			t.Fatal(page, " shows no command")
		}
		acceptance.Mentions(t, f.Run("sh", "-ec", script.String()), shown...)
	}
}
