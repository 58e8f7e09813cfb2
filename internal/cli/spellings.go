package cli

import (
	"maps"
	"slices"
	"strings"
)

// Respeller replaces each key by its value. Where one key starts another, the
// longer wins.
func Respeller(spellings map[string]string) *strings.Replacer {
	var pairs []string
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(spellings))) {
		pairs = append(pairs, name, spellings[name])
	}
	return strings.NewReplacer(pairs...)
}
