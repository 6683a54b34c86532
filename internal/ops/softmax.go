package ops

import (
	"math"

	"github.com/flowgrad/flowgrad/internal/kernel"
)

// expShifted sets dst to exp(x − maximum), and returns the maximum of x and the sum of dst.
func expShifted[T kernel.Float](k *kernel.Set[T], dst, x []T) (maximum, sum T) {
	maximum = k.Largest(x)
	k.Affine(dst, x, 1, -maximum)
	k.Exp(dst, dst)
	return maximum, k.Sum(dst)
}

// Softmax computes y = eˣ/Σ eˣ.
type Softmax[T kernel.Float] struct{}

// Row implements [RowKernel].
func (Softmax[T]) Row(k *kernel.Set[T], dst, x, _, _ []T) {
	_, sum := expShifted(k, dst, x)
	k.Affine(dst, dst, 1/sum, 0)
}

// SoftmaxGrad computes y·(g − Σ g·y).
type SoftmaxGrad[T kernel.Float] struct{}

// Row implements [RowKernel].
func (SoftmaxGrad[T]) Row(k *kernel.Set[T], dst, g, y, _ []T) {
	k.Affine(dst, g, 1, -k.Dot(g, y))
	k.Mul(dst, dst, y)
}

// LogSoftmax computes y = x − log Σ eˣ.
type LogSoftmax[T kernel.Float] struct{}

// Row implements [RowKernel].
func (LogSoftmax[T]) Row(k *kernel.Set[T], dst, x, _, _ []T) {
	maximum, sum := expShifted(k, dst, x)
	k.Affine(dst, x, 1, -maximum) // separately, since a large maximum would absorb the logarithm
	k.Affine(dst, dst, 1, -T(math.Log(float64(sum))))
}

// LogSoftmaxGrad computes g − eʸ·Σ g.
type LogSoftmaxGrad[T kernel.Float] struct{}

// Row implements [RowKernel].
func (LogSoftmaxGrad[T]) Row(k *kernel.Set[T], dst, g, y, _ []T) {
	k.Exp(dst, y)
	k.Mix(dst, g, dst, 1, -k.Sum(g), 0)
}
