package nn

import (
	"iter"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// A Minibatch lists the indices of some examples.
type Minibatch []int

// Gather puts the rows of examples at the minibatch's indices on the tape, as a constant. It copies them only once.
func (m Minibatch) Gather[T tensor.Float](tape *autograd.Tape[T], examples tensor.Tensor[T]) autograd.Var[T] {
	return tape.Const(examples.In(tape.Arena()).Gather(0, m))
}

// Select returns the elements of values at the minibatch's indices.
func (m Minibatch) Select[E any](values []E) []E {
	selected := make([]E, len(m))
	for i, index := range m {
		if index < 0 || index >= len(values) {
			panic(tensor.Errorf("Minibatch.Select", "index %d is out of range for len(values)=%d", index, len(values)))
		}
		selected[i] = values[index]
	}
	return selected
}

// Minibatches partitions the indices in [0, exampleCount) into batches of batchSize, of which the last may be smaller.
// Each loop over the result is one epoch, in a new order from rng. If rng is nil, the order is ascending.
func Minibatches(rng *tensor.RNG, exampleCount, batchSize int) iter.Seq[Minibatch] {
	if exampleCount < 0 || batchSize < 1 {
		panic(tensor.Errorf("Minibatches", "exampleCount=%d must be at least 0, and batchSize=%d at least 1", exampleCount, batchSize))
	}
	return func(yield func(Minibatch) bool) {
		var order Minibatch
		if rng != nil {
			order = tensor.RandPerm(rng, exampleCount)
		}
		for len(order) < exampleCount {
			order = append(order, len(order))
		}
		slices.Chunk(order, batchSize)(yield)
	}
}
