package storage

import (
	"sync/atomic"
	"unsafe"

	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/stream"
)

// A View is a tensor's elements, and the storage that it shares with the tensor's other views.
type View[T kernel.Float] struct {
	// Data may have deferred kernels pending. Access it in a kernel that declares it with Operand, or after Wait.
	Data       []T
	Allocation *Allocation[T] // nil on the heap
	Version    *Version       // nil unless the elements are a parameter's
}

// A Version is a version counter, as in PyTorch: all views of the same elements share it.
type Version struct {
	// Count is incremented by every in-place operation.
	Count atomic.Int64
	// Exposed is set once a caller holds the elements as a slice, whose writes are not counted.
	Exposed atomic.Bool
}

// A PackKey identifies one packing of a parameter's elements, as the K×N right operand of a GEMM.
type PackKey[T kernel.Float] struct {
	First      *T
	Version    int64
	BatchIndex int // writes through a slice between two batches do not change the version
	K, N       int
	Transposed bool
	Precision  kernel.Precision
}

// A PackedWeight is a GEMM's right operand in the memory of a pool.
type PackedWeight[T kernel.Float] struct {
	*kernel.Packed[T]
	Operand stream.Operand
}

// Operand declares a kernel's access to v, which may be nil.
func (v *View[T]) Operand(mode stream.Mode) stream.Operand {
	if v == nil {
		return stream.Operand{}
	}
	o := stream.Operand{Address: uintptr(unsafe.Pointer(unsafe.SliceData(v.Data))), Length: len(v.Data), Mode: mode, Parameter: v.Version != nil}
	if v.Allocation != nil {
		o.Buffer = &v.Allocation.Buffer
	}
	return o
}

// OptionalData returns Data, or nil if v is nil.
func (v *View[T]) OptionalData() []T {
	if v == nil {
		return nil
	}
	return v.Data
}

// Wait runs any deferred kernels that access v.
func (v *View[T]) Wait() {
	if v.Allocation != nil {
		v.Allocation.Wait()
	}
}

// Hidden holds a value for a public type to embed. It has no exported field or method, so it adds
// nothing to that type's API.
type Hidden[V any] struct{ value V }

func (h *Hidden[V]) unwrap() *V { return &h.value }

// Unwrap returns the value in h.
func Unwrap[V any](h *Hidden[V]) *V { return &h.value }

// Of returns the value in the Hidden that a type embeds: the View of a tensor, or the Pool of an arena.
func Of[V any, Holder interface{ unwrap() *V }](holder Holder) *V { return holder.unwrap() }
