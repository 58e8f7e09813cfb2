package score_test

import (
	"math"
	"testing"

	"github.com/athanor/athanor/score"
)

func TestTiesTakeTheirMeanRank(t *testing.T) {
	// The ranks are 1, 1.5, 3, 10 and 10.5.
	got := score.MeasureRanks([]score.Standing{{}, {Level: 1}, {Above: 1, Level: 2}, {Above: 9}, {Level: 19}})
	if want := (1 + 1/1.5 + 1/3.0 + 1/10.0 + 1/10.5) / 5; math.Abs(got.MRR-want) > 1e-15 {
		t.Errorf("MRR %v, want %v", got.MRR, want)
	}
	if got.Queries != 5 || got.Hits1 != 0.2 || got.Hits3 != 0.6 || got.Hits10 != 0.8 {
		t.Errorf("got %+v", got)
	}
	if empty := score.MeasureRanks(nil); !math.IsNaN(empty.MRR) {
		t.Errorf("without queries the MRR is %v", empty.MRR)
	}
}
