package autograd

import (
	"slices"

	"github.com/flowgrad/flowgrad/internal/shapes"
	"github.com/flowgrad/flowgrad/tensor"
)

// Sum adds along the given axes, or along all if none is given, and drops them.
func (x Var[T]) Sum(axes ...int) Var[T] {
	value := x.View().Sum(axes...)
	keepDims := x.keepDimsShape(axes)
	return record(reductionOperator("Sum", axes), value, []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Reshape(keepDims...).BroadcastTo(x.Shape()...)
	})
}

// Mean averages along the given axes, or along all if none is given, and drops them.
func (x Var[T]) Mean(axes ...int) Var[T] {
	value := x.View().Mean(axes...)
	keepDims := x.keepDimsShape(axes)
	return record(reductionOperator("Mean", axes), value, []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Scale(T(keepDims.Size()) / T(x.View().Size())).Reshape(keepDims...).BroadcastTo(x.Shape()...)
	})
}

// SumTo undoes broadcasting: it adds along the axes that broadcast shape to x's.
func (x Var[T]) SumTo(shape ...int) Var[T] {
	return record(operator{name: "SumTo"}, x.View().SumTo(shape...), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.BroadcastTo(x.Shape()...)
	})
}

// keepDimsShape returns the shape of a reduction of x that keeps its axes, with size 1.
func (x Var[T]) keepDimsShape(axes []int) tensor.Shape { return shapes.Reduced(x.Shape(), axes) }

func reductionOperator(name string, axes []int) operator {
	return operator{name: name, attributes: struct{ Axes []int }{slices.Clone(axes)}}
}
