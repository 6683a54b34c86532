package exercises

import "github.com/flowgrad/flowgrad/flow"

// StepOU advances each particle of dx = −theta·x·dt + sigma·dW by the time h, without discretization
// error. noise has a standard normal number for each particle.
func StepOU(x, noise Tensor, theta, sigma, h float64) Tensor {
	panic(ErrUnwritten) // exercise 10.1
}

// StepEulerMaruyama is a solver's step for dx = (u + ½·σ²·s)·dt + σ·dW on the linear path, from t = from to
// t = to. The score is s = (t·u − x)/(1 − t), and σ = sigma·(1 − t). Call r.Velocity and r.Noise once each.
func StepEulerMaruyama(r *flow.Run, from, to, sigma float64) {
	panic(ErrUnwritten) // exercise 10.2
}
