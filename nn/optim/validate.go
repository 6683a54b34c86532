package optim

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// Each invalid argument here would otherwise give a training loop that runs, but learns nothing or the wrong thing.

func registerParams[T tensor.Float](op string, params nn.Params[T]) {
	if params.Check(op); len(params) == 0 {
		panic(tensor.Errorf(op, "there are no parameters of this element type"))
	}
	for _, p := range params {
		p.Register()
	}
}

func requireTrainingTape[T tensor.Float](tape *autograd.Tape[T]) {
	if tape != nil && tape.Inference() {
		panic(tensor.Errorf("Step", "parameters have no gradients on an inference tape; train on one from NewTape"))
	}
}

// validateGradients also rejects the gradient of a parameter that no model lists, such as one that a
// closure has captured. A parameter of another model is valid.
func validateGradients[T tensor.Float](grads autograd.Gradients[T]) {
	requireTrainingTape(grads.Tape())
	for p := range grads.All() {
		if !p.Registered() {
			panic(tensor.Errorf("Step", "the loss depends on a parameter of shape %v that ParamsOf has not found, as when a function captures a layer; "+
				"hold the layer in a field of the model or in an nn.Residual, or freeze it", p.Shape()))
		}
	}
}

func hasUnregisteredParam[T tensor.Float](tape *autograd.Tape[T]) bool {
	for p := range tape.Params() {
		if !p.Frozen && !p.Registered() {
			return true
		}
	}
	return false
}
