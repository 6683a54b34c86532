// Package handmade is a neural network and two optimizers, written on the tape with nothing from
// package nn. Chapter 7 of the tutorial explains it, and chapter 8 generates digits with it.
package handmade

import (
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

type (
	// Tensor is a float32 tensor.
	Tensor = tensor.Tensor[float32]
	// Var is a float32 tensor on a tape.
	Var = autograd.Var[float32]
	// Param is a float32 tensor that is learned.
	Param = autograd.Param[float32]
)

// A Layer is a linear (fully connected) layer.
type Layer struct {
	Weight *Param // [inputs, outputs]
	Bias   *Param // [outputs]
}

// NewLayer returns a layer with LeCun initialization, so that its outputs start with the variance of its inputs.
func NewLayer(rng *tensor.RNG, inputs, outputs int) Layer {
	weight := tensor.Normal[float32](rng, inputs, outputs).Scale(float32(1 / math.Sqrt(float64(inputs))))
	return Layer{autograd.NewParam(weight), autograd.NewParam(tensor.Zeros[float32](outputs))}
}

// Forward returns x·Weight + Bias.
func (l Layer) Forward(x Var) Var {
	tape := x.Tape()
	return x.MatMul(tape.Param(l.Weight)).Add(tape.Param(l.Bias))
}

// An MLP is a multilayer perceptron: linear layers with a SiLU activation between them.
type MLP []Layer

// NewMLP takes the size of the input, and then that of each layer's output.
func NewMLP(rng *tensor.RNG, sizes ...int) (m MLP) {
	for i := range len(sizes) - 1 {
		m = append(m, NewLayer(rng, sizes[i], sizes[i+1]))
	}
	return m
}

// Forward applies each layer in turn.
func (m MLP) Forward(x Var) Var {
	for _, layer := range m[:len(m)-1] {
		x = layer.Forward(x).SiLU()
	}
	return m[len(m)-1].Forward(x)
}

// Params returns the network's parameters.
func (m MLP) Params() (params []*Param) {
	for _, layer := range m {
		params = append(params, layer.Weight, layer.Bias)
	}
	return params
}
