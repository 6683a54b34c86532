package tensor

import (
	"cmp"
	"math"

	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/stream"
)

// NotEqual returns 1 where t ≠ u and 0 elsewhere.
func (t Tensor[T]) NotEqual(u Tensor[T]) Tensor[T] {
	return binary("NotEqual", kernels[T]().Equal, t, u).Affine(-1, 1)
}

// Greater returns 1 where t > u and 0 elsewhere.
func (t Tensor[T]) Greater(u Tensor[T]) Tensor[T] {
	return binary("Greater", func(dst, a, b []T) { kernels[T]().Less(dst, b, a) }, t, u)
}

// LessEqual returns 1 where t ≤ u and 0 elsewhere.
func (t Tensor[T]) LessEqual(u Tensor[T]) Tensor[T] {
	return binary("LessEqual", kernels[T]().Min, t, u).Equal(t)
}

// GreaterEqual returns 1 where t ≥ u and 0 elsewhere.
func (t Tensor[T]) GreaterEqual(u Tensor[T]) Tensor[T] {
	return binary("GreaterEqual", kernels[T]().Max, t, u).Equal(t)
}

// Sign returns 1 where t is positive, −1 where it is negative, and 0 elsewhere.
func (t Tensor[T]) Sign() Tensor[T] {
	return unary("Sign", func(dst, x []T) {
		k, negative := kernels[T](), kernel.GetScratch[T](len(dst))
		clear(dst)
		k.Less(negative.Data, x, dst)
		k.Less(dst, dst, x)
		k.Sub(dst, dst, negative.Data)
		negative.Release()
	}, t)
}

// Clamp returns min(max(t, lo), hi).
func (t Tensor[T]) Clamp(lo, hi T) Tensor[T] {
	if math.IsNaN(float64(max(lo, hi))) {
		return t.Shift(max(lo, hi))
	}
	return unary("Clamp", func(dst, x []T) { kernels[T]().Clamp(dst, x, lo, hi) }, t)
}

// Where returns a where the condition is not zero, and b elsewhere. All three broadcast together.
func Where[T Float](condition, a, b Tensor[T]) Tensor[T] {
	arena := cmp.Or(resultArena("Where", condition, a), resultArena("Where", a, b))
	branches, agree := new(shapeBuffer).broadcast(a.shape, b.shape)
	shape, ok := new(shapeBuffer).broadcast(condition.shape, branches)
	if !agree || !ok {
		fail("Where", "shapes %v, %v and %v do not broadcast", condition.shape, a.shape, b.shape)
	}
	out := arena.empty("Where", shape)
	job, operands := whereJob[T]{dst: out.data()}, [4]stream.Operand{out.operand(writeRows)}
	for i, input := range [...]Tensor[T]{condition, a, b} {
		mode := readRows
		switch job.steps[i] = 1; len(input.data()) {
		case len(out.data()):
		case 1:
			input, job.steps[i], mode = arena.Copy(input).Reshape(1).BroadcastTo(min(len(out.data()), maxRun)), 0, readAll
		default:
			input = input.BroadcastTo(shape...)
		}
		job.operands[i], operands[1+i] = input.data(), input.operand(mode)
	}
	stream.Split(out.rowCount(), len(out.data()), grain, job, operands[:]...)
	return out
}

// MaskedFill returns t with value wherever the mask, which broadcasts to t's shape, is not zero.
func (t Tensor[T]) MaskedFill(mask Tensor[T], value T) Tensor[T] {
	if !mask.dims().StretchesTo(t.dims()) {
		fail("MaskedFill", "mask.shape=%v does not broadcast to shape %v", mask.shape, t.shape)
	}
	return Where(mask, t.arena.Full(value), t)
}

type whereJob[T Float] struct {
	dst      []T
	operands [3][]T
	steps    [3]int // 0 for one run of a constant
}

func (j whereJob[T]) Run(lo, hi int) {
	for ; lo < hi; lo += maxRun {
		kernels[T]().Where(j.dst[lo:min(lo+maxRun, hi)], j.operands[0][lo*j.steps[0]:], j.operands[1][lo*j.steps[1]:], j.operands[2][lo*j.steps[2]:])
	}
}
