package flow

import "math"

// Multistep is the default solver for pixels: DPM-Solver++(2M) (Lu et al. 2022), a second-order method
// with one evaluation a step. It extrapolates the data estimate linearly, and integrates the rest exactly.
// Its steps are shorter near the noise, where the shape of an image is decided.
type Multistep struct {
	// Churn is the rate at which it resamples the noise in x, which corrects earlier errors. At 0 it follows the
	// probability flow ODE, and at 1 the reverse SDE.
	Churn float64
}

// DefaultChurn is that of MultistepSolver. On MNIST it gives a lower Fréchet distance than the ODE.
const DefaultChurn = 0.5

// multistepState is the previous step's data estimate, and its equivalent linear time.
type multistepState struct {
	estimate   Tensor
	linearTime float64
}

// Step goes from the ratio ρ = α/β to ρ′. The ODE is d(x/β) = ẑ·dρ, so it needs d, the mean of ẑ over
// the step. That is ẑ at the mean equivalent linear time, on the line through the last two estimates.
// The first step takes d = ẑ, and the last returns ẑ.
func (s Multistep) Step(r *Run, from, to float64) {
	estimate := r.estimateData(from)
	if to == 1 {
		r.X.CopyFrom(estimate)
		return
	}
	at, next, previous := r.Path().At(from), r.Path().At(to), r.State[multistepState]()
	ratio, nextRatio, extrapolation := at.Alpha/at.Beta, next.Alpha/next.Beta, 0.0
	if previous.estimate.IsZero() {
		previous.estimate = estimate.Clone()
	} else {
		meanTime := 1 - (math.Log1p(nextRatio)-math.Log1p(ratio))/(nextRatio-ratio)
		extrapolation = (meanTime - at.Progress()) / (at.Progress() - previous.linearTime)
	}
	mean := r.newScratch()
	mean.SetMix(float32(1+extrapolation), estimate, float32(-extrapolation), previous.estimate)
	previous.estimate.CopyFrom(estimate)
	previous.linearTime = at.Progress()
	stepTowardEstimate(r, at, next, mean, s.Churn)
}

// stepTowardEstimate takes the step that is exact if the data estimate is the constant d. With k = (ρ/ρ′)^churn:
//
//	x ← α′·d + β′·(k·(x − α·d)/β + √(1 − k²)·ξ)
func stepTowardEstimate(r *Run, at, next Coefficients, d Tensor, churn float64) {
	retained := math.Pow(at.Alpha/at.Beta/(next.Alpha/next.Beta), churn)
	if r.mustKeepNoise(at) {
		retained = 1
	}
	ofX := retained * next.Beta / at.Beta
	r.X.SetMix(float32(ofX), r.X, float32(next.Alpha-ofX*at.Alpha), d)
	if churn > 0 {
		r.X.SetMix(1, r.X, float32(next.Beta*math.Sqrt(1-retained*retained)), r.Noise())
	}
}

// Traits declares the grid t = f/(2 − f), for uniform f.
func (s Multistep) Traits() SolverTraits {
	grid := func(_ Space, start float64, stepCount int) []float64 {
		return newGrid(start, stepCount, shiftTowardNoise)
	}
	return SolverTraits{Grid: grid, Stochastic: s.Churn > 0, ForwardOnly: true}
}

func shiftTowardNoise(fraction float64) float64 { return fraction / (fraction + 2*(1-fraction)) }

// Validate returns an error unless Churn is finite and not negative.
func (s Multistep) Validate() error { return validateNonNegative("Multistep.Churn", s.Churn) }

func (Multistep) withoutNoise() Solver { return Multistep{} }
