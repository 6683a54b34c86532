package autograd

import (
	"github.com/flowgrad/flowgrad/internal/shapes"
	"github.com/flowgrad/flowgrad/tensor"
)

// Stack joins tensors of one shape along a new axis, which is the given axis of the result.
func Stack[T tensor.Float](axis int, parts ...Var[T]) Var[T] {
	values := make([]tensor.Tensor[T], len(parts))
	for i, part := range parts {
		values[i] = part.View()
	}
	return record(operator{name: "Stack", movesData: true, attributes: struct{ Axis int }{axis}}, tensor.Stack(axis, values...), parts, func(g, _ Var[T], i int) Var[T] {
		return g.Slice(axis, i, i+1).Squeeze(axis)
	})
}

// Split is the inverse of Concat: it splits x along an axis into parts of the given sizes.
func (x Var[T]) Split(axis int, sizes ...int) []Var[T] {
	parts, lo := make([]Var[T], len(sizes)), 0
	for i, value := range x.View().Split(axis, sizes...) {
		parts[i], lo = x.slice(value, axis, lo, lo+sizes[i]), lo+sizes[i]
	}
	return parts
}

// Chunk splits x along an axis into the given number of equal parts.
func (x Var[T]) Chunk(axis, parts int) []Var[T] {
	return x.Split(axis, shapes.Chunks(x.Shape(), axis, parts)...)
}
