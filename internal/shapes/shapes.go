// Package shapes checks and resolves the sizes, axes and bounds that callers give to operations.
// A function that takes the name of an operation panics on its behalf, with an *Error.
package shapes

import (
	"fmt"
	"math"
	"slices"
)

// Limits on a shape.
const (
	MaxRank = 8
	MaxSize = math.MaxInt32
)

// An Error is the value that a misused operation panics with.
type Error struct {
	Op      string
	Problem string
}

func (e *Error) Error() string { return e.Op + ": " + e.Problem }

// Errorf returns an Error.
func Errorf(op, format string, args ...any) *Error { return &Error{op, fmt.Sprintf(format, args...)} }

// Size returns the number of elements of a shape that is within the limits.
func Size(op string, shape []int) int {
	if len(shape) > MaxRank {
		panic(Errorf(op, "shape %v has more than %d axes", slices.Clone(shape), MaxRank))
	}
	size, span := 1, 1 // as in NumPy, an empty axis does not excuse the others
	for _, n := range shape {
		if n < 0 {
			panic(Errorf(op, "shape %v has a negative size", slices.Clone(shape)))
		}
		if n > MaxSize || int64(span)*int64(n) > MaxSize {
			panic(Errorf(op, "shape %v exceeds the limit of %d elements", slices.Clone(shape), MaxSize))
		}
		size, span = size*n, span*max(n, 1)
	}
	return size
}

// Axis resolves an axis, which counts from the end if it is negative.
func Axis(op string, shape []int, axis int) int {
	if axis < -len(shape) || axis >= len(shape) {
		panic(Errorf(op, "axis %d is out of range [%d, %d] for shape %v", axis, -len(shape), len(shape)-1, slices.Clone(shape)))
	}
	if axis < 0 {
		return axis + len(shape)
	}
	return axis
}

// AxisSet marks the given axes, or all if none is given.
func AxisSet(op string, shape, axes []int) (set [MaxRank]bool) {
	for axis := range shape {
		set[axis] = len(axes) == 0
	}
	for _, axis := range axes {
		if set[Axis(op, shape, axis)] {
			panic(Errorf(op, "axis %d of shape %v is repeated", axis, slices.Clone(shape)))
		}
		set[Axis(op, shape, axis)] = true
	}
	return set
}

// Reduced returns a shape with size 1 along the axes of an AxisSet.
func Reduced(shape, axes []int) []int {
	reduced, kept := AxisSet("Reduced", shape, axes), slices.Clone(shape)
	for axis := range kept {
		if reduced[axis] {
			kept[axis] = 1
		}
	}
	return kept
}

// BesselFactor returns n/(n − 1), where n is the number of elements in a reduction along the axes of an AxisSet.
func BesselFactor(shape, axes []int) float64 {
	count := 1.0
	for axis, isReduced := range AxisSet("SampleVariance", shape, axes) {
		if isReduced {
			count *= float64(shape[axis])
		}
	}
	return count / (count - 1)
}

// Bounds resolves the bounds of a slice of an axis of size n, as NumPy does, so that 0 ≤ lo ≤ hi ≤ n.
func Bounds(n, lo, hi int) (int, int) {
	resolve := func(i int) int {
		if i < 0 {
			i += n
		}
		return min(max(i, 0), n)
	}
	return resolve(lo), max(resolve(lo), resolve(hi))
}

// Chunks returns the sizes of so many equal parts of an axis.
func Chunks(shape []int, axis, parts int) []int {
	const mostEmpty = 1 << 16 // parts of an empty axis, which any number divides
	n := shape[Axis("Chunk", shape, axis)]
	if parts < 1 || n%parts != 0 || parts > max(n, mostEmpty) {
		panic(Errorf("Chunk", "axis %d of shape %v does not divide into %d equal parts", axis, slices.Clone(shape), parts))
	}
	return slices.Repeat([]int{n / parts}, parts)
}

// RequireLinear panics unless the weight has shape [outputs, inputs], for an input whose last axis is inputs.
func RequireLinear(input, weight []int) {
	if len(weight) != 2 || len(input) == 0 || input[len(input)-1] != weight[1] {
		panic(Errorf("Linear", "input of shape %v does not match weight of shape %v", slices.Clone(input), slices.Clone(weight)))
	}
}

// RequireBias panics unless the bias has shape [outputs].
func RequireBias(op string, bias, weight []int, outputs int) {
	if len(bias) != 1 || bias[0] != outputs {
		panic(Errorf(op, "bias of shape %v does not match weight of shape %v", slices.Clone(bias), slices.Clone(weight)))
	}
}
