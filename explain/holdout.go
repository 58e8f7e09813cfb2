package explain

import "github.com/athanor/athanor/graph"

// judge scores explanations on examples that the search never saw.
type judge struct {
	*walker
	start *reached
}

// reached holds the ends of a path, and those of its extensions once needed.
type reached struct {
	values []value
	byNode map[graph.Node]*roots
	next   map[step]*reached
}

func newJudge(s *study, hidden sample) *judge {
	u := newUniverse(hidden.sides())
	return &judge{newWalker(s, u), &reached{values: u.starts(hidden)}}
}

func (j *judge) coverage(winner *candidate) Coverage {
	var all []uint64
	for i, condition := range winner.conditions() {
		if set := j.passing(condition); i == 0 {
			all = set
		} else {
			join(all, all, set, winner.operator)
		}
	}
	return j.universe.coverage(j.count(all))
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

func (j *judge) follow(from *reached, s step) *reached {
	if to := from.next[s]; to != nil {
		return to
	}
	if from.next == nil {
		from.next = map[step]*reached{}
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
