package tensor

import (
	"math"

	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/shapes"
	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// Variance returns the mean squared distance from the mean along the given axes, or along all if
// none is given, and drops them. Like NumPy's, it divides by the count, without Bessel's correction.
func (t Tensor[T]) Variance(axes ...int) Tensor[T] {
	shapes.AxisSet("Variance", t.dims(), axes)
	center := func(u Tensor[T]) Tensor[T] { return u.Sub(u.Mean(axes...).Reshape(shapes.Reduced(t.shape, axes)...)) }
	deviation := center(center(t)) // the second time takes out the rounding of the mean
	return deviation.Mul(deviation).Mean(axes...)
}

// SampleVariance is Variance with Bessel's correction: like PyTorch's var, it divides by the count minus 1.
func (t Tensor[T]) SampleVariance(axes ...int) Tensor[T] {
	return t.Variance(axes...).Scale(T(shapes.BesselFactor(t.shape, axes)))
}

// Std returns the square root of SampleVariance, as PyTorch's std does. NumPy's is that of Variance.
func (t Tensor[T]) Std(axes ...int) Tensor[T] { return t.SampleVariance(axes...).Sqrt() }

// LogSumExp returns log Σ eᵗ along the given axes, or along all if none is given, and drops them.
// It does not overflow.
func (t Tensor[T]) LogSumExp(axes ...int) Tensor[T] {
	shapes.AxisSet("LogSumExp", t.dims(), axes)
	if len(t.data()) == 0 {
		return t.Sum(axes...).Log()
	}
	maximum := unary("LogSumExp", func(dst, x []T) {
		for i := range dst {
			if dst[i] = x[i]; math.IsInf(float64(x[i]), 0) { // ∞ − ∞ would be NaN
				dst[i] = 0
			}
		}
	}, t.Max(axes...))
	return t.Sub(maximum.Reshape(shapes.Reduced(t.shape, axes)...)).Exp().Sum(axes...).Log().Add(maximum)
}

// Softmax returns eᵗ/Σ eᵗ along an axis, without overflow.
func (t Tensor[T]) Softmax(axis int) Tensor[T] {
	if t.hasShortRows(t.axis("Softmax", axis)) {
		return mapRows("Softmax", t.Dim(-1), ops.Softmax[T]{}, t)
	}
	powers := t.subtractMax(axis).Exp()
	return powers.Div(powers.Sum(axis).Unsqueeze(axis))
}

// LogSoftmax returns the logarithm of Softmax, and stays finite where that rounds to zero.
func (t Tensor[T]) LogSoftmax(axis int) Tensor[T] {
	if t.hasShortRows(t.axis("LogSoftmax", axis)) {
		return mapRows("LogSoftmax", t.Dim(-1), ops.LogSoftmax[T]{}, t)
	}
	shifted := t.subtractMax(axis)
	return shifted.Sub(shifted.Exp().Sum(axis).Log().Unsqueeze(axis))
}

// hasShortRows reports whether an axis is the last, and short enough for one kernel call.
func (t Tensor[T]) hasShortRows(axis int) bool {
	return axis == len(t.shape)-1 && t.shape[axis] <= maxRun
}

// subtractMax subtracts the largest element along an axis.
func (t Tensor[T]) subtractMax(axis int) Tensor[T] {
	if len(t.data()) == 0 {
		return t
	}
	return t.Sub(t.Max(axis).Unsqueeze(axis))
}

// ArgMax returns the index of the largest element along an axis, for each index on the other axes in
// row-major order. As in NumPy, it returns the first NaN if there is one, and otherwise the first of a tie.
func (t Tensor[T]) ArgMax(axis int) []int { return t.findExtrema("ArgMax", newMaxReduction[T](), axis) }

// ArgMin is ArgMax for the smallest element.
func (t Tensor[T]) ArgMin(axis int) []int { return t.findExtrema("ArgMin", newMinReduction[T](), axis) }

func (t Tensor[T]) findExtrema(op string, r reduction[T], axis int) []int {
	outer, n, inner := t.dims().around(t.axis(op, axis))
	job := extremumJob[T]{make([]int, outer*inner), t.reduce(op, r, []int{axis}).elements(), t.elements(), n, inner}
	workerpool.Split(outer*inner, ops.RowGrain(2*n), job)
	return job.indices
}

// An extremumJob finds each of the extrema along the middle axis of src, of shape [outer, n, inner].
type extremumJob[T Float] struct {
	indices      []int
	extrema, src []T
	n, inner     int
}

func (j extremumJob[T]) Run(lo, hi int) {
	for i := lo; i < hi; i++ {
		line, extremum, inner, offset := j.src[i/j.inner*j.n*j.inner+i%j.inner:], j.extrema[i], j.inner, 0
		if math.IsNaN(float64(extremum)) {
			for !math.IsNaN(float64(line[offset])) {
				offset += inner
			}
		} else {
			for line[offset] != extremum {
				offset += inner
			}
		}
		j.indices[i] = offset / inner
	}
}
