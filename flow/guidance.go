package flow

import (
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
)

// A Guidance turns a field into the velocity that a sampler follows. Several goroutines use it at
// once, so it keeps any state with [Query.Remember]. It may also be a [Validator].
type Guidance interface {
	// Velocity returns one row for each point of the query.
	Velocity(q *Query) Var
}

// A Range is a closed interval of guidance weights, with the minimum Least and the maximum Most.
type Range struct{ Least, Most float64 }

// Clamp returns the weight in the range that is nearest to w.
func (r Range) Clamp(w float64) float64 { return min(max(w, r.Least), r.Most) }

// extrapolate returns (1 − w)·from + w·to.
func extrapolate(w float64, from, to Var) Var {
	return autograd.Mix(float32(1-w), from, float32(w), to)
}

// Vanilla follows the conditional field u(x|y).
type Vanilla struct{}

// Velocity returns u(x|y).
func (Vanilla) Velocity(q *Query) Var { return q.Conditional() }

// CFG is classifier-free guidance with weight W.
type CFG struct {
	W float64
	// TwoPass runs the network twice, as the formula reads, instead of once on a doubled batch.
	// The result is the same, and slower.
	TwoPass bool
}

// Velocity returns (1 − w)·u(x|∅) + w·u(x|y), which takes one pass at w = 0 or 1.
func (g CFG) Velocity(q *Query) Var {
	switch {
	case g.W == 0:
		return q.Unconditional()
	case g.W == 1:
		return q.Conditional()
	case g.TwoPass:
		return q.extrapolate(g.W, q.Unconditional(), q.Conditional())
	}
	conditional, unconditional := q.Both()
	return q.extrapolate(g.W, unconditional, conditional)
}

// Validate returns an error unless W is finite.
func (g CFG) Validate() error { return validateFinite("CFG.W", g.W) }

// Interval is limited-interval guidance: it restricts another method to the times in [Lo, Hi) (Kynkäänniemi et al. 2024).
type Interval struct {
	Lo, Hi float64
	Inside Guidance
}

// Velocity returns that of Inside in a step that begins in [Lo, Hi), and otherwise u(x|y), in one pass.
func (g Interval) Velocity(q *Query) Var {
	if q.During(g.Lo, g.Hi) {
		return g.Inside.Velocity(q)
	}
	return q.Conditional()
}

// Validate returns an error unless 0 ≤ Lo < Hi ≤ 1 and Inside is valid.
func (g Interval) Validate() error {
	if g.Inside == nil {
		return settingErrorf("Interval.Inside", "is nil, but must be a guidance method")
	}
	if !(0 <= g.Lo && g.Lo < g.Hi && g.Hi <= 1) {
		return settingErrorf("Interval", "is %v,%v, but needs 0 ≤ LO < HI ≤ 1", g.Lo, g.Hi)
	}
	return validateOptional(g.Inside)
}

func (g Interval) validateSampler(s Sampler) error {
	if g.Hi <= s.Edit.T {
		return settingErrorf("Interval", "ends at t = %v, but sampling starts at %v, so nothing would be guided; widen it", g.Hi, s.Edit.T)
	}
	if !s.beginsStepIn(g.Lo, g.Hi) {
		return settingErrorf("Sampler.Steps", "is %d, and no step begins in the interval from t = %v to %v, so nothing would be guided; take more steps", s.Steps, g.Lo, g.Hi)
	}
	return validateSamplerFor(g.Inside, s)
}

// beginsStepIn reports whether a step begins in [lo, hi). An adaptive solver begins one wherever the guidance switches.
func (s Sampler) beginsStepIn(lo, hi float64) bool {
	return TraitsOf(s.Solver).Tolerance > 0 || slices.ContainsFunc(s.Times()[:s.Steps], func(t float64) bool { return lo <= t && t < hi })
}
