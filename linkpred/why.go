package linkpred

import (
	"cmp"
	"slices"
	"strings"

	"github.com/athanor/athanor/graph"
)

// maxReasons is as many rules as one reads for an answer.
const maxReasons = 3

// Reason is a rule that speaks for an answer.
type Reason struct {
	Rule string
	// Weight is what the rule would add to the answer's score if no other applied.
	Weight float64
	// Path holds triples of the graph, as head, relation and tail, that satisfy the
	// rule's body.
	Path [][3]string
}

// reasons explains some answers to the question that was last considered.
func (p *Predictor) reasons(j *judge, q question, answers []scored) [][]Reason {
	type weighed struct {
		firing
		weight float32
	}
	places := make(map[graph.Node]int, len(answers))
	for place, c := range answers {
		places[c.node] = place
	}
	speaking := make([][]weighed, len(answers))
	for _, f := range j.firings {
		if place, ok := places[f.candidate]; ok && f.feature >= generalFeatures {
			if weight := j.weightOf(f); weight > 0 {
				speaking[place] = append(speaking[place], weighed{f, weight})
			}
		}
	}
	reasons := make([][]Reason, len(answers))
	for place, firings := range speaking {
		slices.SortStableFunc(firings, func(a, b weighed) int { return cmp.Compare(b.weight, a.weight) })
		for _, f := range firings[:min(maxReasons, len(firings))] {
			reason := p.reason(j, q, f.firing)
			reason.Weight = float64(f.weight)
			reasons[place] = append(reasons[place], reason)
		}
	}
	return reasons
}

// weightOf returns what the firing of a rule would add to a score by itself.
func (j *judge) weightOf(f firing) float32 {
	weights := j.scorer.weights
	if rule := int(f.feature - firstPath(j.steps())); rule >= 0 {
		return j.scorer.paths[rule].weight(weights, f.term)
	}
	kind, step := f.feature.split()
	return constantWeight(weights, kind, step, confidenceOf(f.vector))
}

func (p *Predictor) reason(j *judge, q question, f firing) Reason {
	m, name := p.model, p.data.Listing.Name
	triple := func(from graph.Node, step graph.Step, to graph.Node) [3]string {
		return m.triple(name(from), step, name(to))
	}
	if rule := int(f.feature - firstPath(j.steps())); rule >= 0 {
		path := j.scorer.paths[rule].body
		reason := Reason{Rule: m.spellPathRule(q.step, path)}
		nodes := j.witness(q, path, j.scorer.leastMass, f.candidate)
		for i, step := range path {
			reason.Path = append(reason.Path, triple(nodes[i], step, nodes[i+1]))
		}
		if q.step.IsInverse() {
			slices.Reverse(reason.Path)
		}
		return reason
	}
	kind, step := f.feature.split()
	head, variable, fixed := q.step, q.from, f.candidate
	if kind == candidateRules {
		head, variable, fixed = q.step.Reverse(), f.candidate, q.from
	}
	return Reason{
		Rule: m.spellConstantRule(head, constantRule{body: step, constant: name(f.constant), answer: name(fixed)}),
		Path: [][3]string{triple(variable, step, f.constant)},
	}
}

// witness returns the entities of a likely walk along a path to one of its ends.
func (w *walker) witness(q question, path graph.Path, leastMass float32, end graph.Node) []graph.Node {
	w.follow(q, path, leastMass)
	nodes := make([]graph.Node, len(path)+1)
	nodes[len(path)] = end
	for depth, step := range slices.Backward(path) {
		var best float32
		for _, a := range w.levels[depth] {
			edges := w.Follow(a.node, step)
			if mass := a.mass / float32(len(edges)); leadsTo(edges, nodes[depth+1]) && mass > best {
				nodes[depth], best = a.node, mass
			}
		}
	}
	return nodes
}

// spellTriples writes triples as the body of a rule is written.
func spellTriples(triples [][3]string) string {
	atoms := make([]string, len(triples))
	for i, t := range triples {
		atoms[i] = spellAtom([3]string{spellConstant(t[0]), t[1], spellConstant(t[2])})
	}
	return strings.Join(atoms, " ^ ")
}
