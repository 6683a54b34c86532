package nn

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// WindowLinear is a convolutional layer on NHWC (channels-last) images of shape [images, height, width, channels].
type WindowLinear[T tensor.Float] struct {
	Weight          *autograd.Param[T] // [outputs, height, width, channels]
	Bias            *autograd.Param[T] // [outputs], or nil
	Stride, Padding int
	// ExtraPadding is added to Padding. With {Top: 1, Left: 1}, a 2×2 window keeps the size of its input.
	ExtraPadding tensor.Padding2D
}

// NewWindowLinear returns a layer on size×size windows whose parameters start as a Linear's do.
func NewWindowLinear[T tensor.Float](rng *tensor.RNG, channels, outputs, size, stride, padding int) *WindowLinear[T] {
	flat := NewLinear[T](rng, size*size*channels, outputs)
	return &WindowLinear[T]{Weight: autograd.NewParam(flat.Weight.Value().Reshape(outputs, size, size, channels)), Bias: flat.Bias, Stride: stride, Padding: padding}
}

// Forward applies the layer.
func (w *WindowLinear[T]) Forward(x autograd.Var[T]) autograd.Var[T] {
	return w.ForwardWith(x, autograd.Fusion[T]{})
}

// ForwardWith returns fusion.Residual + w.Forward(fusion.InputActivation(x)), from one kernel.
func (w *WindowLinear[T]) ForwardWith(x autograd.Var[T], fusion autograd.Fusion[T]) autograd.Var[T] {
	return x.WindowLinearWith(x.Tape().Param(w.Weight), optional(x.Tape(), w.Bias), w.Stride, w.ExtraPadding.Add(w.Padding), fusion)
}
