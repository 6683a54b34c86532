package tensor

import (
	"cmp"

	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/internal/stream"
)

// The operations here each do in one pass over memory what a few others would do in several.

// SwiGLU returns SiLU(a)·b, where a and b are the halves of t's last axis.
func (t Tensor[T]) SwiGLU() Tensor[T] {
	if t.width("SwiGLU")%2 != 0 {
		fail("SwiGLU", "the last axis of shape %v must have an even size", t.shape)
	}
	return mapRows("SwiGLU", t.Dim(-1)/2, ops.SwiGLU[T]{}, t)
}

// Dot returns the sum of t·u along the last axis, which it keeps with size 1.
func (t Tensor[T]) Dot(u Tensor[T]) Tensor[T] {
	requireSameShape("Dot", t, u)
	if t.width("Dot") > maxRun {
		return t.Mul(u).Sum(-1).Unsqueeze(-1) // adds in blocks
	}
	return mapRows("Dot", 1, ops.Dot[T]{}, t, u)
}

// SquaredDistance returns the sum of (t − u)² along the last axis, which it keeps with size 1.
func (t Tensor[T]) SquaredDistance(u Tensor[T]) Tensor[T] {
	requireSameShape("SquaredDistance", t, u)
	if t.width("SquaredDistance") > maxRun {
		difference := t.Sub(u)
		return difference.Dot(difference)
	}
	return mapRows("SquaredDistance", 1, ops.SquaredDistance[T]{}, t, u)
}

// Modulate returns t·(1 + scale) + shift, as FiLM does. The shape of t is [examples, ..., channels], and that
// of by is [examples, 2·channels]: an example's scale and shift, which all its positions share.
func (t Tensor[T]) Modulate(by Tensor[T]) Tensor[T] {
	arena := resultArena("Modulate", t, by)
	if len(t.shape) < 2 || !by.shape.Equal(Shape{t.shape[0], 2 * t.Dim(-1)}) {
		fail("Modulate", "x.shape=%v and by.shape=%v are not [examples, ..., channels] and [examples, 2·channels]", t.shape, by.shape)
	}
	out := arena.like(t)
	ops.MapRows(ops.Modulate[T]{}, out.view(), t.shape[1:].Size(), [3]*storage.View[T]{t.view(), by.view()})
	return out
}

// AddProduct returns t + a·b, where a·b broadcasts to exactly t's shape.
func (t Tensor[T]) AddProduct(a, b Tensor[T]) Tensor[T] {
	arena := cmp.Or(resultArena("AddProduct", t, a), resultArena("AddProduct", a, b))
	if shape, ok := new(shapeBuffer).broadcast(a.shape, b.shape); !ok || !shape.Equal(t.shape) {
		fail("AddProduct", "the product of shapes %v and %v does not have shape %v", a.shape, b.shape, t.shape)
	}
	out := arena.like(t)
	job := binaryJob[T]{newBroadcastIterator(t.shape, a.shape, b.shape), kernels[T]().Mul, out.data(), a.data(), b.data(), t.data()}
	stream.Split(out.rowCount(), len(out.data()), grain, job, out.operand(writeRows), t.operand(readRows), a.broadcastOperand(out), b.broadcastOperand(out))
	return out
}

func (t Tensor[T]) width(op string) int { return t.dims()[t.axis(op, -1)] }

// requireWidth panics unless t has the shape of like, but for the size of its last axis.
func requireWidth[T Float](op string, t, like Tensor[T], width int) {
	if !new(shapeBuffer).with(like.shape, like.axis(op, -1), width).Equal(t.dims()) {
		fail(op, "shape %v must be %v with a last axis of size %d", t.shape, like.shape, width)
	}
}
