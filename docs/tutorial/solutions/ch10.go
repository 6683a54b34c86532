package solutions

import (
	"math"

	"github.com/flowgrad/flowgrad/flow"
)

// StepOU solves exercise 10.1.
func StepOU(x, noise Tensor, theta, sigma, h float64) Tensor {
	// The closed form holds from any starting point, and the distribution is Gaussian.
	decay := math.Exp(-theta * h)
	return x.Scale(decay).Add(noise.Scale(sigma * math.Sqrt((1-decay*decay)/(2*theta))))
}

// StepEulerMaruyama solves exercise 10.2.
func StepEulerMaruyama(r *flow.Run, from, to, sigma float64) {
	h, diffusion, u := to-from, sigma*(1-from), r.Velocity(r.X, from)
	score := u.Scale(float32(from)).Sub(r.X).Scale(float32(1 / (1 - from)))
	drift := u.Add(score.Scale(float32(diffusion * diffusion / 2)))
	r.X = r.X.Add(drift.Scale(float32(h))).Add(r.Noise().Scale(float32(diffusion * math.Sqrt(h))))
}
