package autograd

import (
	"github.com/flowgrad/flowgrad/internal/conv"
	"github.com/flowgrad/flowgrad/tensor"
)

type windowAttributes struct {
	Stride  int
	Padding tensor.Padding2D
}

func (w windowAttributes) newSizes(input, weight tensor.Shape) conv.NHWC {
	return conv.NewNHWC("WindowLinear", input, weight, w.Stride, conv.Padding(w.Padding))
}

// WindowLinear is a 2D convolution in NHWC (channels-last) layout:
// the images x have shape [images, height, width, channels], and the weight has shape [outputs,
// height, width, channels]. The bias has shape [outputs], or is the zero Var.
func (x Var[T]) WindowLinear(weight, bias Var[T], stride, padding int) Var[T] {
	return x.convolveNHWC(weight, bias, windowAttributes{stride, tensor.Padding2D{}.Add(padding)})
}

func (x Var[T]) convolveNHWC(weight, bias Var[T], w windowAttributes) Var[T] {
	value := computeWindowLinear(x, weight, bias, w, Fusion[T]{})
	return record(convOperator("WindowLinear", w, value, weight.Shape()), value, listPresent(x, weight, bias), func(g, _ Var[T], i int) Var[T] {
		return windowLinearVJP(g, x, weight, w, i)
	}).withWindowKernels(bias, tensor.NoActivation, w)
}

func windowLinearVJP[T tensor.Float](g, x, weight Var[T], w windowAttributes, i int) Var[T] {
	switch i {
	case 0:
		return g.windowInputGrad(weight, x.Shape(), w)
	case 1:
		return g.windowWeightGrad(x, weight.Shape(), w)
	default:
		return g // the bias was broadcast
	}
}

// As with Conv2D, the VJP of each of these three operations is the other two.

func (x Var[T]) windowInputGrad(weight Var[T], shape tensor.Shape, w windowAttributes) Var[T] {
	value := computeWindowInputGrad(x, weight, shape, w, Var[T]{}, tensor.NoActivation)
	return record(convOperator("WindowLinearGradInput", w, x.View(), weight.Shape()), value, []Var[T]{x, weight}, func(g, _ Var[T], i int) Var[T] {
		if i == 0 {
			return g.convolveNHWC(weight, Var[T]{}, w)
		}
		return x.windowWeightGrad(g, weight.Shape(), w)
	})
}

func (x Var[T]) windowWeightGrad(images Var[T], shape tensor.Shape, w windowAttributes) Var[T] {
	value, _ := computeParameterGrads(w.newSizes(images.Shape(), shape), x, images, shape, tensor.NoActivation)
	return record(convOperator("WindowLinearGradWeight", w, x.View(), shape), value, []Var[T]{x, images}, func(g, _ Var[T], i int) Var[T] {
		if i == 0 {
			return images.convolveNHWC(g, Var[T]{}, w)
		}
		return x.windowInputGrad(g, images.Shape(), w)
	})
}
