package dense_test

import (
	"fmt"

	"github.com/flowgrad/flowgrad/autograd/linalg/internal/dense"
)

func Example() {
	negated, x := []float64{-1, -2, -4, -4}, make([]float64, 2) // A is [[1 2] [4 4]]
	lu := dense.LU[float64]{Matrix: dense.NewMatrix(negated, 0, 2, 2), Permutation: make([]int, 2)}
	if _, failedPivot := lu.Factor(); failedPivot == dense.NoPivot {
		lu.Solve(dense.NewMatrix(x, 0, 2, 1), dense.NewMatrix([]float64{5, 12}, 0, 2, 1), false)
	}
	fmt.Println(lu.Permutation, x)
	// Output: [1 0] [1 2]
}
