package linkpred

import (
	"context"
	"fmt"
	"slices"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/patterns"
	"github.com/athanor/athanor/progress"
)

// Data is a knowledge graph in parts.
type Data struct {
	Listing *graph.Listing
	// Parts holds the part of each of the listing's files.
	Parts []patterns.Part
}

// Load reads some parts of a folder or of a list of files, as patterns.Load tells
// them apart. The files of other parts are not opened.
func Load(ctx context.Context, paths []string, options graph.Options, wanted ...patterns.Part) (*Data, error) {
	files, parts, err := patterns.Locate(paths)
	if err != nil {
		return nil, err
	}
	data := new(Data)
	var chosen []string
	// Training comes first, so that its entities have the same numbers whatever else is read.
	for _, part := range []patterns.Part{patterns.Training, patterns.Validation, patterns.Testing} {
		for i, file := range files {
			if parts[i] == part && slices.Contains(wanted, part) {
				chosen, data.Parts = append(chosen, file), append(data.Parts, part)
			}
		}
	}
	if !slices.Contains(parts, patterns.Training) {
		return nil, fmt.Errorf("no file holds the training part, among %s", progress.Some(files))
	}
	data.Listing, err = graph.Read(ctx, chosen, options)
	if err != nil {
		return nil, err
	}
	return data, nil
}

// LoadKnown reads a graph to predict from: all the files that are named, whatever
// their names, or the training part of a folder.
func LoadKnown(ctx context.Context, paths []string, options graph.Options) (*Data, error) {
	files, _, err := patterns.Locate(paths)
	if err != nil {
		return nil, err
	}
	if !slices.Equal(files, paths) {
		if len(files) > 1 {
			options.Log.Notef("Only the training part of %s counts as known; name the files to use others too.", paths[0])
		}
		return Load(ctx, paths, options, patterns.Training)
	}
	listing, err := graph.Read(ctx, paths, options)
	if err != nil {
		return nil, err
	}
	return &Data{listing, slices.Repeat([]patterns.Part{patterns.Training}, len(paths))}, nil
}

// files returns the lists of triples in some parts.
func (d *Data) files(parts ...patterns.Part) (files [][]graph.Triple) {
	for i, file := range d.Listing.Files {
		if len(file) > 0 && slices.Contains(parts, d.Parts[i]) {
			files = append(files, file)
		}
	}
	return files
}

// relations lists the names of those in some parts, in bytewise order.
func (d *Data) relations(parts ...patterns.Part) (names []string) {
	used := make([]bool, len(d.Listing.Predicates))
	for _, file := range d.files(parts...) {
		for _, t := range file {
			used[t.Predicate] = true
		}
	}
	for predicate, name := range d.Listing.Predicates {
		if used[predicate] {
			names = append(names, name)
		}
	}
	return names
}

// index holds the triples of some parts that have one of the given relations,
// which it numbers by their place.
func (d *Data) index(relations []string, parts ...patterns.Part) (*index, error) {
	numbers := map[string]int{}
	for number, name := range relations {
		numbers[name] = number + 1
	}
	renumbered := make([]int, len(d.Listing.Predicates))
	for predicate, name := range d.Listing.Predicates {
		renumbered[predicate] = numbers[name] - 1
	}
	files, total := d.files(parts...), 0
	for _, file := range files {
		total += len(file)
	}
	return newIndex(d.Listing.Nodes(), len(relations), total, func(yield func(graph.Triple) bool) {
		for _, file := range files {
			for _, t := range file {
				number := renumbered[t.Predicate]
				if number >= 0 && !yield(graph.Triple{Subject: t.Subject, Predicate: graph.Predicate(number), Object: t.Object}) {
					return
				}
			}
		}
	})
}
