// Pinn trains a physics-informed network: it solves u″ + ω²·u = 0 with u(0) = 1 and u′(0) = 0
// from the equation alone. The loss contains second derivatives, so its gradient contains third ones.
package main

import (
	"fmt"
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

const (
	omega = 2 * math.Pi
	steps = 2000
)

// differentiate returns du/dt at every time. Each u depends on its own t alone, so one gradient of their sum serves.
func differentiate(u, t autograd.Var[float32]) autograd.Var[float32] {
	return autograd.Grad(u.Sum(), t)[0]
}

// solveOscillator returns the maximum error against the exact solution cos ωt, on a finer grid than the training one.
func solveOscillator() float32 {
	rng := tensor.NewRNG(1)
	net := nn.Sequential[float32]{
		nn.NewLinear[float32](rng, 1, 32), nn.Tanh[float32](),
		nn.NewLinear[float32](rng, 32, 32), nn.Tanh[float32](),
		nn.NewLinear[float32](rng, 32, 1),
	}
	adam, schedule := optim.NewAdam(nn.ParamsOf[float32](net), 0), optim.Cosine(0.01, 0, steps)
	times := tensor.Linspace[float32](0, 1, 32).Unsqueeze(1)
	tape := autograd.NewTape[float32]()
	for step := range steps {
		tape.Reset()
		t := tape.Var(times)
		u := net.Forward(t)
		velocity := differentiate(u, t).Scale(1 / omega)
		acceleration := differentiate(velocity, t).Scale(1 / omega)

		residualLoss := acceleration.Add(u).Square().Mean()
		initialConditionLoss := u.Shift(-1).Square().Add(velocity.Square()).Slice(0, 0, 1).Sum()
		adam.Rate = schedule(step)
		adam.Step(autograd.Backward(residualLoss.Add(initialConditionLoss)))
	}
	fine := tensor.Linspace[float32](0, 1, 500).Unsqueeze(1)
	return nn.Predict(net, fine).Sub(fine.Scale(omega).Cos()).Abs().Max().Item()
}

func main() { fmt.Printf("maximum error against cos ωt: %.4f\n", solveOscillator()) }
