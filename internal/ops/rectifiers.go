package ops

import "github.com/flowgrad/flowgrad/internal/kernel"

// selectPositive keeps dst where x ≤ 0 or is NaN, and sets it to positive elsewhere.
func selectPositive[T kernel.Float](dst, x, positive []T) {
	k, mask := kernel.For[T](), kernel.GetScratch[T](len(dst))
	defer mask.Release()
	clear(mask.Data)
	k.Less(mask.Data, mask.Data, x)
	k.Where(dst, mask.Data, positive, dst)
}

// LeakyReLU has the kernels of y = x for x > 0, and Slope·x otherwise.
type LeakyReLU[T kernel.Float] struct{ Slope T }

// Forward computes y.
func (l LeakyReLU[T]) Forward(dst, x []T) { l.Backward(dst, x, x) }

// Backward computes g·dy/dx.
func (l LeakyReLU[T]) Backward(dst, g, x []T) {
	kernel.For[T]().Standardize(dst, g, 0, l.Slope)
	selectPositive(dst, x, g)
}

// ELU has the kernels of y = x for x > 0, and Alpha·(eˣ − 1) otherwise.
type ELU[T kernel.Float] struct{ Alpha T }

// Forward computes y.
func (e ELU[T]) Forward(dst, x []T) {
	k := kernel.For[T]()
	k.Expm1(dst, x)
	k.Affine(dst, dst, e.Alpha, 0)
	selectPositive(dst, x, x)
}

// Backward computes g·dy/dx.
func (e ELU[T]) Backward(dst, g, x []T) {
	k := kernel.For[T]()
	k.Exp(dst, x)
	k.Affine(dst, dst, e.Alpha, 0)
	k.Mul(dst, dst, g)
	selectPositive(dst, x, g)
}
