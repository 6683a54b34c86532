package handmade

import (
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

func TestOptimizersMatchPackageOptim(t *testing.T) {
	const steps, peakRate = 30, 0.05
	x := tensor.Normal[float32](tensor.NewRNG(1), 16, 2)
	newLoss := func(m MLP) func(*autograd.Tape[float32]) Var {
		return func(tape *autograd.Tape[float32]) Var { return nn.MSE(m.Forward(tape.Const(x)), tape.Const(x.Sin())) }
	}
	for _, name := range []string{"descent", "adam"} {
		actual, expected := NewMLP(tensor.NewRNG(2), 2, 8, 2), NewMLP(tensor.NewRNG(2), 2, 8, 2)
		params := nn.ParamsOf[float32](expected)
		sgd, adam := optim.NewSGD(params, peakRate, 0), optim.NewAdam(params, peakRate)
		adam.Beta2 = 0.99
		optimizer, minimize := Optimizer(Descent), sgd.Minimize
		if name == "adam" {
			optimizer, minimize = Adam, adam.Minimize
		}
		losses := Train(actual.Params(), optimizer, peakRate, steps, newLoss(actual))
		for step := range steps {
			learningRate := peakRate * (1 - float64(step)/steps)
			sgd.SetRate(learningRate)
			adam.SetRate(learningRate)
			minimize(newLoss(expected)(autograd.NewTape[float32]()))
		}
		difference := actual[0].Weight.Value().Sub(expected[0].Weight.Value()).Abs().Max().Item()
		if !(difference < 1e-4) || losses[steps-1] >= losses[0] {
			t.Errorf("%s: the weights differ by %v, and the loss went from %v to %v", name, difference, losses[0], losses[steps-1])
		}
	}
}
