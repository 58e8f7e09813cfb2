package explain

import (
	"slices"

	"github.com/athanor/athanor/graph"
)

// examplesPerJudge bounds the memory of a judge, which keeps the ends of every path.
const examplesPerJudge = 1 << 14

// coverages scores candidates on any examples. It returns nil if there are none.
func (s *study) coverages(candidates []*candidate, examples sample) []Coverage {
	if examples.sides() == (Sides{}) {
		return nil
	}
	var parts []sample
	for part := range slices.Chunk(examples.positives, examplesPerJudge) {
		parts = append(parts, sample{positives: part})
	}
	for part := range slices.Chunk(examples.negatives, examplesPerJudge) {
		parts = append(parts, sample{negatives: part})
	}
	roots := make([]Sides, len(candidates))
	for done, part := range parts {
		s.Log.Step("Scoring", done, len(parts))
		j := newJudge(s, part)
		for i, c := range candidates {
			positives, negatives := j.count(j.roots(c))
			roots[i].Positives += positives
			roots[i].Negatives += negatives
		}
	}
	coverages, whole := make([]Coverage, len(candidates)), s.universeOf(examples)
	for i, r := range roots {
		coverages[i] = whole.coverage(r.Positives, r.Negatives)
	}
	return coverages
}

// judge finds the roots of explanations among examples that the search need not have seen.
type judge struct {
	*walker
	start *reached
}

// reached holds the ends of a path, and those of its extensions once needed.
type reached struct {
	values []value
	byNode map[graph.Node]*roots
	next   map[graph.Step]*reached
}

func newJudge(s *study, examples sample) *judge {
	u := newUniverse(examples.sides())
	return &judge{newWalker(s, u), &reached{values: u.starts(examples)}}
}

// roots returns a bit set.
func (j *judge) roots(winner *candidate) []uint64 {
	var all []uint64
	for i, condition := range winner.conditions() {
		if set := j.passing(condition); i == 0 {
			all = set
		} else {
			join(all, all, set, winner.operator)
		}
	}
	return all
}

// passing returns the examples that meet a condition, as a bit set.
func (j *judge) passing(condition *candidate) []uint64 {
	end := j.start
	for _, s := range condition.steps {
		end = j.follow(end, s)
	}
	set := make([]uint64, j.words)
	if condition.test == Equal {
		if r := end.byNode[condition.node]; r != nil {
			j.addTo(set, r)
		}
		return set
	}
	for _, v := range end.values {
		if j.passes(v.node, condition) {
			j.addTo(set, v.roots)
		}
	}
	return set
}

func (j *judge) follow(from *reached, s graph.Step) *reached {
	if to := from.next[s]; to != nil {
		return to
	}
	if from.next == nil {
		from.next = map[graph.Step]*reached{}
	}
	to := &reached{byNode: map[graph.Node]*roots{}}
	from.next[s] = to
	// Neither call can fail: the winners are scored even after a limit is reached.
	_ = j.walk(from.values, &pacer{})
	_ = j.ends(s, func(node graph.Node, sets []*roots) error {
		to.byNode[node] = j.keep(j.unite(sets))
		to.values = append(to.values, value{node, to.byNode[node]})
		return nil
	})
	return to
}
