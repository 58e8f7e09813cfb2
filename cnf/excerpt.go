package cnf

import "github.com/athanor/athanor/logic"

// DependsOnConstants reports whether Expand may add to the features.
func (t *Theory) DependsOnConstants() bool { return len(t.deferred) > 0 }

// WithFeatures returns the theory with only some of its features. It keeps all weights and formulas.
func (t *Theory) WithFeatures(features []logic.Feature) *Theory {
	part := *t
	part.Features = features
	return &part
}
