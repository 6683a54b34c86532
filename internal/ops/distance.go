package ops

import "github.com/flowgrad/flowgrad/internal/kernel"

// Dot computes Σ x·u.
type Dot[T kernel.Float] struct{}

// Row implements [RowKernel].
func (Dot[T]) Row(k *kernel.Set[T], dst, x, u, _ []T) {
	dst[0] = k.Dot(x, u)
}

// SquaredDistance computes Σ (x − u)².
type SquaredDistance[T kernel.Float] struct{}

// Row implements [RowKernel].
func (SquaredDistance[T]) Row(k *kernel.Set[T], dst, x, u, _ []T) {
	dst[0] = k.SquaredDistance(x, u)
}

// SquaredDistanceGrad computes 2·g·(x − u), the gradient of x.
type SquaredDistanceGrad[T kernel.Float] struct{}

// Row implements [RowKernel].
func (SquaredDistanceGrad[T]) Row(k *kernel.Set[T], dst, g, x, u []T) {
	k.Sub(dst, x, u)
	k.Affine(dst, dst, 2*g[0], 0)
}
