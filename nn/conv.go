package nn

import (
	"cmp"
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// Conv1D is a convolutional layer on sequences of shape [batch, channels, length].
type Conv1D[T tensor.Float] struct {
	Weight  *autograd.Param[T] // [filters, channels/groups, size]
	Bias    *autograd.Param[T] // [filters], or nil
	Options tensor.Conv1DOptions
}

// NewConv1D returns a layer with PyTorch's initialization.
func NewConv1D[T tensor.Float](rng *tensor.RNG, channels, filters, size int, options tensor.Conv1DOptions) *Conv1D[T] {
	weight, bias := newFilters[T](rng, filters, filters, channels/resolveGroups("NewConv1D", channels, filters, options.Groups), size)
	return &Conv1D[T]{weight, bias, options}
}

// Forward applies the layer.
func (c *Conv1D[T]) Forward(x autograd.Var[T]) autograd.Var[T] {
	return x.Conv1D(x.Tape().Param(c.Weight), optional(x.Tape(), c.Bias), c.Options)
}

// Conv2D is a convolutional layer on NCHW images of shape [images, channels, height, width].
type Conv2D[T tensor.Float] struct {
	Weight          *autograd.Param[T] // [filters, channels, height, width]
	Bias            *autograd.Param[T] // [filters], or nil
	Stride, Padding int
}

// NewConv2D returns a layer of size×size filters whose parameters are initialized uniformly in
// ±1/√(channels·size²), as PyTorch's do.
func NewConv2D[T tensor.Float](rng *tensor.RNG, channels, filters, size, stride, padding int) *Conv2D[T] {
	c := NewConv2DWith[T](rng, channels, filters, size, size, tensor.ConvOptions{})
	return &Conv2D[T]{c.Weight, c.Bias, stride, padding}
}

// Forward applies the layer.
func (c *Conv2D[T]) Forward(x autograd.Var[T]) autograd.Var[T] {
	return x.Conv2D(x.Tape().Param(c.Weight), optional(x.Tape(), c.Bias), c.Stride, c.Padding)
}

// Conv2DWith is Conv2D with groups, dilation, or sizes that differ between the axes.
type Conv2DWith[T tensor.Float] struct {
	Weight  *autograd.Param[T] // [filters, channels/groups, height, width]
	Bias    *autograd.Param[T] // [filters], or nil
	Options tensor.ConvOptions
}

// NewConv2DWith returns a layer of height×width filters with PyTorch's initialization.
func NewConv2DWith[T tensor.Float](rng *tensor.RNG, channels, filters, height, width int, options tensor.ConvOptions) *Conv2DWith[T] {
	weight, bias := newFilters[T](rng, filters, filters, channels/resolveGroups("NewConv2DWith", channels, filters, options.Groups), height, width)
	return &Conv2DWith[T]{weight, bias, options}
}

// Forward applies the layer.
func (c *Conv2DWith[T]) Forward(x autograd.Var[T]) autograd.Var[T] {
	return x.Conv2DWith(x.Tape().Param(c.Weight), optional(x.Tape(), c.Bias), c.Options)
}

// ConvTranspose2D is a transposed convolution on images of shape [images, channels, height, width].
type ConvTranspose2D[T tensor.Float] struct {
	Weight  *autograd.Param[T] // [channels, filters/groups, height, width]
	Bias    *autograd.Param[T] // [filters], or nil
	Options tensor.ConvOptions
}

// NewConvTranspose2D returns a layer of height×width filters with PyTorch's initialization.
func NewConvTranspose2D[T tensor.Float](rng *tensor.RNG, channels, filters, height, width int, options tensor.ConvOptions) *ConvTranspose2D[T] {
	weight, bias := newFilters[T](rng, filters, channels, filters/resolveGroups("NewConvTranspose2D", channels, filters, options.Groups), height, width)
	return &ConvTranspose2D[T]{weight, bias, options}
}

// Forward applies the layer.
func (c *ConvTranspose2D[T]) Forward(x autograd.Var[T]) autograd.Var[T] {
	return x.ConvTranspose2D(x.Tape().Param(c.Weight), optional(x.Tape(), c.Bias), c.Options)
}

func resolveGroups(op string, channels, filters, groups int) int {
	groups = cmp.Or(groups, 1)
	if groups < 0 || channels%groups != 0 || filters%groups != 0 {
		panic(tensor.Errorf(op, "channels=%d and filters=%d must be multiples of groups=%d", channels, filters, groups))
	}
	return groups
}

// newFilters returns a weight of the given shape and a bias, uniform in ±1/√(elements in a row of the weight).
func newFilters[T tensor.Float](rng *tensor.RNG, filters int, shape ...int) (weight, bias *autograd.Param[T]) {
	bound := T(1 / math.Sqrt(float64(max(tensor.Shape(shape[1:]).Size(), 1))))
	return autograd.NewParam(tensor.Uniform(rng, -bound, bound, shape...)), autograd.NewParam(tensor.Uniform(rng, -bound, bound, filters))
}
