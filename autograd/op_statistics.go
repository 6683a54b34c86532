package autograd

import (
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/shapes"
	"github.com/flowgrad/flowgrad/tensor"
)

// Max returns the largest element along the given axes, or along all if none is given, and drops
// them. Equal elements share the gradient evenly.
func (x Var[T]) Max(axes ...int) Var[T] { return x.extreme("Max", x.View().Max(axes...), axes) }

// Min is Max for the smallest element.
func (x Var[T]) Min(axes ...int) Var[T] { return x.extreme("Min", x.View().Min(axes...), axes) }

func (x Var[T]) extreme(op string, value tensor.Tensor[T], axes []int) Var[T] {
	keepDims := x.keepDimsShape(axes)
	return record(reductionOperator(op, axes), value, []Var[T]{x}, func(g, y Var[T], _ int) Var[T] {
		isExtreme := x.Equal(y.Reshape(keepDims...))
		return g.Reshape(keepDims...).Div(isExtreme.SumTo(keepDims...)).Mul(isExtreme)
	})
}

// ArgMax returns [tensor.Tensor.ArgMax] of x's value.
func (x Var[T]) ArgMax(axis int) []int { return x.View().ArgMax(axis) }

// ArgMin returns [tensor.Tensor.ArgMin] of x's value.
func (x Var[T]) ArgMin(axis int) []int { return x.View().ArgMin(axis) }

// Variance returns the mean squared distance from the mean along the given axes, or along all if
// none is given, and drops them. Like NumPy's, it divides by the count, without Bessel's correction.
func (x Var[T]) Variance(axes ...int) Var[T] {
	axes = slices.Clone(axes) // the caller may reuse its slice before the VJP function runs
	value := x.View().Variance(axes...)
	keepDims := x.keepDimsShape(axes)
	return record(reductionOperator("Variance", axes), value, []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		center := func(v Var[T]) Var[T] { return v.Sub(v.Mean(axes...).Reshape(keepDims...)) }
		deviation := center(center(x)) // the second time takes out the rounding of the mean
		return g.Reshape(keepDims...).Scale(2 * T(keepDims.Size()) / T(x.View().Size())).Mul(deviation)
	})
}

// SampleVariance is Variance with Bessel's correction: like PyTorch's var, it divides by the count minus 1.
func (x Var[T]) SampleVariance(axes ...int) Var[T] {
	return x.Variance(axes...).Scale(T(shapes.BesselFactor(x.Shape(), axes)))
}

// Std returns the square root of SampleVariance, as PyTorch's std does. Where that is 0, so is the gradient.
func (x Var[T]) Std(axes ...int) Var[T] { return x.SampleVariance(axes...).powNonzero(0.5) }

// LogSumExp returns log Σ eˣ along the given axes, or along all if none is given, and drops them.
// It does not overflow. Where the result is infinite, the elements that equal it share the gradient evenly.
func (x Var[T]) LogSumExp(axes ...int) Var[T] {
	value := x.View().LogSumExp(axes...)
	keepDims, op := x.keepDimsShape(axes), reductionOperator("LogSumExp", axes)
	op.isSoftmax = true
	return record(op, value, []Var[T]{x}, func(g, y Var[T], _ int) Var[T] {
		// The exponentials add up to 1 but for the rounding of y, which matters when y is large.
		exponentials := x.clampInfinities().Sub(y.clampInfinities().Reshape(keepDims...)).Exp()
		return g.Reshape(keepDims...).Div(exponentials.SumTo(keepDims...)).Mul(exponentials)
	})
}

// clampInfinities moves infinities to the largest finite numbers, whose difference is 0 where ∞ − ∞ is NaN.
func (x Var[T]) clampInfinities() Var[T] {
	largest := math.MaxFloat64
	if math.IsInf(float64(T(largest)), 0) {
		largest = math.MaxFloat32
	}
	return x.Clamp(T(-largest), T(largest))
}

// Softmax returns eˣ/Σ eˣ along an axis, without overflow.
func (x Var[T]) Softmax(axis int) Var[T] {
	return record(operator{name: "Softmax", isSoftmax: true, attributes: struct{ Axis int }{axis}}, x.View().Softmax(axis), []Var[T]{x}, func(g, y Var[T], _ int) Var[T] {
		return y.Mul(g.Sub(g.Mul(y).Sum(axis).Unsqueeze(axis)))
	}).withLastAxisVJP(axis, "SoftmaxGrad", ops.SoftmaxGrad[T]{})
}

// LogSoftmax returns the logarithm of Softmax, and stays finite where that rounds to zero.
func (x Var[T]) LogSoftmax(axis int) Var[T] {
	return record(operator{name: "LogSoftmax", isSoftmax: true, attributes: struct{ Axis int }{axis}}, x.View().LogSoftmax(axis), []Var[T]{x}, func(g, y Var[T], _ int) Var[T] {
		return g.Sub(y.Exp().Mul(g.Sum(axis).Unsqueeze(axis)))
	}).withLastAxisVJP(axis, "LogSoftmaxGrad", ops.LogSoftmaxGrad[T]{})
}

// withLastAxisVJP gives the result x a fused VJP, if axis is the last one and is short enough for the kernel.
func (x Var[T]) withLastAxisVJP[K ops.RowKernel[T]](axis int, name string, kernel K) Var[T] {
	if axis != -1 && axis != x.Rank()-1 || x.Dim(-1) > ops.MaxRunLength {
		return x
	}
	return x.withFusedVJP(func(g, y Var[T], _ int) Var[T] { return mapRows(name, kernel, y.Shape(), g, y) })
}
