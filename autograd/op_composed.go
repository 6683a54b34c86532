package autograd

import (
	"math"

	"github.com/flowgrad/flowgrad/internal/shapes"
)

// Each operation here is a short composition of others.

// SwapAxes exchanges two axes, as PyTorch's transpose does.
func (x Var[T]) SwapAxes(first, second int) Var[T] {
	return x.Permute(shapes.SwapAxes(x.Shape(), first, second)...)
}

// Flatten reshapes the axes from first to last inclusive into one.
func (x Var[T]) Flatten(first, last int) Var[T] {
	return x.Reshape(shapes.Flatten(x.Shape(), first, last)...)
}

// Select returns the slice at one index along an axis, without that axis. A negative index counts from the end.
func (x Var[T]) Select(axis, index int) Var[T] {
	index = shapes.Index("Select", x.Shape(), axis, index)
	return x.Slice(axis, index, index+1).Squeeze(axis)
}

// Tile returns count copies of x, concatenated along an axis.
func (x Var[T]) Tile(axis, count int) Var[T] {
	outer, rest, tiled := shapes.Tile(x.Shape(), axis, count)
	return x.Reshape(outer, 1, rest).BroadcastTo(outer, count, rest).Reshape(tiled...)
}

// Normalize divides x by its Euclidean norm along an axis, or as in PyTorch by 1e-12 if that is larger.
func (x Var[T]) Normalize(axis int) Var[T] {
	return x.Div(x.KeepDims().Norm(2, axis).Clamp(1e-12, T(math.Inf(1))))
}

// LogSigmoid returns the logarithm of Sigmoid, and stays finite where that rounds to zero.
func (x Var[T]) LogSigmoid() Var[T] { return x.Neg().Softplus().Neg() }
