package ops

import "github.com/flowgrad/flowgrad/internal/kernel"

// Huber has the kernels of y = c·(x − c/2), where c is x clamped to [−Delta, Delta], and is also dy/dx.
type Huber[T kernel.Float] struct{ Delta T }

// Forward computes y.
func (h Huber[T]) Forward(dst, x []T) {
	k, scratch := kernel.For[T](), kernel.GetScratch[T](len(dst))
	defer scratch.Release()
	k.Clamp(scratch.Data, x, -h.Delta, h.Delta)
	k.Mix(dst, x, scratch.Data, 1, -0.5, 0)
	k.Mul(dst, dst, scratch.Data)
}

// Backward computes g·dy/dx.
func (h Huber[T]) Backward(dst, g, x []T) {
	k := kernel.For[T]()
	k.Clamp(dst, x, -h.Delta, h.Delta)
	k.Mul(dst, dst, g)
}
