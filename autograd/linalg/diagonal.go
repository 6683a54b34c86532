package linalg

import (
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// Diagonal returns a diagonal of each matrix as the last axis. Offset 0 is the main one, and 1 the next above.
func Diagonal[T tensor.Float](a autograd.Var[T], offset int) autograd.Var[T] {
	requireRank("Diagonal", a, 2)
	rowCount, columnCount := a.Dim(-2), a.Dim(-1)
	flat := a.Reshape(append(a.Shape()[:a.Rank()-2], rowCount*columnCount)...)
	return flat.Gather(-1, listDiagonalIndices(rowCount, columnCount, offset))
}

// DiagEmbed returns the square matrices that have the last axis of v on a diagonal, and zeros elsewhere.
func DiagEmbed[T tensor.Float](v autograd.Var[T], offset int) autograd.Var[T] {
	const maxSize = 46340 // ⌊√tensor.MaxSize⌋
	requireRank("DiagEmbed", v, 1)
	if limit := maxSize - v.Dim(-1); offset < -limit || offset > limit {
		panic(tensor.Errorf("DiagEmbed", "v.shape=%v and offset=%d give a matrix of more than %d elements", v.Shape(), offset, tensor.MaxSize))
	}
	n := v.Dim(-1) + max(offset, -offset)
	return v.ScatterAdd(-1, listDiagonalIndices(n, n, offset), n*n).Reshape(slices.Concat(v.Shape()[:v.Rank()-1], tensor.Shape{n, n})...)
}

// Diag is DiagEmbed of a vector, or Diagonal of a matrix, at offset 0. For a batch, call one of those.
func Diag[T tensor.Float](x autograd.Var[T]) autograd.Var[T] {
	switch x.Rank() {
	case 1:
		return DiagEmbed(x, 0)
	case 2:
		return Diagonal(x, 0)
	}
	panic(tensor.Errorf("Diag", "shape %v is not a vector or a matrix; for a batch, call DiagEmbed or Diagonal", x.Shape()))
}

// Trace returns the sum of the main diagonal of each matrix.
func Trace[T tensor.Float](a autograd.Var[T]) autograd.Var[T] {
	requireRank("Trace", a, 2)
	return Diagonal(a, 0).Sum(-1)
}

// listDiagonalIndices returns the row-major indices of a diagonal's elements.
func listDiagonalIndices(rowCount, columnCount, offset int) []int {
	offset = min(max(offset, -rowCount), columnCount)
	top, left := max(-offset, 0), max(offset, 0)
	indices := make([]int, min(rowCount-top, columnCount-left))
	for i := range indices {
		indices[i] = (top+i)*columnCount + left + i
	}
	return indices
}

func requireRank[T tensor.Float](op string, x autograd.Var[T], minRank int) {
	if x.Rank() < minRank {
		panic(tensor.Errorf(op, "shape %v has rank %d, expected at least %d", x.Shape(), x.Rank(), minRank))
	}
}
