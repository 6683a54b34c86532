package handmade

import (
	"math"

	"github.com/flowgrad/flowgrad/autograd"
)

// An Update changes the values of one parameter, given their gradient and the learning rate.
type Update func(values, gradient []float32, learningRate float32)

// An Optimizer returns the Update of a parameter with n values, as a closure that holds its state.
type Optimizer func(n int) Update

// Descent is stochastic gradient descent (SGD).
func Descent(int) Update {
	return func(values, gradient []float32, learningRate float32) {
		for i, g := range gradient {
			values[i] -= learningRate * g
		}
	}
}

// Adam steps by the EMA of the gradient, divided by the square root of the EMA of its square.
func Adam(n int) Update {
	const beta1, beta2, epsilon = 0.9, 0.99, 1e-8
	m, v := make([]float32, n), make([]float32, n) // the first and second moments
	var correction1, correction2 float32           // 1 − beta1ᵗ and 1 − beta2ᵗ after t steps
	return func(values, gradient []float32, learningRate float32) {
		correction1 += (1 - beta1) * (1 - correction1)
		correction2 += (1 - beta2) * (1 - correction2)
		for i, g := range gradient {
			m[i] += (1 - beta1) * (g - m[i])
			v[i] += (1 - beta2) * (g*g - v[i])
			rms := float32(math.Sqrt(float64(v[i] / correction2)))
			values[i] -= learningRate * m[i] / (correction1 * (rms + epsilon))
		}
	}
}

// Train minimizes a loss, with a learning rate that decays linearly from peakRate to 0.
// It returns the loss of each step.
func Train(params []*Param, optimizer Optimizer, peakRate float32, steps int, computeLoss func(*autograd.Tape[float32]) Var) (losses []float32) {
	var updates []Update
	for _, p := range params {
		updates = append(updates, optimizer(p.View().Size()))
	}
	tape := autograd.NewTape[float32]()
	for step := range steps {
		tape.Reset()
		loss := computeLoss(tape)
		losses = append(losses, loss.Item())
		grads, learningRate := autograd.Backward(loss), peakRate*(1-float32(step)/float32(steps))
		for i, p := range params {
			if gradient, ok := grads.View(p); ok {
				p.Update(func(value Tensor) { updates[i](value.Data(), gradient.Data(), learningRate) })
			}
		}
	}
	return losses
}
