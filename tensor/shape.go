package tensor

import (
	"slices"

	"github.com/flowgrad/flowgrad/internal/shapes"
)

// Limits on a shape. They are checked before anything is allocated.
const (
	MaxRank = shapes.MaxRank // axes: 8
	MaxSize = shapes.MaxSize // elements, in all and along one axis: 2³¹ − 1
)

// An Error is the value that a misused operation panics with. Its fields are the strings Op and Problem.
type Error = shapes.Error

// Errorf returns an Error, for operations defined outside this package.
func Errorf(op, format string, args ...any) *Error { return shapes.Errorf(op, format, args...) }

func fail(op, format string, args ...any) { panic(Errorf(op, format, args...)) }

// A Shape lists the size of each axis. A scalar has none.
type Shape []int

// Size returns the number of elements.
func (s Shape) Size() int {
	size := 1
	for _, n := range s {
		size *= n
	}
	return size
}

// Equal reports whether two shapes are the same.
func (s Shape) Equal(other Shape) bool { return slices.Equal(s, other) }

// index resolves a position along an axis, which counts from the end if it is negative.
func (s Shape) index(op string, axis, i int) int {
	if i < -s[axis] || i >= s[axis] {
		fail(op, "index %d is out of range for axis %d of shape %v", i, axis, s)
	}
	if i < 0 {
		return i + s[axis]
	}
	return i
}

// around returns the sizes of everything before an axis, of the axis, and of everything after it.
func (s Shape) around(axis int) (outer, n, inner int) {
	return s[:axis].Size(), s[axis], s[axis+1:].Size()
}

// fromEnd returns the size of the i-th axis from the end, or 1 beyond the first, as broadcasting sees it.
func (s Shape) fromEnd(i int) int {
	if i >= len(s) {
		return 1
	}
	return s[len(s)-1-i]
}

// A shapeBuffer is room to build a Shape on the stack.
type shapeBuffer [MaxRank]int

// with returns s with another size along one axis.
func (b *shapeBuffer) with(s Shape, axis, n int) Shape {
	changed := append(b[:0], s...)
	changed[axis] = n
	return changed
}

// broadcast returns the shape that both x and y broadcast to, if there is one.
func (b *shapeBuffer) broadcast(x, y Shape) (s Shape, ok bool) {
	s = b[:max(len(x), len(y))]
	for i := range s {
		m, n := x.fromEnd(i), y.fromEnd(i)
		if m != n && m != 1 && n != 1 {
			return nil, false
		}
		if m == 1 {
			m = n
		}
		s[len(s)-1-i] = m
	}
	return s, true
}

// StretchesTo reports whether s broadcasts to exactly target.
func (s Shape) StretchesTo(target Shape) bool {
	for i := range s {
		if n := s.fromEnd(i); n != 1 && n != target.fromEnd(i) {
			return false
		}
	}
	return len(s) <= len(target)
}

func requireSameShape[T Float](op string, a, b Tensor[T]) {
	if !a.SameShape(b) {
		fail(op, "shapes %v and %v differ", a.shape, b.shape)
	}
}
