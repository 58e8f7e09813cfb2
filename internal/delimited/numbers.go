package delimited

import (
	"regexp"
	"strconv"
	"strings"
)

// Spelling says how a cell writes a whole number.
type Spelling int

// The spellings, each less plain than the one before.
const (
	NotWhole Spelling = iota
	// Plain is digits, perhaps after a minus sign.
	Plain
	// Float is how a program writes an integer that it held as a float: pandas
	// as 1.0, and R as 1e+05.
	Float
	// Rounded is a float that has lost digits, such as Excel's 1.23457E+11.
	Rounded
)

const (
	// exactDigits is how many digits a float always keeps.
	exactDigits = 15
	// roundedDigits is how many Excel and C's %g show of a long number. Fewer
	// mean that the rest are zeros.
	roundedDigits = 6
)

var float = regexp.MustCompile(`^(-?)(0|[1-9]\d*)(?:[.,](\d+))?(?:[eE]\+(\d\d))?$`)

// Whole returns a whole number in plain digits, and how it was spelled. A text
// that is not spelled as a Float is returned as it is.
func Whole(cell string) (string, Spelling) {
	unsigned := strings.TrimPrefix(cell, "-")
	end := 0
	for end < len(unsigned) && '0' <= unsigned[end] && unsigned[end] <= '9' {
		end++
	}
	switch end {
	case 0:
		return cell, NotWhole
	case len(unsigned):
		return cell, Plain
	}
	return wholeFloat(cell)
}

func wholeFloat(cell string) (string, Spelling) {
	parts := float.FindStringSubmatch(cell)
	if parts == nil {
		return cell, NotWhole
	}
	sign, whole, fraction := parts[1], parts[2], parts[3]
	exponent, _ := strconv.Atoi(parts[4])
	needed := strings.TrimRight(fraction, "0")
	if len(needed) > exponent || parts[4] == "" && len(fraction) == len("000") { // 1.000 may be a thousand
		return cell, NotWhole
	}
	digits := strings.TrimLeft(whole+needed+strings.Repeat("0", exponent-len(needed)), "0")
	shown := len(whole) + len(fraction)
	switch {
	case digits == "":
		return "0", Float
	case len(digits) > exactDigits || shown >= roundedDigits && shown < len(digits):
		return cell, Rounded
	}
	return sign + digits, Float
}
