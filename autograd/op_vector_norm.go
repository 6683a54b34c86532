package autograd

import (
	"math"

	"github.com/flowgrad/flowgrad/tensor"
)

// Norm returns the vector norm (Σ |x|ᵖ)^(1/p) along the given axes, or along all if none is given, and drops
// them. For p = 0 it counts the nonzero elements, and for p = ±∞ it is the largest or the smallest |x|.
// At a vector of zeros, its derivatives of every order are 0.
func (x Var[T]) Norm(p T, axes ...int) Var[T] {
	switch {
	case math.IsNaN(float64(p)):
		panic(tensor.Errorf("Norm", "p is NaN"))
	case p == 0:
		return x.NotEqual(x.Tape().Scalar(0)).Sum(axes...)
	case p == 1:
		return x.Abs().Sum(axes...)
	case p == 2:
		return x.l2Norm(axes)
	case math.IsInf(float64(p), 1):
		return x.Abs().Max(axes...)
	case math.IsInf(float64(p), -1):
		return x.Abs().Min(axes...)
	}
	return x.Abs().powNonzero(p).Sum(axes...).powNonzero(1 / p)
}

func (x Var[T]) l2Norm(axes []int) Var[T] {
	value := x.View().Norm(2, axes...)
	keepDims := x.keepDimsShape(axes)
	return record(reductionOperator("L2Norm", axes), value, []Var[T]{x}, func(g, y Var[T], _ int) Var[T] {
		return x.Mul(g.Div(y.replaceZeros(T(math.Inf(1)))).Reshape(keepDims...))
	})
}

// powNonzero is PowScalar with derivatives of 0 at x = 0, where they may be infinite.
func (x Var[T]) powNonzero(exponent T) Var[T] {
	return Where(x, x.replaceZeros(1).PowScalar(exponent), x.Tape().Scalar(T(math.Pow(0, float64(exponent)))))
}
