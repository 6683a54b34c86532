package linalg

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/autograd/linalg/internal/dense"
	"github.com/flowgrad/flowgrad/tensor"
)

// TriangularOptions describe the system of SolveTriangular. The zero value solves with the lower triangle.
type TriangularOptions struct {
	Upper        bool // read the upper triangle of a
	UnitDiagonal bool // take its diagonal to be ones
	Transpose    bool // solve with the transpose of that triangle
}

// SolveTriangular returns the x for which A·x = b, where A is a triangle of a. It reads no other element
// of a, and takes b as [Solve] does.
func SolveTriangular[T tensor.Float](a, b autograd.Var[T], options TriangularOptions) (autograd.Var[T], error) {
	const op = "SolveTriangular"
	if err := checkTriangle(op, a, options); err != nil {
		return autograd.Var[T]{}, err
	}
	return solveColumns(op, a, b, newTriangularSystem(a, options).solveMatrices), nil
}

// checkTriangle returns a *PivotError for a zero on the diagonal.
func checkTriangle[T tensor.Float](op string, a autograd.Var[T], options TriangularOptions) error {
	if requireSquare(op, a); options.UnitDiagonal {
		return nil
	}
	matrices := newBatch(a.View())
	return matrices.checkPivots(op, func(index int) int {
		matrix := matrices.matrix(index)
		for i := range matrices.rowCount {
			if matrix.Diagonal(i) == 0 {
				return i
			}
		}
		return dense.NoPivot
	})
}

func newTriangularSystem[T tensor.Float](a autograd.Var[T], options TriangularOptions) system[T] {
	return system[T]{a: a, factors: a.StopGradient(), triangle: &options, transposed: options.Transpose}
}

// maskTriangle zeroes the elements that a triangular system does not read.
func maskTriangle[T tensor.Float](a autograd.Var[T], options TriangularOptions) autograd.Var[T] {
	offset := 0
	if options.UnitDiagonal {
		offset = 1
	}
	if options.Upper {
		return a.Triu(offset)
	}
	return a.Tril(-offset)
}
