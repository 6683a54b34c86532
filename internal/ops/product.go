package ops

import (
	"math"

	"github.com/flowgrad/flowgrad/internal/kernel"
)

// Product returns the product of the elements of x.
func Product[T kernel.Float](x []T) T {
	const minFoldLength = 32
	product := T(1)
	if len(x) >= minFoldLength {
		k, scratch := kernel.For[T](), kernel.GetScratch[T](len(x)/2)
		defer scratch.Release()
		for len(x) >= minFoldLength { // multiply the halves
			half := scratch.Data[:len(x)/2]
			if len(x)%2 == 1 {
				product *= x[len(x)-1]
			}
			k.Mul(half, x, x[len(half):])
			x = half
		}
	}
	for _, factor := range x {
		product *= factor
	}
	return product
}

// ProductGrad computes g times the product of the other elements of x, given the product y of all.
type ProductGrad[T kernel.Float] struct{}

// Row implements [RowKernel].
func (ProductGrad[T]) Row(k *kernel.Set[T], dst, g, x, y []T) {
	if magnitude := math.Abs(float64(y[0])); 1e-30 < magnitude && magnitude < 1e30 { // so no x is 0 or infinite
		k.Fill(dst, y[0])
		k.Div(dst, dst, x)
		k.Affine(dst, dst, g[0], 0)
		return
	}
	prefix, suffix := T(1), g[0]
	for i := range dst {
		dst[i], prefix = prefix, prefix*x[i]
	}
	for i := len(dst) - 1; i >= 0; i-- {
		dst[i], suffix = dst[i]*suffix, suffix*x[i]
	}
}
