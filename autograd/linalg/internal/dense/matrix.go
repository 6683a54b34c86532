// Package dense factors and solves one row-major matrix at a time.
//
// Each algorithm recurses on the halves of its matrix, so nearly all of its arithmetic is in GEMMs. The
// algorithms subtract products, but the GEMM only adds them. So they hold the part that remains to be
// factored or solved negated. The blocks depend on the sizes alone, so results have the same bits for any
// number of workers.
package dense

import "github.com/flowgrad/flowgrad/internal/kernel"

// A Matrix is a view of row-major elements, or of their transpose.
type Matrix[T kernel.Float] struct {
	data                          []T
	rowCount, columnCount, stride int
	transposed                    bool
}

// NewMatrix returns the matrix at an index of a contiguous batch.
func NewMatrix[T kernel.Float](batch []T, index, rowCount, columnCount int) Matrix[T] {
	size := rowCount * columnCount
	return Matrix[T]{data: batch[index*size:][:size], rowCount: rowCount, columnCount: columnCount, stride: columnCount}
}

func (m Matrix[T]) transpose() Matrix[T] {
	m.rowCount, m.columnCount, m.transposed = m.columnCount, m.rowCount, !m.transposed
	return m
}

// steps returns the distances in data to the next row and to the next column.
func (m *Matrix[T]) steps() (rowStep, columnStep int) {
	if m.transposed {
		return 1, m.stride
	}
	return m.stride, 1
}

// slice returns rows [top, bottom) of columns [left, right), which must not be empty.
func (m Matrix[T]) slice(top, bottom, left, right int) Matrix[T] {
	rowStep, columnStep := m.steps()
	m.data, m.rowCount, m.columnCount = m.data[top*rowStep+left*columnStep:], bottom-top, right-left
	return m
}

func (m Matrix[T]) sliceRows(top, bottom int) Matrix[T] {
	return m.slice(top, bottom, 0, m.columnCount)
}

// row returns row i of a matrix that is not transposed.
func (m *Matrix[T]) row(i int) []T { return m.data[i*m.stride:][:m.columnCount] }

// Diagonal returns element (i, i).
func (m *Matrix[T]) Diagonal(i int) T { return m.data[i*m.stride+i] }

// addProduct adds a·b to m, which is not transposed.
func (m Matrix[T]) addProduct(a, b Matrix[T]) {
	kernel.For[T]().MatMul(kernel.GEMM[T]{
		M: m.rowCount, K: a.columnCount, N: m.columnCount, C: m.data, CStride: m.stride, Accumulate: true,
		A: kernel.Matrix[T]{Data: a.data, Stride: a.stride, Transposed: a.transposed},
		B: kernel.Matrix[T]{Data: b.data, Stride: b.stride, Transposed: b.transposed},
	})
}

// roundUp returns the least multiple of unit that is at least n.
func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }
