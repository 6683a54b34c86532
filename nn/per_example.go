package nn

import (
	"iter"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// StackGradients collects the results of [autograd.PerExampleGradients], as PyTorch's vmap(grad(f)) returns them: a tensor
// of shape [examples, ...] by name. It has zeros where a loss does not depend on a parameter, and omits buffers and frozen parameters.
func (ps Params[T]) StackGradients(examples iter.Seq2[int, autograd.Gradients[T]]) map[string]tensor.Tensor[T] {
	ps.Check("StackGradients")
	elements, exampleCount := map[string][]T{}, 0
	for _, grads := range examples {
		for _, p := range ps {
			if grad, ok := grads.View(p.Param); ok {
				elements[p.Name] = append(padWithZeros(elements[p.Name], exampleCount*grad.Size()), grad.Data()...)
			}
		}
		exampleCount++
	}
	stacked := map[string]tensor.Tensor[T]{}
	for _, p := range ps {
		if shape := append(tensor.Shape{exampleCount}, p.Shape()...); !p.IsBuffer && !p.Frozen {
			stacked[p.Name] = tensor.New(padWithZeros(elements[p.Name], shape.Size()), shape...)
		}
	}
	return stacked
}

func padWithZeros[T tensor.Float](elements []T, length int) []T {
	return append(elements, make([]T, length-len(elements))...)
}
