package autograd

import "github.com/flowgrad/flowgrad/tensor"

// A Reducer has the reductions of a Var, but their results keep each reduced axis with size 1.
type Reducer[T tensor.Float] struct{ x Var[T] }

// KeepDims is PyTorch's keepdim=True. The results of its reductions broadcast with x, so
// x.Sub(x.KeepDims().Mean(1)) centers each row of a matrix.
func (x Var[T]) KeepDims() Reducer[T] { return Reducer[T]{x} }

func (r Reducer[T]) restoreAxes(reduced Var[T], axes []int) Var[T] {
	return reduced.Reshape(r.x.keepDimsShape(axes)...)
}

// Sum is [Var.Sum] with the axes kept.
func (r Reducer[T]) Sum(axes ...int) Var[T] { return r.restoreAxes(r.x.Sum(axes...), axes) }

// Mean is [Var.Mean] with the axes kept.
func (r Reducer[T]) Mean(axes ...int) Var[T] { return r.restoreAxes(r.x.Mean(axes...), axes) }

// Prod is [Var.Prod] with the axes kept.
func (r Reducer[T]) Prod(axes ...int) Var[T] { return r.restoreAxes(r.x.Prod(axes...), axes) }

// Max is [Var.Max] with the axes kept.
func (r Reducer[T]) Max(axes ...int) Var[T] { return r.restoreAxes(r.x.Max(axes...), axes) }

// Min is [Var.Min] with the axes kept.
func (r Reducer[T]) Min(axes ...int) Var[T] { return r.restoreAxes(r.x.Min(axes...), axes) }

// Variance is [Var.Variance] with the axes kept.
func (r Reducer[T]) Variance(axes ...int) Var[T] { return r.restoreAxes(r.x.Variance(axes...), axes) }

// SampleVariance is [Var.SampleVariance] with the axes kept.
func (r Reducer[T]) SampleVariance(axes ...int) Var[T] {
	return r.restoreAxes(r.x.SampleVariance(axes...), axes)
}

// Std is [Var.Std] with the axes kept.
func (r Reducer[T]) Std(axes ...int) Var[T] { return r.restoreAxes(r.x.Std(axes...), axes) }

// LogSumExp is [Var.LogSumExp] with the axes kept.
func (r Reducer[T]) LogSumExp(axes ...int) Var[T] { return r.restoreAxes(r.x.LogSumExp(axes...), axes) }

// Norm is [Var.Norm] with the axes kept.
func (r Reducer[T]) Norm(p T, axes ...int) Var[T] { return r.restoreAxes(r.x.Norm(p, axes...), axes) }
