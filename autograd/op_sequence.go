package autograd

import (
	"slices"

	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/shapes"
	"github.com/flowgrad/flowgrad/tensor"
)

// CumSum returns the cumulative sums along an axis.
func (x Var[T]) CumSum(axis int) Var[T] {
	return record(operator{name: "CumSum", attributes: struct{ Axis int }{axis}}, x.View().CumSum(axis), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Flip(axis).CumSum(axis).Flip(axis)
	}).withFusedVJP(func(g, _ Var[T], _ int) Var[T] {
		shape := g.Shape()
		out, inner := g.arena().Empty(shape...), shape[shapes.Axis("CumSum", shape, axis)+1:].Size()
		ops.CumSum[T]{Length: g.Dim(axis), Inner: inner, Reverse: true}.Launch(viewOf(out), viewOf(g.View()))
		return constant("CumSumGrad", out, g)
	})
}

// Flip reverses the order of the elements along the given axes, or along all if none is given.
func (x Var[T]) Flip(axes ...int) Var[T] {
	axes = slices.Clone(axes) // the caller may reuse its slice before the VJP function runs
	return record(operator{name: "Flip", movesData: true, attributes: struct{ Axes []int }{axes}}, x.View().Flip(axes...), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Flip(axes...)
	})
}

// Roll moves the element at index i along an axis to index i + shift, modulo the size of the axis.
func (x Var[T]) Roll(axis, shift int) Var[T] {
	return record(operator{name: "Roll", movesData: true, attributes: struct{ Axis, Shift int }{axis, shift}}, x.View().Roll(axis, shift), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Roll(axis, -(shift % max(x.Dim(axis), 1)))
	})
}

// Sort returns x sorted along an axis, and the indices of ArgSort.
func (x Var[T]) Sort(axis int, order tensor.SortOrder) (values Var[T], indices []int) {
	if indices = x.ArgSort(axis, order); len(indices) == 0 {
		return x, indices
	}
	op := operator{name: "Sort", attributes: struct {
		Axis  int
		Order tensor.SortOrder
	}{axis, order}}
	return x.gatherAlong(op, axis, indices), slices.Clone(indices)
}

// ArgSort returns [tensor.Tensor.ArgSort] of x's value.
func (x Var[T]) ArgSort(axis int, order tensor.SortOrder) []int { return x.View().ArgSort(axis, order) }
