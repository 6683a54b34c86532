package nn

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// Checkpointed is a [Sequential] that keeps only its result, and recomputes its layers' values in the
// backward pass: see [autograd.Checkpoint]. Its parameters have the same names as a Sequential's.
type Checkpointed[T tensor.Float] []Layer[T]

// Forward applies the layers.
func (c Checkpointed[T]) Forward(x autograd.Var[T]) autograd.Var[T] {
	return autograd.Checkpoint(Sequential[T](c).Forward, x)
}
