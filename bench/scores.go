package main

import "encoding/json"

// predicateScores is what mlnscore reports for one predicate.
type predicateScores struct {
	Predicate string
	Mean      map[string]float64
	Folds     []struct{ Measures map[string]float64 }
}

func scoreResults(t *trial, args ...string) []predicateScores {
	var report struct{ Scores []predicateScores }
	t.check(json.Unmarshal([]byte(t.exec("mlnscore", append(args, "-format", "json")...).stdout), &report))
	return report.Scores
}
