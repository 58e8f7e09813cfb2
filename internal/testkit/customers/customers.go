// Package customers invents a table of customers and one of referrals, for
// examples, tests and benchmarks.
//
// Who has churned is an exact sample from this model, given all else:
//
//	-0.4 Churned(c)
//	 1.2 Plan(c,"basic") ^ Churned(c)
//	-1.2 Autopay(c) ^ Churned(c)
//	 0.8 Churned(c), for those with under a year of tenure
//	 3.0 Referrals(a,b) => (Churned(a) <=> Churned(b)), which is 1.5 for each clause
//
// Name, age, income and newsletter are noise, and some of their cells are blank.
package customers

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
)

// The planted weights.
const (
	baseWeight     = -0.4
	basicWeight    = 1.2
	autopayWeight  = -1.2
	newcomerWeight = 0.8
	referralWeight = 1.5
)

const (
	referredShare    = 0.9
	crossRegionShare = 0.02
	blankShare       = 0.05
)

var (
	regions = []string{"north", "south", "east", "west"}
	plans   = []string{"basic", "plus", "family pack"}
	names   = []string{"Mary Ann", "Zoë", "O'Neil", "José", "Lee, Jr.", "Wei", "Åsa", "Priya"}
)

type customer struct {
	region, plan, tenure int
	// referrer is an earlier customer or -1, so the referrals form trees.
	referrer         int
	autopay, churned bool
}

// Tables holds the invented customers.
type Tables struct {
	seed      uint64
	customers []customer
}

// Generate invents count customers. The same seed gives the same tables.
func Generate(count int, seed uint64) *Tables {
	random := rand.New(rand.NewPCG(seed, 0))
	all := make([]customer, count)
	byRegion := make([][]int, len(regions))
	for i := range all {
		c := customer{
			region: random.IntN(len(regions)), plan: random.IntN(len(plans)), tenure: 1 + random.IntN(48),
			autopay: random.IntN(2) == 0, referrer: -1,
		}
		switch neighbours, draw := byRegion[c.region], random.Float64(); {
		case len(neighbours) == 0 || draw > referredShare:
		case draw < crossRegionShare:
			c.referrer = random.IntN(i)
		default:
			c.referrer = neighbours[random.IntN(len(neighbours))]
		}
		all[i], byRegion[c.region] = c, append(byRegion[c.region], i)
	}
	sampleChurn(all, random)
	return &Tables{seed, all}
}

// sampleChurn sums each tree out from its leaves, and samples back from its root.
func sampleChurn(all []customer, random *rand.Rand) {
	logOdds := make([]float64, len(all))
	for i := len(all) - 1; i >= 0; i-- {
		c := all[i]
		logOdds[i] += baseWeight + basicWeight*indicator(c.plan == 0) + autopayWeight*indicator(c.autopay) + newcomerWeight*indicator(c.tenure <= 12)
		if odds, agree := math.Exp(logOdds[i]), math.Exp(referralWeight); c.referrer >= 0 {
			logOdds[c.referrer] += math.Log((agree*odds + 1) / (odds + agree))
		}
	}
	for i, c := range all {
		if c.referrer >= 0 {
			logOdds[i] += referralWeight * (2*indicator(all[c.referrer].churned) - 1)
		}
		all[i].churned = random.Float64() < 1/(1+math.Exp(-logOdds[i]))
	}
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func id(index int) string { return fmt.Sprintf("c%03d", index+1) }

var yesNo = map[bool]string{true: "yes", false: "no"}

// WriteCustomers writes a CSV table of ten columns.
func (t *Tables) WriteCustomers(w io.Writer) error {
	random := rand.New(rand.NewPCG(t.seed, 1))
	sometimes := func(cell string) string {
		if random.Float64() < blankShare {
			return ""
		}
		return cell
	}
	out := csv.NewWriter(w)
	_ = out.Write([]string{"customer_id", "name", "region", "plan", "age", "income", "tenure", "newsletter", "autopay", "churned"})
	for i, c := range t.customers {
		_ = out.Write([]string{
			id(i), names[random.IntN(len(names))], regions[c.region], plans[c.plan],
			sometimes(strconv.Itoa(18 + random.IntN(60))),
			sometimes(strconv.FormatFloat(40000*math.Exp(random.NormFloat64()/2), 'f', 2, 64)),
			strconv.Itoa(c.tenure), sometimes(yesNo[random.IntN(2) == 0]), yesNo[c.autopay], yesNo[c.churned],
		})
	}
	out.Flush()
	return out.Error() // also that of any Write
}

// WriteReferrals writes a CSV table of who brought whom.
func (t *Tables) WriteReferrals(w io.Writer) error {
	out := csv.NewWriter(w)
	_ = out.Write([]string{"referrer", "referred"})
	for i, c := range t.customers {
		if c.referrer >= 0 {
			_ = out.Write([]string{id(c.referrer), id(i)})
		}
	}
	out.Flush()
	return out.Error()
}
