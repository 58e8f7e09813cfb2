package graph

import (
	"fmt"
	"slices"
	"strings"

	"github.com/athanor/athanor/internal/delimited"
)

// Columns chooses a table's head, relation and tail. The zero value leaves that
// to the table's header, or else takes them in this order.
type Columns struct{ words []string }

// places holds the columns of the head, the relation and the tail, counted from 0.
type places [3]int

// columnNames lists what people call the three columns.
var columnNames = [3][]string{
	{"head", "subject", "source", "src", "from", "h", "s", "head_label", "head_id", "node1", "entity1", "subj"},
	{"relation", "predicate", "property", "rel", "type", "r", "p", "relation_label", "relation_id", "label", "pred", "relationship"},
	{"tail", "object", "target", "dst", "to", "t", "o", "tail_label", "tail_id", "node2", "entity2", "obj"},
}

// ParseColumns reads a choice of columns, in one of three forms:
//
//   - what each column is, as in "head,tail,relation", "htr" or "id,head,relation,tail";
//   - the places of head, relation and tail, as in "1,3,2", which count from 1 unless one is 0;
//   - the names that the header gives to head, relation and tail, as in "drug,effect,gene".
func ParseColumns(text string) (Columns, error) {
	words := strings.Fields(text)
	if strings.Contains(text, ",") {
		words = strings.Split(text, ",")
	} else if len(words) == 1 && len(words[0]) == len(places{}) {
		words = strings.Split(words[0], "")
	}
	for i := range words {
		words[i] = strings.TrimSpace(words[i])
	}
	_, areRoles := rolesIn(words)
	if !areRoles && (len(words) != len(places{}) || len(slices.Compact(slices.Sorted(slices.Values(words)))) != len(words)) {
		return Columns{}, fmt.Errorf("%q is not a choice of columns; give their order, as in head,tail,relation, or the places or names of these three", text)
	}
	return Columns{words}, nil
}

// rolesIn finds the three columns among names. Each must be named exactly once.
func rolesIn(names []string) (found places, ok bool) {
	var counts [3]int
	for place, name := range names {
		if role := roleOf(name); role >= 0 {
			found[role] = place
			counts[role]++
		}
	}
	return found, counts == [3]int{1, 1, 1}
}

// roleOf returns the index in columnNames, or -1. SPARQL writes ?s for s.
func roleOf(name string) int {
	name = strings.ToLower(strings.TrimPrefix(name, "?"))
	return slices.IndexFunc(columnNames[:], func(names []string) bool { return slices.Contains(names, name) })
}

// namesAreIn reports whether a row has every chosen name, and so is a header.
func (c Columns) namesAreIn(row []string) bool {
	_, arePlaces := delimited.Places(c.words)
	_, err := delimited.Find(row, c.words)
	return !arePlaces && err == nil && slices.ContainsFunc(c.words, func(word string) bool { return len(word) > 1 || roleOf(word) < 0 })
}

// locate applies the choice to a table. The header may be nil, and used lists
// the columns that are neither empty nor an index.
func (c Columns) locate(header []string, used []int) (places, error) {
	if numbers, ok := delimited.Places(c.words); ok {
		if header != nil && header[0] == "" && slices.Contains(numbers, 0) {
			return places{}, fmt.Errorf("Options.Columns %s chooses the unnamed index; it counts as the first column", strings.Join(c.words, ","))
		}
		return places(numbers), nil
	}
	order, areRoles := rolesIn(c.words)
	if areRoles && len(c.words) == len(used) {
		return places{used[order[0]], used[order[1]], used[order[2]]}, nil
	}
	named, err := delimited.Find(header, c.words)
	switch {
	case err == nil && areRoles:
		return places{named[order[0]], named[order[1]], named[order[2]]}, nil
	case err == nil:
		return places(named), nil
	case areRoles && len(used) > 0 && len(c.words) == used[len(used)-1]+1:
		return order, nil // the words cover the index too
	case areRoles:
		return places{}, fmt.Errorf("Options.Columns lists %d columns, and the table has %d; give the places of head, relation and tail, as in 1,2,4", len(c.words), len(used))
	}
	return places{}, err
}
