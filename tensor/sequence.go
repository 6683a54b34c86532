package tensor

import (
	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/shapes"
	"github.com/flowgrad/flowgrad/internal/stream"
)

// CumSum returns the cumulative sums along an axis. It accumulates in float64.
func (t Tensor[T]) CumSum(axis int) Tensor[T] {
	_, n, inner := t.dims().around(t.axis("CumSum", axis))
	out := t.arena.like(t)
	ops.CumSum[T]{Length: n, Inner: inner}.Launch(out.view(), t.view())
	return out
}

// Flip reverses the order of the elements along the given axes, or along all if none is given.
func (t Tensor[T]) Flip(axes ...int) Tensor[T] {
	out := t
	for axis, isFlipped := range shapes.AxisSet("Flip", t.dims(), axes) {
		if isFlipped && len(t.data()) > 0 {
			outer, n, inner := t.shape.around(axis)
			src := out
			out = t.arena.like(t)
			job := flipJob[T]{out.data(), src.data(), n, inner}
			stream.Split(outer, outer*n, ops.RowGrain(inner), job, out.operand(writeRows), src.operand(readRows))
		}
	}
	if out == t {
		return t.Scale(1)
	}
	return out
}

// A flipJob reverses the middle axis of src, of shape [outer, n, inner]. It iterates over the first two.
type flipJob[T Float] struct {
	dst, src []T
	n, inner int
}

func (j flipJob[T]) Run(lo, hi int) {
	for lo < hi {
		index := lo % j.n
		count, srcEnd := min(j.n-index, hi-lo, maxRun), lo+j.n-2*index
		if j.inner == 1 {
			kernels[T]().Reverse(j.dst[lo:lo+count], j.src[srcEnd-count:srcEnd])
		} else {
			for i := range count {
				copy(j.dst[(lo+i)*j.inner:][:j.inner], j.src[(srcEnd-1-i)*j.inner:])
			}
		}
		lo += count
	}
}

// Roll moves the element at index i along an axis to index i + shift, modulo the size of the axis.
func (t Tensor[T]) Roll(axis, shift int) Tensor[T] {
	outer, n, inner := t.dims().around(t.axis("Roll", axis))
	out := t.arena.like(t)
	if len(out.data()) > 0 {
		width, wrapped := n*inner, (shift%n+n)%n*inner
		launchCopy(out, t, outer, outer*(width-wrapped), copyJob[T]{out.data()[wrapped:], t.data(), width, width, width - wrapped, false})
		launchCopy(out, t, outer, outer*wrapped, copyJob[T]{out.data(), t.data()[width-wrapped:], width, width, wrapped, false})
	}
	return out
}
