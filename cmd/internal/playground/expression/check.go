package expression

import (
	"fmt"
	"math"
)

// A Verdict says that a gradient and a finite difference agree, or why they do not.
type Verdict string

// The verdicts.
const (
	Agree         Verdict = "agree"
	NotFinite     Verdict = "not finite"
	Pole          Verdict = "no derivative: a pole"
	Jump          Verdict = "no derivative: a jump"
	InfiniteSlope Verdict = "no derivative: infinite slope"
	Kink          Verdict = "no derivative: a kink"
	Stopped       Verdict = "gradient stopped"
	Branch        Verdict = "wrong branch"
	Rounding      Verdict = "rounding error"
)

// A Check compares the tape's gradient of a variable with a finite difference.
type Check struct {
	Name       string  `json:"name"`
	Gradient   Number  `json:"gradient"`
	Difference Number  `json:"difference"`
	Verdict    Verdict `json:"verdict"`
	Reason     string  `json:"reason,omitempty"` // in complete sentences; empty for Agree
}

func checkGradient(root term, values map[string]float64, name string, gradient float64) Check {
	c := newCurve(root, values, name)
	valueExponent, gradientExponent := c.findExponents()
	if verdict, reason := c.findSingularity(valueExponent, gradient); verdict != "" {
		return Check{name, Number(gradient), Number(math.NaN()), verdict, reason} // a secant would only reflect its step
	}
	estimateSlope := c.estimateSlope
	if 0 < gradientExponent && gradientExponent < 0.98 {
		estimateSlope = c.extrapolateSlope
	}
	central := estimateSlope(centralStencil)
	verdict, reason := c.compareSlopes(gradient, central, estimateSlope)
	return Check{name, Number(gradient), central.toNumber(), verdict, reason}
}

// toNumber returns the value, or 0 if that is within the error bound.
func (a estimate) toNumber() Number {
	if math.Abs(a.value) <= a.errorBound {
		return 0
	}
	return Number(a.value)
}

// matches reports whether x is within the error bound, or equal in the six digits that are shown.
func (a estimate) matches(x float64) bool {
	return isFinite(x) && !a.differsFrom(estimate{x, 1e-6 * math.Abs(x)})
}

// isAccurate reports whether the error bound is small enough to confirm a gradient.
func (a estimate) isAccurate() bool { return a.errorBound <= max(1e-3*math.Abs(a.value), 1e-8) }

// findSingularity returns a verdict if f has no finite one-sided slopes at x, and otherwise "".
// exponent is the p of f(x + h) ≈ a + b·|h|ᵖ.
func (c curve) findSingularity(exponent, gradient float64) (Verdict, string) {
	center, _ := c.evaluate(0)
	below, _ := c.evaluate(-c.minStep())
	above, _ := c.evaluate(c.minStep())
	point := fmt.Sprintf("%s = %v", c.name, Number(c.x))
	values := fmt.Sprintf("The result is %v just below %s, %v there, and %v just above.", Number(below.value), point, Number(center.value), Number(above.value))
	switch {
	case exponent < -0.05:
		return Pole, values + " It grows without bound toward this point, to the resolution of float64."
	case !isFinite(c.x) || !isFinite(center.value):
		return NotFinite, fmt.Sprintf("The result is %v at %s, so there is no slope to measure.", Number(center.value), point)
	case exponent < 0.95:
		return InfiniteSlope, fmt.Sprintf("The slope grows without bound toward %s. The tape gives %v.", point, Number(gradient))
	case c.hasJump(-1) || c.hasJump(1):
		return Jump, fmt.Sprintf("%s The tape does not detect jumps, and gives %v.", values, Number(gradient))
	}
	return "", ""
}

// compareSlopes compares the gradient with the central difference and, at a possible kink, with the one-sided ones.
func (c curve) compareSlopes(gradient float64, central estimate, estimateSlope func(stencil) estimate) (Verdict, string) {
	_, unstoppedGradient := c.evaluate(0)
	_, gradientBelow := c.evaluate(-c.minStep())
	_, gradientAbove := c.evaluate(c.minStep())
	var left, right estimate
	if !(estimate{value: gradientBelow}).matches(gradientAbove) {
		left, right = estimateSlope(backwardStencil), estimateSlope(forwardStencil)
	}
	switch {
	case !isFinite(gradient):
		return NotFinite, fmt.Sprintf("The result is finite, but a VJP function on the path to %s returned %v. Step through the backward pass to find it.", c.name, Number(gradient))
	case !isFinite(central.value):
		return NotFinite, fmt.Sprintf("The result is not finite on one side of %s = %v, so there is no central difference.", c.name, Number(c.x))
	case left.differsFrom(right) && left.isAccurate() && right.isAccurate():
		return Kink, fmt.Sprintf("The slope is %v just below %s = %v, and %v just above. The tape %s.",
			left.toNumber(), c.name, Number(c.x), right.toNumber(), describeSubgradient(gradient, left, right))
	case central.matches(gradient) && central.isAccurate():
		return Agree, ""
	case unstoppedGradient != gradient:
		return Stopped, fmt.Sprintf("The result also depends on %s through stopgradient, which the backward pass does not cross.", c.name)
	case central.isAccurate() && central.matches(gradientBelow) && central.matches(gradientAbove):
		return Branch, "The derivative exists, and the tape finds it on both sides of this point. Exactly here an operation is at a kink or a tie, and its VJP function selects one branch."
	case central.matches(gradient):
		return Rounding, fmt.Sprintf("Rounding leaves the finite difference uncertain by ±%.2g, so it cannot confirm the gradient.", central.errorBound)
	}
	return Rounding, "Either nearly equal numbers cancel, in the forward or the backward pass, or the result changes faster than float64 can resolve."
}

// describeSubgradient says which value the tape takes at a kink.
func describeSubgradient(gradient float64, left, right estimate) string {
	switch mean := (estimate{(left.value + right.value) / 2, left.errorBound + right.errorBound}); {
	case left.matches(gradient):
		return "takes the slope from below"
	case right.matches(gradient):
		return "takes the slope from above"
	case mean.matches(gradient):
		return "takes the mean of the two"
	}
	return "gives " + Number(gradient).String()
}
