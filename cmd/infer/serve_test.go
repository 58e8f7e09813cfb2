package main

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/athanor/athanor/internal/testkit/oracle"
	"github.com/athanor/athanor/model"
	"github.com/athanor/athanor/query"
)

var smokers = oracle.Case{
	Model: `Friends(person,person)
Smokes(person)
Cancer(person)
Job(person,job!)
Age(person)
job = {Cook, Pilot}
2 Smokes(x) => Cancer(x)
1 Friends(x,y) ^ Smokes(x) => Smokes(y)
0.5 Job(x,Cook) => Cancer(x)
0.01 Cancer(x) * Age(x)
!Friends(x,x).`,
	Data: "Smokes(Ann) Job(Ann,Pilot) Friends(Cy,Di) Job(Cy,Pilot) Job(Di,Pilot)",
}

type reply struct {
	Error    string
	Warnings []string
	Answers  []struct{ Probability float64 }
	Why      struct {
		Formulas []struct {
			LogOdds float64 `json:"log_odds"`
		}
	}
}

// converse gives a new server some lines, and expects one of JSON for each.
func converse(t *testing.T, input string) (replies []reply) {
	t.Helper()
	m, err := smokers.Load(model.Options{Queries: []string{"Smokes,Cancer"}})
	if err != nil {
		t.Fatal(err)
	}
	v, err := newServer(t.Context(), m, query.Options{Effort: query.Effort{MaxSteps: 10}})
	if err != nil {
		t.Fatal(err)
	}
	var output strings.Builder
	if err := v.run(t.Context(), strings.NewReader(input), &output); err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(output.String()) {
		var r reply
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			t.Fatalf("%v in %s", err, line)
		}
		replies = append(replies, r)
	}
	if lines := strings.Count(strings.TrimSuffix(input, "\n"), "\n") + 1; len(replies) != lines {
		t.Fatalf("%d lines got %d replies:\n%s", lines, len(replies), output.String())
	}
	return replies
}

const askAnn = `{"query": ["Cancer(Ann)"]}`

func hasLogOdds(r reply, logOdds float64) bool {
	return len(r.Answers) == 1 && math.Abs(r.Answers[0].Probability-1/(1+math.Exp(-logOdds))) < 1e-12
}

func TestServeAnswersAfterEdits(t *testing.T) {
	steps := []struct {
		request string
		logOdds float64
	}{
		{"\ufeff" + askAnn + "\r", 2},
		{`{"given": ["!Smokes(Ann)"], "query": ["Cancer(Ann)"]}`, 0},
		{`{"without": ["Job(Ann,Pilot)"], "given": ["Job(Ann,Cook)"], "why": "Cancer(Ann)"}`, 2.5},
		{askAnn, 2},
		{`{"set": ["Age(Ann) 40"], "query": ["!Cancer(Ann)"]}`, -2.4},
		{`{"set": ["Job(Ann,Cook)"], "unset": ["Job(Ann,Pilot)", "Age(Ann)"], "query": ["Cancer(Ann)"]}`, 2.5},
		{`{"set": ["Friends(Ann,\"é b\")", "Cancer(\"é b\")"], "query": ["Smokes(\"é b\")"]}`, 1},
		{`{"set": ["0.75 Smokes(\"é b\")"], "query": ["Smokes(\"é b\")"]}`, 1 + math.Log(3)},
		{`{"unset": ["0.75 Smokes(\"é b\")"], "query": ["Smokes(\"é b\") ^ Smokes(Ann)"]}`, 1},
		{`{"best": true, "query": ["Cancer(Ann)"]}`, math.Inf(1)},
	}
	var lines []string
	for _, step := range steps {
		lines = append(lines, step.request)
	}
	replies := converse(t, strings.Join(lines, "\n"))
	for i, step := range steps {
		if !hasLogOdds(replies[i], step.logOdds) || replies[i].Warnings != nil {
			t.Errorf("%s gives %+v, want log-odds of %v", step.request, replies[i], step.logOdds)
		}
	}
	if got := fmt.Sprint(replies[2].Why.Formulas); got != "[{2} {0.5}]" {
		t.Errorf("the formulas push by %s", got)
	}
	if got := converse(t, `{"query": ["Cancer(Anne)"]}`)[0].Warnings; len(got) != 1 || !strings.HasSuffix(got[0], "Anne") {
		t.Errorf("a new constant gives the warnings %q", got)
	}
}

var badRequests = map[string]string{
	``:                                      "one JSON object on one line",
	`{"set": [`:                             "one JSON object on one line",
	`{} {}`:                                 "one JSON object on one line",
	`null`:                                  "a request is a JSON object",
	"{\"set\": [\"Smokes(\xe9)\"]}":         "not UTF-8",
	`{"sett": []}`:                          `unknown key "sett"`,
	`{"set": "!Smokes(Ann)"}`:               `"set" takes a list of strings`,
	`{"set": ["!Smokes(Ann)"], "set": []}`:  `"set" is repeated`,
	`{"set": ["!Smokes(Ann)", null]}`:       "set[1]: expected a fact",
	`{"set": ["!Smokes(Ann)", "Smoke(A)"]}`: "set[1], column 1 of Smoke(A): the predicate Smoke is not declared; did you mean Smokes?",
	`{"set": ["!Smokes(Ann)", "Smokes(Ann)"]}`:                    "says otherwise of Smokes(Ann)",
	`{"set": ["!Smokes(Ann)", "Job(Ann,Cook)"]}`:                  "while Job(Ann,Pilot) is",
	`{"set": ["!Smokes(Ann)", "Friends(Bo,Bo)"]}`:                 "breaks the hard formula",
	`{"set": ["!Smokes(Ann)", "!Job(Ann,Pilot) !Job(Ann,Cook)"]}`: "every value of the block",
	`{"set": ["!Smokes(Ann)"], "query": ["Cancer(Ann"]}`:          "query[0]",
	`{"set": ["!Smokes(Ann)"], "query": ["Age(Ann)"]}`:            "has real values",
	`{"set": ["!Smokes(Ann)"], "why": "Cancer(Nobody)"}`:          `"why": Nobody is not a constant`,
	`{"set": ["!Smokes(Ann)"], "why": "Cancer"}`:                  `"why" takes one ground atom`,
	`{"unset": ["Smokes(Ann)"], "best": true, "log_z": true}`:     `"log_z" goes neither`,
	`{"given": ["!Smokes(Ann)"]}`:                                 "must ask something",
	`{"given": ["!Smokes(Ann)", "Friends(Bo,Bo)"], "best": true}`: "breaks the hard formula",
}

func TestABadRequestChangesNothing(t *testing.T) {
	try := func(request, want string) {
		replies := converse(t, request+"\n"+askAnn)
		if !strings.Contains(replies[0].Error, want) || !hasLogOdds(replies[1], 2) {
			t.Errorf("%.100s gives %+v, want %q and no change", request, replies, want)
		}
	}
	for request, want := range badRequests {
		try(request, want)
	}
	const edit = `{"set": ["!Smokes(Ann)"]}`
	try(edit+strings.Repeat(" ", maxRequestBytes+1-len(edit)), "the limit of 16 MB")
}

func FuzzServe(f *testing.F) {
	f.Add(`{"without": ["Job(Ann,Pilot)"], "given": ["0.3 Job(Ann,Cook)"], "why": "Cancer(Ann)", "query": ["Job(Ann,j)"]}`)
	for request := range badRequests {
		f.Add(request)
	}
	f.Fuzz(func(t *testing.T, request string) {
		if strings.Contains(request, "\n") || strings.Contains(request, "samples") {
			t.Skip("not one quick request")
		}
		if replies := converse(t, request+"\n"+askAnn); replies[0].Error != "" && !hasLogOdds(replies[1], 2) {
			t.Errorf("the error left a change: %+v", replies)
		}
	})
}
