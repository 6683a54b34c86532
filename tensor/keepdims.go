package tensor

import "github.com/flowgrad/flowgrad/internal/shapes"

// A Reducer has the reductions of a Tensor, but their results keep each reduced axis with size 1.
type Reducer[T Float] struct{ t Tensor[T] }

// KeepDims is PyTorch's keepdim=True. The results of its reductions broadcast with t, so
// t.Sub(t.KeepDims().Mean(1)) centers each row of a matrix.
func (t Tensor[T]) KeepDims() Reducer[T] { return Reducer[T]{t} }

func (r Reducer[T]) restoreAxes(reduced Tensor[T], axes []int) Tensor[T] {
	return reduced.Reshape(shapes.Reduced(r.t.shape, axes)...)
}

// Sum is [Tensor.Sum] with the axes kept.
func (r Reducer[T]) Sum(axes ...int) Tensor[T] { return r.restoreAxes(r.t.Sum(axes...), axes) }

// Mean is [Tensor.Mean] with the axes kept.
func (r Reducer[T]) Mean(axes ...int) Tensor[T] { return r.restoreAxes(r.t.Mean(axes...), axes) }

// Prod is [Tensor.Prod] with the axes kept.
func (r Reducer[T]) Prod(axes ...int) Tensor[T] { return r.restoreAxes(r.t.Prod(axes...), axes) }

// Max is [Tensor.Max] with the axes kept.
func (r Reducer[T]) Max(axes ...int) Tensor[T] { return r.restoreAxes(r.t.Max(axes...), axes) }

// Min is [Tensor.Min] with the axes kept.
func (r Reducer[T]) Min(axes ...int) Tensor[T] { return r.restoreAxes(r.t.Min(axes...), axes) }

// Variance is [Tensor.Variance] with the axes kept.
func (r Reducer[T]) Variance(axes ...int) Tensor[T] {
	return r.restoreAxes(r.t.Variance(axes...), axes)
}

// SampleVariance is [Tensor.SampleVariance] with the axes kept.
func (r Reducer[T]) SampleVariance(axes ...int) Tensor[T] {
	return r.restoreAxes(r.t.SampleVariance(axes...), axes)
}

// Std is [Tensor.Std] with the axes kept.
func (r Reducer[T]) Std(axes ...int) Tensor[T] { return r.restoreAxes(r.t.Std(axes...), axes) }

// LogSumExp is [Tensor.LogSumExp] with the axes kept.
func (r Reducer[T]) LogSumExp(axes ...int) Tensor[T] {
	return r.restoreAxes(r.t.LogSumExp(axes...), axes)
}

// Norm is [Tensor.Norm] with the axes kept.
func (r Reducer[T]) Norm(p T, axes ...int) Tensor[T] {
	return r.restoreAxes(r.t.Norm(p, axes...), axes)
}
