package score

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/athanor/athanor/internal/parallel"
	"github.com/athanor/athanor/logic"
	"github.com/athanor/athanor/parser"
	"github.com/athanor/athanor/progress"
)

// Fold names the databases of one test set.
type Fold struct {
	// Truth lists the true atoms. Others are false, except that those marked
	// with "?" are not scored.
	Truth string
	// Evidence lists what inference was given, and so need not predict.
	Evidence []string
}

// Method is one way of predicting, with a result file for each fold.
type Method struct {
	Name    string
	Results []string
}

// Options adjusts Compare.
type Options struct {
	// Queries lists what to score, as in "Smokes,Kind(x,Hotel)". If it is empty,
	// every prediction is scored.
	Queries string
	// Dialect is that of the truth, the evidence and the queries. Results have Alchemy's syntax.
	Dialect parser.Dialect
	// Signature, if not nil, tells which predicates form "!" blocks. A block
	// without a true atom is missing from the truth, and is not scored.
	Signature *logic.Signature
	// Threshold is the probability from which an atom counts as predicted true.
	// Zero means DefaultThreshold.
	Threshold float64
	Log       progress.Log
}

// Compare scores the result files of one or more methods on the same folds.
func Compare(ctx context.Context, folds []Fold, methods []Method, options Options) (*Report, error) {
	if err := checkMethods(methods, len(folds)); err != nil {
		return nil, err
	}
	wanted, err := parsePatterns(options.Queries, options.Dialect)
	if err != nil {
		return nil, err
	}
	sheets := make([]*sheet, len(folds))
	if err := parallel.Try(ctx, len(folds), func(_, f int) error {
		sheets[f] = newSheet(folds[f], methods, f)
		sheets[f].wanted, sheets[f].signature, sheets[f].dialect = wanted, options.Signature, options.Dialect
		return sheets[f].readResults(ctx)
	}); err != nil {
		return nil, err
	}
	predicates, err := choosePredicates(sheets, slices.Sorted(maps.Keys(wanted)))
	if err != nil {
		return nil, err
	}
	report := &Report{Threshold: options.Threshold}
	if report.Threshold == 0 {
		report.Threshold = DefaultThreshold
	}
	for _, predicate := range predicates {
		for _, method := range methods {
			report.Rows = append(report.Rows, Row{Predicate: predicate, Method: method.Name, Folds: make([]FoldScore, len(folds))})
		}
	}
	if err := parallel.Try(ctx, len(folds), func(_, f int) error {
		if err := sheets[f].readTruth(ctx, predicates); err != nil {
			return err
		}
		for i, row := range report.Rows {
			method := i % len(methods)
			ranking, blockAccuracy := sheets[f].rank(row.Predicate, method)
			row.Folds[f] = FoldScore{methods[method].Results[f], ranking, ranking.Measure(report.Threshold)}
			row.Folds[f].Measures.BlockAccuracy = blockAccuracy
		}
		return nil
	}); err != nil {
		return nil, err
	}
	for _, sheet := range sheets {
		for _, warning := range sheet.warnings {
			options.Log.Warnf("%s", warning)
		}
	}
	return report, nil
}

func checkMethods(methods []Method, folds int) error {
	for i, method := range methods {
		if slices.ContainsFunc(methods[:i], func(other Method) bool { return other.Name == method.Name }) {
			return fmt.Errorf("two methods are named %q", method.Name)
		}
		if len(method.Results) != folds {
			return fmt.Errorf("each fold needs one result file and one truth file, but there are %d and %d: %v",
				len(method.Results), folds, method.Results)
		}
	}
	return nil
}

func choosePredicates(sheets []*sheet, wanted []string) ([]string, error) {
	var predicted []string
	seen := map[string]bool{}
	for _, sheet := range sheets {
		for _, name := range sheet.order {
			if !seen[name] && (len(wanted) == 0 || slices.Contains(wanted, name)) {
				predicted = append(predicted, name)
			}
			seen[name] = true
		}
	}
	for _, name := range wanted {
		if !seen[name] {
			return nil, fmt.Errorf("no result file has a prediction for %s", name)
		}
	}
	if len(predicted) == 0 {
		return nil, errors.New("the result files hold no predictions")
	}
	return predicted, nil
}
