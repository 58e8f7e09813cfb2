package patterns

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
)

// entityType is the one type of an exported model.
const entityType = "entity"

// WriteMLN writes a model that declares the relations and holds the rules. A
// rule's weight is the log-odds of its confidence, counting one more hit and one
// more miss: a starting point that inference can use and learning replaces.
func (d *Dataset) WriteMLN(w io.Writer, rules []Rule) error {
	out, names := bufio.NewWriter(w), d.PredicateNames()
	for relation, name := range names {
		if label := d.Relations[relation]; label != name {
			fmt.Fprintf(out, "// %q\n", label)
		}
		fmt.Fprintf(out, "%s(%s, %[2]s)\n", name, entityType)
	}
	for _, rule := range rules {
		weight := math.Log(float64(rule.Hits+1) / float64(rule.Support-rule.Hits+1))
		fmt.Fprintf(out, "\n// %v: holds for %d of %d pairs\n%s  %s\n", rule.Pattern, rule.Hits, rule.Support, parser.FormatNumber(weight), rule.formula(names))
	}
	return out.Flush()
}

func (r Rule) formula(names []string) string {
	p, conclusion := names[r.Body[0]], names[r.Relation]
	switch r.Pattern {
	case Composition:
		return p + "(x,y) ^ " + names[r.Body[1]] + "(y,z) => " + conclusion + "(x,z)"
	case Implication:
		return p + "(x,y) => " + conclusion + "(x,y)"
	case AntiSymmetry:
		return p + "(x,y) => !" + conclusion + "(y,x)"
	default:
		return p + "(x,y) => " + conclusion + "(y,x)"
	}
}

// WriteFacts writes the selected triples as a database for the model of WriteMLN.
// An entity whose label is not a constant as it stands is quoted.
func (d *Dataset) WriteFacts(w io.Writer) error {
	out, names := bufio.NewWriter(w), d.PredicateNames()
	constants := make([]string, d.listing.Nodes())
	for node := range constants {
		constants[node] = d.listing.Name(graph.Node(node))
		if !d.listing.FromFacts {
			constants[node] = parser.Quote(constants[node])
		}
	}
	for head, constant := range constants {
		for _, edge := range d.rows.Of(graph.Node(head)) {
			line := out.AvailableBuffer()
			for _, part := range [...]string{names[edge.Predicate()], "(", constant, ",", constants[edge.Node()], ")\n"} {
				line = append(line, part...)
			}
			if _, err := out.Write(line); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}

// PredicateNames returns a distinct, legal predicate name for each relation. A
// label that is legal stays as it is. The names do not depend on the selected
// parts, so the facts of one part fit the model of another.
func (d *Dataset) PredicateNames() []string {
	taken := map[string]bool{entityType: true, "x": true, "y": true, "z": true, "v": true, logic.Substring.Name: true, logic.Concat.Name: true}
	for _, test := range logic.IntegerTests() {
		taken[test.Name] = true
	}
	for _, function := range logic.IntegerFuncs() {
		taken[function.Name] = true
	}
	free := func(name string) bool {
		return !taken[name] && !strings.EqualFold(name, "EXIST") && !strings.EqualFold(name, "FORALL")
	}
	names := make([]string, len(d.Relations))
	for relation, label := range d.Relations {
		if startsWell(label) && parser.IsName(label) && free(label) {
			names[relation], taken[label] = label, true
		}
	}
	copies := map[string]int{}
	for relation, label := range d.Relations {
		if names[relation] != "" {
			continue
		}
		stem := nameFrom(label)
		name := stem
		for !free(name) {
			copies[stem]++
			name = stem + "_" + strconv.Itoa(copies[stem]+1)
		}
		names[relation], taken[name] = name, true
	}
	return names
}

// startsWell rules out names that would read as a sign, or as a function's table.
func startsWell(name string) bool {
	return strings.IndexFunc(name, func(c rune) bool { return c == '_' || unicode.IsLetter(c) }) == 0 && !strings.HasPrefix(name, parser.FunctionPrefix)
}

// nameFrom joins a label's words by underscores. Of an IRI it takes the last part.
func nameFrom(label string) string {
	if strings.Contains(label, "://") {
		label = strings.TrimRight(label, "/#>")
		label = label[strings.LastIndexAny(label, "/#")+1:]
	}
	name := strings.Join(strings.FieldsFunc(label, func(c rune) bool { return !logic.IsNameRune(c) }), "_")
	if !startsWell(name) {
		name = "r_" + name
	}
	return name
}
