package autograd

import (
	"github.com/flowgrad/flowgrad/internal/conv"
	"github.com/flowgrad/flowgrad/internal/stream"
	"github.com/flowgrad/flowgrad/tensor"
)

type poolAttributes struct{ Size, Stride int }

// MaxPool2D returns the largest element of each size×size window on the last two axes. Windows
// start stride apart, and one that would cross an edge is omitted. As in PyTorch, the first of
// equal elements gets the gradient.
func (x Var[T]) MaxPool2D(size, stride int) Var[T] {
	op := operator{name: "MaxPool2D", attributes: poolAttributes{size, stride}}
	return record(op, x.View().MaxPool2D(size, stride), []Var[T]{x}, func(g, y Var[T], _ int) Var[T] {
		viewOf(y.View()).Wait() // which computes x too
		indices := conv.MaxIndices(conv.NewPooling(op.name, x.Shape(), size, stride), viewOf(x.View()).Data, viewOf(y.View()).Data)
		return g.Reshape(-1).ScatterAdd(0, indices, x.View().Size()).Reshape(x.Shape()...)
	}).withFusedVJP(func(g, y Var[T], _ int) Var[T] {
		dx, pooling := x.arena().Empty(x.Shape()...), conv.NewPooling(op.name, x.Shape(), size, stride)
		loop := conv.MaxPoolGrad(pooling, viewOf(dx).Data, viewOf(g.View()).Data, viewOf(x.View()).Data, viewOf(y.View()).Data)
		stream.Launch(loop.IterationCount, loop, writeRows(dx), readRows(g.View()), readRows(x.View()), readRows(y.View()))
		return constant("MaxPool2DGrad", dx, g, x, y)
	})
}

// AvgPool2D is MaxPool2D for the mean of each window.
func (x Var[T]) AvgPool2D(size, stride int) Var[T] {
	op := operator{name: "AvgPool2D", attributes: poolAttributes{size, stride}}
	return record(op, x.View().AvgPool2D(size, stride), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.avgPoolGrad(x.Shape(), size, stride)
	})
}

// avgPoolGrad is the transpose of AvgPool2D: it distributes each element evenly over its window.
func (x Var[T]) avgPoolGrad(shape tensor.Shape, size, stride int) Var[T] {
	value, scaled := x.arena().Empty(shape...), x.View().Scale(1/T(size*size))
	loop := conv.AvgPoolGrad(conv.NewPooling("AvgPool2D", shape, size, stride), viewOf(value).Data, viewOf(scaled).Data)
	stream.Launch(shape[:len(shape)-2].Size(), loop, writeRows(value), readRows(scaled))
	return record(operator{name: "AvgPool2DGrad", attributes: poolAttributes{size, stride}}, value, []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.AvgPool2D(size, stride)
	})
}
