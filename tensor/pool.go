package tensor

import (
	"github.com/flowgrad/flowgrad/internal/conv"
	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// MaxPool2D returns the largest element of each size×size window on the last two axes. Windows
// start stride apart, and one that would cross an edge is omitted.
func (t Tensor[T]) MaxPool2D(size, stride int) Tensor[T] {
	return t.pool("MaxPool2D", conv.MaxPool[T], size, stride)
}

// AvgPool2D is MaxPool2D for the mean of each window.
func (t Tensor[T]) AvgPool2D(size, stride int) Tensor[T] {
	return t.pool("AvgPool2D", conv.AvgPool[T], size, stride)
}

func (t Tensor[T]) pool(op string, newLoop func(p conv.Pooling, dst, src []T) workerpool.Loop, size, stride int) Tensor[T] {
	p := conv.NewPooling(op, t.dims(), size, stride)
	height, width := p.Result()
	out := t.result(op, append(append(new(shapeBuffer)[:0], t.shape[:len(t.shape)-2]...), height, width)...)
	launchPlanes(newLoop(p, out.data(), t.data()), out, t)
	return out
}
