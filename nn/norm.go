package nn

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

func filled[T tensor.Float](value T, shape ...int) *autograd.Param[T] {
	return autograd.NewParam(tensor.Full(value, shape...))
}

// requireSize panics unless an axis of x is as long as a weight. A length of 1 would broadcast.
func requireSize[T tensor.Float](op string, x autograd.Var[T], axis int, weight autograd.Var[T]) {
	if x.Rank() <= max(axis, 0) || x.Dim(axis) != weight.Dim(-1) {
		panic(tensor.Errorf(op, "input of shape %v does not match weight of shape %v", x.Shape(), weight.Shape()))
	}
}

// LayerNorm standardizes the last axis, then scales it by Weight and shifts it by Bias.
type LayerNorm[T tensor.Float] struct {
	Weight, Bias *autograd.Param[T] // [width]; Bias may be nil
	Epsilon      T
}

// NewLayerNorm returns a layer that starts with scale 1 and shift 0, and has epsilon 1e-5.
func NewLayerNorm[T tensor.Float](width int) *LayerNorm[T] {
	return &LayerNorm[T]{filled[T](1, width), filled[T](0, width), 1e-5}
}

// Forward applies the layer, as a GroupNorm of rows that have one group.
func (l *LayerNorm[T]) Forward(x autograd.Var[T]) autograd.Var[T] {
	shape, weight := x.Shape(), x.Tape().Param(l.Weight)
	requireSize("LayerNorm", x, -1, weight)
	rows := x.Reshape(shape[:len(shape)-1].Size(), x.Dim(-1))
	return rows.GroupNorm(1, weight, optional(x.Tape(), l.Bias), l.Epsilon).Reshape(shape...)
}

// RMSNorm divides the last axis by its root mean square, and scales it by Weight.
type RMSNorm[T tensor.Float] struct {
	Weight  *autograd.Param[T] // [width]
	Epsilon T
}

// NewRMSNorm returns a layer that starts with scale 1. As in PyTorch, its epsilon is the gap
// between 1 and the next number of type T.
func NewRMSNorm[T tensor.Float](width int) *RMSNorm[T] {
	epsilon := T(0x1p-52)
	if 1+epsilon == 1 {
		epsilon = 0x1p-23
	}
	return &RMSNorm[T]{filled[T](1, width), epsilon}
}

// Forward applies the layer.
func (r *RMSNorm[T]) Forward(x autograd.Var[T]) autograd.Var[T] {
	weight := x.Tape().Param(r.Weight)
	requireSize("RMSNorm", x, -1, weight)
	return x.RMSNorm(r.Epsilon).Mul(weight)
}

// GroupNorm standardizes each group of the channels of each image, of shape [images, channels, ...].
// It then scales each channel by Weight and shifts it by Bias.
type GroupNorm[T tensor.Float] struct {
	Weight, Bias *autograd.Param[T] // [channels]; Bias may be nil
	Groups       int
	Epsilon      T
}

// NewGroupNorm returns a layer that starts with scale 1 and shift 0, and has epsilon 1e-5.
func NewGroupNorm[T tensor.Float](groups, channels int) *GroupNorm[T] {
	if groups < 1 || channels%groups != 0 {
		panic(tensor.Errorf("NewGroupNorm", "channels=%d must be a multiple of groups=%d", channels, groups))
	}
	return &GroupNorm[T]{filled[T](1, channels), filled[T](0, channels), groups, 1e-5}
}

// Forward applies the layer.
func (g *GroupNorm[T]) Forward(x autograd.Var[T]) autograd.Var[T] {
	return x.GroupNorm(g.Groups, x.Tape().Param(g.Weight), optional(x.Tape(), g.Bias), g.Epsilon)
}
