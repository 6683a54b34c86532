package linalg

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/autograd/linalg/internal/dense"
	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/tensor"
)

// Cholesky returns the lower triangular L for which a = L·Lᵀ. As in PyTorch, it assumes that a is symmetric:
// it reads only the lower triangle, and its gradient is symmetric.
func Cholesky[T tensor.Float](a autograd.Var[T]) (autograd.Var[T], error) {
	requireSquare("Cholesky", a)
	upper := a.View().Transpose().Neg()
	matrices := newBatch(upper)
	if err := matrices.checkPivots("Cholesky", func(index int) int { return dense.FactorCholesky(matrices.matrix(index)) }); err != nil {
		return autograd.Var[T]{}, err
	}
	op := ops.Primitive{Name: "Cholesky", FLOPs: float64(upper.Size()) * float64(a.Dim(-1)) / 3}
	return autograd.RecordPrimitive(op, upper.Transpose().Tril(0), []autograd.Var[T]{a}, func(g, l autograd.Var[T], _ int) autograd.Var[T] {
		// The gradient is L⁻ᵀ·S·L⁻¹, where S is symmetric and has the lower triangle of Lᵀ·g/2.
		product := multiplyExactly(l.Transpose(), g)
		symmetric := autograd.Mix(0.5, product.Tril(0), 0.5, product.Transpose().Triu(1))
		system := newTriangularSystem(l, TriangularOptions{Transpose: true})
		return system.solveMatrices(system.solveMatrices(symmetric).Transpose())
	}), nil
}

// CholeskySolve returns (l·lᵀ)⁻¹·b for the result l of Cholesky. It takes b as [Solve] does.
func CholeskySolve[T tensor.Float](l, b autograd.Var[T]) (autograd.Var[T], error) {
	const op = "CholeskySolve"
	if err := checkTriangle(op, l, TriangularOptions{}); err != nil {
		return autograd.Var[T]{}, err
	}
	forward, backward := newTriangularSystem(l, TriangularOptions{}), newTriangularSystem(l, TriangularOptions{Transpose: true})
	return solveColumns(op, l, b, func(b autograd.Var[T]) autograd.Var[T] { return backward.solveMatrices(forward.solveMatrices(b)) }), nil
}
