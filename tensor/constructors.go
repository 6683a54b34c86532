package tensor

import (
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/internal/shapes"
)

// allocateZeros is Zeros without the request for huge pages, which takes longer than these constructors do.
func allocateZeros[T Float](op string, shape Shape) Tensor[T] {
	return onHeap(make([]T, shapes.Size(op, shape)), slices.Clone(shape))
}

// Ones returns a tensor of ones. With no shape it is a scalar.
func Ones[T Float](shape ...int) Tensor[T] {
	t := allocateZeros[T]("Ones", shape)
	t.fill(1)
	return t
}

// Arange returns the vector start, start + step, …, which ends before stop. As in PyTorch and NumPy, it
// has ⌈(stop − start)/step⌉ elements, computed in float64. For a step that is not an integer, prefer Linspace.
func Arange[T Float](start, stop, step float64) Tensor[T] {
	count := math.Ceil((stop - start) / step)
	if !(count <= MaxSize) || math.IsInf(step, 0) || (stop-start)/step < 0 {
		fail("Arange", "step=%v does not lead from start=%v to stop=%v within %d elements", step, start, stop, MaxSize)
	}
	t := allocateZeros[T]("Arange", Shape{int(count)})
	data, scalarCount := t.data(), int(count)
	if start == math.Floor(start) && step == math.Floor(step) && math.Abs(start)+math.Abs(count*step) <= 1<<24 {
		scalarCount = min(scalarCount, 256) // sums of such integers are exact, so the rest are shifted copies
	}
	for i := range scalarCount {
		data[i] = T(start + float64(i)*step)
	}
	for lo := scalarCount; lo < len(data); lo += scalarCount {
		kernels[T]().Affine(data[lo:min(lo+scalarCount, len(data))], data, 1, T(float64(lo)*step))
	}
	return t
}

// OneHot returns the matrix of shape [len(labels), classCount] that has a 1 in column labels[i] of row i.
func OneHot[T Float](labels []int, classCount int) Tensor[T] {
	t := allocateZeros[T]("OneHot", Shape{len(labels), classCount})
	for i, label := range labels {
		if label < 0 || label >= classCount {
			fail("OneHot", "labels[%d]=%d is out of range [0, %d)", i, label, classCount)
		}
		t.data()[i*classCount+label] = 1
	}
	return t
}
