package graph

import "github.com/athanor/athanor/facts"

// batch holds triples whose parts are still names.
type batch struct {
	names []byte
	ends  []nameEnds
	// subject is the last one, within names.
	subject []byte
	lookups facts.NameBatch
}

// nameEnds gives the ends of a triple's names, each of which starts where the one before ends.
type nameEnds struct{ subject, predicate, object int }

// sameSubject is the end of a subject that repeats the last, and has no name.
const sameSubject = -1

// The domains of a batch's lookups, in the order that loader.number gives them.
const (
	nodeNames = iota
	predicateNames
)

// add does not keep its arguments.
func (b *batch) add(subject, predicate, object string) {
	subjectEnd := sameSubject
	// Many files are sorted, and a comparison is cheaper than a look-up.
	if len(b.ends) == 0 || string(b.subject) != subject {
		b.names = append(b.names, subject...)
		b.subject, subjectEnd = b.names[len(b.names)-len(subject):], len(b.names)
	}
	b.names = append(append(b.names, predicate...), object...)
	b.ends = append(b.ends, nameEnds{subjectEnd, len(b.names) - len(object), len(b.names)})
}

// hash queues the names for their lookups.
func (b *batch) hash() {
	b.lookups.Reset()
	at := 0
	for _, ends := range b.ends {
		if ends.subject != sameSubject {
			b.lookups.Queue(nodeNames, view(b.names[at:ends.subject]))
			at = ends.subject
		}
		b.lookups.Queue(predicateNames, view(b.names[at:ends.predicate]))
		b.lookups.Queue(nodeNames, view(b.names[ends.predicate:ends.object]))
		at = ends.object
	}
}
