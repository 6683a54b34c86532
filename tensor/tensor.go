package tensor

import (
	"slices"

	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/shapes"
	"github.com/flowgrad/flowgrad/internal/storage"
)

// Float is the set of element types.
type Float interface{ float32 | float64 }

// A Tensor is a dense row-major array. Like a slice, it is a small value that refers to its
// elements. The zero Tensor holds nothing and is not a valid operand.
type Tensor[T Float] struct {
	*header[T]     // behind a pointer, so that a Tensor travels in two registers
	generation int // of its allocation, when the tensor was created
}

type header[T Float] struct {
	shape Shape
	arena *Arena[T] // where results go; nil for the heap
	hidden[storage.View[T]]
}

func (h *header[T]) view() *storage.View[T] { return storage.Unwrap(&h.hidden) }

// data returns the elements without waiting for deferred kernels: see launch.go.
func (h *header[T]) data() []T { return storage.Unwrap(&h.hidden).Data }

// heap returns the nil Arena.
func heap[T Float]() *Arena[T] { return nil }

// New returns a tensor of the given shape that shares data. With no shape it is a vector.
func New[T Float](data []T, shape ...int) Tensor[T] {
	if len(shape) == 0 {
		shape = []int{len(data)}
	}
	if size := shapes.Size("New", shape); size != len(data) {
		fail("New", "shape %v needs %d elements, but there are %d", slices.Clone(shape), size, len(data))
	}
	return onHeap(data, slices.Clone(shape))
}

// Scalar returns a tensor with no axes.
func Scalar[T Float](value T) Tensor[T] { return onHeap([]T{value}, nil) }

// Zeros returns a tensor of zeros. With no shape it is a scalar.
func Zeros[T Float](shape ...int) Tensor[T] { return heap[T]().empty("Zeros", shape) }

// Full returns a tensor whose every element is value.
func Full[T Float](value T, shape ...int) Tensor[T] { return heap[T]().Full(value, shape...) }

// Linspace returns n evenly spaced values from first to last inclusive.
func Linspace[T Float](first, last T, n int) Tensor[T] {
	t := heap[T]().empty("Linspace", Shape{n})
	for i := range t.data() {
		fraction := float64(i) / float64(max(n-1, 1))
		t.data()[i] = T((1-fraction)*float64(first) + fraction*float64(last))
	}
	return t
}

// Eye returns the n×n identity matrix.
func Eye[T Float](n int) Tensor[T] {
	t := heap[T]().empty("Eye", Shape{n, n})
	for i := range n {
		t.data()[i*n+i] = 1
	}
	return t
}

// Convert returns a copy of t with another element type.
func Convert[To, From Float](t Tensor[From]) Tensor[To] {
	converted := Zeros[To](t.dims()...)
	for i, v := range t.elements() {
		converted.data()[i] = To(v)
	}
	return converted
}

// Data returns the elements in row-major order. Writing to them changes t.
func (t Tensor[T]) Data() []T {
	t.check("Data")
	if version := t.view().Version; version != nil {
		version.Exposed.Store(true)
	}
	if allocation := t.view().Allocation; allocation != nil {
		allocation.Expose()
	}
	return t.data()
}

// elements is Data for this package, which keeps no slice and counts its own writes.
func (t Tensor[T]) elements() []T {
	t.check("Data")
	t.view().Wait()
	return t.data()
}

// incrementVersion counts an in-place write, if t has a version counter.
func (t Tensor[T]) incrementVersion() {
	if version := t.view().Version; version != nil {
		version.Count.Add(1)
	}
}

// Shape returns a copy of the size of each axis.
func (t Tensor[T]) Shape() Shape { return append(Shape(nil), t.dims()...) }

// SameShape reports whether t and u have one shape.
func (t Tensor[T]) SameShape(u Tensor[T]) bool { return t.dims().Equal(u.dims()) }

// dims is Shape without the copy.
func (t Tensor[T]) dims() Shape {
	t.check("Shape")
	return t.shape
}

// Rank returns the number of axes.
func (t Tensor[T]) Rank() int { return len(t.dims()) }

// Size returns the number of elements.
func (t Tensor[T]) Size() int {
	t.check("Size")
	return len(t.data())
}

// Dim returns the size of one axis.
func (t Tensor[T]) Dim(axis int) int { return t.dims()[t.axis("Dim", axis)] }

// IsZero reports whether t is the zero Tensor, which represents an absent operand.
func (t Tensor[T]) IsZero() bool { return t.header == nil }

// Freed reports whether t's arena has been reset, or has otherwise freed its elements.
func (t Tensor[T]) Freed() bool {
	return !t.IsZero() && t.view().Allocation != nil && t.view().Allocation.Generation != t.generation
}

// Item returns the only element.
func (t Tensor[T]) Item() T {
	if t.check("Item"); len(t.data()) != 1 {
		fail("Item", "shape %v does not have exactly one element", t.shape)
	}
	return t.elements()[0]
}

// At returns the element at one index per axis. A negative index counts from the end.
func (t Tensor[T]) At(index ...int) T { return t.elements()[t.offset("At", index)] }

// Set changes the element that At returns.
func (t Tensor[T]) Set(value T, index ...int) {
	t.elements()[t.offset("Set", index)] = value
	t.incrementVersion()
}

func (t Tensor[T]) offset(op string, index []int) int {
	if len(index) != len(t.shape) {
		fail(op, "%d indices for shape %v", len(index), t.shape)
	}
	offset := 0
	for axis, i := range index {
		offset = offset*t.shape[axis] + t.shape.index(op, axis, i)
	}
	return offset
}

// Row returns the elements whose first index is i. Writing to them changes t.
func (t Tensor[T]) Row(i int) []T {
	i = t.dims().index("Row", t.axis("Row", 0), i)
	width := len(t.data()) / t.shape[0]
	return t.Data()[i*width:][:width:width]
}

// Clone returns a copy on the heap.
func (t Tensor[T]) Clone() Tensor[T] { return heap[T]().Copy(t) }

// CopyFrom overwrites t with a tensor of the same shape.
func (t Tensor[T]) CopyFrom(src Tensor[T]) {
	requireSameShape("CopyFrom", t, src)
	t.incrementVersion()
	if storage.Overlap(t.data(), src.data()) { // workers would overwrite what others have yet to read
		copy(t.elements(), src.elements())
	} else {
		launchCopy(t, src, t.rowCount(), len(t.data()), copyJob[T]{dst: t.data(), src: src.data(), width: len(t.data())})
	}
}

// check panics if t must not be read. It calls nothing, so that it is inlined.
func (t Tensor[T]) check(op string) {
	if t.header == nil {
		panic(&Error{Op: op, Problem: "the tensor is a zero Tensor; make one with New, Zeros or Scalar"})
	}
	if a := storage.Unwrap(&t.hidden).Allocation; a != nil && a.Generation != t.generation {
		panic(&Error{Op: op, Problem: "the tensor was used after its tape or arena was reset, or after Tidy freed it; Clone it to keep it"})
	}
}

// axis checks t and resolves one of its axes.
func (t Tensor[T]) axis(op string, axis int) int {
	t.check(op)
	return shapes.Axis(op, t.shape, axis)
}

// resultArena checks an operation's operands and returns the arena for its result.
func resultArena[T Float](op string, a, b Tensor[T]) *Arena[T] {
	a.check(op)
	b.check(op)
	if a.arena != nil {
		return a.arena
	}
	return b.arena
}

// result checks t and returns an uninitialized tensor beside it.
func (t Tensor[T]) result(op string, shape ...int) Tensor[T] {
	t.check(op)
	return t.arena.empty(op, shape)
}

func kernels[T Float]() *kernel.Set[T] { return kernel.For[T]() }
