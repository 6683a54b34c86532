package tensor

import (
	"slices"

	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/shapes"
	"github.com/flowgrad/flowgrad/internal/storage"
)

// An Arena holds the tensors of one iteration of a loop, and reuses their memory for the next.
// The result of an operation on one of its tensors belongs to it too.
//
// The zero Arena is ready to use, by one goroutine at a time. A nil *Arena is the heap.
type Arena[T Float] struct {
	// Precision applies to the matrix products and convolutions whose results are here.
	Precision Precision

	hidden[storage.Pool[T]]
	headers []header[T]
	sizes   []int
}

// hidden is embedded under this name, which keeps the field unexported.
type hidden[V any] = storage.Hidden[V]

func (a *Arena[T]) pool() *storage.Pool[T] { return storage.Unwrap(&a.hidden) }

// Reset frees every tensor in the arena. Using one afterwards panics.
func (a *Arena[T]) Reset() {
	a.pool().Reset()
	a.headers = a.headers[:0]
}

func (a *Arena[T]) precision() kernel.Precision {
	if a == nil {
		return kernel.F32
	}
	return kernel.Precision(a.Precision)
}

// Empty returns a tensor whose elements the caller must set.
func (a *Arena[T]) Empty(shape ...int) Tensor[T] { return a.empty("Empty", shape) }

// Full returns a tensor whose every element is value.
func (a *Arena[T]) Full(value T, shape ...int) Tensor[T] {
	t := a.empty("Full", shape)
	t.fill(value)
	return t
}

// Copy returns a copy of t in the arena, or t itself if it is there already.
func (a *Arena[T]) Copy(t Tensor[T]) Tensor[T] {
	if t.check("Copy"); t.arena == a && a != nil {
		return t
	}
	copied := a.allocate(len(t.data()), a.copyShape(t.shape)) // t's own shape would keep its arena's others alive
	copied.CopyFrom(t)
	return copied
}

// In returns a tensor that shares t's elements but belongs to the arena, as results made from it will.
func (t Tensor[T]) In(a *Arena[T]) Tensor[T] {
	if t.check("In"); t.arena == a {
		return t
	}
	if t.arena != nil {
		fail("In", "the tensor belongs to another tape or arena; Clone it first")
	}
	return a.newTensor(t.shape, storage.View[T]{Data: t.data(), Allocation: a.pool().FindAllocation(t.data()), Version: t.view().Version})
}

// alias returns a tensor over some of t's elements.
func (t Tensor[T]) alias(data []T, shape Shape) Tensor[T] {
	return t.arena.newTensor(shape, storage.View[T]{Data: data, Allocation: t.view().Allocation, Version: t.view().Version})
}

func (a *Arena[T]) newTensor(shape Shape, view storage.View[T]) Tensor[T] {
	if a == nil {
		t := onHeap(view.Data, shape)
		t.view().Version = view.Version
		return t
	}
	h := a.header()
	h.shape, *h.view() = shape, view
	return Tensor[T]{h, view.Allocation.Generation}
}

// header returns a header that may have been used before.
func (a *Arena[T]) header() *header[T] {
	n := len(a.headers)
	if n == cap(a.headers) {
		a.headers, n = make([]header[T], 0, 2*n+8), 0
	}
	a.headers = a.headers[:n+1]
	a.headers[n].arena = a
	return &a.headers[n]
}

func onHeap[T Float](data []T, shape Shape) Tensor[T] {
	h := &header[T]{shape: shape}
	h.view().Data = data
	return Tensor[T]{header: h}
}

// allocate returns a tensor of n uninitialized elements, which on the heap are zero.
func (a *Arena[T]) allocate(n int, shape Shape) Tensor[T] {
	if a == nil {
		return onHeap(kernel.Make[T](n), shape)
	}
	h := a.header()
	view := h.view()
	h.shape, view.Version = shape, nil
	if view.Data, view.Allocation = a.pool().TryAllocateTiny(n); view.Data == nil {
		view.Data, view.Allocation = a.pool().Allocate(n)
	}
	return Tensor[T]{h, view.Allocation.Generation}
}

// like returns an uninitialized tensor of t's shape.
func (a *Arena[T]) like(t Tensor[T]) Tensor[T] { return a.allocate(len(t.data()), t.shape) }

// empty is allocate for a shape that has not been checked, and that the caller keeps.
func (a *Arena[T]) empty(op string, shape Shape) Tensor[T] {
	return a.allocate(shapes.Size(op, shape), a.copyShape(shape))
}

// copyShape copies a shape. Shapes are never recycled, so they may outlive a Reset.
func (a *Arena[T]) copyShape(shape Shape) Shape {
	if a == nil {
		return append(Shape(nil), shape...)
	}
	if cap(a.sizes)-len(a.sizes) < len(shape) {
		a.sizes = make([]int, 0, min(2*cap(a.sizes)+MaxRank, 1024))
	}
	start := len(a.sizes)
	a.sizes = append(a.sizes, shape...)
	return slices.Clip(a.sizes[start:])
}
