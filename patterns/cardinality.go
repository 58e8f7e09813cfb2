package patterns

import "github.com/athanor/athanor/graph"

// Cardinality describes how a relation pairs its heads with its tails.
type Cardinality struct {
	Relation Relation
	// With a the share of heads that have one tail, and b that of tails that have
	// one head, these are ab, (1−a)b, a(1−b) and (1−a)(1−b).
	OneToOne, OneToMany, ManyToOne, ManyToMany float64
	// Support is the distinct heads plus the distinct tails.
	Support int
	// Functionality is the distinct heads per triple, and its inverse the tails.
	Functionality, InverseFunctionality float64
}

// Cardinalities describes each relation that has selected triples.
func (d *Dataset) Cardinalities() ([]Cardinality, error) {
	entities := d.listing.Nodes()
	reversed, err := graph.NewRows(entities, d.Len(), func(yield func(graph.Triple) bool) {
		for head := range graph.Node(entities) {
			for _, edge := range d.rows.Of(head) {
				if !yield(graph.Triple{Subject: edge.Node(), Predicate: edge.Predicate(), Object: head}) {
					return
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	type side struct{ distinct, single, triples float64 }
	var sides [2][]side
	for i, rows := range []*graph.Rows{d.rows, reversed} {
		runs, err := graph.NewRuns(rows)
		if err != nil {
			return nil, err
		}
		sides[i] = make([]side, len(d.Relations))
		for run := range graph.Run(runs.Count()) {
			s := &sides[i][runs.Label(run)]
			s.distinct++
			s.triples += float64(runs.Size(run))
			if runs.Size(run) == 1 {
				s.single++
			}
		}
	}
	var all []Cardinality
	for relation, heads := range sides[0] {
		if heads.triples == 0 {
			continue
		}
		tails := sides[1][relation]
		// One division for each share, so that each is correctly rounded.
		withMany, ofMany, both := heads.distinct-heads.single, tails.distinct-tails.single, heads.distinct*tails.distinct
		all = append(all, Cardinality{
			Relation: Relation(relation), Support: int(heads.distinct + tails.distinct),
			OneToOne: heads.single * tails.single / both, OneToMany: withMany * tails.single / both,
			ManyToOne: heads.single * ofMany / both, ManyToMany: withMany * ofMany / both,
			Functionality: heads.distinct / heads.triples, InverseFunctionality: tails.distinct / tails.triples,
		})
	}
	return all, nil
}
