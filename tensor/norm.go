package tensor

import "github.com/flowgrad/flowgrad/internal/ops"

// LayerNorm returns (t − mean)/√(variance + epsilon) along the last axis.
func (t Tensor[T]) LayerNorm(epsilon T) Tensor[T] {
	return mapRows("LayerNorm", t.width("LayerNorm"), ops.LayerNorm[T]{Epsilon: epsilon}, t)
}

// ModulatedNorm returns t.LayerNorm(epsilon)·(1 + scale) + shift, where scale and shift are the
// halves of by's last axis.
func (t Tensor[T]) ModulatedNorm(by Tensor[T], epsilon T) Tensor[T] {
	requireWidth("ModulatedNorm", by, t, 2*t.width("ModulatedNorm"))
	return mapRows("ModulatedNorm", t.Dim(-1), ops.ModulatedNorm[T]{Epsilon: epsilon}, t, by)
}

// RMSNorm returns t/√(mean(t²) + epsilon) along the last axis.
func (t Tensor[T]) RMSNorm(epsilon T) Tensor[T] {
	return mapRows("RMSNorm", t.width("RMSNorm"), ops.RMSNorm[T]{Epsilon: epsilon}, t)
}

// GroupNorm is LayerNorm over each group of the channels of each image, as PyTorch's group_norm is.
// Each channel is then scaled by its weight and shifted by its bias. The shape of t is [images,
// channels, ...], and that of the weight is [channels]. So is the bias's, or it is the zero Tensor.
func (t Tensor[T]) GroupNorm(groups int, weight, bias Tensor[T], epsilon T) Tensor[T] {
	const op = "GroupNorm"
	arena := resultArena(op, t, weight)
	if len(t.shape) < 2 || !weight.shape.Equal(t.shape[1:2]) {
		fail(op, "input of shape %v does not match weight of shape %v; they must be [images, channels, ...] and [channels]", t.shape, weight.shape)
	}
	if groups < 1 || t.shape[1]%groups != 0 {
		fail(op, "the channels of shape %v do not divide into %d groups", t.shape, groups)
	}
	if requireBias(op, bias, weight, t.shape[1]); bias.IsZero() {
		bias = arena.Full(0, t.shape[1])
	}
	out := arena.like(t)
	if len(out.data()) > 0 {
		sizes := ops.GroupNorm[T]{Images: t.shape[0], Channels: t.shape[1], Pixels: t.shape[2:].Size(), Groups: groups, Epsilon: epsilon}
		sizes.Forward(out.view(), t.view(), weight.view(), bias.view())
	}
	return out
}
