package exercises

import "github.com/flowgrad/flowgrad/flow"

// VelocityFromNoise returns the velocity at x on the linear path, given a prediction of the noise ε and
// a time t above 0.
func VelocityFromNoise(x, noise flow.Tensor, t float32) flow.Tensor {
	panic(ErrUnwritten) // exercise 8.1
}

// Midpoint is one step of the midpoint method: x ← x + h·u(x + ½·h·u(x, t), t + ½·h), from t = from to t + h = to.
// Get u from r.Velocity, and change r.X in place.
func Midpoint(r *flow.Run, from, to float64) {
	panic(ErrUnwritten) // exercise 8.2
}
