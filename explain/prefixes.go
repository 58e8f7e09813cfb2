package explain

import (
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/athanor/athanor/graph"
	"github.com/athanor/athanor/graph/term"
	"github.com/athanor/athanor/internal/delimited"
	"github.com/athanor/athanor/logic"
)

// Prefixes abbreviates IRIs. The zero value and nil know no prefix.
type Prefixes struct {
	namespaces    map[string]string // by abbreviation
	abbreviations map[string]string // by namespace
	// lengths holds the distinct lengths of the namespaces, longest first.
	lengths []int
}

var commonPrefixes = map[string]string{
	"rdf":     term.RDF,
	"xsd":     term.XSD,
	"rdfs":    "http://www.w3.org/2000/01/rdf-schema#",
	"owl":     "http://www.w3.org/2002/07/owl#",
	"skos":    "http://www.w3.org/2004/02/skos/core#",
	"prov":    "http://www.w3.org/ns/prov#",
	"dcat":    "http://www.w3.org/ns/dcat#",
	"geo":     "http://www.w3.org/2003/01/geo/wgs84_pos#",
	"void":    "http://rdfs.org/ns/void#",
	"foaf":    "http://xmlns.com/foaf/0.1/",
	"dc":      "http://purl.org/dc/elements/1.1/",
	"dcterms": "http://purl.org/dc/terms/",
	"obo":     "http://purl.obolibrary.org/obo/",
	"schema":  "http://schema.org/",
	"dbo":     "http://dbpedia.org/ontology/",
	"dbp":     "http://dbpedia.org/property/",
	"dbr":     "http://dbpedia.org/resource/",
	"yago":    "http://yago-knowledge.org/resource/",
	"wd":      "http://www.wikidata.org/entity/",
	"wdt":     "http://www.wikidata.org/prop/direct/",
}

// Add declares a prefix. A repeated namespace is shown by its last abbreviation.
func (p *Prefixes) Add(abbreviation, namespace string) {
	if p.namespaces == nil {
		p.namespaces, p.abbreviations = map[string]string{}, map[string]string{}
	}
	if old, ok := p.namespaces[abbreviation]; ok && p.abbreviations[old] == abbreviation {
		delete(p.abbreviations, old) // or one spelling would stand for two IRIs
	}
	p.namespaces[abbreviation], p.abbreviations[namespace] = namespace, abbreviation
	if at, found := slices.BinarySearchFunc(p.lengths, len(namespace), func(a, b int) int { return b - a }); !found {
		p.lengths = slices.Insert(p.lengths, at, len(namespace))
	}
}

// WithDefaults returns p on top of the graph's own prefixes, on top of common
// ones such as rdf, foaf, dbo and wd.
func (p *Prefixes) WithDefaults(g *graph.Graph) *Prefixes {
	all := new(Prefixes)
	layers := []map[string]string{commonPrefixes, g.Prefixes}
	if p != nil {
		shown := map[string]string{}
		for namespace, abbreviation := range p.abbreviations {
			shown[abbreviation] = namespace
		}
		layers = append(layers, p.namespaces, shown)
	}
	for _, layer := range layers {
		for _, abbreviation := range slices.Sorted(maps.Keys(layer)) {
			all.Add(abbreviation, layer[abbreviation])
		}
	}
	return all
}

// Shorten abbreviates an IRI by the longest namespace that ends in #, or else by
// the longest. It leaves anything else as it is.
func (p *Prefixes) Shorten(name string) string {
	if p == nil || term.IsLiteral(name) {
		return name
	}
	best := 0
	for _, length := range p.lengths {
		if length == 0 || length > len(name) {
			continue
		}
		if _, ok := p.abbreviations[name[:length]]; ok && (best == 0 || name[length-1] == '#' && name[best-1] != '#') {
			best = length
		}
	}
	if best == 0 {
		return name
	}
	return p.abbreviations[name[:best]] + ":" + name[best:]
}

// readings lists what a user may mean by a name, likeliest first.
func (p *Prefixes) readings(written string, g *graph.Graph) []string {
	bare := written
	if strings.HasPrefix(bare, "<") && strings.HasSuffix(bare, ">") {
		bare = strings.TrimSpace(bare[1 : len(bare)-1])
	}
	names := []string{written, bare}
	if abbreviation, local, ok := strings.Cut(bare, ":"); ok {
		var own map[string]string
		if p != nil {
			own = p.namespaces
		}
		for _, layer := range []map[string]string{own, g.Prefixes, commonPrefixes} {
			if namespace, ok := layer[abbreviation]; ok {
				names = append(names, namespace+local)
				break
			}
		}
	}
	// A table may keep its brackets, and a .db file its quotes. pandas writes the id 7
	// as 7.0, and macOS may write ë as two characters.
	digits, _ := delimited.Whole(bare)
	return append(names, "<"+bare+">", `"`+bare+`"`, digits, norm.NFC.String(bare), norm.NFD.String(bare))
}

func (p *Prefixes) findPredicate(written string, g *graph.Graph) (predicate graph.Predicate, found bool) {
	for _, name := range p.readings(written, g) {
		if predicate, found := g.FindPredicate(name); found {
			return predicate, true
		}
	}
	// The end of an IRI will do, if only one ends so.
	matches := 0
	for i, name := range g.Predicates {
		if strings.HasSuffix(name, "#"+written) || strings.HasSuffix(name, "/"+written) {
			predicate = graph.Predicate(i)
			matches++
		}
	}
	return predicate, matches == 1
}

// findNode returns the graph's name for a node, or else the name as it was written.
func (p *Prefixes) findNode(written string, g *graph.Graph) (name string, found bool) {
	for _, name := range p.readings(written, g) {
		if _, ok := g.Find(name); ok {
			return name, true
		}
	}
	return written, false
}

// ReadPrefixes reads lines that hold an abbreviation and a namespace. Those of
// Turtle and SPARQL are understood too.
func ReadPrefixes(path string) (*Prefixes, error) {
	reader, rows, err := readList(path, delimited.Options{Separator: ' '})
	if err != nil {
		return nil, err
	}
	prefixes := new(Prefixes)
	var mistakes logic.Errors
	for _, row := range rows {
		words := strings.Fields(row.Text)
		if at := strings.IndexAny(words[0], ",;"); len(words) == 1 && at >= 0 {
			words = []string{words[0][:at], words[0][at+1:]}
		}
		if comment := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "#") }); comment > 0 {
			words = words[:comment]
		}
		if len(words) > 2 && strings.EqualFold(strings.TrimPrefix(words[0], "@"), "prefix") {
			words = slices.DeleteFunc(words[1:], func(word string) bool { return word == "." })
		}
		if strings.Trim(row.Text, ",;\t \"") == "" {
			continue // a spreadsheet's empty row
		}
		if len(words) != 2 || words[1] == "" {
			mistakes = append(mistakes, reader.Errorf(row, "expected an abbreviation and a namespace"))
			continue
		}
		namespace := strings.Trim(words[1], `"`)
		if inner, ok := strings.CutPrefix(namespace, "<"); ok {
			namespace, _, _ = strings.Cut(inner, ">")
		}
		prefixes.Add(strings.Trim(words[0], `":,;`), namespace)
	}
	return prefixes, mistakes.Err()
}
