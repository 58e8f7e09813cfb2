package main

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/athanor/athanor/internal/testkit/acceptance"
)

// reportRow repeats the report's field names, since users' scripts depend on them.
type reportRow struct {
	Clause   string
	Weight   float64
	Mean     float64 `json:"prior_mean"`
	True     float64 `json:"true_groundings"`
	Expected float64 `json:"expected_count"`
	StdDev   float64 `json:"posterior_std_dev"`
	Status   string
}

func report(t *testing.T, f acceptance.Folder, args string) (rows []reportRow) {
	t.Helper()
	learn(t, f, args+" -report report.json")
	if err := json.Unmarshal([]byte(f.Read("report.json")), &rows); err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestReportDescribesEachClause(t *testing.T) {
	f, args := scenario(t, letters+"P(x); 1.5 Q(x); 0.5 R(x) => P(x); 2. S(x,y); !S(x,x).", "P(A); P(B); P(C); !P(D); Q(A)")
	args += "-d -ne P -noAddUnitClauses"
	// The weight w of P solves 3 - 4p = w/4, where p is its logistic function.
	const w = 0.8364678
	p := 1 / (1 + math.Exp(-w))
	want := []reportRow{
		{"P(a1)", w, 0, 3, 4 * p, 1 / math.Sqrt(4*p*(1-p)+0.25), "learned"},
		{"Q(a1)", 1.5, 1.5, 1, 1, 2, "no query atom"},
		{"P(a1) v !R(a1)", 0.5, 0.5, 4, 4, 2, "never grounded"},
		{"S(a1,a2)", 2, 2, 0, 0, 0, "fixed"},
		{"!S(a1,a1)", 4, 4, 4, 0, 0, "hard"},
	}
	if diff := cmp.Diff(want, report(t, f, args), cmpopts.EquateApprox(0, 1e-5)); diff != "" {
		t.Error(diff)
	}
	acceptance.Mentions(t, f.Run("learnwts", args+" -o out.mln -report report.tsv"), "1 no query atom, 1 never grounded")
	acceptance.Mentions(t, f.Read("report.tsv"),
		"clause\tweight\tprior_mean\ttrue_groundings\texpected_count\tposterior_std_dev\tstatus\n",
		"\nQ(a1)\t1.5\t1.5\t1\t1\t2\tno query atom\n", "\nS(a1,a2)\t2\t2\t0\t\t\tfixed\n")
}

func TestExpectedCountsBalanceThePrior(t *testing.T) {
	for flag, tolerance := range map[string]float64{"": 1e-6, "-noExact": 0.5} {
		for _, row := range report(t, univ(t), "-d -i univ.mln -t univ-train.db -ne advisedBy "+flag) {
			if pull := (row.Weight - row.Mean) / 4; math.Abs(row.True-row.Expected-pull) > tolerance {
				t.Errorf("%s: %+v", flag, row)
			}
		}
	}
}

func TestSeveralPriorsAreRankedOnHeldOutDatabases(t *testing.T) {
	// With one unit clause, a database is its numbers of true and of all atoms.
	counts := [][2]float64{{3, 4}, {2, 3}, {4, 5}}
	f, args := scenario(t, "P(t); P(x)", "P(A); P(B); P(C); !P(D)", "P(A); P(B); !P(C)", "P(A); P(B); P(C); P(D); !P(E)")
	logistic := func(w float64) float64 { return 1 / (1 + math.Exp(-w)) }
	heldOut := func(stdDev float64) (score float64) {
		for _, held := range counts {
			w, trues, all := 0.0, 9-held[0], 12-held[1]
			for range 50 {
				p := logistic(w)
				w += (trues - all*p - w/stdDev/stdDev) / (all*p*(1-p) + 1/stdDev/stdDev)
			}
			score += held[0]*math.Log(logistic(w)) + (held[1]-held[0])*math.Log(logistic(-w))
		}
		return score
	}
	for _, mode := range []string{"-d -ne P", "-g -gNoEqualPredWt"} {
		log := f.Run("learnwts", args+mode+" -o tuned.mln -priorStdDev 0.1,10,0.5")
		for _, stdDev := range []float64{0.1, 0.5, 10} {
			row := regexp.MustCompile(fmt.Sprintf(`(?m)^ *%g +(\S+)(.*)$`, stdDev)).FindStringSubmatch(log)
			if row == nil {
				t.Fatalf("%g has no row:\n%s", stdDev, log)
			}
			score, _ := strconv.ParseFloat(row[1], 64)
			if math.Abs(score-heldOut(stdDev)) > 1e-3 || strings.Contains(row[2], "chosen") != (stdDev == 10) {
				t.Errorf("%g should score %g:\n%s", stdDev, heldOut(stdDev), log)
			}
		}
		checkWeights(t, f.Read("tuned.mln"), learn(t, f, args+mode+" -priorStdDev 10"), 1e-5)
	}
}

func TestTuningEndsWithTheWinnersWeights(t *testing.T) {
	for flag, tolerance := range map[string]float64{"": discriminativeTolerance, "-noExact": sampledTolerance} {
		f := acceptance.CopyFolder(t, "testdata/conformance/discriminative/several-databases")
		acceptance.Mentions(t, f.Run("learnwts", f.Read("args")+" -priorStdDev 50,2 "+flag), "(chosen)\n         50")
		checkWeights(t, f.Read("out.mln"), f.Read("exact.mln"), tolerance)
	}
}
