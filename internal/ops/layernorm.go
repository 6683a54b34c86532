package ops

import (
	"math"

	"github.com/flowgrad/flowgrad/internal/kernel"
)

// standardize sets dst to the row's LayerNorm, and returns 1/√(variance + epsilon).
func standardize[T kernel.Float](k *kernel.Set[T], dst, x []T, epsilon T) (scale T) {
	n := T(len(x))
	mean := k.Sum(x) / n
	variance := k.SquaredDeviation(x, mean) / n
	if mean*mean > 16*variance { // the rounding of so large a mean would show, so center again
		k.Standardize(dst, x, mean, 1)
		x, mean = dst, k.Sum(dst)/n
		variance = k.SquaredDeviation(x, mean) / n
	}
	scale = 1 / T(math.Sqrt(float64(variance+epsilon)))
	k.Standardize(dst, x, mean, scale)
	return scale
}

// standardizeGrad overwrites y, for which standardize returned scale, with the gradient of its x.
func standardizeGrad[T kernel.Float](k *kernel.Set[T], y, g []T, scale T) {
	factor := -scale / T(len(y))
	k.Mix(y, g, y, scale, factor*k.Dot(g, y), factor*k.Sum(g))
}

// LayerNorm computes y = (x − mean)/√(variance + Epsilon).
type LayerNorm[T kernel.Float] struct{ Epsilon T }

// Row implements [RowKernel].
func (f LayerNorm[T]) Row(k *kernel.Set[T], dst, x, _, _ []T) {
	standardize(k, dst, x, f.Epsilon)
}

// LayerNormGrad computes (g − mean(g) − y·mean(g·y))/√(variance + Epsilon).
type LayerNormGrad[T kernel.Float] struct{ Epsilon T }

// Row implements [RowKernel].
func (f LayerNormGrad[T]) Row(k *kernel.Set[T], dst, g, x, _ []T) {
	standardizeGrad(k, dst, g, standardize(k, dst, x, f.Epsilon))
}

// ModulatedNorm computes LayerNorm(x)·(1 + scale) + shift, where scale and shift are the halves of by.
type ModulatedNorm[T kernel.Float] struct{ Epsilon T }

// Row implements [RowKernel].
func (f ModulatedNorm[T]) Row(k *kernel.Set[T], dst, x, by, _ []T) {
	standardize(k, dst, x, f.Epsilon)
	k.Modulate(dst, dst, by, by[len(x):])
}

// ModulatedNormInputGrad computes the gradient of x, which is LayerNormGrad of g·(1 + scale).
type ModulatedNormInputGrad[T kernel.Float] struct{ Epsilon T }

// Row implements [RowKernel].
func (f ModulatedNormInputGrad[T]) Row(k *kernel.Set[T], dst, g, x, by []T) {
	scaled := kernel.GetScratch[T](len(g))
	k.MulAdd(scaled.Data, g, by, g)
	LayerNormGrad[T](f).Row(k, dst, scaled.Data, x, nil)
	scaled.Release()
}

// ModulationGrad computes the gradient of by: g·LayerNorm(x) and g, concatenated.
type ModulationGrad[T kernel.Float] struct{ Epsilon T }

// Row implements [RowKernel].
func (f ModulationGrad[T]) Row(k *kernel.Set[T], dst, g, x, _ []T) {
	scaleGrad := dst[:len(g)]
	standardize(k, scaleGrad, x, f.Epsilon)
	k.Mul(scaleGrad, scaleGrad, g)
	copy(dst[len(g):], g)
}
