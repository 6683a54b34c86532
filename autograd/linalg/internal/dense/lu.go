package dense

import (
	"math"
	"unsafe"

	"github.com/flowgrad/flowgrad/internal/kernel"
)

// An LU is the factorization with partial pivoting in which row i of L·U is row Permutation[i] of A.
type LU[T kernel.Float] struct {
	Matrix[T]   // U, and below the diagonal L, whose own diagonal is ones
	Permutation []int
}

// Factor overwrites the matrix, which holds −A, with the factors. It returns the sign of the permutation,
// and the index of the first pivot that shows A to be singular.
func (f LU[T]) Factor() (sign T, failedPivot int) {
	for i := range f.Permutation {
		f.Permutation[i] = i
	}
	scratch := kernel.GetScratch[T]((panelWidth + 2) * f.rowCount)
	defer scratch.Release()
	swapCount := f.factorColumns(0, f.rowCount, scratch.Data)
	return T(1 - 2*(swapCount%2)), f.findNegligiblePivot(scratch.Data)
}

const panelWidth = 16 // the columns that are factored without a GEMM

// factorColumns factors columns [lo, hi) from row lo down, and returns the number of row swaps.
func (f *LU[T]) factorColumns(lo, hi int, scratch []T) (swapCount int) {
	if hi-lo <= panelWidth {
		return f.factorPanel(lo, hi, scratch)
	}
	n, middle := f.rowCount, lo+roundUp((hi-lo)/2, panelWidth)
	swapCount = f.factorColumns(lo, middle, scratch)
	coupling := f.slice(lo, middle, middle, hi)
	Triangle[T]{Matrix: f.slice(lo, middle, lo, middle), UnitDiagonal: true}.solveNegated(coupling)
	f.slice(middle, n, middle, hi).addProduct(f.slice(middle, n, lo, middle), coupling)
	return swapCount + f.factorColumns(middle, hi, scratch)
}

// factorPanel is Gaussian elimination on a transposed copy of the columns, in which each is contiguous.
func (f *LU[T]) factorPanel(lo, hi int, scratch []T) (swapCount int) {
	k, panel := kernel.For[T](), f.slice(lo, f.rowCount, lo, hi)
	spare, columns := scratch[:f.rowCount], NewMatrix(scratch[f.rowCount:], 0, panel.columnCount, panel.rowCount)
	k.Transpose(columns.data, columns.stride, panel.data, panel.stride, panel.rowCount, panel.columnCount)
	k.Affine(columns.data, columns.data, -1, 0)
	for j := range columns.rowCount {
		column := columns.row(j)
		if i := j + findLargestMagnitude(column[j:]); i != j {
			for offset := 0; offset < len(columns.data); offset += columns.stride {
				columns.data[offset+i], columns.data[offset+j] = columns.data[offset+j], columns.data[offset+i]
			}
			f.swapRows(lo+i, lo+j, spare)
			swapCount++
		}
		if multipliers := column[j+1:]; column[j] != 0 {
			k.Fill(spare[:len(multipliers)], column[j])
			k.Div(multipliers, multipliers, spare)
			for next := j + 1; next < columns.rowCount; next++ {
				other := columns.row(next)
				k.Mix(other[j+1:], multipliers, other[j+1:], -other[j], 1, 0)
			}
		}
	}
	k.Transpose(panel.data, panel.stride, columns.data, columns.stride, columns.rowCount, columns.columnCount)
	return swapCount
}

func findLargestMagnitude[T kernel.Float](x []T) (index int) {
	largest := T(0)
	for i, value := range x {
		if value > largest || value < -largest {
			index, largest = i, max(value, -value)
		}
	}
	return index
}

func (f *LU[T]) swapRows(i, j int, spare []T) {
	copy(spare, f.row(i))
	copy(f.row(i), f.row(j))
	copy(f.row(j), spare)
	f.Permutation[i], f.Permutation[j] = f.Permutation[j], f.Permutation[i]
}

// findNegligiblePivot returns the first i whose pivot is zero, or is within the rounding error of the
// terms Σₖ |Lᵢₖ·Uₖᵢ| that were subtracted from it. Elimination rarely gives a singular matrix an exact zero.
func (f *LU[T]) findNegligiblePivot(scratch []T) int {
	k, n := kernel.For[T](), f.rowCount
	tolerance := 0x1p-51 * float64(n) // 2n·ε
	if unsafe.Sizeof(T(0)) == 4 {     // 2ε, because 2n·ε would reject a few percent of large random matrices
		tolerance = 0x1p-22
	}
	bounds, magnitudes := scratch[:n], scratch[n:2*n] // Σₖ |Uₖᵢ| bounds the terms, since |Lᵢₖ| ≤ 1
	clear(bounds)
	for i := range n {
		pivot, terms := math.Abs(float64(f.Diagonal(i))), 0.0
		if pivot < tolerance*float64(bounds[i]) {
			for j, l := range f.row(i)[:i] {
				terms += math.Abs(float64(l) * float64(f.row(j)[i]))
			}
		}
		if pivot == 0 || pivot < tolerance*terms {
			return i
		}
		k.Abs(magnitudes[i:], f.row(i)[i:])
		k.Add(bounds[i:], bounds[i:], magnitudes[i:])
	}
	return NoPivot
}

// Solve sets x to A⁻¹·b, or to A⁻ᵀ·b if transposed.
func (f LU[T]) Solve(x, b Matrix[T], transposed bool) {
	lower, upper := Triangle[T]{Matrix: f.Matrix, UnitDiagonal: true}, Triangle[T]{Matrix: f.Matrix, Upper: true}
	job := solveJob[T]{x: x, b: b, scale: 1} // the two substitutions' negations cancel
	if transposed {
		job.first, job.second, job.xRows = upper.Transpose(), lower.Transpose(), f.Permutation
	} else {
		job.first, job.second, job.bRows = lower, upper, f.Permutation
	}
	job.launch()
}
