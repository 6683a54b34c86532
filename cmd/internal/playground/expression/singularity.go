package expression

import "math"

// Near a singularity, f(x + h) ≈ a + b·|h|ᵖ. The exponent p classifies it: p < 0 is a pole, 0 ≤ p < 1 an infinite
// slope, and 1 < p < 2 a derivative that exists, but to which secants converge slowly.

// stepRatio is the ratio of successive steps h.
const stepRatio = 16

// hasJump reports whether f on one side of x, −1 or +1, does not converge to f(x).
func (c curve) hasJump(side float64) bool {
	center, _ := c.evaluate(0)
	near, _ := c.evaluate(side * c.minStep())
	far, _ := c.evaluate(4 * side * c.minStep())
	gap := math.Abs(near.value - center.value)
	return gap > 16*(center.errorBound+near.errorBound) && math.Abs(far.value-near.value) < gap/16
}

// findExponents returns the lower exponent p of the two sides of x, for f and for the tape's gradient.
// An exponent is +Inf if neither side follows a power law.
func (c curve) findExponents() (ofValue, ofGradient float64) {
	ofValue, ofGradient = math.Inf(1), math.Inf(1)
	for _, h := range []float64{-c.minStep(), c.minStep()} {
		var values, gradients [4]estimate
		for i := range values {
			values[i], gradients[i].value = c.evaluate(h)
			gradients[i].errorBound = 0x1p-40 * math.Abs(gradients[i].value)
			h *= stepRatio
		}
		ofValue, ofGradient = min(ofValue, fitExponent(values)), min(ofGradient, fitExponent(gradients))
	}
	return ofValue, ofGradient
}

// fitExponent returns p if the samples at steps h·stepRatioⁱ follow a + b·hᵖ, and otherwise +Inf.
func fitExponent(samples [4]estimate) float64 {
	var increments [3]float64
	for i := range increments {
		if increments[i] = samples[i+1].value - samples[i].value; !samples[i+1].differsFrom(samples[i]) {
			return math.Inf(1)
		}
	}
	near := math.Log(increments[1]/increments[0]) / math.Log(stepRatio)
	far := math.Log(increments[2]/increments[1]) / math.Log(stepRatio)
	if math.Abs(near-far) < 0.05*max(1, math.Abs(far)) { // false for NaN, if the increments change sign
		return far
	}
	return math.Inf(1)
}

// extrapolateSlope returns the limit of secants whose truncation error is a fractional power of h, as for |x|^1.5 at 0.
// It applies Aitken's Δ² process to each three successive secants, and takes the limit that changes least with h.
func (c curve) extrapolateSlope(s stencil) estimate {
	var secants, limits []estimate
	for h := c.minStep(); h < c.maxStep(); h *= stepRatio {
		secants = append(secants, c.computeSecant(s, h))
	}
	for i := range len(secants) - 2 {
		limits = append(limits, extrapolate(secants[i], secants[i+1], secants[i+2]))
	}
	for i := range len(limits) - 1 {
		limits[i].errorBound += 2 * math.Abs(limits[i+1].value-limits[i].value)
	}
	best := estimate{math.NaN(), math.Inf(1)}
	for _, limit := range limits[:len(limits)-1] {
		if limit.errorBound < best.errorBound {
			best = limit
		}
	}
	return best
}

// extrapolate returns the limit, as h → 0, of secants at the steps h, h·stepRatio and h·stepRatio².
func extrapolate(a, b, c estimate) estimate {
	roundingError := 4 * (a.errorBound + b.errorBound + c.errorBound)
	if !a.differsFrom(b) {
		return estimate{a.value, roundingError}
	}
	ratio := (c.value - b.value) / (b.value - a.value)
	if ratio <= 1 { // the secants do not converge
		return estimate{a.value, math.Inf(1)}
	}
	amplification := ratio / (ratio - 1)
	return estimate{a.value - (b.value-a.value)/(ratio-1), roundingError * amplification * amplification}
}
