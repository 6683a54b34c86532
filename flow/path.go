package flow

import (
	"fmt"
	"math"
	"sort"
)

// A Path is a Gaussian probability path x = α(t)·z + β(t)·ε, from noise at t = 0 to data at t = 1.
type Path interface {
	At(t float64) Coefficients
}

// Coefficients are a path's α and β at one time, with their derivatives α̇ and β̇.
type Coefficients struct{ Alpha, Beta, DAlpha, DBeta float64 }

// PathFunc makes a Path of your own α and β.
type PathFunc func(t float64) Coefficients

// At calls f.
func (f PathFunc) At(t float64) Coefficients { return f(t) }

// A StandardPath is a built-in Path, known by its name.
type StandardPath string

// The built-in paths.
const (
	// Linear is α = t, β = 1 − t.
	Linear StandardPath = "linear"
	// Cosine is α = sin(πt/2), β = cos(πt/2).
	Cosine StandardPath = "cosine"
	// VariancePreserving is Ho and Salimans's path: α² = sigmoid(λ) and β² = 1 − α², where the log
	// signal-to-noise ratio λ = −2·log tan(a·(1 − t) + b) runs from −20 to 20. Uniform times then
	// give their distribution of λ.
	VariancePreserving StandardPath = "vp"
)

// Validate returns an error unless p is one of the built-in paths.
func (p StandardPath) Validate() error {
	if p != Linear && p != Cosine && p != VariancePreserving {
		return settingErrorf("Space.Path", "is %.40q, but must be linear, cosine or vp", string(p))
	}
	return nil
}

// At returns the coefficients at time t.
func (p StandardPath) At(t float64) Coefficients {
	switch p {
	case Linear:
		return Coefficients{Alpha: t, Beta: 1 - t, DAlpha: 1, DBeta: -1}
	case Cosine:
		return rotateCoefficients(t, 0)
	case VariancePreserving:
		const maxLambda = 20
		return rotateCoefficients(t, math.Atan(math.Exp(-maxLambda/2)))
	}
	panic(p.Validate())
}

// rotateCoefficients rotates (β, α) through a quarter circle at a constant rate, from margin past one axis to margin before the other.
func rotateCoefficients(t, margin float64) Coefficients {
	rate := math.Pi/2 - 2*margin
	alpha, beta := math.Sin(margin+rate*t), math.Sin(margin+rate*(1-t))
	return Coefficients{Alpha: alpha, Beta: beta, DAlpha: rate * beta, DBeta: -rate * alpha}
}

// A Prediction is a quantity that a network or a formula can give at x. Each is a linear mix of the
// clean sample z and the noise ε, so with x any one determines the others.
type Prediction string

// The predictions.
const (
	Velocity Prediction = "velocity" // α̇·z + β̇·ε
	Noise    Prediction = "noise"    // ε
	Data     Prediction = "data"     // z
	Score    Prediction = "score"    // ∇log p(x) = −ε/β
)

// Target returns the weights with which a prediction equals ofData·z + ofNoise·ε.
func (c Coefficients) Target(p Prediction) (ofData, ofNoise float64) {
	switch p {
	case Velocity:
		return c.DAlpha, c.DBeta
	case Noise:
		return 0, 1
	case Data:
		return 1, 0
	case Score:
		return 0, -1 / c.Beta
	}
	panic(fmt.Errorf("unknown prediction %q", string(p)))
}

// Convert returns the weights with which to = ofX·x + ofFrom·from, by Cramer's rule in the basis
// (z, ε). They are infinite where from only repeats x: for data at β = 0, for noise and score at α = 0.
func (c Coefficients) Convert(from, to Prediction) (ofX, ofFrom float64) {
	if from == to {
		return 0, 1
	}
	fromData, fromNoise := c.Target(from)
	toData, toNoise := c.Target(to)
	determinant := c.Alpha*fromNoise - c.Beta*fromData
	return (toData*fromNoise - toNoise*fromData) / determinant, (c.Alpha*toNoise - c.Beta*toData) / determinant
}

// Progress returns the equivalent linear time α/(α + β), at which the linear path has the same signal-to-noise ratio.
// It is sigmoid(λ/2), and unlike λ is finite at both ends.
func (c Coefficients) Progress() float64 { return c.Alpha / (c.Alpha + c.Beta) }

// logRatio returns log(α/β), which is half the log signal-to-noise ratio λ.
func (c Coefficients) logRatio() float64 { return math.Log(c.Alpha / c.Beta) }

// findTime returns the time at which a path has an equivalent linear time, or the nearest end.
func findTime(p Path, linearTime float64) float64 {
	const resolution = 1 << 30
	return float64(sort.Search(resolution, func(i int) bool { return p.At(float64(i)/resolution).Progress() >= linearTime })) / resolution
}

// Estimates that are singular at an end of the path are evaluated no nearer to it than these
// equivalent linear times. Clamping t by δ moves a sample by only O(δ²).
const (
	// A velocity from noise or from a score divides by α, which magnifies a network's error.
	minLinearTime = 0.04
	// A velocity from data divides by β, which the remaining step cancels.
	maxLinearTime = 1 - 1e-4
)

// regularizeTime returns t, or a time just inside the path if the velocity is degenerate at that end:
// where α = t² has a zero derivative, or β = √(1 − t²) an infinite one.
func regularizeTime(p Path, t float64) float64 {
	const margin = 0.01
	at := p.At(t)
	if wronskian := at.DAlpha*at.Beta - at.Alpha*at.DBeta; isFinite(wronskian) && wronskian != 0 {
		return t
	}
	return min(max(t, margin), 1-margin)
}

// validateDirection rejects a path written in the convention of diffusion, with data at t = 0.
func validateDirection(p Path) error {
	if first, last := p.At(0), p.At(1); !(first.Alpha < first.Beta && last.Alpha > last.Beta) {
		return settingErrorf("Space.Path", "runs from α = %.3g, β = %.3g to α = %.3g, β = %.3g, but must run from noise (0, 1) to data (1, 0)",
			first.Alpha, first.Beta, last.Alpha, last.Beta)
	}
	return nil
}

// validateDerivatives compares α̇ and β̇ with central differences.
func validateDerivatives(p Path) error {
	const step, tolerance = 1e-3, 0.05
	for _, t := range [...]float64{0.31, 0.73} {
		at, before, after := p.At(t), p.At(t-step), p.At(t+step)
		dAlpha, dBeta := (after.Alpha-before.Alpha)/(2*step), (after.Beta-before.Beta)/(2*step)
		if !(math.Hypot(at.DAlpha-dAlpha, at.DBeta-dBeta) <= tolerance*math.Hypot(dAlpha, dBeta)) {
			return settingErrorf("Space.Path", "has DAlpha = %.4g and DBeta = %.4g at t = %v, but the derivatives of its Alpha and Beta are %.4g and %.4g",
				at.DAlpha, at.DBeta, t, dAlpha, dBeta)
		}
	}
	return nil
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func square(x float64) float64 { return x * x }
