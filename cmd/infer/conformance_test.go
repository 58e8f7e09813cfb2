package main

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/athanor/athanor/internal/testkit/acceptance"
)

// withoutMethod returns a case's arguments with the default sampler and length.
func withoutMethod(f acceptance.Folder) string {
	return strings.NewReplacer("-ms", "", "-maxSteps 10000", "").Replace(f.Read("args"))
}

func TestConformance(t *testing.T) {
	costs := map[string]string{"map-all": "cost is 10.45.", "map-true-only": "cost is 8."}
	acceptance.EachCase(t, "infer", func(t *testing.T, name string, f acceptance.Folder) {
		log := check(t, f, f.Read("args"), f.Read("exact.result"), 1e-6)
		atoms := strconv.Itoa(strings.Count(f.Read("exact.result"), "\n"))
		if name != "map-true-only" {
			acceptance.Mentions(t, log, atoms+" of "+atoms+" answers are exact")
		}
		acceptance.Mentions(t, log, costs[name])
	})
}

func TestSamplersReachEveryMode(t *testing.T) {
	for _, method := range []string{"", "-ms", "-simtp"} {
		t.Run(method, func(t *testing.T) {
			acceptance.EachCase(t, "infer", func(t *testing.T, _ string, f acceptance.Folder) {
				if log := check(t, f, withoutMethod(f)+" -noExact "+method, f.Read("exact.result"), sampledTolerance); strings.Contains(log, "WARNING: The chains") {
					t.Error(log)
				}
			})
		})
	}
}

// Plain Gibbs cannot cross between modes. It must then say so.
func TestGibbsIsRightOrWarns(t *testing.T) {
	acceptance.EachCase(t, "infer", func(t *testing.T, name string, f acceptance.Folder) {
		log := f.Run("infer", withoutMethod(f)+" -noExact -p -maxSteps 20000")
		_, err := acceptance.ParseResults(f.Read("out.result")).Compare(acceptance.ParseResults(f.Read("exact.result")), sampledTolerance)
		isMultimodal := strings.HasPrefix(name, "hard-") || name == "near-deterministic"
		if isExcused := isMultimodal && strings.Contains(log, "WARNING"); err != nil && !isExcused {
			t.Error(log, err)
		}
	})
}

func TestBeliefPropagationIsExactOnTrees(t *testing.T) {
	for _, name := range []string{"blocks", "independent", "hard-beats-soft"} {
		f := acceptance.CopyFolder(t, "testdata/conformance/infer/"+name)
		check(t, f, f.Read("args")+" -bp -noExact", f.Read("exact.result"), 1e-3)
	}
}

func TestTheErrorFallsAsAsked(t *testing.T) {
	f := acceptance.CopyFolder(t, "testdata/conformance/infer/smokers-20")
	for flags, goal := range map[string]float64{"": 0.005, "-precision 0.001": 0.001, "-ms -precision 0.002": 0.002} {
		log := check(t, f, withoutMethod(f)+" -noExact "+flags, f.Read("exact.result"), 4*goal)
		stated := regexp.MustCompile(`largest standard error is (\S+)\.`).FindStringSubmatch(log)
		if e, err := strconv.ParseFloat(stated[1], 64); err != nil || e <= 0 || e > goal {
			t.Error(flags, log)
		}
	}
	for _, limit := range []string{"-maxSteps 50", "-mcmcMaxSteps 5e1", "-maxSeconds 0.05"} {
		acceptance.Mentions(t, check(t, f, withoutMethod(f)+" -noExact -precision 1e-9 "+limit, f.Read("exact.result"), 0.25), "WARNING", "limit was reached")
	}
}

func TestThreadsChangeNoByte(t *testing.T) {
	for _, name := range []string{"smokers-20", "hard-modes", "map-all"} {
		f := acceptance.CopyFolder(t, "testdata/conformance/infer/"+name)
		run := func(flags string) string {
			return f.Run("infer", withoutMethod(f)+" -noExact "+flags) + f.Read("out.result")
		}
		one := run("-seed 5 -threads 1")
		if diff := cmp.Diff(one, run("-seed 5 -threads 2")); diff != "" {
			t.Error(diff)
		}
		if name == "smokers-20" && run("-seed 6") == one {
			t.Error("the seed changes nothing")
		}
	}
}

func TestAnEarlierReleasesFileGivesTheSameAnswers(t *testing.T) {
	f := acceptance.CopyFolder(t, "testdata/compatibility")
	check(t, f, "-i learned.mln -e evidence.db -q Wet,Busy", f.Read("exact.result"), 1e-6)
}

func TestAlarmNetworkIsExact(t *testing.T) {
	f := acceptance.PublishedData(t, "tutorial")
	log := check(t, f, "-i alarm.mln -e alarm-test.db -q CVP(CVPLOW)", "CVP(CVPLOW) 0.95", exactTolerance)
	acceptance.Mentions(t, log, "1 of 1 answers are exact")
}
