package explain

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/graph/term"
)

// scale tells apart the values that can be compared with each other.
type scale uint8

const (
	noScale scale = iota
	numbers
	dates
)

// quantity is a value's place on its scale. A date counts seconds.
type quantity struct {
	scale  scale
	amount float64
}

var scalesByDatatype = map[string]scale{
	"decimal": numbers, "double": numbers, "float": numbers, "integer": numbers,
	"long": numbers, "int": numbers, "short": numbers, "byte": numbers,
	"unsignedLong": numbers, "unsignedInt": numbers, "unsignedShort": numbers, "unsignedByte": numbers,
	"positiveInteger": numbers, "negativeInteger": numbers, "nonPositiveInteger": numbers, "nonNegativeInteger": numbers,
	"date": dates, "dateTime": dates, "dateTimeStamp": dates, "gYear": dates, "gYearMonth": dates,
}

// quantityOf reads a literal by its datatype, and a plain literal or a label by
// its looks.
func quantityOf(name string) quantity {
	declared := noScale
	if literal, ok := term.ParseLiteral(name); ok {
		declared = scalesByDatatype[strings.TrimPrefix(literal.Datatype, term.XSD)]
		name = strings.TrimSpace(literal.Text)
		if literal.Language != "" || literal.Datatype != "" && declared == noScale {
			return quantity{}
		}
	}
	if name == "" || !strings.ContainsRune("+-.0123456789", rune(name[0])) {
		return quantity{}
	}
	if declared != dates && strings.Trim(name, "+-.0123456789eE") == "" {
		if amount, err := strconv.ParseFloat(name, 64); err == nil {
			return quantity{numbers, amount}
		}
	}
	if declared != numbers {
		return dateOf(name)
	}
	return quantity{}
}

// isoDate allows what time.Parse does not: a sign, and any precision from a year on.
var isoDate = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([+-]?\d{4,11})(?:-(0\d|1[0-2])(?:-([0-2]\d|3[01])(?:[T ](\d\d):(\d\d)(?::(\d\d(?:\.\d+)?))?)?)?)?(?:Z|([+-])(\d\d):(\d\d))?$`)
})

func dateOf(text string) quantity {
	match := isoDate().FindStringSubmatch(text)
	if match == nil {
		return quantity{}
	}
	field := func(i int) int {
		n, _ := strconv.Atoi(match[i]) // an absent field is 0
		return n
	}
	seconds, _ := strconv.ParseFloat(match[6], 64)
	offset := 60*field(8) + field(9)
	if match[7] == "-" {
		offset = -offset
	}
	instant := time.Date(field(1), time.Month(max(1, field(2))), max(1, field(3)), field(4), field(5)-offset, 0, 0, time.UTC)
	return quantity{dates, float64(instant.Unix()) + seconds}
}

// maxQuantities bounds a core's memory of values that it has read, to some 30 MB.
const maxQuantities = 1 << 20

func (w *walker) quantity(node graph.Node) quantity {
	q, known := w.quantities[node]
	if !known {
		if w.quantities == nil || len(w.quantities) == maxQuantities {
			w.quantities = map[graph.Node]quantity{}
		}
		q = quantityOf(w.graph.Name(node))
		w.quantities[node] = q
	}
	return q
}

// passes reports whether a value passes a condition's test.
func (w *walker) passes(node graph.Node, c *candidate) bool {
	q, threshold := w.quantity(node), w.quantity(c.node)
	return q.scale == threshold.scale && (q.amount == threshold.amount || q.amount < threshold.amount == (c.test == AtMost))
}

// measured is a value with its amount.
type measured struct {
	value
	amount float64
}

// thresholds offers the best upper and lower threshold on each scale.
func (w *walker) thresholds(values []value, offer func(Test, graph.Node, *roots)) {
	var byScale [dates + 1][]measured
	for _, v := range values {
		if q := w.quantity(v.node); q.scale != noScale {
			byScale[q.scale] = append(byScale[q.scale], measured{v, q.amount})
		}
	}
	for _, line := range byScale {
		slices.SortFunc(line, func(a, b measured) int { return cmp.Compare(a.amount, b.amount) })
		for _, test := range []Test{AtMost, AtLeast} {
			if passing := line[:w.bestCut(line)]; len(passing) > 0 {
				w.sets = w.sets[:0]
				for _, m := range passing {
					w.sets = append(w.sets, m.roots)
				}
				offer(test, w.spellingOfLast(passing), w.unite(w.sets))
			}
			slices.Reverse(line)
		}
	}
}

// bestCut returns how many of the sorted values give the best score, or 0. It
// takes at least two, since one alone is already an explanation.
func (w *walker) bestCut(line []measured) (cut int) {
	if len(line) < 2 {
		return 0
	}
	clear(w.set)
	positives, negatives, best := 0, 0, 0.0
	for i, m := range line {
		if w.isList(m.roots) {
			for _, example := range m.roots.data {
				if w.set[example/64]>>(example%64)&1 != 0 {
					continue
				}
				if int(example) < w.Positives {
					positives++
				} else {
					negatives++
				}
			}
			w.addTo(w.set, m.roots)
		} else {
			w.addTo(w.set, m.roots)
			positives, negatives = w.count(w.set)
		}
		if i == 0 || i+1 < len(line) && line[i+1].amount == m.amount {
			continue
		}
		if score := w.coverage(positives, negatives).Score; score > best {
			best, cut = score, i+1
		}
	}
	return cut
}

// spellingOfLast picks one node among those, such as 5 and 5.0, with the last amount.
func (w *walker) spellingOfLast(line []measured) graph.Node {
	last := line[len(line)-1]
	for i := len(line) - 2; i >= 0 && line[i].amount == last.amount; i-- {
		if w.graph.Name(line[i].node) < w.graph.Name(last.node) {
			last = line[i]
		}
	}
	return last.node
}
