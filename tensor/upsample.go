package tensor

import "github.com/flowgrad/flowgrad/internal/conv"

// Upsample repeats each element factor×factor times on the last two axes.
func (t Tensor[T]) Upsample(factor int) Tensor[T] {
	out := t.enlarged("Upsample", factor)
	launchPlanes(conv.Repeat(out.data(), t.data(), t.Dim(-1), factor), out, t)
	return out
}

// UpsampleBilinear is Upsample that interpolates between the centers of the elements, as PyTorch's
// interpolate does without align_corners.
func (t Tensor[T]) UpsampleBilinear(factor int) Tensor[T] {
	out := t.enlarged("UpsampleBilinear", factor)
	launchPlanes(conv.Interpolate(out.data(), t.data(), t.Dim(-2), t.Dim(-1), factor, false), out, t)
	return out
}

// enlarged returns an uninitialized tensor whose last two axes are factor times as long as t's.
func (t Tensor[T]) enlarged(op string, factor int) Tensor[T] {
	if t.check(op); len(t.shape) < 2 || factor < 1 || min(t.Dim(-2), t.Dim(-1)) == 0 || factor > MaxSize/max(t.Dim(-2), t.Dim(-1)) {
		fail(op, "cannot upsample the last two axes of shape %v by a factor of %d", t.shape, factor)
	}
	return t.result(op, append(append(new(shapeBuffer)[:0], t.shape[:len(t.shape)-2]...), t.Dim(-2)*factor, t.Dim(-1)*factor)...)
}
