package autograd

import (
	"slices"

	"github.com/flowgrad/flowgrad/internal/shapes"
	"github.com/flowgrad/flowgrad/tensor"
)

// Each operation here only moves elements, so its VJP function moves gradients back the way they came.

// Reshape returns x with another shape. One size may be −1, and is then inferred.
func (x Var[T]) Reshape(shape ...int) Var[T] { return x.reshaped(x.View().Reshape(shape...)) }

// Unsqueeze returns x with a new axis of size 1, which is the given axis of the result.
func (x Var[T]) Unsqueeze(axis int) Var[T] { return x.reshaped(x.View().Unsqueeze(axis)) }

// Squeeze returns x without an axis of size 1.
func (x Var[T]) Squeeze(axis int) Var[T] { return x.reshaped(x.View().Squeeze(axis)) }

func (x Var[T]) reshaped(value tensor.Tensor[T]) Var[T] {
	return record(operator{name: "Reshape", movesData: true}, value, []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Reshape(x.Shape()...)
	})
}

// BroadcastTo returns x broadcast to a shape.
func (x Var[T]) BroadcastTo(shape ...int) Var[T] {
	return record(operator{name: "BroadcastTo", movesData: true}, x.View().BroadcastTo(shape...), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.SumTo(x.Shape()...)
	})
}

// Transpose returns x with its last two axes swapped.
func (x Var[T]) Transpose() Var[T] {
	return record(operator{name: "Transpose", movesData: true}, x.View().Transpose(), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Transpose()
	})
}

// Permute returns the tensor whose i-th axis is x's axes[i].
func (x Var[T]) Permute(axes ...int) Var[T] {
	value, inverse := x.View().Permute(axes...), make([]int, len(axes))
	for i, axis := range axes {
		inverse[(axis+x.Rank())%x.Rank()] = i
	}
	return record(operator{name: "Permute", movesData: true, attributes: struct{ Axes []int }{slices.Clone(axes)}}, value, []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Permute(inverse...)
	})
}

// Slice returns the index range [lo, hi) along an axis. As in NumPy, negative bounds count from the end, and
// out-of-range bounds are clamped.
func (x Var[T]) Slice(axis, lo, hi int) Var[T] {
	shapes.Axis("Slice", x.Shape(), axis)
	if axis == 0 || axis == -x.Rank() {
		return x.slice(x.View().Rows(lo, hi), axis, lo, hi) // shares elements, as Reshape does
	}
	return x.slice(x.View().Slice(axis, lo, hi), axis, lo, hi)
}

func (x Var[T]) slice(value tensor.Tensor[T], axis, lo, hi int) Var[T] {
	op := operator{name: "Slice", movesData: true, attributes: struct{ Axis, Lo, Hi int }{axis, lo, hi}}
	lo, hi = shapes.Bounds(x.Dim(axis), lo, hi)
	return record(op, value, []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Pad(axis, lo, x.Dim(axis)-hi)
	}).withSparseVJP(
		func(whole Var[T]) Var[T] { return whole.Slice(axis, lo, hi) },
		func(whole, part tensor.Tensor[T]) { whole.AddSlice(axis, lo, part) },
	)
}

// Pad returns x with zeros before and after it along an axis.
func (x Var[T]) Pad(axis, before, after int) Var[T] {
	return record(operator{name: "Pad", movesData: true, attributes: struct{ Axis, Before, After int }{axis, before, after}}, x.View().Pad(axis, before, after), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Slice(axis, before, before+x.Dim(axis))
	})
}

// Concat joins tensors along an axis. Their other axes must agree.
func Concat[T tensor.Float](axis int, parts ...Var[T]) Var[T] {
	values := make([]tensor.Tensor[T], len(parts))
	for i, part := range parts {
		values[i] = part.View()
	}
	value, starts := tensor.Concat(axis, values...), make([]int, len(parts)+1)
	for i, part := range parts {
		starts[i+1] = starts[i] + part.Dim(axis)
	}
	return record(operator{name: "Concat", movesData: true, attributes: struct{ Axis int }{axis}}, value, parts, func(g, _ Var[T], i int) Var[T] {
		return g.Slice(axis, starts[i], starts[i+1])
	})
}

type indexAttributes struct {
	Axis    int
	Indices []int
}

// Gather returns the slices of x at the given indices along an axis, like PyTorch's index_select.
// Indices may repeat, and negative ones count from the end.
func (x Var[T]) Gather(axis int, indices []int) Var[T] {
	indices = slices.Clone(indices) // the caller may reuse its slice before the VJP function runs
	return record(operator{name: "Gather", movesData: true, attributes: indexAttributes{axis, indices}}, x.View().Gather(axis, indices), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.ScatterAdd(axis, indices, x.Dim(axis))
	}).withSparseVJP(
		func(whole Var[T]) Var[T] { return whole.Gather(axis, indices) },
		func(whole, part tensor.Tensor[T]) { whole.AddAt(axis, indices, part) },
	)
}

// ScatterAdd is the transpose of Gather. It returns a tensor of the given size along the axis, in
// which slice i of x has been added at position indices[i].
func (x Var[T]) ScatterAdd(axis int, indices []int, size int) Var[T] {
	indices = slices.Clone(indices)
	return record(operator{name: "ScatterAdd", attributes: indexAttributes{axis, indices}}, x.View().ScatterAdd(axis, indices, size), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Gather(axis, indices)
	})
}
