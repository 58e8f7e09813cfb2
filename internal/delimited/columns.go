package delimited

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// IsIndexName recognises the header of row numbers: none, or what pandas and R
// call that column when they have read it back.
func IsIndexName(name string) bool { return name == "" || name == "Unnamed: 0" || name == "...1" }

// CountsRows reports whether the first cells of several rows count up from 0 or 1.
func CountsRows(rows []Row) bool {
	if len(rows) < 2 {
		return false
	}
	first := slices.Index([]string{"0", "1"}, rows[0].Cells[0])
	for i, row := range rows {
		if first < 0 || row.Cells[0] != strconv.Itoa(first+i) {
			return false
		}
	}
	return true
}

// Places reads a choice of columns by number, and counts them from 0. As written
// they count from 1, unless one is 0. It reports false if a word is no number.
func Places(words []string) ([]int, bool) {
	places := make([]int, len(words))
	for i, word := range words {
		place, err := strconv.ParseUint(word, 10, 16)
		if err != nil {
			return nil, false
		}
		places[i] = int(place)
	}
	if !slices.Contains(places, 0) {
		for i := range places {
			places[i]--
		}
	}
	return places, true
}

// Find returns the places of named columns in a header. Case is ignored.
func Find(header, names []string) ([]int, error) {
	places := make([]int, len(names))
	for i, name := range names {
		places[i] = slices.IndexFunc(header, func(cell string) bool { return strings.EqualFold(cell, name) })
		if places[i] < 0 {
			return nil, fmt.Errorf("no column is named %q", name)
		}
	}
	return places, nil
}

// Filled counts the cells that are not blank.
func Filled(cells []string) (count int) {
	for _, cell := range cells {
		if cell != "" {
			count++
		}
	}
	return count
}
