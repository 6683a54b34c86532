package autograd

import (
	"slices"

	"github.com/flowgrad/flowgrad/tensor"
)

// GatherBy is [Var.Gather] for indices that are data: a Var of whole numbers, which gets no gradient.
// As in NumPy's take, its axes replace the given axis of x.
func (x Var[T]) GatherBy(axis int, indices Var[T]) Var[T] {
	if indices.Tracked() {
		indices = indices.StopGradient()
	}
	integers := make([]int, indices.View().Size())
	for i, index := range indices.View().Data() {
		if integers[i] = int(index); T(integers[i]) != index {
			panic(tensor.Errorf("GatherBy", "index %v is not a whole number", index))
		}
	}
	gathered, axis := x.View().Gather(axis, integers), (axis+x.Rank())%x.Rank()
	gatheredShape := gathered.Shape()
	value := gathered.Reshape(slices.Concat(gatheredShape[:axis], indices.Shape(), gatheredShape[axis+1:])...)
	return record(operator{name: "GatherBy", movesData: true, attributes: struct{ Axis int }{axis}}, value, []Var[T]{x, indices}, func(g, _ Var[T], _ int) Var[T] {
		return g.Reshape(gatheredShape...).ScatterAdd(axis, integers, x.Dim(axis))
	})
}
