package ops

import "github.com/flowgrad/flowgrad/internal/kernel"

// SwiGLU computes SiLU(a)·b, where a and b are the halves of x.
type SwiGLU[T kernel.Float] struct{}

// Row implements [RowKernel].
func (SwiGLU[T]) Row(k *kernel.Set[T], dst, x, _, _ []T) {
	k.SwiGLU(dst, x, x[len(dst):])
}

// SwiGLUGrad computes g·b·SiLU′(a) and g·SiLU(a), concatenated.
type SwiGLUGrad[T kernel.Float] struct{}

// Row implements [RowKernel].
func (SwiGLUGrad[T]) Row(k *kernel.Set[T], dst, g, x, _ []T) {
	k.SwiGLUGrad(dst[:len(g)], dst[len(g):], g, x, x[len(g):])
}
