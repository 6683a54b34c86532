package ops

import (
	"math"

	"github.com/flowgrad/flowgrad/internal/kernel"
)

// inverseRMS returns 1/√(mean(x²) + epsilon).
func inverseRMS[T kernel.Float](k *kernel.Set[T], x []T, epsilon T) T {
	return 1 / T(math.Sqrt(float64(k.Dot(x, x)/T(len(x))+epsilon)))
}

// RMSNorm computes y = x/√(mean(x²) + Epsilon).
type RMSNorm[T kernel.Float] struct{ Epsilon T }

// Row implements [RowKernel].
func (f RMSNorm[T]) Row(k *kernel.Set[T], dst, x, _, _ []T) {
	k.Standardize(dst, x, 0, inverseRMS(k, x, f.Epsilon))
}

// RMSNormGrad computes (g − y·mean(g·y))/√(mean(x²) + Epsilon).
type RMSNormGrad[T kernel.Float] struct{ Epsilon T }

// Row implements [RowKernel].
func (f RMSNormGrad[T]) Row(k *kernel.Set[T], dst, g, x, _ []T) {
	scale := inverseRMS(k, x, f.Epsilon)
	k.Mix(dst, g, x, scale, -scale*k.Dot(g, x)/T(len(x))*scale*scale, 0)
}
