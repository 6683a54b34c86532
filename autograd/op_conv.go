package autograd

import (
	"github.com/flowgrad/flowgrad/internal/conv"
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/tensor"
)

// Conv2D is the NCHW convolution of PyTorch's conv2d. The images x have shape [images,
// channels, height, width] and get padding zeros on every side. The weight has shape [filters,
// channels, height, width]. The bias has shape [filters], or is the zero Var.
func (x Var[T]) Conv2D(weight, bias Var[T], stride, padding int) Var[T] {
	return x.Conv2DWith(weight, bias, tensor.ConvOptions(conv.Square("Conv2D", stride, padding)))
}

// Conv1D is the convolution of PyTorch's conv1d. The shape of x is [batch, channels, length]
// or [channels, length]. The weight has shape [filters, channels/groups, size]. The bias has shape [filters], or is the zero Var.
func (x Var[T]) Conv1D(weight, bias Var[T], options tensor.Conv1DOptions) Var[T] {
	c := conv.NewLifted("Conv1D", x.Shape(), weight.Shape(), conv.Options1D(options))
	return x.Reshape(c.Input...).Conv2DWith(weight.Unsqueeze(2), bias, tensor.ConvOptions(c.Options)).Reshape(c.Result...)
}

// Sum(g·Conv2D(images, weight)) is linear in each of g, images and weight. Conv2D, ConvTranspose2D and
// convWeightGrad are its three partial derivatives, so the VJP of each is the other two.

// Conv2DWith is Conv2D with options. The weight has shape [filters, channels/groups, height, width].
func (x Var[T]) Conv2DWith(weight, bias Var[T], options tensor.ConvOptions) Var[T] {
	inputs, biasValue := splitOptional([]Var[T]{x, weight, bias})
	value := x.View().Conv2DWith(weight.View(), biasValue, options)
	return record(convOperator("Conv2D", options, value, weight.Shape()), value, inputs, func(g, _ Var[T], i int) Var[T] {
		switch i {
		case 0:
			return g.convInputGrad(weight, x.Shape(), options)
		case 1:
			return g.convWeightGrad(x, weight.Shape(), options)
		default:
			return g.Sum(0, 2, 3)
		}
	})
}

// ConvTranspose2D is the transpose of Conv2DWith, as PyTorch's conv_transpose2d is: each pixel adds its
// multiple of the weight to a window of the result. The weight has shape [channels, filters/groups,
// height, width]. The bias has shape [filters], or is the zero Var.
func (x Var[T]) ConvTranspose2D(weight, bias Var[T], options tensor.ConvOptions) Var[T] {
	inputs, biasValue := splitOptional([]Var[T]{x, weight, bias})
	value := x.View().ConvTranspose2D(weight.View(), biasValue, options)
	return record(convOperator("ConvTranspose2D", options, x.View(), weight.Shape()), value, inputs, func(g, _ Var[T], i int) Var[T] {
		switch i {
		case 0:
			return g.Conv2DWith(weight, Var[T]{}, options)
		case 1:
			return x.convWeightGrad(g, weight.Shape(), options)
		default:
			return g.Sum(0, 2, 3)
		}
	})
}

// convInputGrad is the ConvTranspose2D whose result has the given shape.
func (x Var[T]) convInputGrad(weight Var[T], shape tensor.Shape, options tensor.ConvOptions) Var[T] {
	c := conv.NewConvolution("Conv2D", shape, weight.Shape(), conv.Options(options))
	options.OutputPadding = c.OutputPadding()
	return x.ConvTranspose2D(weight, Var[T]{}, options)
}

func (x Var[T]) convWeightGrad(images Var[T], shape tensor.Shape, options tensor.ConvOptions) Var[T] {
	var value tensor.Tensor[T]
	if x.View().Size() == 0 || shape.Size() == 0 {
		value = x.arena().Full(0, shape...)
	} else {
		c := conv.NewConvolution("Conv2D", images.Shape(), shape, conv.Options(options))
		order := c.LaunchWeightGrad(kernel.Precision(x.arena().Precision), func(sumCount int) *storage.View[T] {
			value = x.arena().Empty(sumCount, c.Groups, shape[1:].Size(), c.Filters)
			return viewOf(value)
		}, viewOf(images.View()), viewOf(x.View()))
		value = value.Sum(0).Gather(1, order).Transpose().Reshape(shape...)
	}
	return record(convOperator("Conv2DGradWeight", options, x.View(), shape), value, []Var[T]{x, images}, func(g, _ Var[T], i int) Var[T] {
		if i == 0 {
			return images.Conv2DWith(g, Var[T]{}, options)
		}
		return x.convInputGrad(g, images.Shape(), options)
	})
}

// convOperator describes a convolution whose result is output, or one of its two gradients.
func convOperator[T tensor.Float](name string, attributes any, output tensor.Tensor[T], weight tensor.Shape) operator {
	return operator{name: name, attributes: attributes, flops: matMulFLOPs(output, weight[1:].Size())}
}
