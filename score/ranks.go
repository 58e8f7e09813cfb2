package score

// Standing says how many wrong candidates a method put above the right one, and
// how many level with it.
type Standing struct{ Above, Level int }

// Rank counts from 1. A tie gets the mean of the places that it covers, so a
// method gains nothing by scoring all candidates alike.
func (s Standing) Rank() float64 { return 1 + float64(s.Above) + float64(s.Level)/2 }

// RankMeasures describes the ranks of the right answers to some queries.
type RankMeasures struct {
	Queries int
	// MRR is the mean of the ranks' reciprocals.
	MRR float64
	// Hits1, Hits3 and Hits10 are the shares of ranks that are at most 1, 3 and 10.
	Hits1, Hits3, Hits10 float64
}

// MeasureRanks summarises standings. Without any, the means are NaN.
func MeasureRanks(standings []Standing) RankMeasures {
	var reciprocals float64
	for _, s := range standings {
		reciprocals += 1 / s.Rank()
	}
	hits := func(limit float64) float64 {
		count := 0
		for _, s := range standings {
			if s.Rank() <= limit {
				count++
			}
		}
		return float64(count) / float64(len(standings))
	}
	return RankMeasures{len(standings), reciprocals / float64(len(standings)), hits(1), hits(3), hits(10)}
}
