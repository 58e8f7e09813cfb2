package cnf

import "github.com/athanor/athanor/logic"

// Flatten returns a sentence that says the same without functions in its predicates. Its
// new free variables are universal. It reports false if that would be too long.
func Flatten(signature *logic.Signature, s *logic.Sentence) (*logic.Sentence, bool) {
	flat, ok := flatten(signature, s)
	if !ok {
		return nil, false
	}
	return flat.whole()[0].Whole, true
}
