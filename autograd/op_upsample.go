package autograd

import (
	"github.com/flowgrad/flowgrad/internal/conv"
	"github.com/flowgrad/flowgrad/internal/stream"
)

// Upsample repeats each element factor×factor times on the last two axes.
func (x Var[T]) Upsample(factor int) Var[T] {
	return record(operator{name: "Upsample", movesData: true, attributes: struct{ Factor int }{factor}}, x.View().Upsample(factor), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.AvgPool2D(factor, factor).Scale(T(factor * factor))
	})
}

// UpsampleBilinear is Upsample that interpolates between the centers of the elements, as PyTorch's
// interpolate does without align_corners.
func (x Var[T]) UpsampleBilinear(factor int) Var[T] {
	return record(operator{name: "UpsampleBilinear", attributes: struct{ Factor int }{factor}}, x.View().UpsampleBilinear(factor), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.upsampleBilinearGrad(factor)
	})
}

// upsampleBilinearGrad is the transpose of UpsampleBilinear.
func (x Var[T]) upsampleBilinearGrad(factor int) Var[T] {
	height, width, planes := x.Dim(-2)/factor, x.Dim(-1)/factor, x.Shape()[:x.Rank()-2]
	value := x.arena().Empty(append(planes, height, width)...)
	stream.Launch(planes.Size(), conv.Interpolate(viewOf(x.View()).Data, viewOf(value).Data, height, width, factor, true), writeRows(value), readRows(x.View()))
	return record(operator{name: "UpsampleBilinearGrad", attributes: struct{ Factor int }{factor}}, value, []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.UpsampleBilinear(factor)
	})
}
