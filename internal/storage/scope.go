package storage

import "github.com/flowgrad/flowgrad/internal/kernel"

// A Scope lets a pool reuse large allocations before its next Reset, while they are still in the cache.
// It covers the allocations made since it began. Scopes may nest, and need not be closed.
type Scope[T kernel.Float] struct {
	pool            *Pool[T]
	startGeneration int
}

// Scope begins a scope.
func (p *Pool[T]) Scope() Scope[T] { return Scope[T]{p, p.generation} }

// Empty reports whether the scope has never had an allocation to free.
func (s Scope[T]) Empty() bool { return s.pool.generation == s.startGeneration }

// Retain protects an allocation from Sweep until a matching Release. Both ignore nil.
func (s Scope[T]) Retain(a *Allocation[T]) {
	if a != nil {
		a.refCount++
	}
}

// Release undoes one Retain.
func (s Scope[T]) Release(a *Allocation[T]) {
	if a == nil {
		return
	}
	if a.refCount--; a.refCount == 0 && a.skipped {
		a.skipped, s.pool.sweepable = false, append(s.pool.sweepable, a)
	}
}

// Sweep frees the scope's allocations that are not retained.
func (s Scope[T]) Sweep() {
	p := s.pool
	for len(p.sweepable) > 0 && p.sweepable[len(p.sweepable)-1].Generation > s.startGeneration {
		a := p.sweepable[len(p.sweepable)-1]
		p.sweepable = p.sweepable[:len(p.sweepable)-1]
		if a.skipped = a.refCount > 0; !a.skipped {
			a.Generation, p.freeList = freedGeneration, append(p.freeList, a)
		}
	}
}
