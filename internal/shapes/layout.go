package shapes

import "slices"

// SwapAxes returns the permutation of a shape's axes that exchanges two of them.
func SwapAxes(shape []int, first, second int) []int {
	axes := make([]int, len(shape))
	for axis := range axes {
		axes[axis] = axis
	}
	first, second = Axis("SwapAxes", shape, first), Axis("SwapAxes", shape, second)
	axes[first], axes[second] = second, first
	return axes
}

// Flatten returns a shape with the axes from first to last inclusive merged.
func Flatten(shape []int, first, last int) []int {
	lo, hi := Axis("Flatten", shape, first), Axis("Flatten", shape, last)+1
	if lo >= hi {
		panic(Errorf("Flatten", "first=%d is after last=%d in shape %v", first, last, slices.Clone(shape)))
	}
	return slices.Concat(shape[:lo], []int{Size("Flatten", shape[lo:hi])}, shape[hi:])
}

// Index resolves an index along an axis, which counts from the end if it is negative.
func Index(op string, shape []int, axis, index int) int {
	size := shape[Axis(op, shape, axis)]
	if index < -size || index >= size {
		panic(Errorf(op, "index %d is out of range [%d, %d] for axis %d of shape %v", index, -size, size-1, axis, slices.Clone(shape)))
	}
	return (index + size) % size
}

// Tile returns the sizes of the axes before an axis and of the rest, and the shape with that axis count times as long.
func Tile(shape []int, axis, count int) (outer, rest int, tiled []int) {
	axis, tiled = Axis("Tile", shape, axis), slices.Clone(shape)
	outer, rest = Size("Tile", shape[:axis]), Size("Tile", shape[axis:])
	if count < 0 || count > MaxSize/max(outer*rest, shape[axis], 1) {
		panic(Errorf("Tile", "count=%d is negative, or gives shape %v more than %d elements", count, tiled, MaxSize))
	}
	tiled[axis] *= count
	return outer, rest, tiled
}
