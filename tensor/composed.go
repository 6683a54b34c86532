package tensor

import (
	"math"

	"github.com/flowgrad/flowgrad/internal/shapes"
)

// Each operation here is a short composition of others.

// SwapAxes exchanges two axes, as PyTorch's transpose does.
func (t Tensor[T]) SwapAxes(first, second int) Tensor[T] {
	return t.Permute(shapes.SwapAxes(t.Shape(), first, second)...)
}

// Flatten reshapes the axes from first to last inclusive into one.
func (t Tensor[T]) Flatten(first, last int) Tensor[T] {
	return t.Reshape(shapes.Flatten(t.Shape(), first, last)...)
}

// Select returns the slice at one index along an axis, without that axis. A negative index counts from the end.
func (t Tensor[T]) Select(axis, index int) Tensor[T] {
	index = shapes.Index("Select", t.Shape(), axis, index)
	return t.Slice(axis, index, index+1).Squeeze(axis)
}

// Tile returns count copies of t, concatenated along an axis.
func (t Tensor[T]) Tile(axis, count int) Tensor[T] {
	outer, rest, tiled := shapes.Tile(t.Shape(), axis, count)
	return t.Reshape(outer, 1, rest).BroadcastTo(outer, count, rest).Reshape(tiled...)
}

// Normalize divides t by its Euclidean norm along an axis, or as in PyTorch by 1e-12 if that is larger.
func (t Tensor[T]) Normalize(axis int) Tensor[T] {
	return t.Div(t.KeepDims().Norm(2, axis).Clamp(1e-12, T(math.Inf(1))))
}

// LogSigmoid returns the logarithm of Sigmoid, and stays finite where that rounds to zero.
func (t Tensor[T]) LogSigmoid() Tensor[T] { return t.Neg().Softplus().Neg() }

// Square returns t².
func (t Tensor[T]) Square() Tensor[T] { return t.Mul(t) }
