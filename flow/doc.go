// Package flow trains guided flow-matching models and samples from them, in any dimension and with
// any number of classes. [Fit] trains a model in one call, and a [Sampler] samples from it.
//
// Time runs from noise at t = 0 to data at t = 1. A clean sample z with label y and noise ε give the
// point x = α·z + β·ε on a [Path]. A [Trainer] fits a [Model] to such points, and a Sampler integrates
// the model's velocity from noise to data, with a [Guidance] method and a [Solver].
//
// The guidance weight w is 0 for unconditional, 1 for conditional and above 1 for guided samples.
// Ho and Salimans's w is this one minus 1.
//
// Data, conditions, samples and densities are in your own units. Everything that is defined on the
// path (a [Field], a [Batch], a [Query], a [Run]) is in the coordinates of the [Normalization].
//
// The files are grouped by prefix: path, network, guidance, solver, sample, distill and trace.
package flow

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// The package computes in float32.
type (
	// Tensor is a float32 tensor.
	Tensor = tensor.Tensor[float32]
	// Var is a float32 tensor on a tape.
	Var = autograd.Var[float32]
	// Tape is a tape of float32 tensors.
	Tape = autograd.Tape[float32]
)

// Null is the label ∅, which stands for "any class".
const Null = -1
