package parser

import (
	"strconv"

	"github.com/athanor/athanor/internal/memory"
	"github.com/athanor/athanor/logic"
)

// listReader gathers the members of a type list as they are scanned. A list may
// hold millions, which is more than the grammar can repeat.
type listReader struct {
	open    bool
	members []string
	dots    Place // where "..." stands, if the list is a range
	isRange bool
}

func (l *listReader) add(t token) *logic.Error {
	switch {
	case t.kind == ',':
		return nil
	case t.kind == '}':
		l.open = false
		if l.isRange {
			return l.fillRange()
		}
		return nil
	case t.text == "...":
		if len(l.members) != 1 || l.isRange {
			return malformedRange(t.at)
		}
		l.dots, l.isRange = t.at, true
		return nil
	case len(l.members) == maxListMembers:
		return t.at.Errorf("the list is longer than the limit of %d constants", maxListMembers)
	}
	l.members = append(l.members, t.text)
	return constantError(t)
}

func malformedRange(at Place) *logic.Error {
	return at.Errorf("a range gives its first and last integer and nothing else, as in {1,...,20}")
}

// bytesPerMember is a short string and its header.
const bytesPerMember = 32

func (l *listReader) fillRange() *logic.Error {
	if len(l.members) != 2 {
		return malformedRange(l.dots)
	}
	first, errFirst := strconv.ParseInt(l.members[0], 10, 63)
	last, errLast := strconv.ParseInt(l.members[1], 10, 63)
	switch {
	case errFirst != nil || errLast != nil:
		return malformedRange(l.dots)
	case strconv.FormatInt(first, 10) != l.members[0] || strconv.FormatInt(last, 10) != l.members[1]:
		return l.dots.Errorf("the ends of a range take no leading zeros, because 01 and 1 are different constants; list the members instead")
	case last < first:
		return l.dots.Errorf("the range ends at %d, before its start %d", last, first)
	case last-first >= maxListMembers:
		return l.dots.Errorf("the range from %d to %d is longer than the limit of %d constants", first, last, maxListMembers)
	}
	if err := memory.Check(float64(last-first)*bytesPerMember, "the range from %d to %d", first, last); err != nil {
		return l.dots.Errorf("%v", err)
	}
	l.members = make([]string, last-first+1)
	for i := range l.members {
		l.members[i] = strconv.FormatInt(first+int64(i), 10)
	}
	return nil
}
