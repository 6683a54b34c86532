// Curvefit recovers the amplitude, decay and frequency of a damped wave from noisy measurements.
package main

import (
	"fmt"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

// A model is any struct that holds parameters.
type wave struct{ amplitude, decay, frequency *autograd.Param[float64] }

func newWave(amplitude, decay, frequency float64) *wave {
	param := func(value float64) *autograd.Param[float64] { return autograd.NewParam(tensor.Scalar(value)) }
	return &wave{param(amplitude), param(decay), param(frequency)}
}

// Forward returns amplitude·exp(−decay·t)·cos(frequency·t).
func (w *wave) Forward(t autograd.Var[float64]) autograd.Var[float64] {
	p := t.Tape().Param
	envelope := p(w.amplitude).Mul(p(w.decay).Mul(t).Neg().Exp())
	return envelope.Mul(p(w.frequency).Mul(t).Cos())
}

func main() {
	times := tensor.Linspace(0.0, 4, 200)
	noise := tensor.Normal[float64](tensor.NewRNG(1), 200).Scale(0.05)
	measured := nn.Predict(newWave(2, 0.5, 3), times).Add(noise)

	model := newWave(1, 1, 2)
	params := nn.ParamsOf[float64](model)
	adam := optim.NewAdam(params, 0.05)
	tape := autograd.NewTape[float64]()
	for range 500 {
		tape.Reset()
		loss := nn.MSE(model.Forward(tape.Const(times)), tape.Const(measured))
		adam.Step(autograd.Backward(loss))
	}
	for _, p := range params {
		fmt.Printf("%s %.1f\n", p.Name, p.Value())
	}
}
