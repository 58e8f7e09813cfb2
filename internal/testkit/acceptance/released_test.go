package acceptance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// What a release stored must give the answers that it gave then, and the Go program
// that its manual showed must still run.
func TestReleasedFilesKeepTheirMeaning(t *testing.T) {
	t.Parallel()
	releases, err := os.ReadDir(filepath.Join(Root, "testdata", "released"))
	if err != nil || len(releases) == 0 {
		t.Fatal("no releases: ", err)
	}
	bin := Build(t, "infer", "blp")
	for _, release := range releases {
		f := CopyFolder(t, filepath.Join("testdata", "released", release.Name()))
		for _, name := range []string{"discriminative.mln", "generative.mln", "structure.mln", "program.blp"} {
			stem, kind, _ := strings.Cut(name, ".")
			if kind == "blp" {
				f.Run(filepath.Join(bin, "blp"), "query -e evidence.db -q advisedBy -r out -i "+name)
			} else {
				f.Run(filepath.Join(bin, "infer"), "-e evidence.db -q advisedBy -r out -i "+name)
			}
			// Smoothing moves a probability by at most half of this.
			const tolerance = 1e-4
			if _, err := ParseResults(f.Read("out")).Compare(ParseResults(f.Read(stem+".result")), tolerance); err != nil {
				t.Errorf("%s of %s: %v", name, release.Name(), err)
			}
		}
		f.Write("example.go", f.Read("example.go.txt"))
		Mentions(t, Checkout(t).Run("go", "run", filepath.Join(f.Path, "example.go")), "Cancer(Y) 0.75\nCancer(Z) 0.25\n")
	}
}
