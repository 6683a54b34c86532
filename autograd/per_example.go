package autograd

import (
	"iter"

	"github.com/flowgrad/flowgrad/tensor"
)

// PerExampleGradients yields each index in [0, exampleCount) with the gradients of computeLoss(index), which must be
// on tape. It resets the tape before each example, so memory does not grow with exampleCount and one example's
// gradients stay in the cache while they are used. They are valid until the next iteration: Clone those to keep.
func PerExampleGradients[T tensor.Float](tape *Tape[T], exampleCount int, computeLoss func(index int) Var[T]) iter.Seq2[int, Gradients[T]] {
	const op = "PerExampleGradients"
	if exampleCount < 0 {
		panic(tensor.Errorf(op, "exampleCount=%d is negative", exampleCount))
	}
	if tape.inference {
		panic(tensor.Errorf(op, "parameters have no gradients on an inference tape; use one from NewTape"))
	}
	return func(yield func(int, Gradients[T]) bool) {
		for index := range exampleCount {
			tape.Reset()
			loss := computeLoss(index)
			if loss.node().tape != tape {
				panic(tensor.Errorf(op, "computeLoss returned a loss on another tape than the tape argument"))
			}
			if !yield(index, Backward(loss)) {
				return
			}
		}
	}
}
