package tensor

import (
	"slices"

	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/shapes"
	"github.com/flowgrad/flowgrad/internal/stream"
)

// Sum adds along the given axes, or along all if none is given, and drops them.
// It adds in blocks, so rounding error grows only with the logarithm of the count.
func (t Tensor[T]) Sum(axes ...int) Tensor[T] { return t.reduce("Sum", newSumReduction[T](), axes) }

// Mean averages along the given axes, or along all if none is given, and drops them.
func (t Tensor[T]) Mean(axes ...int) Tensor[T] {
	sum := t.reduce("Mean", newSumReduction[T](), axes)
	return sum.Div(sum.arena.Full(T(len(t.data()) / max(len(sum.data()), 1))))
}

// Prod multiplies along the given axes, or along all if none is given, and drops them.
func (t Tensor[T]) Prod(axes ...int) Tensor[T] {
	return t.reduce("Prod", reduction[T]{fold: ops.Product[T], combine: kernels[T]().Mul, identity: 1, allowsEmpty: true}, axes)
}

// Max returns the largest element along the given axes, or along all if none is given, and drops them.
func (t Tensor[T]) Max(axes ...int) Tensor[T] {
	return t.reduce("Max", newMaxReduction[T](), axes)
}

// Min returns the smallest element along the given axes, or along all if none is given, and drops them.
func (t Tensor[T]) Min(axes ...int) Tensor[T] {
	return t.reduce("Min", newMinReduction[T](), axes)
}

// SumTo undoes broadcasting: it adds along the axes that broadcast shape to t's.
func (t Tensor[T]) SumTo(shape ...int) Tensor[T] {
	if !Shape(shape).StretchesTo(t.dims()) {
		fail("SumTo", "shape %v does not broadcast to %v", slices.Clone(shape), t.shape)
	}
	var broadcast [MaxRank]bool
	for axis := range t.shape {
		broadcast[axis] = Shape(shape).fromEnd(len(t.shape)-1-axis) == 1
	}
	return t.reduceTo("SumTo", newSumReduction[T](), broadcast, shape)
}

// A reduction folds one slice to a number, or two slices to one.
type reduction[T Float] struct {
	fold        func(x []T) T
	combine     func(dst, a, b []T)
	identity    T // the result for an empty axis, if allowsEmpty
	allowsEmpty bool
}

func newSumReduction[T Float]() reduction[T] {
	return reduction[T]{fold: kernels[T]().Sum, combine: kernels[T]().Add, allowsEmpty: true}
}

func newMaxReduction[T Float]() reduction[T] {
	return reduction[T]{fold: kernels[T]().Largest, combine: kernels[T]().Max}
}

func newMinReduction[T Float]() reduction[T] {
	return reduction[T]{fold: kernels[T]().Smallest, combine: kernels[T]().Min}
}

func (t Tensor[T]) reduce(op string, r reduction[T], axes []int) Tensor[T] {
	reduced, shape := shapes.AxisSet(op, t.dims(), axes), make(Shape, 0, MaxRank)
	for axis, n := range t.shape {
		if !reduced[axis] {
			shape = append(shape, n)
		} else if n == 0 && !r.allowsEmpty {
			fail(op, "axis %d of shape %v is empty", axis, t.shape)
		}
	}
	return t.reduceTo(op, r, reduced, shape)
}

// reduceTo folds each group of adjacent reduced axes in turn, innermost first.
func (t Tensor[T]) reduceTo(op string, r reduction[T], reduced [MaxRank]bool, shape Shape) Tensor[T] {
	if len(t.data()) == 0 {
		return t.arena.Full(r.identity, shape...)
	}
	partial, inner := t, 1
	for axis := len(t.shape) - 1; axis >= 0; axis-- {
		n := t.shape[axis]
		if !reduced[axis] {
			inner *= n
			continue
		}
		for ; axis > 0 && reduced[axis-1]; axis-- {
			n *= t.shape[axis-1]
		}
		for n > 1 {
			job := reduceJob[T]{reduction: r, src: partial.data(), n: n, inner: inner, block: 64}
			if inner == 1 {
				job.block = maxRun
			}
			job.blocks = (n + job.block - 1) / job.block
			out, outer := t.arena.allocate(len(job.src)/n*job.blocks, nil), len(job.src)/n/inner
			job.dst = out.data()
			stream.Split(outer, len(job.dst), ops.RowGrain(min(n, job.block)), job, out.operand(writeRows), partial.operand(readRows))
			partial, n = out, job.blocks
		}
	}
	if partial == t {
		partial = t.arena.like(t)
		partial.CopyFrom(t)
	}
	partial.shape = t.arena.copyShape(shape)
	return partial
}

// A reduceJob folds src, of shape [outer, n, inner], to dst, of shape [outer, blocks, inner].
// Fixed blocks keep the order of operations the same for any number of workers.
type reduceJob[T Float] struct {
	reduction[T]
	dst, src                []T
	n, inner, block, blocks int
}

func (j reduceJob[T]) Run(lo, hi int) {
	row, column := lo/j.inner, lo%j.inner
	outer, block := row/j.blocks, row%j.blocks
	for lo < hi {
		dst := j.dst[lo:min(lo+j.inner-column, lo+maxRun, hi)]
		src, count := j.src[(outer*j.n+block*j.block)*j.inner+column:], min(j.block, j.n-block*j.block)
		if j.inner == 1 {
			dst[0] = j.fold(src[:count])
		} else {
			copy(dst, src)
			for i := 1; i < count; i++ {
				j.combine(dst, dst, src[i*j.inner:])
			}
		}
		lo += len(dst)
		if column += len(dst); column == j.inner {
			if column, block = 0, block+1; block == j.blocks {
				outer, block = outer+1, 0
			}
		}
	}
}
