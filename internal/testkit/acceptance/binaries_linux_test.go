package acceptance_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/athanor/athanor/internal/testkit/acceptance"
)

var binaries = []string{"learnwts", "infer", "learnstruct", "mlnscore", "csv2db", "explain", "relpatterns", "linkpred", "blp"}

// TestEveryBinary checks what the manual promises of all binaries alike.
func TestEveryBinary(t *testing.T) {
	t.Setenv("PATH", acceptance.Build(t, binaries...)+string(filepath.ListSeparator)+os.Getenv("PATH"))
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Run("help", testHelp)
	t.Run("faults", testFaults)
	t.Run("refusals", testRefusals)
}

// ordinary returns a folder with a small, sound file of each kind.
func ordinary(t *testing.T) acceptance.Folder {
	return acceptance.NewFolder(t, acceptance.Files{
		"m.mln":    acceptance.Lines("P(t); Q(t); 1 P(x) => Q(x)"),
		"t.db":     acceptance.Lines("P(A); Q(A); P(B); Q(B); !P(C)"),
		"r.result": acceptance.Lines("Q(A) 0.9; Q(B) 0.8; Q(C) 0.1"),
		"c.csv":    acceptance.Lines("id,plan; 1,a; 2,b; 3,a"),
		"g.tsv":    acceptance.Lines("a\tr\tc; b\tr\tc; c\ts\ta"),
		"e.csv":    acceptance.Lines("1,a; 1,b; 2,c"),
		"p.blp":    "bayesian p. p ~ 0.2. p = true. ?- p.",
	})
}

// shell runs a line that must end with the given status, and returns what it printed.
func shell(t *testing.T, f acceptance.Folder, line string, status int) string {
	t.Helper()
	command := f.Command("bash", "-c", line)
	log, _ := command.CombinedOutput()
	if got := command.ProcessState.ExitCode(); got != status {
		t.Errorf("%s\nends with status %d, want %d:\n%.1000s", line, got, status, log)
	}
	return string(log)
}

func testHelp(t *testing.T) {
	f := ordinary(t)
	for _, name := range binaries {
		acceptance.Mentions(t, f.Run(name, "-help"), "Example", "\n  "+name+" ", "-threads")
		acceptance.Mentions(t, f.Run(name, "-version"), name+" (Athanor)")
		acceptance.Mentions(t, f.Run(name, "- --generate-bash-completion"), "-quiet")
		shell(t, f, fmt.Sprintf("eval \"$(%s -completion bash)\" && complete -p %[1]s", name), 0)
	}
}

// writers end with the flag of an output file.
var writers = []string{
	"learnwts -g -i m.mln -t t.db -o",
	"infer -i m.mln -e t.db -q Q -r",
	"learnstruct -i m.mln -t t.db -o",
	"mlnscore -r r.result -t t.db -o",
	"csv2db c.csv -o",
	"relpatterns g.tsv -db",
	"linkpred learn g.tsv -o",
	"blp learn -i m.mln -t t.db -target Q -o",
	"blp fit -i p.blp -o",
	"blp query -i p.blp -o",
}

// testFaults leaves signals in mid-write to package cli, whose test has a writer
// that never ends.
func testFaults(t *testing.T) {
	f := ordinary(t)
	printers := []string{"explain g.tsv e.csv", "relpatterns g.tsv", "csv2db c.csv"}
	for _, line := range writers {
		f.Write("old", "old")
		// A limit on the size of files plays a full disk.
		acceptance.Mentions(t, shell(t, f, "ulimit -f 0; "+line+" old", 1), "ERROR: old: cannot write the file")
		acceptance.Mentions(t, shell(t, f, line+" absent/new", 1), "ERROR: absent/new: cannot write the file")
		if left, _ := filepath.Glob(filepath.Join(f.Path, ".*")); len(left) > 0 || f.Read("old") != "old" {
			t.Errorf("%s leaves %q, and %q in the old output", line, left, f.Read("old"))
		}
		printers = append(printers, line+" -")
	}
	for _, line := range printers {
		acceptance.Mentions(t, shell(t, f, line+" >/dev/full", 1), "no space left")
		const closedPipe = "rm -f pipe; mkfifo pipe; exec 3<>pipe >pipe 3<&-; "
		if log := shell(t, f, closedPipe+line, 141); strings.Contains(log, "ERROR") {
			t.Errorf("%s complains of a closed pipe: %s", line, log)
		}
	}
}

// These command lines read one kind of file from the place of the @.
var (
	modelReaders = []string{
		"learnwts -g -i @ -t t.db -o out", "infer -i @ -q Q -r out", "learnstruct -i @ -t t.db -o out",
		"mlnscore -i @ -r r.result -t t.db", "blp learn -i @ -t t.db -target Q",
	}
	databaseReaders = []string{
		"learnwts -g -i m.mln -t @ -o out", "infer -i m.mln -e @ -q Q -r out", "learnstruct -i m.mln -t @ -o out",
		"mlnscore -r r.result -t @", "blp learn -i m.mln -t @ -target Q", "blp query -i p.blp -e @",
	}
	graphReaders   = []string{"explain @ e.csv", "relpatterns @", "linkpred learn -o out @"}
	programReaders = []string{"blp query -i @", "blp fit -i @"}
	otherReaders   = []string{
		"learnwts -g -i m.mln -l @ -o out", "infer -i m.mln -f @ -r out", "mlnscore -r @ -t t.db", "csv2db @",
		"linkpred rank -i absent -f @ g.tsv", "linkpred rules -i @",
		"explain g.tsv @", "explain -prefix @ g.tsv e.csv", "explain -blacklist @ g.tsv e.csv",
	}
)

func repeated(count int, format, separator string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, separator)
}

// bomb returns a gzip file that unpacks to a start and 4 GB of one line.
func bomb(t *testing.T, start, line string) string {
	pack := func(text string) string {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		if _, err := w.Write([]byte(text)); errors.Join(err, w.Close()) != nil {
			t.Fatal("cannot compress: ", err)
		}
		return packed.String()
	}
	return pack(start) + strings.Repeat(pack(strings.Repeat(line, 4<<20/len(line))), 1000)
}

// denseClique returns a model that joins each pair of six variables, and facts
// that nearly all its groundings match.
func denseClique() (model, facts string) {
	var declarations, literals []string
	var db strings.Builder
	for i := range 6 {
		for j := range i {
			name := fmt.Sprintf("R%d%d", j, i)
			declarations = append(declarations, name+"(t,t)")
			literals = append(literals, fmt.Sprintf("%s(x%d,x%d)", name, j, i))
			for pair := range 100 * 100 {
				if a, b := pair/100, pair%100; a != b {
					fmt.Fprintf(&db, "%s(%d,%d)\n", name, a, b)
				}
			}
		}
	}
	return strings.Join(declarations, "\n") + "\nQ(t)\n1 " + strings.Join(literals, " ^ ") + " => Q(x0)\n", db.String() + "Q(1)\n"
}

func testRefusals(t *testing.T) {
	const depth = 100_000
	nest := func(left, core, right string) string {
		return strings.Repeat(left, depth) + core + strings.Repeat(right, depth)
	}
	const chain = "R(a,b) ^ R(b,c) ^ R(c,d) ^ R(d,e) ^ R(e,f)"
	clique, dense := denseClique()
	blanks := bomb(t, "", strings.Repeat(" ", 1000)+"\n")
	for _, c := range []struct {
		file, text, cause string
		readers           []string
	}{
		{"six.mln", "t = {1,...,100}\nP(t)\nQ(t)\nR(t,t)\n1 " + chain + " => R(a,f)\n", "(ulimit -v), in the formula " + chain,
			[]string{"learnwts -d -i @ -t t.db -ne R -o out", "infer -i @ -q R -r out", "infer -m -i @ -q R -r out"}},
		{"clique.mln", clique, "the limit is 1e+11, in the formula",
			[]string{"learnwts -g -i @ -t dense.db -o out", "learnstruct -i @ -t dense.db -o out",
				"learnwts -g -ne Q -i @ -t dense.db -o out", "learnwts -d -ne Q -i @ -t dense.db -o out"}},
		{"asked.mln", clique, "(ulimit -v), in the formula", []string{"infer -i @ -e dense.db -q Q -r out"}},
		{"six.blp", "type t = {" + repeated(100, "c%d", ",") + `}. bayesian r(t,t). bayesian q(t) combine noisy_or.
			r(A,B) | A: t, B: t ~ 0.5. q(c1) = true. ?- q(c2).
			q(A) | r(A,B), r(B,C), r(C,D), r(D,E), r(E,F) ~ {_,_,_,_,_: 0.5}.`, "(ulimit -v)", programReaders},
		{"cnf.mln", "P(t)\nQ(t)\n1 " + repeated(40, "(P(C%[1]d) ^ Q(C%[1]d))", " v "), "1.1e+12 clauses, and the limit is 100000", modelReaders},
		{"deep.mln", "P(t)\n1 " + nest("(", "P(x)", ")"), "nested deeper than the limit", modelReaders},
		{"deep.db", nest("P(", "A", ")"), "nested deeper than the limit", slices.Concat(databaseReaders, graphReaders, otherReaders[1:3])},
		{"deep.blp", "type t. logical p(t). " + nest("p(", "a", ")") + ".", "nested deeper than the limit", programReaders},
		{"deep.ttl", "<a:a> <a:p> " + nest("[ <a:p> ", "<a:b>", " ]") + " .", "nested deeper than the limit", graphReaders},
		{"bomb.db.gz", blanks, "limit of 200 times", slices.Concat(modelReaders, databaseReaders, graphReaders)},
		{"bomb.blp.gz", bomb(t, "", "\n"), "limit of 200 times", programReaders},
		{"bomb.gz", blanks, "limit of 200 times", slices.DeleteFunc(slices.Clone(otherReaders), func(line string) bool { return line == "csv2db @" })},
		{"bomb.csv.gz", bomb(t, "plan,size\n", "basic,1\n"), "limit of 200 times", []string{"csv2db @"}},
	} {
		t.Run(c.file, func(t *testing.T) {
			t.Parallel()
			f := ordinary(t)
			f.Write(c.file, c.text)
			f.Write("dense.db", dense)
			for _, reader := range c.readers {
				refused(t, f, strings.Replace(reader, "@", c.file, 1), c.cause)
			}
		})
	}
	t.Run("endless line", func(t *testing.T) {
		t.Parallel()
		f := ordinary(t)
		for _, reader := range slices.Concat(modelReaders, databaseReaders, graphReaders, programReaders, otherReaders) {
			refused(t, f, `tr '\0' a </dev/zero | `+strings.Replace(reader, "@", "/dev/stdin", 1), "limit")
		}
	})
	t.Run("many small things", func(t *testing.T) {
		t.Parallel()
		for _, line := range []string{
			"yes 'P(A)' | infer -i m.mln -f /dev/stdin -r out",
			"seq -f 'P%.0f(t)' 1e9 | infer -i /dev/stdin -q P1 -r out",
			"yes t.db | head -1000000 | learnwts -g -i m.mln -l /dev/stdin -multipleDatabases -o out",
		} {
			refused(t, ordinary(t), line, "(ulimit -v)")
		}
	})
}

// refused runs a line in 2 GB of address space, of which the Go runtime takes over
// half. A crash for lack of memory has status 2, and a hang is ended by the limit
// on processor time.
func refused(t *testing.T, f acceptance.Folder, line, cause string) {
	t.Helper()
	log := shell(t, f, "ulimit -v 2000000 -t 30; "+line+" -threads 2", 1)
	acceptance.Mentions(t, log, "ERROR: ", cause)
}
