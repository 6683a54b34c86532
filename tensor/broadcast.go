package tensor

import (
	"cmp"
	"runtime"
	"slices"

	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/stream"
)

// An iterator visits a row-major result in runs along its last axis, and follows two operands that
// have strides of their own. Axes that both operands cross evenly are merged, so runs are long.
type iterator struct {
	rank    int
	sizes   [MaxRank]int    // innermost first
	strides [2][MaxRank]int // likewise; 0 where an operand is broadcast
}

// addAxis appends the next outer axis.
func (w *iterator) addAxis(size, strideA, strideB int) {
	last := w.rank - 1
	switch {
	case size == 1:
	case last >= 0 && strideA == w.strides[0][last]*w.sizes[last] && strideB == w.strides[1][last]*w.sizes[last]:
		w.sizes[last] *= size
	default:
		w.sizes[w.rank], w.strides[0][w.rank], w.strides[1][w.rank] = size, strideA, strideB
		w.rank++
	}
}

// newBroadcastIterator iterates over two operands broadcast to a shape.
func newBroadcastIterator(shape, a, b Shape) (w iterator) {
	spanA, spanB := 1, 1
	for i := range shape {
		m, n := a.fromEnd(i), b.fromEnd(i)
		w.addAxis(shape.fromEnd(i), spanA*min(m-1, 1), spanB*min(n-1, 1))
		spanA, spanB = spanA*m, spanB*n
	}
	return w
}

// runs calls visit for each run in [lo, hi) of the result, with the offsets of the operands.
func (w *iterator) runs(lo, hi int, visit func(at, n, a, b int)) {
	w.stacks(lo, hi, func(at, n, count, a, b int) {
		for i := range count {
			visit(at+i*n, n, a+i*w.strides[0][1], b+i*w.strides[1][1])
		}
	})
}

// stacks is runs for several short ones at once: count runs that follow each other along the second axis.
func (w *iterator) stacks(lo, hi int, visit func(at, n, count, a, b int)) {
	if lo == hi {
		return
	}
	var position [MaxRank]int
	a, b := 0, 0
	for axis, rest := 0, lo; rest > 0; axis++ {
		position[axis], rest = rest%w.sizes[axis], rest/w.sizes[axis]
		a, b = a+position[axis]*w.strides[0][axis], b+position[axis]*w.strides[1][axis]
	}
	for at := lo; at < hi; {
		n := min(max(w.sizes[0], 1)-position[0], hi-at, maxRun)
		first, step, count := 0, n, 1
		if n == w.sizes[0] && w.rank > 1 {
			count = min(w.sizes[1]-position[1], min(hi-at, maxRun)/n)
			first, step = 1, count
		}
		visit(at, n, count, a, b)
		at += n * count
		for axis := first; axis < w.rank; axis, step = axis+1, 1 {
			position[axis] += step
			if position[axis] == w.sizes[axis] {
				step, position[axis] = step-w.sizes[axis], 0
			}
			a, b = a+step*w.strides[0][axis], b+step*w.strides[1][axis]
			if position[axis] != 0 {
				break
			}
		}
	}
}

// binary applies a kernel to two tensors, broadcast together.
func binary[T Float](op string, f func(dst, a, b []T), a, b Tensor[T]) Tensor[T] {
	a.check(op) // as resultArena does, without the call that a scalar would feel
	b.check(op)
	arena := cmp.Or(a.arena, b.arena)
	if len(a.data()) < 2*grain && a.shape.Equal(b.shape) && !arena.recording() {
		out := arena.like(a)
		b.view().Wait() // it may be in another arena
		f(out.data(), a.data(), b.data())
		return out
	}
	shape, ok := new(shapeBuffer).broadcast(a.shape, b.shape)
	if !ok {
		fail(op, "shapes %v and %v do not broadcast", a.shape, b.shape)
	}
	out := arena.empty(op, shape)
	job := binaryJob[T]{newBroadcastIterator(shape, a.shape, b.shape), f, out.data(), a.data(), b.data(), nil}
	stream.Split(out.rowCount(), len(out.data()), grain, job, out.operand(writeRows), a.broadcastOperand(out), b.broadcastOperand(out))
	return out
}

type binaryJob[T Float] struct {
	iterator
	f         func(dst, a, b []T)
	dst, a, b []T
	addend    []T // to f's result, or nil
}

func (j binaryJob[T]) Run(lo, hi int) {
	k := kernels[T]()
	j.stacks(lo, hi, func(at, n, count, offsetA, offsetB int) {
		// An operand that is not contiguous is expanded in dst, so that one call serves the whole stack.
		evenA, evenB := j.contiguous(0, n, count), j.contiguous(1, n, count)
		calls := 1
		if !evenA && !evenB { // then at most one is constant along a run
			calls, count = count, 1
			evenA, evenB = j.contiguous(0, n, 1), j.contiguous(1, n, 1)
		}
		for i := range calls {
			dst, a, b := j.dst[at+i*n:][:n*count], j.a[offsetA+i*j.strides[0][1]:], j.b[offsetB+i*j.strides[1][1]:]
			if !evenA {
				copyStrided(k, dst, a, n, j.strides[0][0], j.strides[0][1])
				a = dst
			} else if !evenB {
				copyStrided(k, dst, b, n, j.strides[1][0], j.strides[1][1])
				b = dst
			}
			if j.f(dst, a, b); j.addend != nil {
				k.Add(dst, dst, j.addend[at+i*n:])
			}
		}
	})
}

// contiguous reports whether an operand's elements follow each other through count runs of n.
func (w *iterator) contiguous(operand, n, count int) bool {
	return (n == 1 || w.strides[operand][0] == 1) && (count == 1 || w.strides[operand][1] == n)
}

// copyStrided fills dst with runs of n from src, whose elements and runs are the given strides apart.
func copyStrided[T Float](k *kernel.Set[T], dst, src []T, n, stride, runStride int) {
	const short = 4 // elements, which a loop moves sooner than a call does
	end := len(dst)
	if runStride == 0 {
		end = n
	}
	for at, from := 0, 0; at < end; at, from = at+n, from+runStride {
		switch run := dst[at : at+n]; {
		case stride == 1 && n == short && runtime.GOARCH == "wasm": // where assigning an array calls memmove
			source := (*[short]T)(src[from:])
			run[3], run[2], run[1], run[0] = source[3], source[2], source[1], source[0]
		case stride == 1 && n == short:
			*(*[short]T)(run) = [short]T(src[from:])
		case stride == 1 && n > short:
			copy(run, src[from:])
		case stride == 0 && n > short:
			k.Fill(run, src[from])
		default:
			for i := range run {
				run[i] = src[from+i*stride]
			}
		}
	}
	for ; end < len(dst); end *= 2 {
		copy(dst[end:], dst[:end])
	}
}

// BroadcastTo returns t broadcast to a shape.
func (t Tensor[T]) BroadcastTo(shape ...int) Tensor[T] {
	if !t.dims().StretchesTo(shape) {
		fail("BroadcastTo", "shape %v does not broadcast to %v", t.shape, slices.Clone(shape))
	}
	out := t.result("BroadcastTo", shape...)
	job := stridedCopy[T]{newBroadcastIterator(shape, t.shape, nil), out.data(), t.data()}
	stream.Split(out.rowCount(), len(out.data()), grain, job, out.operand(writeRows), t.broadcastOperand(out))
	return out
}

// stridedCopy copies the first operand of an iterator.
type stridedCopy[T Float] struct {
	iterator
	dst, src []T
}

func (j stridedCopy[T]) Run(lo, hi int) {
	k := kernels[T]()
	j.stacks(lo, hi, func(at, n, count, from, _ int) {
		copyStrided(k, j.dst[at:at+n*count], j.src[from:], n, j.strides[0][0], j.strides[0][1])
	})
}
