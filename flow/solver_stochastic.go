package flow

import "math"

// SDE is the Euler–Maruyama method for dx = (u + σ_t²·s/2)·dt + σ_t·dW, where s is the guided score
// and σ_t = Sigma·β. Sigma is positive, and typically 1.
type SDE struct{ Sigma float64 }

// Step sets x ← x + h·(u − σ²·β·ε̂/2) + σ·β·√h·ξ. Writing the score as −ε̂/β keeps it finite at β = 0.
func (s SDE) Step(r *Run, from, to float64) {
	h, at := to-from, r.Path().At(regularizeTime(r.Path(), from))
	noiseOfX, noiseOfU := at.Convert(Velocity, Noise)
	drift := s.Sigma * s.Sigma * at.Beta / 2
	r.X.SetMix(float32(1-h*drift*noiseOfX), r.X, float32(h*(1-drift*noiseOfU)), r.Velocity(r.X, from))
	r.X.SetMix(1, r.X, float32(s.Sigma*at.Beta*math.Sqrt(h)), r.Noise())
}

// Traits declares that SDE is stochastic.
func (SDE) Traits() SolverTraits { return SolverTraits{Stochastic: true, ForwardOnly: true} }

// Validate returns an error unless Sigma is positive and finite.
func (s SDE) Validate() error {
	if s.Sigma == 0 {
		return settingErrorf("SDE.Sigma", "is 0, which adds no noise; give a positive value, such as 1, or use Euler")
	}
	return validateNonNegative("SDE.Sigma", s.Sigma)
}

// Ancestral is DDPM's ancestral sampling, as in Ho and Salimans's Algorithm 2.
type Ancestral struct {
	// V interpolates the variance between that of the posterior (0) and that of the noising step (1).
	// The paper uses 0.3.
	V float64
}

// Step goes from λ to λ′. With r = e^(λ − λ′), it samples the Gaussian of mean
// r·(α′/α)·x + (1 − r)·α′·ẑ and variance ((1 − r)·β′²)^(1 − v)·((1 − r)·β²)^v. The last step returns ẑ.
//
// Where α² + β² changes, β² is first brought to the scale of x′, so that every path takes the
// paper's step between the same two λ.
func (s Ancestral) Step(r *Run, from, to float64) {
	estimate := r.estimateData(from)
	if to == 1 {
		r.X.CopyFrom(estimate)
		return
	}
	at, next := r.Path().At(from), r.Path().At(to)
	ofX := at.Alpha / next.Alpha * square(next.Beta/at.Beta) // r·α′/α, finite at α = 0
	renewed := max(1-ofX*at.Alpha/next.Alpha, 0)             // 1 − r
	noising := at.Beta * math.Hypot(next.Alpha, next.Beta) / math.Hypot(at.Alpha, at.Beta)
	deviation := math.Sqrt(renewed) * math.Pow(next.Beta, 1-s.V) * math.Pow(noising, s.V)
	if r.mustKeepNoise(at) { // x is standard normal itself, and serves as the fresh noise
		ofX, deviation = deviation/at.Beta, 0
	}
	r.X.SetMix(float32(ofX), r.X, float32(renewed*next.Alpha), estimate)
	r.X.SetMix(1, r.X, float32(deviation), r.Noise())
}

// Traits declares that Ancestral is stochastic.
func (Ancestral) Traits() SolverTraits { return SolverTraits{Stochastic: true, ForwardOnly: true} }

// Validate returns an error unless V is from 0 to 1.
func (s Ancestral) Validate() error { return validateFraction("Ancestral.V", s.V) }
