package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/athanor/athanor/internal/testkit/acceptance"
)

// How far a weight may be from the optimum.
const (
	generativeTolerance     = 1e-4
	discriminativeTolerance = 1e-3
	sampledTolerance        = 0.05
)

func TestGenerativeConformance(t *testing.T) {
	acceptance.EachCase(t, "learnwts", func(t *testing.T, name string, f acceptance.Folder) {
		want, args := acceptance.ParseLearned(f.Read("alchemy.mln")), f.Read("args")
		// The comments of these two show Alchemy's internals.
		byText := name != "function" && name != "fixed-weight"
		for _, args := range []string{args, strings.Replace(args, "-gConvThresh 1e-12", "", 1)} {
			if err := acceptance.ParseLearned(learn(t, f, args)).Compare(want, generativeTolerance, byText); err != nil {
				t.Errorf("%s:\n%v", args, err)
			}
		}
	})
}

func TestDiscriminativeConformance(t *testing.T) {
	acceptance.EachCase(t, "discriminative", func(t *testing.T, _ string, f acceptance.Folder) {
		want := acceptance.ParseLearned(f.Read("exact.mln"))
		if err := acceptance.ParseLearned(learn(t, f, f.Read("args"))).Compare(want, discriminativeTolerance, true); err != nil {
			t.Error(err)
		}
	})
}

func TestEveryMethodFindsTheOptimum(t *testing.T) {
	for method, tolerance := range map[string]float64{
		"": discriminativeTolerance, "-dCG": discriminativeTolerance, "-dNewton": discriminativeTolerance,
		"-dVP": sampledTolerance, "-noExact": sampledTolerance,
	} {
		t.Run(method, func(t *testing.T) {
			acceptance.EachCase(t, "discriminative", func(t *testing.T, _ string, f acceptance.Folder) {
				args := strings.NewReplacer("-dNewton", "", "-dVP", "").Replace(f.Read("args"))
				checkWeights(t, learn(t, f, args+" "+method), f.Read("exact.mln"), tolerance)
			})
		})
	}
}

func TestEveryMethodWorksFromSamples(t *testing.T) {
	for _, method := range []string{"-dCG", "-dNewton", "-dVP", "-ms", "-p", "-simtp"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			f := acceptance.CopyFolder(t, "testdata/conformance/discriminative/coupled")
			checkWeights(t, learn(t, f, f.Read("args"), "-noExact", method), f.Read("exact.mln"), sampledTolerance)
		})
	}
}

func TestErrorConformance(t *testing.T) {
	acceptance.EachCase(t, "errors", func(t *testing.T, _ string, f acceptance.Folder) {
		expect := regexp.MustCompile(`file: (.*)\nline: (.*)\ncause: .*\nnames: (.*)`).FindStringSubmatch(f.Read("expect"))
		file, line, names := expect[1], expect[2], strings.Fields(expect[3])
		log := f.Refuse("learnwts", f.Read("args"))
		// The source line under the message must not stand in for it.
		message := regexp.MustCompile(`ERROR: .*`).FindString(log)
		if line != "none" {
			acceptance.Mentions(t, message, file+":"+line+":")
			acceptance.Mentions(t, log, "^\n")
		} else if file != "none" {
			acceptance.Mentions(t, message, file)
		}
		if names[0] != "none" {
			acceptance.Mentions(t, message, names...)
		}
		if f.Has("out.mln") {
			t.Error("out.mln was written")
		}

		f.Write("out.mln", "old")
		f.Refuse("learnwts", f.Read("args"))
		if f.Read("out.mln") != "old" {
			t.Error("the old out.mln is lost")
		}
	})
}

func TestPublishedData(t *testing.T) {
	const areas = "-g -i uw.mln -t ai.db,graphics.db,language.db,systems.db,theory.db -multipleDatabases"
	const voting = "-d -i voting.mln -t voting-train.db -ne Democrat"
	const hotels = "-d -i hotels.mln -t train.db -ne Kind,Stars,Pricerange -dNumIter 30"
	for _, test := range []struct {
		folder, args, exact string
		tolerance           float64
	}{
		{"uwcse", areas + " -priorStdDev 100", "exact-g.mln", 1e-3},
		{"uwcse", areas + " -priorStdDev 2", "exact-g-sigma2.mln", 1e-3},
		{"webkb", "-g -i webkb.mln -t site1.db,site2.db,site3.db,site4.db -multipleDatabases -priorStdDev 100", "exact-g.mln", 1e-3},
		{"voting", voting, "exact-d.mln", discriminativeTolerance},
		{"voting", voting + " -noExact", "exact-d.mln", sampledTolerance},
		{"hotels", hotels, "exact-d.mln", discriminativeTolerance},
		{"hotels", hotels + " -noExact", "exact-d.mln", sampledTolerance},
	} {
		t.Run(test.folder, func(t *testing.T) {
			t.Parallel()
			f := acceptance.PublishedData(t, test.folder)
			checkWeights(t, learn(t, f, test.args), f.Read(test.exact), test.tolerance)
		})
	}
}
