package solutions

import "github.com/flowgrad/flowgrad/flow"

// VelocityFromNoise solves exercise 8.1.
func VelocityFromNoise(x, noise flow.Tensor, t float32) flow.Tensor {
	// x = ε + t·(z − ε), and the velocity is z − ε.
	return x.Sub(noise).Scale(1 / t)
}

// Midpoint solves exercise 8.2.
func Midpoint(r *flow.Run, from, to float64) {
	h := float32(to - from)
	midpoint := r.X.Add(r.Velocity(r.X, from).Scale(h / 2))
	r.X.SetMix(1, r.X, h, r.Velocity(midpoint, (from+to)/2))
}
