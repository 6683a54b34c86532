package linalg

import (
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/autograd/linalg/internal/dense"
	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/tensor"
)

// Solve returns the x for which a·x = b, by an LU factorization with partial pivoting. As in PyTorch, b is
// a vector or a batch of them if it has one axis, or a's shape without the last axis. Otherwise it has
// shape [..., n, k], and its batch axes broadcast with a's.
func Solve[T tensor.Float](a, b autograd.Var[T]) (autograd.Var[T], error) {
	s, _, err := factorLU("Solve", a)
	if err != nil {
		return autograd.Var[T]{}, err
	}
	return solveColumns("Solve", a, b, s.solveMatrices), nil
}

// Inverse returns a⁻¹. To multiply by it, Solve is faster and more accurate.
func Inverse[T tensor.Float](a autograd.Var[T]) (autograd.Var[T], error) {
	s, _, err := factorLU("Inverse", a)
	if err != nil {
		return autograd.Var[T]{}, err
	}
	return s.solveMatrices(DiagEmbed(a.Tape().Const(tensor.Ones[T](a.Dim(-1))), 0)), nil
}

// LogDet returns the logarithm of a's determinant, which is NaN if that is negative.
func LogDet[T tensor.Float](a autograd.Var[T]) (autograd.Var[T], error) {
	sign, logAbsDet, err := computeSignedLogDet("LogDet", a)
	if err != nil {
		return autograd.Var[T]{}, err
	}
	return logAbsDet.Add(sign.Log()), nil
}

// SlogDet returns the sign of a's determinant, as a constant, and the logarithm of its magnitude.
func SlogDet[T tensor.Float](a autograd.Var[T]) (sign, logAbsDet autograd.Var[T], err error) {
	return computeSignedLogDet("SlogDet", a)
}

func computeSignedLogDet[T tensor.Float](op string, a autograd.Var[T]) (sign, logAbsDet autograd.Var[T], err error) {
	s, signs, err := factorLU(op, a)
	if err != nil {
		return sign, logAbsDet, err
	}
	factors := newBatch(s.factors.View())
	logarithms := tensor.Zeros[T](factors.shape...)
	logarithmData := logarithms.Data()
	factors.forEachMatrix(func(index int) {
		matrix, sum := factors.matrix(index), 0.0
		for i := range factors.rowCount {
			pivot := float64(matrix.Diagonal(i))
			sum += math.Log(math.Abs(pivot))
			signs[index] *= T(math.Copysign(1, pivot))
		}
		logarithmData[index] = T(sum)
	})
	logAbsDet = autograd.RecordPrimitive(ops.Primitive{Name: "LogAbsDet", FLOPs: float64(2 * len(s.permutations))}, logarithms, []autograd.Var[T]{a, s.factors}, func(g, _ autograd.Var[T], _ int) autograd.Var[T] {
		shape := a.Shape()
		return s.transpose().solveMatrices(DiagEmbed(g.Unsqueeze(-1).BroadcastTo(shape[:len(shape)-1]...), 0)) // g·a⁻ᵀ
	})
	return a.Tape().Const(tensor.New(signs).Reshape(factors.shape...)), logAbsDet, nil
}

// factorLU returns the system of a's LU factors, and the sign of each matrix's row permutation.
func factorLU[T tensor.Float](op string, a autograd.Var[T]) (s system[T], signs []T, err error) {
	requireSquare(op, a)
	factors, n := a.View().Neg(), a.Dim(-1)
	matrices := newBatch(factors)
	permutations, signs := make([]int, matrices.shape.Size()*n), slices.Repeat([]T{1}, matrices.shape.Size())
	err = matrices.checkPivots(op, func(index int) (failedPivot int) {
		signs[index], failedPivot = dense.LU[T]{Matrix: matrices.matrix(index), Permutation: permutations[index*n:][:n]}.Factor()
		return failedPivot
	})
	if err != nil {
		return s, nil, err
	}
	primitive := ops.Primitive{Name: "LU", FLOPs: float64(factors.Size()) * float64(n) * 2 / 3}
	return system[T]{a: a, factors: autograd.RecordPrimitive(primitive, factors, []autograd.Var[T]{a}, nil), permutations: permutations}, signs, nil
}
