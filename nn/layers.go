package nn

import (
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// Linear computes x·Weightᵀ + Bias along the last axis.
type Linear[T tensor.Float] struct {
	Weight *autograd.Param[T] // [outputs, inputs]
	Bias   *autograd.Param[T] // [outputs], or nil
}

// NewLinear returns a layer whose parameters are initialized uniformly in ±1/√inputs, as PyTorch's do.
func NewLinear[T tensor.Float](rng *tensor.RNG, inputs, outputs int) *Linear[T] {
	bound := T(1 / math.Sqrt(float64(max(inputs, 1))))
	return &Linear[T]{
		Weight: autograd.NewParam(tensor.Uniform(rng, -bound, bound, outputs, inputs)),
		Bias:   autograd.NewParam(tensor.Uniform(rng, -bound, bound, outputs)),
	}
}

// NewZeroLinear returns a zero-initialized layer, so that a residual branch ending in it starts as the identity.
func NewZeroLinear[T tensor.Float](inputs, outputs int) *Linear[T] {
	return &Linear[T]{autograd.NewParam(tensor.Zeros[T](outputs, inputs)), autograd.NewParam(tensor.Zeros[T](outputs))}
}

// Forward applies the layer.
func (l *Linear[T]) Forward(x autograd.Var[T]) autograd.Var[T] {
	return x.Linear(x.Tape().Param(l.Weight), optional(x.Tape(), l.Bias))
}

// ForwardWith returns fusion.Residual + l.Forward(fusion.InputActivation(x)), from one kernel.
func (l *Linear[T]) ForwardWith(x autograd.Var[T], fusion autograd.Fusion[T]) autograd.Var[T] {
	return x.LinearWith(x.Tape().Param(l.Weight), optional(x.Tape(), l.Bias), fusion)
}

// optional returns the zero Var for a nil parameter.
func optional[T tensor.Float](tape *autograd.Tape[T], p *autograd.Param[T]) autograd.Var[T] {
	if p == nil {
		return autograd.Var[T]{}
	}
	return tape.Param(p)
}

// Embedding is a table of learned vectors.
type Embedding[T tensor.Float] struct {
	Weight *autograd.Param[T] // [entries, width]
}

// NewEmbedding returns a table initialized from the standard normal distribution.
func NewEmbedding[T tensor.Float](rng *tensor.RNG, entries, width int) *Embedding[T] {
	return &Embedding[T]{autograd.NewParam(tensor.Normal[T](rng, entries, width))}
}

// Lookup returns one row for each index, which must be in [0, entries).
func (e *Embedding[T]) Lookup(tape *autograd.Tape[T], indices []int) autograd.Var[T] {
	table := tape.Param(e.Weight)
	for _, i := range indices {
		if i < 0 || i >= table.Dim(0) {
			panic(tensor.Errorf("Lookup", "index %d is out of range [0, %d)", i, table.Dim(0)))
		}
	}
	return table.Gather(0, indices)
}
