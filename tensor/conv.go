package tensor

import (
	"github.com/flowgrad/flowgrad/internal/conv"
	"github.com/flowgrad/flowgrad/internal/shapes"
)

// Conv2D is the NCHW convolution of PyTorch's conv2d. The images t have shape [images,
// channels, height, width] and get padding zeros on every side. The weight has shape [filters,
// channels, height, width]. The bias has shape [filters], or is the zero Tensor.
func (t Tensor[T]) Conv2D(weight, bias Tensor[T], stride, padding int) Tensor[T] {
	return t.Conv2DWith(weight, bias, ConvOptions(conv.Square("Conv2D", stride, padding)))
}

// ConvOptions are the arguments of the same names of PyTorch's convolutions. A pair is for
// the height and then the width. A Stride, Dilation or Groups of 0 stands for 1.
type ConvOptions struct {
	Stride, Padding, Dilation [2]int
	// OutputPadding, which is less than Stride, lengthens the result of ConvTranspose2D. Conv2DWith ignores it.
	OutputPadding [2]int
	// Groups is the number of groups of a grouped convolution. Each group of filters reads one group of channels.
	Groups int
}

// Conv2DWith is Conv2D with options. The weight has shape [filters, channels/groups, height, width].
func (t Tensor[T]) Conv2DWith(weight, bias Tensor[T], options ConvOptions) Tensor[T] {
	const op = "Conv2D"
	arena := resultArena(op, t, weight)
	c := conv.NewConvolution(op, t.shape, weight.shape, conv.Options(options))
	shape := c.Result()
	requireBias(op, bias, weight, shape[1])
	return launchConv(c.Plan[T](arena.precision()), arena.empty(op, shape[:]), t, weight, bias)
}

// ConvTranspose2D is the transpose of Conv2DWith, as PyTorch's conv_transpose2d is: each pixel adds its
// multiple of the weight to a window of the result. The weight has shape [channels, filters/groups,
// height, width]. The bias has shape [filters], or is the zero Tensor.
func (t Tensor[T]) ConvTranspose2D(weight, bias Tensor[T], options ConvOptions) Tensor[T] {
	const op = "ConvTranspose2D"
	arena := resultArena(op, t, weight)
	c := conv.NewTransposed(op, t.shape, weight.shape, conv.Options(options))
	shape := c.Input()
	requireBias(op, bias, weight, shape[1])
	return launchConv(c.TransposedPlan[T](arena.precision()), arena.empty(op, shape[:]), t, weight, bias)
}

// Conv1DOptions are [ConvOptions] for one axis.
type Conv1DOptions struct{ Stride, Padding, Dilation, Groups int }

// Conv1D is the convolution of PyTorch's conv1d. The shape of t is [batch, channels, length]
// or [channels, length]. The weight has shape [filters, channels/groups, size]. The bias has shape [filters], or is the zero Tensor.
func (t Tensor[T]) Conv1D(weight, bias Tensor[T], options Conv1DOptions) Tensor[T] {
	c := conv.NewLifted("Conv1D", t.dims(), weight.dims(), conv.Options1D(options))
	return t.Reshape(c.Input...).Conv2DWith(weight.Unsqueeze(2), bias, ConvOptions(c.Options)).Reshape(c.Result...)
}

// WindowLinear is a 2D convolution in NHWC (channels-last) layout:
// the images t have shape [images, height, width, channels], and the weight has shape [outputs,
// height, width, channels]. The bias has shape [outputs], or is the zero Tensor.
func (t Tensor[T]) WindowLinear(weight, bias Tensor[T], stride, padding int) Tensor[T] {
	return t.WindowLinearWith(weight, bias, stride, Padding2D{}.Add(padding))
}

// Padding2D is the number of zero rows or columns on each side of an image.
type Padding2D struct{ Top, Bottom, Left, Right int }

// Add returns p with n more on every side.
func (p Padding2D) Add(n int) Padding2D {
	return Padding2D{p.Top + n, p.Bottom + n, p.Left + n, p.Right + n}
}

// WindowLinearWith is WindowLinear with a padding for each side.
func (t Tensor[T]) WindowLinearWith(weight, bias Tensor[T], stride int, padding Padding2D) Tensor[T] {
	const op = "WindowLinear"
	arena := resultArena(op, t, weight)
	w := conv.NewNHWC(op, t.shape, weight.shape, stride, conv.Padding(padding))
	height, width := w.Result()
	requireBias(op, bias, weight, weight.shape[0])
	return launchConv(w.Plan[T](arena.precision()), arena.empty(op, Shape{t.shape[0], height, width, weight.shape[0]}), t, weight, bias)
}

func launchConv[T Float](plan conv.Plan[T], out, images, weight, bias Tensor[T]) Tensor[T] {
	operands := newOperands(out, images, weight, bias)
	plan.Launch(&operands)
	return out
}

// requireBias panics unless bias is the zero Tensor, or has shape [outputs].
func requireBias[T Float](op string, bias, weight Tensor[T], outputs int) {
	if !bias.IsZero() {
		shapes.RequireBias(op, bias.dims(), weight.shape, outputs)
	}
}
