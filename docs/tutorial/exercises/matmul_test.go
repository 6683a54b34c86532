package exercises_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/docs/tutorial/exercises"
	"github.com/flowgrad/flowgrad/docs/tutorial/solutions"
	"github.com/flowgrad/flowgrad/tensor"
)

func TestChapter6(t *testing.T) {
	checkExercise(t, exercises.Pack, solutions.Pack, func(t *testing.T, pack func([]float32, int, int, int) []float32) {
		b := []float32{1, 2, 3, 4, 5, 6}
		for i, expected := range [][]float32{{1, 4, 2, 5, 3, 6}, {1, 2, 4, 5, 3, 0, 6, 0}, b, {1, 2, 3, 0, 4, 5, 6, 0}} {
			if actual := pack(slices.Clone(b), 2, 3, i+1); !slices.Equal(actual, expected) {
				t.Fatalf("[[1 2 3] [4 5 6]] in panels of width %d is %v, expected %v", i+1, actual, expected)
			}
		}
	})
	checkExercise(t, exercises.MultiplyPacked, solutions.MultiplyPacked, func(t *testing.T, multiply func(a, panels []float32, rows, depth, columns int) []float32) {
		rng := tensor.NewRNG(1)
		for _, columns := range []int{4, 8, 1, 11} {
			a, b := tensor.Normal[float32](rng, 3, 5), tensor.Normal[float32](rng, 5, columns)
			actual := multiply(a.Data(), solutions.Pack(b.Data(), 5, columns, 4), 3, 5, columns)
			expectClose(t, fmt.Sprintf("the product of 3×5 and 5×%d", columns), tensor.New(actual), a.MatMul(b).Reshape(-1))
		}
	})
}
