package cli

import (
	"math"
	"time"
)

// Seconds converts a flag's value to a duration. Alchemy's users write a negative
// number for no limit, which becomes 0. Rounding up keeps a tiny limit a limit.
func Seconds(seconds float64) time.Duration {
	return time.Duration(math.Ceil(min(max(0, seconds), math.MaxInt32) * float64(time.Second)))
}
