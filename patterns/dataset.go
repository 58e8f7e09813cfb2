package patterns

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/athanor/athanor/graph"
)

// Part is a share of a data set.
type Part string

// The parts.
const (
	Training   Part = "training"
	Validation Part = "validation"
	Testing    Part = "testing"
)

var partsByWord = map[string]Part{
	"training": Training, "train": Training,
	"validation": Validation, "valid": Validation, "val": Validation, "dev": Validation,
	"testing": Testing, "test": Testing,
}

// ParsePart reads a part's name, or a short form such as "train".
func ParsePart(name string) (Part, error) {
	part, ok := partsByWord[strings.ToLower(name)]
	if !ok {
		return "", fmt.Errorf("%q is not a part; the parts are training, validation and testing", name)
	}
	return part, nil
}

// Input says which triples make up a data set.
type Input struct {
	graph.Options
	// Parts selects the triples to mine. If empty, all are.
	Parts []Part
	// ForLearning makes an empty Parts mean the training part, if there is one, so that no
	// held-out triple reaches a model or its facts.
	ForLearning bool
	// TrainVocabulary drops the triples whose entities or relation do not occur
	// in training, as PyKEEN's loaders do.
	TrainVocabulary bool
}

// Dataset is the set of triples in the selected parts of a knowledge graph.
type Dataset struct {
	// Relations holds the labels of all parts' relations, in code-point order.
	Relations []string

	listing *graph.Listing
	parts   []Part // of the listing's files
	rows    *graph.Rows
}

// Load reads one folder of train, valid and test files, or any files that
// package graph reads. A file's name gives its part; any other, or a single
// file, is training.
func Load(ctx context.Context, paths []string, input Input) (*Dataset, error) {
	paths, parts, err := Locate(paths)
	if err != nil {
		return nil, err
	}
	listing, err := graph.Read(ctx, paths, input.Options)
	if err != nil {
		return nil, err
	}
	return New(listing, parts, input)
}

// New makes a data set of a listing, which it takes over, given each file's part.
func New(listing *graph.Listing, parts []Part, input Input) (*Dataset, error) {
	if len(parts) != len(listing.Files) {
		return nil, fmt.Errorf("there are %d parts for %d files", len(parts), len(listing.Files))
	}
	d := &Dataset{Relations: listing.Predicates, listing: listing, parts: parts}
	if input.TrainVocabulary {
		if !slices.Contains(parts, Training) {
			return nil, errors.New("there is no training file to take the vocabulary from")
		}
		if dropped := d.keepTrainingVocabulary(); dropped > 0 {
			input.Log.Notef("Dropped %d triples with labels that are not in training.", dropped)
		}
	}
	selected := parts
	if len(input.Parts) == 0 && input.ForLearning && slices.Contains(parts, Training) && len(d.files(Validation, Testing)) > 0 {
		selected = []Part{Training}
		input.Log.Notef("Only the training triples are used, so that the others can judge the model. Input.Parts selects more.")
	}
	if len(input.Parts) > 0 {
		absent := slices.DeleteFunc(slices.Clone(input.Parts), func(part Part) bool { return slices.Contains(parts, part) })
		selected = input.Parts
		if len(absent) == len(selected) {
			return nil, fmt.Errorf("no file holds the %s part", absent[0])
		} else if len(absent) > 0 {
			input.Log.Warnf("no file holds the %s part", absent[0])
		}
	}
	if slices.Contains(selected, Testing) && len(d.files(Testing)) > 0 {
		input.Log.Warnf("testing triples are included, so these patterns leak into any model chosen by them; Input.Parts training avoids that")
	}
	var err error
	d.rows, err = listing.Index(d.files(selected...)...)
	return d, err
}

// Len returns the number of distinct triples that are selected.
func (d *Dataset) Len() int { return d.rows.Len() }

// files returns the lists of triples in some parts that are not empty.
func (d *Dataset) files(parts ...Part) (files [][]graph.Triple) {
	for i, file := range d.listing.Files {
		if len(file) > 0 && slices.Contains(parts, d.parts[i]) {
			files = append(files, file)
		}
	}
	return files
}

// keepTrainingVocabulary also numbers the relations anew, as PyKEEN does.
func (d *Dataset) keepTrainingVocabulary() (dropped int) {
	entities, relations := make([]bool, d.listing.Nodes()), make([]bool, len(d.Relations))
	for _, file := range d.files(Training) {
		for _, t := range file {
			entities[t.Subject], relations[t.Predicate], entities[t.Object] = true, true, true
		}
	}
	numbers := make([]Relation, len(relations))
	d.Relations = nil
	for old, label := range d.listing.Predicates {
		if relations[old] {
			numbers[old], d.Relations = Relation(len(d.Relations)), append(d.Relations, label)
		}
	}
	for i, file := range d.listing.Files {
		kept := file[:0]
		for _, t := range file {
			if entities[t.Subject] && relations[t.Predicate] && entities[t.Object] {
				t.Predicate = numbers[t.Predicate]
				kept = append(kept, t)
			}
		}
		d.listing.Files[i], dropped = kept, dropped+len(file)-len(kept)
	}
	return dropped
}

// Locate returns the files that Load would read, and their parts. It opens none.
func Locate(paths []string) (files []string, parts []Part, err error) {
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			if len(paths) > 1 {
				return nil, nil, fmt.Errorf("%s is a folder; name one folder, or only files", path)
			}
			return locateIn(path)
		}
		part, _ := partOf(filepath.Base(path))
		if part == "" || len(paths) == 1 {
			part = Training
		}
		parts = append(parts, part)
	}
	return paths, parts, nil
}

// partOf finds a part's name as a word in a file's name, as in wn18-train.txt.gz.
// It is exact if the name has nothing else before its extensions.
func partOf(name string) (part Part, exact bool) {
	name = strings.ToLower(name)
	for _, word := range strings.FieldsFunc(name, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }) {
		if named, ok := partsByWord[word]; ok {
			stem, _, _ := strings.Cut(name, ".")
			part, exact = named, stem == word
		}
	}
	return part, exact
}

// locateIn takes the files with exact names if there are any, so that the likes
// of test_negatives.txt stay out.
func locateIn(folder string) (files []string, parts []Part, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, nil, err
	}
	exactly, loosely := map[Part][]string{}, map[Part][]string{}
	for _, entry := range entries {
		name := entry.Name()
		part, exact := partOf(name)
		if part == "" || entry.IsDir() || name[0] == '.' || strings.HasSuffix(name, "~") || strings.Contains(name, ".hdt.index") {
			continue
		}
		loosely[part] = append(loosely[part], name)
		if exact {
			exactly[part] = append(exactly[part], name)
		}
	}
	if len(exactly) == 0 {
		exactly = loosely
	}
	for _, part := range []Part{Training, Validation, Testing} {
		switch names := exactly[part]; {
		case len(names) > 1:
			return nil, nil, fmt.Errorf("%s: both %s and %s could be the %s part; name the files instead of the folder", folder, names[0], names[1], part)
		case len(names) == 1:
			files, parts = append(files, filepath.Join(folder, names[0])), append(parts, part)
		case len(loosely[part]) > 0:
			return nil, nil, fmt.Errorf("%s: it is unclear whether %s is the %s part; name the files instead of the folder", folder, loosely[part][0], part)
		}
	}
	if files == nil {
		return nil, nil, fmt.Errorf("%s: the folder has no file named train, valid or test; name the files instead", folder)
	}
	return files, parts, nil
}
