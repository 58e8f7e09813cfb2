package main

import (
	"math"
	"strings"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/athanor/athanor/model"
)

// What the specialists take on one core, with reading but not Python's imports, and reach. CRFsuite ran
// with c2 0.125, delta 1e-9 and all states and transitions, and scikit-learn's logistic
// regression with C 4 and tol 1e-7. Both are our default prior.
const (
	crfsuiteTime = 1960 * time.Millisecond
	// crfsuiteNorm is the Euclidean length of its weights.
	crfsuiteNorm = 63.9147
	scikitTime   = 240 * time.Millisecond
	// scikitObjective is its loss and penalty, with the penalty that we give the intercepts.
	scikitObjective = 305.0221
)

func init() {
	register(
		workload{name: "specialist-chain", about: "a chain model of citations, beside CRFsuite", data: "mln/citeseer-fields", goal: goal{wall: crfsuiteTime / 2}, run: learnFields},
		workload{name: "specialist-logistic", about: "topics from words, beside scikit-learn", data: "mln/planetoid-citeseer", goal: goal{wall: scikitTime / 2}, run: learnTopics},
	)
}

func learnFields(t *trial) {
	checkConverged(t, t.timeBest(3, "learnwts", "-d", "-threads", "1", "-ne", "InField", "-multipleDatabases", "-o", "out.txt",
		"-i", t.data("decl.mln", "plain.mln"), "-t", t.data("fold2.db.gz", "fold3.db.gz", "fold4.db.gz")))
	squares := 0.0
	for _, weight := range t.learned() {
		squares += weight * weight
	}
	t.recovers("the length of the weights", math.Sqrt(squares), crfsuiteNorm, 0.01)
	t.againstRecorded("CRFsuite", crfsuiteTime)
}

func learnTopics(t *trial) {
	databases := t.data("words.db.gz", "half-train.db", "half-truth.db")
	checkConverged(t, t.timeBest(3, "learnwts", "-d", "-threads", "1", "-ne", "Topic", "-o", "out.txt", "-i", t.data("words.mln"), "-t", databases))
	m, err := model.Load(t.ctx, model.Options{Models: []string{t.data("words.mln")}, Databases: strings.Split(databases, ",")})
	t.check(err)
	db, weights := m.Databases[0], t.learned()
	hasWord, topic := m.Signature.Predicate("HasWord"), m.Signature.Predicate("Topic")
	words, classes := db.Domains[hasWord.Args[0].ID], db.Domains[topic.Args[1].ID].Names()
	objective := 0.0
	for _, weight := range weights {
		objective += weight * weight / 8
	}
	labels, byPage := db.Relations[topic.ID].True, db.Relations[hasWord.ID].True.Index(1<<1)
	for row := range labels.Len() {
		scores := make([]float64, len(classes))
		from, to := byPage.Range(labels.Row(row)[:1])
		for i, class := range classes {
			scores[i] = weights["Topic(a1,"+class+")"]
			for _, word := range byPage.Rest[from:to] {
				scores[i] += weights["!HasWord("+words.Name(word)+",a1) v Topic(a1,"+class+")"]
			}
		}
		objective += floats.LogSumExp(scores) - scores[labels.Row(row)[1]]
	}
	if !(objective <= scikitObjective) {
		t.failf("the objective is %.4f, and scikit-learn's %.4f", objective, scikitObjective)
	}
	t.notef("the objective is %.4f, and scikit-learn's %.4f", objective, scikitObjective)
	t.againstRecorded("scikit-learn", scikitTime)
}
