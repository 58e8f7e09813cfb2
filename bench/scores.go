package main

import "encoding/json"

// predicateScores is what mlnscore reports for one method and predicate.
type predicateScores struct {
	Method, Predicate string
	Mean              map[string]float64
	Folds             []struct{ Measures map[string]float64 }
}

// parseScores reads mlnscore's JSON.
func parseScores(t *trial, text string) []predicateScores {
	var report struct{ Scores []predicateScores }
	t.check(json.Unmarshal([]byte(text), &report))
	return report.Scores
}

func scoreResults(t *trial, args ...string) []predicateScores {
	return parseScores(t, t.exec("mlnscore", append(args, "-format", "json")...).stdout)
}
