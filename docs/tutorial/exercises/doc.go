// Package exercises has the tutorial's exercises. Replace a function's panic by your answer, and check it with
//
//	go test ./docs/tutorial/exercises -mine -run Chapter1
//
// Without -mine, the same tests check package solutions.
package exercises

import (
	"errors"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

type (
	// Tensor is a float64 tensor.
	Tensor = tensor.Tensor[float64]
	// V is a float64 tensor on a tape.
	V = autograd.Var[float64]
)

// ErrUnwritten is what an exercise panics with until you write it.
var ErrUnwritten = errors.New("not written yet")
