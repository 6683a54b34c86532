// Package solutions has an answer to each of the tutorial's exercises, under the same name.
package solutions

import "github.com/flowgrad/flowgrad/docs/tutorial/exercises"

type (
	// Tensor is a float64 tensor.
	Tensor = exercises.Tensor
	// V is a float64 tensor on a tape.
	V = exercises.V
)
