package nn

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// LeakyReLU returns the layer of [autograd.Var.LeakyReLU].
func LeakyReLU[T tensor.Float](slope T) RowFunc[T] {
	return func(x autograd.Var[T]) autograd.Var[T] { return x.LeakyReLU(slope) }
}

// ELU returns the layer of [autograd.Var.ELU].
func ELU[T tensor.Float](alpha T) RowFunc[T] {
	return func(x autograd.Var[T]) autograd.Var[T] { return x.ELU(alpha) }
}
