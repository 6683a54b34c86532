package storage

import (
	"slices"
	"unsafe"

	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/stream"
)

// A Pool is a bump allocator over blocks that it keeps across a Reset. The zero Pool is ready to use.
type Pool[T kernel.Float] struct {
	// Stream, while it is recording, defers the kernels whose results are in the pool. It may be nil.
	Stream *stream.Stream
	// SweepSmall lets a Scope free the small tensors that are allocated while it is set, at some cost in time.
	SweepSmall bool

	// DefersUpdates is set while an optimizer launches its updates as kernels of Stream, so they need no Sync before them.
	DefersUpdates bool
	// PackedWeights holds the parameters that have been packed in the pool for a parallel batch.
	PackedWeights map[PackKey[T]]PackedWeight[T]

	blocks    [][]T
	remaining []T // of the current block
	nextBlock int

	generation      int              // the latest one issued
	shared          Allocation[T]    // covers all memory that has no Allocation of its own
	allocations     []*Allocation[T] // the first allocationCount are in use
	allocationCount int
	sweepable       []*Allocation[T] // candidates for Scope.Sweep
	freeList        []*Allocation[T] // freed by Scope.Sweep
}

// An Allocation is a range of a pool's memory. Each large tensor has its own. Small tensors share one,
// except while the pool's stream is recording, as that tracks dependencies by allocation.
type Allocation[T kernel.Float] struct {
	// Generation changes when the memory is freed. A tensor is valid while it equals the tensor's own.
	Generation int
	stream.Buffer

	memory   []T
	refCount int
	skipped  bool // a Sweep found it retained, and removed it from the pool's sweepable list
}

const (
	freedGeneration   = -1
	cacheLineElements = 16      // a tensor of at least this size is aligned to a cache line
	minSweepableSize  = 4096    // elements
	anyFitSize        = 1 << 20 // elements, from which any free allocation that fits is better than new memory
	maxFreeListSearch = 32
)

// Reset frees every allocation.
func (p *Pool[T]) Reset() {
	p.Sync()
	p.generation++
	p.shared.Generation = p.generation
	for _, a := range p.allocations[:p.allocationCount] {
		a.Generation, a.memory = freedGeneration, nil
	}
	p.allocationCount, p.sweepable, p.freeList = 0, p.sweepable[:0], p.freeList[:0]
	p.remaining, p.nextBlock = nil, 0
	clear(p.PackedWeights)
}

// Sync runs the deferred kernels.
func (p *Pool[T]) Sync() {
	if p.Stream.Recording() {
		p.Stream.Sync()
	}
}

// Allocate returns n uninitialized elements.
func (p *Pool[T]) Allocate(n int) ([]T, *Allocation[T]) {
	if n < minSweepableSize && (!p.SweepSmall || n < cacheLineElements) {
		if p.Stream.Recording() {
			return p.AllocateUntilReset(n)
		}
		return p.bump(n), &p.shared
	}
	a := p.takeFromFreeList(n)
	if a == nil {
		a = p.newAllocation(p.bump(n))
	}
	p.activate(a)
	p.sweepable = append(p.sweepable, a)
	return a.memory[:n:n], a
}

// AllocateUntilReset is Allocate for memory that no Scope frees.
func (p *Pool[T]) AllocateUntilReset(n int) ([]T, *Allocation[T]) {
	a := p.newAllocation(p.bump(n))
	p.activate(a)
	return a.memory, a
}

// TryAllocateTiny is an inlinable Allocate for less than a cache line. It returns nil if Allocate is needed.
func (p *Pool[T]) TryAllocateTiny(n int) (data []T, _ *Allocation[T]) {
	if n < cacheLineElements && n <= len(p.remaining) && p.Stream == nil {
		data, p.remaining = p.remaining[:n:n], p.remaining[n:]
	}
	return data, &p.shared
}

// takeFromFreeList returns a recently freed allocation of at least n elements that wastes little, or nil.
func (p *Pool[T]) takeFromFreeList(n int) *Allocation[T] {
	for i := len(p.freeList) - 1; i >= max(len(p.freeList)-maxFreeListSearch, 0); i-- {
		if a := p.freeList[i]; n <= len(a.memory) && (len(a.memory) < 2*n || n >= anyFitSize) && a.ReusableFor(n) {
			p.freeList = slices.Delete(p.freeList, i, i+1)
			return a
		}
	}
	return nil
}

func (p *Pool[T]) newAllocation(memory []T) *Allocation[T] {
	if p.allocationCount == len(p.allocations) {
		p.allocations = append(p.allocations, new(Allocation[T]))
	}
	a := p.allocations[p.allocationCount]
	a.memory, a.refCount, a.skipped = memory, 0, false
	p.allocationCount++
	return a
}

func (p *Pool[T]) activate(a *Allocation[T]) {
	p.generation++
	a.Generation = p.generation
	a.Attach(p.Stream)
}

func (p *Pool[T]) bump(n int) []T {
	padding := 0
	if n >= cacheLineElements {
		padding = len(p.remaining) % cacheLineElements
	}
	if padding+n > len(p.remaining) {
		p.advanceBlock(n)
		padding = 0
	}
	data := p.remaining[padding : padding+n : padding+n]
	p.remaining = p.remaining[padding+n:]
	return data
}

// advanceBlock moves to a block of at least n elements. Block sizes grow geometrically up to a limit.
// A block that is too small is swapped with a later one, or else replaced, so varying sizes do not accumulate.
func (p *Pool[T]) advanceBlock(n int) {
	if p.nextBlock == len(p.blocks) {
		p.blocks = append(p.blocks, nil)
	}
	unused := p.blocks[p.nextBlock:]
	if fit := slices.IndexFunc(unused, func(block []T) bool { return len(block) >= n }); fit >= 0 {
		unused[0], unused[fit] = unused[fit], unused[0]
	} else {
		size := max(n, 256<<min(2*p.nextBlock, 12))
		unused[0] = kernel.Aligned[T]((size + cacheLineElements - 1) / cacheLineElements * cacheLineElements)
	}
	p.remaining = unused[0]
	p.nextBlock++
}

// FindAllocation returns the allocation that contains data, which a caller may have sliced from the pool's
// memory. Memory from elsewhere gets one that lasts until Reset.
func (p *Pool[T]) FindAllocation(data []T) *Allocation[T] {
	if p.allocationCount == 0 && !p.Stream.Recording() {
		return &p.shared
	}
	if slices.ContainsFunc(p.blocks[:p.nextBlock], func(block []T) bool { return Overlap(block, data) }) {
		for _, a := range slices.Backward(p.allocations[:p.allocationCount]) {
			if Overlap(a.memory, data) {
				return a
			}
		}
	} else if p.Stream.Recording() {
		a := p.newAllocation(nil)
		p.activate(a)
		a.Expose() // its owner can still write to it
		return a
	}
	return &p.shared
}

// MarkImmutable records that callers will only read a, so that a recording stream can defer kernels
// on it. It returns false for the shared allocation, whose kernels are never deferred.
func (p *Pool[T]) MarkImmutable(a *Allocation[T]) bool {
	if a == &p.shared {
		return false
	}
	a.MarkImmutable(p.Stream)
	return true
}

// Overlap reports whether two slices share an element.
func Overlap[T kernel.Float](a, b []T) bool {
	address := func(x *T) uintptr { return uintptr(unsafe.Pointer(x)) }
	return len(a) > 0 && len(b) > 0 && address(&a[0]) <= address(&b[len(b)-1]) && address(&b[0]) <= address(&a[len(a)-1])
}
