package linkpred

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/internal/files"
	"github.com/athanor/athanor/logic"
)

// A model file is lines of tab-separated fields, which docs/linkpred.md describes.
// The version stands for the meaning of the features too: a change to their values,
// or to a bound on the rules with constants, needs a new one.
const (
	formatName    = "linkpred model"
	formatVersion = "1"
)

var (
	generalNames = [generalFeatures]string{
		"itself", "linked", "degree", "answered",
		"path-sum", "path-max", "entity-sum", "entity-max", "candidate-sum", "candidate-max",
	}
	stepKindNames = [stepKinds]string{"entity-rules", "candidate-rules", "candidate-edges"}
)

const (
	// maxLineBytes leaves room for two names of the greatest length, escaped.
	maxLineBytes = 1 << 28
	// maxWeight is far beyond any learned one, and keeps every score finite.
	maxWeight = 1e6
)

// Write writes the model as text that ReadModel reads back exactly.
func (m *Model) Write(w io.Writer) error {
	out := bufio.NewWriter(w)
	line := func(fields ...string) { fmt.Fprintln(out, strings.Join(fields, "\t")) }
	line(formatName, formatVersion)
	line("new-pairs-only", strconv.FormatBool(m.newPairsOnly))
	line("least-mass", formatReal(m.leastMass))
	for number, name := range m.relations {
		line("relation", strconv.Itoa(number), strconv.Quote(name))
	}
	for step := range graph.Step(len(m.steps)) {
		line("predict", formatPath(step))
		s, weights := m.steps[step], m.denseWeights(step)
		for i, rule := range s.paths {
			own := weights[firstPath(len(m.steps))+feature(i)]
			line("path", formatPath(rule.body...), formatCounts(rule.counts), formatReal(rule.coverage), formatReal(rule.meanMass), formatVector(own))
		}
		for _, rule := range s.constants {
			line("constant", formatPath(rule.body), strconv.Quote(rule.constant), strconv.Quote(rule.answer), formatCounts(rule.counts))
		}
		for _, t := range s.weights {
			if t.feature < generalFeatures {
				line(generalNames[t.feature], formatVector(t.vector))
			} else if t.feature < firstPath(len(m.steps)) {
				kind, of := t.feature.split()
				line(stepKindNames[kind], formatPath(of), formatVector(t.vector))
			}
		}
	}
	line("end")
	return out.Flush()
}

func formatReal(x float32) string { return strconv.FormatFloat(float64(x), 'g', -1, 32) }

func formatVector(v vector) string {
	return formatReal(v.a) + "\t" + formatReal(v.b) + "\t" + formatReal(v.c)
}

func formatCounts(c Counts) string {
	return fmt.Sprintf("%d\t%d\t%d\t%t", c.Support, c.Judged, c.Hits, c.Estimated)
}

// formatPath writes each step as its relation's number, after ^ if it is inverse.
func formatPath(path ...graph.Step) string {
	words := make([]string, len(path))
	for i, step := range path {
		words[i] = strconv.Itoa(int(step.Predicate()))
		if step.IsInverse() {
			words[i] = "^" + words[i]
		}
	}
	return strings.Join(words, " ")
}

// LoadModel reads a model file, which may be gzipped.
func LoadModel(path string) (*Model, error) {
	text, err := files.OpenText(path)
	if err != nil {
		return nil, err
	}
	defer text.Close()
	return ReadModel(text, path)
}

// ReadModel reads what Write wrote. The name is for errors.
func ReadModel(text io.Reader, name string) (*Model, error) {
	// A bufio.Scanner would search a long line again after each read from a pipe.
	limited := &io.LimitedReader{R: text}
	lines := bufio.NewReader(limited)
	r, isLast := &modelReader{model: new(Model)}, false
	for pos := (logic.Pos{File: name, Line: 1}); !isLast; pos.Line++ {
		limited.N = maxLineBytes
		line, err := lines.ReadString('\n')
		isLast = err != nil
		switch {
		case isLast && limited.N == 0:
			return nil, logic.Errorf(pos, "the line is longer than the limit of %d MB", maxLineBytes>>20)
		case isLast && !errors.Is(err, io.EOF):
			return nil, fmt.Errorf("%s: %w", name, err)
		case strings.TrimSpace(line) == "":
			continue
		}
		r.fields = strings.Split(strings.TrimSpace(line), "\t")
		r.readLine()
		if len(r.fields) > 0 {
			r.failf("the line has too many fields")
		}
		if r.mistake != nil {
			return nil, logic.Errorf(pos, "%v", r.mistake)
		}
	}
	if !r.ended {
		return nil, fmt.Errorf("%s: the model is cut short: it lacks its last line, \"end\"", name)
	}
	return r.model, nil
}

// modelReader takes the fields of a line one by one. It keeps the first mistake,
// and returns harmless values after it.
type modelReader struct {
	model        *Model
	begun, ended bool
	fields       []string
	mistake      error
}

func (r *modelReader) failf(format string, args ...any) {
	if r.mistake == nil {
		r.mistake = fmt.Errorf(format, args...)
	}
}

func (r *modelReader) readLine() {
	m := r.model
	switch kind := r.next(); {
	case r.ended:
		r.failf("the model has already ended")
	case !r.begun && kind != formatName:
		r.mistake = errors.New("this is not a model that linkpred learned")
	case !r.begun:
		r.begun = true
		if version := r.next(); version != formatVersion {
			r.failf("the model has format version %q, and this program reads version %s; learn it again", version, formatVersion)
		}
	case kind == "new-pairs-only":
		m.newPairsOnly = r.truth()
	case kind == "least-mass":
		m.leastMass = r.real(0, 1)
	case kind == "relation":
		number, name := r.next(), r.name()
		if number != strconv.Itoa(len(m.relations)) || len(m.steps) > 0 || len(m.relations) > 0 && name <= m.relations[len(m.relations)-1] {
			r.failf("the relations must come first, numbered from 0 in the order of their names")
		}
		m.relations = append(m.relations, name)
	case kind == "predict":
		if due := graph.Step(len(m.steps)); r.step() != due {
			r.failf("expected predict %s", formatPath(due))
		}
		m.steps = append(m.steps, stepModel{})
	case kind == "end":
		r.ended = true
		if m.leastMass == 0 {
			r.failf("the model lacks its line least-mass")
		}
		if len(m.steps) != 2*len(m.relations) {
			r.failf("expected predict %s", formatPath(graph.Step(len(m.steps))))
		}
	case len(m.steps) == 0:
		r.failf("%q cannot stand before the first predict", kind)
	default:
		r.readRule(kind, &m.steps[len(m.steps)-1])
	}
}

func (r *modelReader) readRule(kind string, s *stepModel) {
	var f feature
	switch {
	case kind == "constant":
		s.constants = append(s.constants, constantRule{r.step(), r.name(), r.name(), r.counts()})
		return
	case kind == "path":
		f = firstPath(2*len(r.model.relations)) + feature(len(s.paths))
		s.paths = append(s.paths, pathRule{body: r.path(), counts: r.counts(), coverage: r.real(0, 1), meanMass: r.real(0, 1)})
	case slices.Contains(generalNames[:], kind):
		f = feature(slices.Index(generalNames[:], kind))
	case slices.Contains(stepKindNames[:], kind):
		f = stepKind(slices.Index(stepKindNames[:], kind)).of(r.step())
	default:
		r.failf("no line of a model starts with %q", kind)
	}
	s.weights = append(s.weights, term{f, vector{r.real(-maxWeight, maxWeight), r.real(-maxWeight, maxWeight), r.real(-maxWeight, maxWeight)}})
}

func (r *modelReader) next() string {
	if len(r.fields) == 0 {
		r.failf("the line has too few fields")
		return ""
	}
	field := r.fields[0]
	r.fields = r.fields[1:]
	return field
}

func (r *modelReader) name() string {
	field := r.next()
	name, err := strconv.Unquote(field)
	if err != nil {
		r.failf("expected a name in quotation marks, found %q", field)
	}
	return name
}

func (r *modelReader) truth() bool {
	field := r.next()
	holds, err := strconv.ParseBool(field)
	if err != nil {
		r.failf("expected true or false, found %q", field)
	}
	return holds
}

func (r *modelReader) real(low, high float64) float32 {
	field := r.next()
	x, err := strconv.ParseFloat(field, 32)
	if err != nil || math.IsNaN(x) || x < low || x > high {
		r.failf("expected a number from %g to %g, found %q", low, high, field)
	}
	return float32(x)
}

func (r *modelReader) counts() Counts {
	atMost := func(limit int64) int64 {
		field := r.next()
		n, err := strconv.ParseInt(field, 10, 64)
		if err != nil || n < 0 || n > limit {
			r.failf("expected a count from 0 to %d, found %q", limit, field)
		}
		return n
	}
	support := atMost(math.MaxInt64)
	judged := atMost(support)
	return Counts{support, judged, atMost(judged), r.truth()}
}

func (r *modelReader) step() graph.Step { return r.parseStep(r.next()) }

func (r *modelReader) path() (path graph.Path) {
	for word := range strings.SplitSeq(r.next(), " ") {
		path = append(path, r.parseStep(word))
	}
	if len(path) > MaxLength {
		r.failf("a path has at most %d steps", MaxLength)
	}
	return path
}

func (r *modelReader) parseStep(word string) graph.Step {
	digits, inverse := strings.CutPrefix(word, "^")
	number, err := strconv.Atoi(digits)
	if err != nil || number < 0 || number >= len(r.model.relations) {
		r.failf("expected the number of a relation, found %q", word)
		return 0
	}
	if inverse {
		return graph.Predicate(number).Forward().Reverse()
	}
	return graph.Predicate(number).Forward()
}
