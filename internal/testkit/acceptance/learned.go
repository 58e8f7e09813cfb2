package acceptance

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat/combin"
)

// Weights holds weights by the canonical text of their clauses. A hard clause has
// an infinite one.
type Weights map[string]float64

// Learned is the content of a learned model.
type Learned struct {
	// Declarations is sorted, and has no type lists.
	Declarations []string
	// Clauses sums the lines of a clause that several formulas share.
	Clauses Weights
	// Formulas is in the order of the file.
	Formulas []Formula
}

// Formula is a comment and the clauses under it.
type Formula struct {
	// Text has no spaces.
	Text    string
	Weight  float64
	Clauses Weights
}

// ParseLearned reads the text of a learned model. Comments and declarations may
// be absent.
func ParseLearned(text string) Learned {
	learned := Learned{Clauses: Weights{}}
	for line := range strings.Lines(text) {
		line, isComment := strings.CutPrefix(strings.TrimSpace(line), "//")
		weight, body, isWeighted := cutWeight(strings.TrimSpace(line))
		switch {
		case isComment && isWeighted:
			learned.Formulas = append(learned.Formulas, Formula{squeeze(body), weight, Weights{}})
		case isWeighted:
			clause := canonical(body)
			learned.Clauses[clause] += weight
			if n := len(learned.Formulas); n > 0 {
				learned.Formulas[n-1].Clauses[clause] += weight
			}
		case !isComment && line != "" && !strings.Contains(line, "{"):
			learned.Declarations = append(learned.Declarations, strings.TrimSuffix(squeeze(line), "(AlchemyPropositionalType)"))
		}
	}
	slices.Sort(learned.Declarations)
	return learned
}

func cutWeight(line string) (weight float64, body string, found bool) {
	if body, isHard := strings.CutSuffix(line, "."); isHard {
		return math.Inf(1), body, true
	}
	number, body, found := strings.Cut(line, "  ")
	weight, err := strconv.ParseFloat(strings.TrimSuffix(number, "."), 64)
	return weight, strings.TrimSpace(body), found && err == nil
}

func squeeze(text string) string { return strings.ReplaceAll(text, " ", "") }

var (
	// A word includes the parenthesis after it, which tells predicates from variables.
	word     = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[\pL\d_'-]+\(?`)
	variable = regexp.MustCompile(`^[a-z][^(]*$`)
	equality = regexp.MustCompile(`^(!\()?([^ ()]+) = ([^ ()]+)\)?$`)
)

// canonical spells a clause in the same way for any order of literals and names of
// variables: the least spelling of all renamings. A formula that is not divided
// into clauses only loses its spaces.
func canonical(clause string) string {
	if strings.Contains(clause, "EXIST") || strings.HasPrefix(clause, "[") {
		return squeeze(clause)
	}
	var variables []string
	for _, w := range word.FindAllString(clause, -1) {
		if w != "v" && variable.MatchString(w) && !slices.Contains(variables, w) {
			variables = append(variables, w)
		}
	}
	var spellings []string
	for _, numbers := range combin.Permutations(max(1, len(variables)), max(1, len(variables))) {
		renamed := word.ReplaceAllStringFunc(clause, func(w string) string {
			if i := slices.Index(variables, w); i >= 0 {
				return fmt.Sprint("a", numbers[i]+1)
			}
			return w
		})
		literals := strings.Split(renamed, " v ")
		for i, literal := range literals {
			if m := equality.FindStringSubmatch(literal); m != nil && m[2] > m[3] {
				literal = strings.Replace(literal, m[2]+" = "+m[3], m[3]+" = "+m[2], 1)
			}
			literals[i] = squeeze(literal)
		}
		slices.Sort(literals)
		spellings = append(spellings, strings.Join(literals, " v "))
	}
	return slices.Min(spellings)
}

func distance(a, b float64) float64 {
	if a == b { // also for two hard weights
		return 0
	}
	return math.Abs(a - b)
}

// Compare returns the largest difference from the wanted weights, and an error for
// each that passes the tolerance or is missing. A clause that is not wanted must
// have the weight 0.
func (got Weights) Compare(want Weights, tolerance float64) (worst float64, err error) {
	if len(want) == 0 {
		return 0, errors.New("no weights are expected")
	}
	all := maps.Clone(want)
	maps.Copy(all, got)
	for _, clause := range slices.Sorted(maps.Keys(all)) {
		weight, found := got[clause]
		off := distance(weight, want[clause])
		if !found {
			err = errors.Join(err, fmt.Errorf("%s is missing", clause))
		} else if !(off <= tolerance) {
			err = errors.Join(err, fmt.Errorf("%s has the weight %g, not %g", clause, weight, want[clause]))
		}
		worst = max(worst, off)
	}
	return worst, err
}

// Compare checks that two models have the same declarations, and the same formulas
// with the same weights and clauses, in any order. Without byText, formulas are
// matched by their clauses alone.
func (got Learned) Compare(want Learned, tolerance float64, byText bool) error {
	_, err := got.Clauses.Compare(want.Clauses, tolerance)
	if !slices.Equal(got.Declarations, want.Declarations) {
		err = errors.Join(err, fmt.Errorf("the declarations are %v, not %v", got.Declarations, want.Declarations))
	}
	left := slices.Clone(got.Formulas)
	for _, w := range want.Formulas {
		i := slices.IndexFunc(left, func(g Formula) bool {
			_, differ := g.Clauses.Compare(w.Clauses, tolerance)
			return differ == nil && distance(g.Weight, w.Weight) <= tolerance && (!byText || g.Text == w.Text)
		})
		if i < 0 {
			err = errors.Join(err, fmt.Errorf("the formula %v is missing", w))
			continue
		}
		left = slices.Delete(left, i, i+1)
	}
	if len(left) > 0 {
		err = errors.Join(err, fmt.Errorf("the formulas %v are not expected", left))
	}
	return err
}
