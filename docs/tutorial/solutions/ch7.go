package solutions

import "github.com/flowgrad/flowgrad/docs/tutorial/handmade"

// Residual solves exercise 7.1.
func Residual(m handmade.MLP, x handmade.Var) handmade.Var {
	h := m[0].Forward(x)
	for _, layer := range m[1 : len(m)-1] {
		h = h.Add(layer.Forward(h.SiLU())) // Add's VJP function passes the gradient through unchanged
	}
	return m[len(m)-1].Forward(h.SiLU())
}

// Momentum solves exercise 7.2.
func Momentum(n int) handmade.Update {
	buffer := make([]float32, n)
	return func(values, gradient []float32, learningRate float32) {
		for i, g := range gradient {
			buffer[i] = 0.9*buffer[i] + g
			values[i] -= learningRate * buffer[i]
		}
	}
}
