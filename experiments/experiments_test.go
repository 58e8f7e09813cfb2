//go:build unix

// Package experiments_test runs the Makefiles.
package experiments_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/athanor/athanor/internal/testkit/acceptance"
)

// experiment runs a Makefile with its outputs in a scratch folder.
type experiment struct {
	acceptance.Folder
	t             *testing.T
	bin, makefile string
}

func (e experiment) make(settings ...string) string {
	e.t.Helper()
	args := []string{"-C", filepath.Join(acceptance.Root, e.makefile), "BIN=" + e.bin, "OUT=" + filepath.Join(e.Path, "out")}
	return e.Run("make", "-j2 scores", append(args, settings...)...)
}

// means returns each method's measures.
func (e experiment) means() map[string]map[string]float64 {
	var report struct {
		Scores []struct {
			Method string
			Mean   map[string]float64
		}
	}
	if err := json.Unmarshal([]byte(e.Read("out/scores.json")), &report); err != nil {
		e.t.Fatal(err)
	}
	means := map[string]map[string]float64{}
	for _, s := range report.Scores {
		means[s.Method] = s.Mean
		acceptance.Mentions(e.t, e.Read("out/scores.txt"), s.Method)
		acceptance.Mentions(e.t, e.Read("out/curves.svg"), s.Method)
	}
	return means
}

func TestExperiments(t *testing.T) {
	if _, err := exec.LookPath("make"); err != nil {
		t.Skip(err)
	}
	bin := acceptance.Build(t, "learnwts", "learnstruct", "infer", "mlnscore", "csv2db")
	for name, test := range map[string]func(*testing.T, experiment){
		"every method beats guessing":   everyMethodBeatsGuessing,
		"a rerun redoes what changed":   aRerunRedoesWhatChanged,
		"users' files":                  usersFiles,
		"links help to predict churn":   linksHelp,
		"a die gives back its outcomes": aDieGivesBackItsFrequencies,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, experiment{acceptance.CopyFolder(t, "testdata/univ"), t, bin, "experiments"})
		})
	}
}

func everyMethodBeatsGuessing(t *testing.T, e experiment) {
	e.make()
	// A seventh of the pairs are advisers, which is what guessing would score.
	for method, least := range map[string]float64{"generative": 0.75, "discriminative": 0.75, "structure": 3.0 / 7} {
		if auc := e.means()[method]["auc_pr"]; auc < least {
			t.Errorf("%s has an AUC-PR of %g", method, auc)
		}
	}
}

func aRerunRedoesWhatChanged(t *testing.T, e experiment) {
	settings := []string{
		"METHODS=generative", "RUN=env STEP=1", "MLN=" + e.Path + "/univ.mln",
		fmt.Sprintf("DBS=%[1]s/biology.db %[1]s/history.db %[1]s/music.db", e.Path),
	}
	expect := func(after string, learned, inferred, scored int, more ...string) {
		t.Helper()
		settings = append(settings, more...)
		log := e.make(settings...)
		for program, want := range map[string]int{"learnwts": learned, "infer": inferred, "mlnscore": scored} {
			if got := strings.Count(log, "env STEP=1 "+filepath.Join(e.bin, program)); got != want {
				t.Errorf("after %s, %s ran %d times, not %d:\n%s", after, program, got, want, log)
			}
		}
	}
	expect("nothing", 3, 3, 2)
	expect("a whole run", 0, 0, 0)
	e.Write("music.db", e.Read("music.db"))
	expect("a change of one database", 2, 3, 2)
	expect("new flags for infer", 0, 3, 2, "INFER_FLAGS=-noSmoothing")
	expect("another method", 3, 3, 2, "METHODS=generative discriminative")
	expect("new flags for learnwts", 6, 6, 2, "LEARN_FLAGS=-priorStdDev 1")
	expect("all that", 0, 0, 0)
}

// The last fold is UTF-16, has no Ill facts, and names Zed only in facts of the query.
func usersFiles(t *testing.T, e experiment) {
	e.Write("m.mln", acceptance.Lines("Ill(person); Away(person); NotAway(person); Ill(x) => Away(x)"))
	e.Write("a.db", "\ufeffAway(A) Ill(A) Ill(B) Away (B)\r\n! Away(C) NotAway(C)\r\n")
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	fmt.Fprint(w, acceptance.Lines("Ill(D); Away(D); !Away(E); NotAway(E)"))
	w.Close()
	e.Write("b.db.gz", packed.String())
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(acceptance.Lines("Away(Zed); NotAway(Yan)"))
	if err != nil {
		t.Fatal(err)
	}
	e.Write("c.db", wide)
	e.make("MLN="+e.Path+"/m.mln", fmt.Sprintf("DBS=%[1]s/a.db %[1]s/b.db.gz %[1]s/c.db", e.Path), "QUERY=Away", "INFER_FLAGS=-noSmoothing")

	for _, method := range []string{"generative", "discriminative", "structure"} {
		for fold, atoms := range map[string]int{"a": 3, "b": 2, "c": 2} {
			if got := acceptance.ParseResults(e.Read("out/" + method + "/" + fold + ".result")); len(got) != atoms {
				t.Errorf("%s predicts %v for %s", method, got, fold)
			}
		}
		e.Run(filepath.Join(e.bin, "infer"), "-i out/"+method+"/c.mln -e out/c.evidence.db -q Away -cw Ill,NotAway -noSmoothing -r closed.result")
		if got, want := e.Read("out/"+method+"/c.result"), e.Read("closed.result"); got != want {
			t.Errorf("%s gives\n%sbut with Ill closed,\n%s", method, got, want)
		}
	}
}

func linksHelp(t *testing.T, e experiment) {
	e.makefile = "experiments/churn"
	e.make()
	means := e.means()
	for measure, margin := range map[string]float64{"auc_pr": 0.05, "auc_roc": 0.03, "cll": 0.02} {
		if with, without := means["relational"][measure], means["attributes"][measure]; with < without+margin {
			t.Errorf("%s is %g with links, and %g without", measure, with, without)
		}
	}
}

func aDieGivesBackItsFrequencies(t *testing.T, e experiment) {
	var data strings.Builder
	var want acceptance.Results
	throw := 0
	for face, count := range []int{10, 1, 2, 3, 4, 20} {
		for range count {
			throw++
			fmt.Fprintf(&data, "Outcome(%d,%d)\n", throw, face+1)
		}
		want = append(want, acceptance.Answer{Atom: fmt.Sprintf("Outcome(Next,%d)", face+1), Value: float64(count) / 40})
	}
	e.Write("die.mln", acceptance.Lines("face = {1,...,6}; Outcome(throw,face!); Outcome(t,+f)"))
	e.Write("die.db", data.String())
	// The default prior of -d is narrow enough to pull the faces together.
	for flags, tolerance := range map[string]float64{"-g": 1e-3, "-d -noPrior": 2e-4, "-d": 0.02} {
		e.Run(filepath.Join(e.bin, "learnwts"), "-i die.mln -t die.db -o out.mln -ne Outcome "+flags)
		e.Run(filepath.Join(e.bin, "infer"), "-i out.mln -r out.result -q Outcome(Next,f)")
		if _, err := acceptance.ParseResults(e.Read("out.result")).Compare(want, tolerance); err != nil {
			t.Error(flags, err)
		}
	}
}
