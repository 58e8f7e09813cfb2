package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/athanor/athanor/facts"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/query"
)

// maxRequestBytes has room for half a million facts. More load quicker from a file.
const maxRequestBytes = 16 << 20

var errTooLong = fmt.Errorf("the request is longer than the limit of %d MB", maxRequestBytes>>20)

// readLine returns the next line. It passes over one that is too long without holding it.
func readLine(in *bufio.Reader) (line []byte, err error) {
	length := 0
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = in.ReadSlice('\n')
		length += len(bytes.TrimSuffix(part, []byte("\n")))
		if length <= maxRequestBytes {
			line = append(line, part...)
		}
	}
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case length > maxRequestBytes:
		return nil, errTooLong
	case len(line) > 0:
		return line, nil
	}
	return nil, err
}

// message is a request as it is written.
type message struct {
	unset, set, without, given, queries []string
	why                                 string
	best, logZ                          bool
	samples                             int
}

// field is where a key's value goes, and what it must be.
type field struct {
	target any
	kind   string
}

func (m *message) fields() map[string]field {
	const list, boolean = "a list of strings", "true or false"
	return map[string]field{
		"unset": {&m.unset, list}, "set": {&m.set, list}, "without": {&m.without, list}, "given": {&m.given, list},
		"query": {&m.queries, list}, "why": {&m.why, "a string"}, "best": {&m.best, boolean}, "log_z": {&m.logZ, boolean},
		"samples": {&m.samples, "a whole number"},
	}
}

// decode reads key by key, since json.Unmarshal would let a repeated key drop facts in silence.
func (m *message) decode(line []byte) error {
	line = bytes.TrimPrefix(line, []byte("\ufeff"))
	if !utf8.Valid(line) {
		return errors.New("the request is not UTF-8")
	}
	if !json.Valid(line) {
		return fmt.Errorf("a request is one JSON object on one line: %w", json.Unmarshal(line, new(json.RawMessage)))
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return errors.New(`a request is a JSON object, such as {"query": ["P(A)"]}`)
	}
	fields, seen := m.fields(), map[string]bool{}
	for decoder.More() {
		token, _ := decoder.Token()
		key, _ := token.(string)
		f, isKnown := fields[key]
		switch {
		case !isKnown:
			return fmt.Errorf("unknown key %.40q; the keys are %s", key, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		case seen[key]:
			return fmt.Errorf("the key %q is repeated", key)
		case decoder.Decode(f.target) != nil:
			return fmt.Errorf("%q takes %s", key, f.kind)
		}
		seen[key] = true
	}
	return nil
}

// request parses the message's texts.
func (m *message) request(mln *model.MLN) (r query.Request, err error) {
	r = query.Request{MAP: m.best, Why: m.why, LogZ: m.logZ, Samples: m.samples}
	r.Edits, err = readEdits(mln, "unset", m.unset, "set", m.set)
	if err != nil {
		return r, err
	}
	r.Given, err = readEdits(mln, "without", m.without, "given", m.given)
	if err != nil {
		return r, err
	}
	for i, text := range m.queries {
		queries, err := mln.ParseQueries(text)
		if err == nil && len(queries) == 0 {
			err = errors.New("expected a query")
		}
		if err != nil {
			return r, inItem("query", i, err)
		}
		r.Queries = append(r.Queries, queries...)
	}
	return r, nil
}

// readEdits puts removals first, so that one request can give a block another value.
func readEdits(mln *model.MLN, removeKey string, removed []string, addKey string, added []string) (edits []facts.Fact, err error) {
	for i, text := range removed {
		atoms, err := mln.ParseAtoms(text)
		if err != nil {
			return nil, inItem(removeKey, i, err)
		}
		for _, atom := range atoms {
			edits = append(edits, facts.Fact{Atom: atom, State: facts.Unlisted})
		}
	}
	said := map[string]facts.Fact{}
	for i, text := range added {
		parsed, err := mln.ParseFacts(text)
		if err != nil {
			return nil, inItem(addKey, i, err)
		}
		for _, fact := range parsed {
			atom := fact.String()
			if earlier, isRepeat := said[atom]; isRepeat && (earlier.State != fact.State || earlier.Number != fact.Number) {
				return nil, inItem(addKey, i, fmt.Errorf("an earlier item says otherwise of %s", atom))
			}
			said[atom] = fact
		}
		edits = append(edits, parsed...)
	}
	return edits, nil
}

// inItem places the first mistake of an error in an item of a list.
func inItem(key string, index int, err error) error {
	mistake, isPlaced := errors.AsType[*logic.Error](err)
	if !isPlaced || mistake.Pos.Column == 0 {
		return fmt.Errorf("%s[%d]: %w", key, index, err)
	}
	return fmt.Errorf("%s[%d], column %d of %.200s: %s", key, index, mistake.Pos.Column, mistake.Source, mistake.Cause)
}
