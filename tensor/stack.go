package tensor

import (
	"slices"

	"github.com/flowgrad/flowgrad/internal/shapes"
)

// Stack joins tensors of one shape along a new axis, which is the given axis of the result.
func Stack[T Float](axis int, parts ...Tensor[T]) Tensor[T] {
	if len(parts) == 0 {
		fail("Stack", "the list of tensors is empty")
	}
	if rank := parts[0].Rank(); axis < -rank-1 || axis > rank {
		fail("Stack", "axis %d is out of range [%d, %d] for shape %v", axis, -rank-1, rank, parts[0].shape)
	}
	raised := make([]Tensor[T], len(parts))
	for i, part := range parts {
		requireSameShape("Stack", parts[0], part)
		raised[i] = part.Unsqueeze(axis)
	}
	return Concat(axis, raised...)
}

// Split is the inverse of Concat: it splits t along an axis into parts of the given sizes.
func (t Tensor[T]) Split(axis int, sizes ...int) []Tensor[T] {
	n, lo := t.dims()[t.axis("Split", axis)], 0
	parts := make([]Tensor[T], 0, len(sizes))
	for _, size := range sizes {
		if size < 0 || size > n-lo {
			break
		}
		parts, lo = append(parts, t.Slice(axis, lo, lo+size)), lo+size
	}
	if len(parts) < len(sizes) || lo < n {
		fail("Split", "sizes %v do not sum to the size of axis %d of shape %v", slices.Clone(sizes), axis, t.shape)
	}
	return parts
}

// Chunk splits t along an axis into the given number of equal parts.
func (t Tensor[T]) Chunk(axis, parts int) []Tensor[T] {
	return t.Split(axis, shapes.Chunks(t.dims(), axis, parts)...)
}
