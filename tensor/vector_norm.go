package tensor

import (
	"math"

	"github.com/flowgrad/flowgrad/internal/shapes"
)

// Norm returns the vector norm (Σ |t|ᵖ)^(1/p) along the given axes, or along all if none is given, and drops
// them. For p = 0 it counts the nonzero elements, and for p = ±∞ it is the largest or the smallest |t|.
func (t Tensor[T]) Norm(p T, axes ...int) Tensor[T] {
	reduced := shapes.AxisSet("Norm", t.dims(), axes)
	switch {
	case math.IsNaN(float64(p)):
		fail("Norm", "p is NaN")
	case p == 0:
		return t.NotEqual(t.arena.Full(0)).Sum(axes...)
	case p == 2 && len(axes) == 1 && reduced[len(t.shape)-1]:
		return t.Dot(t).Squeeze(-1).Sqrt()
	case p == 2:
		return t.Mul(t).Sum(axes...).Sqrt()
	case math.IsInf(float64(p), 1):
		return t.Abs().Max(axes...)
	case math.IsInf(float64(p), -1):
		return t.Abs().Min(axes...)
	}
	return t.Abs().PowScalar(p).Sum(axes...).PowScalar(1 / p)
}
