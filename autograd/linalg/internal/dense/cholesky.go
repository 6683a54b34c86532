package dense

import (
	"math"

	"github.com/flowgrad/flowgrad/internal/kernel"
)

// NoPivot is the index that a factorization returns if every pivot is valid.
const NoPivot = -1

// FactorCholesky overwrites the upper triangle of m, which holds −A, with the U for which A = Uᵀ·U.
// It leaves arbitrary values below the diagonal. It stops at the first pivot that is not positive, leaves
// that on the diagonal, and returns its index.
func FactorCholesky[T kernel.Float](m Matrix[T]) (failedPivot int) {
	const unblockedSize = 16
	n := m.rowCount
	if n <= unblockedSize {
		return factorCholeskyRows(m)
	}
	half := roundUp(n/2, unblockedSize)
	leading, coupling, trailing := m.slice(0, half, 0, half), m.slice(0, half, half, n), m.slice(half, n, half, n)
	if failedPivot = FactorCholesky(leading); failedPivot != NoPivot {
		return failedPivot
	}
	Triangle[T]{Matrix: leading, Upper: true}.Transpose().solveNegated(coupling)
	addGramMatrix(trailing, coupling)
	if failedPivot = FactorCholesky(trailing); failedPivot != NoPivot {
		return half + failedPivot
	}
	return NoPivot
}

func factorCholeskyRows[T kernel.Float](m Matrix[T]) (failedPivot int) {
	for i := range m.rowCount {
		row := m.row(i)[i:]
		for k := range i {
			above := m.row(k)[i:][:len(row)]
			for j, u := range above {
				row[j] += above[0] * u
			}
		}
		if row[0] = 0 - row[0]; !(row[0] > 0) {
			return i
		}
		row[0] = T(math.Sqrt(float64(row[0])))
		for j := 1; j < len(row); j++ {
			row[j] /= -row[0]
		}
	}
	return NoPivot
}

// addGramMatrix adds uᵀ·u to the upper triangle of m, and to some elements below it.
func addGramMatrix[T kernel.Float](m, u Matrix[T]) {
	const fullSize = 128 // up to which one GEMM is faster than skipping the lower triangle
	n := m.rowCount
	if n <= fullSize {
		m.addProduct(u.transpose(), u)
		return
	}
	half := roundUp(n/2, 16)
	left, right := u.slice(0, u.rowCount, 0, half), u.slice(0, u.rowCount, half, n)
	addGramMatrix(m.slice(0, half, 0, half), left)
	m.slice(0, half, half, n).addProduct(left.transpose(), right)
	addGramMatrix(m.slice(half, n, half, n), right)
}
