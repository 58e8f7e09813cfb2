package explain

import (
	"cmp"
	"slices"
	"strings"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/graph/term"
)

// labeller finds the rdfs:label of nodes.
type labeller struct {
	graph *graph.Graph
	// predicates holds its spellings in the graph. A table may have kept the prefix.
	predicates []graph.Predicate
	edges      []graph.Edge
}

func newLabeller(g *graph.Graph) *labeller {
	l := &labeller{graph: g}
	iri := commonPrefixes["rdfs"] + "label"
	for _, name := range []string{iri, "<" + iri + ">", "rdfs:label"} {
		if predicate, found := g.FindPredicate(name); found {
			l.predicates = append(l.predicates, predicate)
		}
	}
	return l
}

// of returns a node's label, or "". Of several it prefers one in English, and
// then one without a language.
func (l *labeller) of(node graph.Node) string {
	if l.predicates == nil {
		return ""
	}
	var labels []term.Literal
	l.edges = l.graph.AppendEdges(l.edges[:0], node)
	for _, edge := range l.edges {
		if !slices.Contains(l.predicates, edge.Predicate()) {
			continue
		}
		name := l.graph.Name(edge.Node())
		label, isLiteral := term.ParseLiteral(name)
		if !isLiteral {
			label.Text = name
		}
		labels = append(labels, label)
	}
	if labels == nil {
		return ""
	}
	return slices.MinFunc(labels, func(a, b term.Literal) int {
		return cmp.Or(cmp.Compare(languageRank(a.Language), languageRank(b.Language)), cmp.Compare(a.Language, b.Language), cmp.Compare(a.Text, b.Text))
	}).Text
}

func languageRank(tag string) int {
	language, _, _ := strings.Cut(strings.ToLower(tag), "-")
	switch language {
	case "en":
		return 0
	case "":
		return 1
	}
	return 2
}
