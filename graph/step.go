package graph

import "slices"

// Step is a predicate and the way to walk it: twice its number, plus one for
// going from object to subject.
type Step uint32

// Forward returns the step from the predicate's subjects to its objects.
func (p Predicate) Forward() Step { return Step(2 * p) }

// Predicate returns the predicate that the step walks.
func (s Step) Predicate() Predicate { return Predicate(s / 2) }

// IsInverse reports whether the step goes from object to subject.
func (s Step) IsInverse() bool { return s%2 == 1 }

// Reverse returns the step that leads back.
func (s Step) Reverse() Step { return s ^ 1 }

// Path is a sequence of steps.
type Path []Step

// Reverse returns the path that leads back.
func (p Path) Reverse() Path {
	back := make(Path, 0, len(p))
	for _, step := range slices.Backward(p) {
		back = append(back, step.Reverse())
	}
	return back
}
