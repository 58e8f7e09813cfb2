package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/athanor/athanor/internal/testkit/acceptance"
)

// The modes of learning, each with how far noise may move a weight between two runs.
var modes = map[string]float64{"-g": 1e-6, "-d -ne advisedBy": 1e-6, "-d -ne advisedBy -noExact": 2 * sampledTolerance}

// preciseWeights returns all digits of the weights, which only the report has.
func preciseWeights(t *testing.T, f acceptance.Folder, args string) acceptance.Weights {
	weights := acceptance.Weights{}
	for _, row := range report(t, f, args) {
		weights[row.Clause] = row.Weight
	}
	return weights
}

func TestNamesAndOrderMoveNoWeight(t *testing.T) {
	constant := regexp.MustCompile(`\b[A-Z]\w*`)
	for mode, tolerance := range modes {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			f, files := univ(t), strings.Split(departments, ",")
			args, declared := mode+" -i univ.mln -multipleDatabases -t ", constant.FindAllString(f.Read("univ.mln"), -1)
			before := preciseWeights(t, f, args+departments)

			// The new names are the same in every database, and shared between types.
			random := rand.New(rand.NewPCG(1, 2))
			for _, name := range files {
				numbers, renamed := random.Perm(200), map[string]string{}
				facts := strings.Split(constant.ReplaceAllStringFunc(f.Read(name), func(old string) string {
					if slices.Contains(declared, old) {
						return old
					} else if renamed[old] == "" {
						renamed[old] = fmt.Sprint("C", numbers[len(renamed)])
					}
					return renamed[old]
				}), "\n")
				random.Shuffle(len(facts), func(i, j int) { facts[i], facts[j] = facts[j], facts[i] })
				f.Write(name, strings.Join(facts, "\n"))
			}
			slices.Reverse(files)
			if _, err := preciseWeights(t, f, args+strings.Join(files, ",")).Compare(before, tolerance); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestRenamingOneDatabaseMovesNoWeight(t *testing.T) {
	f := acceptance.CopyFolder(t, "testdata/conformance/learnwts/multiple-databases")
	f.Write("summer.db", strings.ReplaceAll(f.Read("summer.db"), "P", "Other"))
	checkWeights(t, learn(t, f, f.Read("args")), f.Read("alchemy.mln"), generativeTolerance)
}

func TestThreadsChangeNoByte(t *testing.T) {
	for mode := range modes {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			f := univ(t)
			run := func(flags string) string {
				return learn(t, f, mode+" -i univ.mln -multipleDatabases -report r.tsv -t "+departments+flags) + f.Read("r.tsv")
			}
			one := run(" -seed 08 -threads 1")
			if diff := cmp.Diff(one, run(" -seed 8 -threads 2")); diff != "" {
				t.Error(diff)
			}
			if changed := run(" -seed 9") != one; changed != strings.Contains(mode, "-noExact") {
				t.Errorf("another seed changes the output: %v", changed)
			}
		})
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const args = "-d -i univ.mln -t univ-train.db -ne advisedBy"
	clean := learn(t, univ(t), args)
	for name, save := range map[string]func(string) string{
		"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
		"tabs":             strings.NewReplacer(" ", "\t").Replace,
		"no final newline": strings.TrimSpace,
		"byte-order mark":  func(text string) string { return "\ufeff" + text },
		"dots in comments": strings.NewReplacer("\n\n", " // and so on ...\n/* {1,...,3} ... */\n").Replace,
		"UTF-16": func(text string) string {
			text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return text
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := univ(t)
			f.Write("univ.mln", save(f.Read("univ.mln")))
			f.Write("univ-train.db", save(f.Read("univ-train.db")))
			if diff := cmp.Diff(clean, learn(t, f, args)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// Package model repeats the reading and writing a thousand times.
func TestOutputMayReplaceTheInputAgainAndAgain(t *testing.T) {
	f := univ(t)
	const args = "-d -t univ-train.db -ne advisedBy -i "
	first := learn(t, f, args+"univ.mln")
	f.Run("learnwts", args+"univ.mln -o univ.mln")
	if diff := cmp.Diff(first, f.Read("univ.mln")); diff != "" {
		t.Error(diff)
	}
	shape := func(text string) string { return regexp.MustCompile(`-?[\d.e-]+  +`).ReplaceAllString(text, "") }
	second := shape(learn(t, f, args+"out.mln"))
	for range 10 {
		if diff := cmp.Diff(second, shape(learn(t, f, args+"out.mln"))); diff != "" {
			t.Fatal(diff)
		}
	}
}

func TestAnEarlierReleasesFileStillOpens(t *testing.T) {
	f := acceptance.CopyFolder(t, "testdata/compatibility")
	// So narrow a prior gives back the weights that were read.
	again := learn(t, f, "-g -i learned.mln -t train.db -priorStdDev 1e-6")
	checkWeights(t, again, f.Read("learned.mln"), 1e-5)
}
