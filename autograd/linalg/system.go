package linalg

import (
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/autograd/linalg/internal/dense"
	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/tensor"
)

// A system is a batch of square matrices A in a form that is ready to be solved: triangular, or factored.
type system[T tensor.Float] struct {
	a            autograd.Var[T]
	factors      autograd.Var[T]    // a constant: a itself if it is triangular, and otherwise its LU factors
	permutations []int              // of the rows of each matrix's LU factors
	triangle     *TriangularOptions // nil for LU factors
	transposed   bool               // it solves with Aᵀ
}

func (s system[T]) transpose() system[T] {
	s.transposed = !s.transposed
	return s
}

// solveMatrices records x = A⁻¹·b. The gradient of b is h = A⁻ᵀ·g, and that of A is −h·xᵀ.
func (s system[T]) solveMatrices(b autograd.Var[T]) autograd.Var[T] {
	var cachedFor, h autograd.Var[T] // both gradients need h
	value := s.computeSolution(b.View())
	op := ops.Primitive{Name: "Solve", Attributes: struct{ Transpose bool }{s.transposed}, FLOPs: 2 * float64(value.Size()) * float64(b.Dim(-2))}
	if s.triangle != nil {
		op = ops.Primitive{Name: "SolveTriangular", Attributes: TriangularOptions{s.triangle.Upper, s.triangle.UnitDiagonal, s.transposed}, FLOPs: op.FLOPs / 2}
	}
	return autograd.RecordPrimitive(op, value, []autograd.Var[T]{s.a, b, s.factors}, func(g, x autograd.Var[T], i int) autograd.Var[T] {
		if i == 0 || g != cachedFor || h.Freed() {
			cachedFor, h = g, s.transpose().solveMatrices(g)
		}
		if i == 1 {
			cachedFor = autograd.Var[T]{}
			return h
		}
		left, right := h, x
		if s.transposed {
			left, right = x, h
		}
		gradient := multiplyExactly(left, right.Transpose().Neg())
		if s.triangle != nil {
			return maskTriangle(gradient, *s.triangle)
		}
		return gradient
	})
}

func (s system[T]) computeSolution(b tensor.Tensor[T]) tensor.Tensor[T] {
	factors, rightSides := newBatch(s.factors.View()), newBatch(b)
	shape, _ := broadcastShapes(factors.shape, rightSides.shape)
	x := s.a.Tape().Arena().Empty(slices.Concat(shape, tensor.Shape{b.Dim(-2), b.Dim(-1)})...)
	solutions := newBatch(x)
	solutions.forEachMatrix(func(index int) {
		factorIndex := unbroadcastIndex(index, shape, factors.shape)
		rightSide := rightSides.matrix(unbroadcastIndex(index, shape, rightSides.shape))
		s.solveOne(factors, factorIndex, solutions.matrix(index), rightSide)
	})
	return x
}

// solveOne sets x to the solution for the matrix at an index of the batch.
func (s *system[T]) solveOne(factors batch[T], index int, x, b dense.Matrix[T]) {
	if n := factors.rowCount; s.triangle == nil {
		dense.LU[T]{Matrix: factors.matrix(index), Permutation: s.permutations[index*n:][:n]}.Solve(x, b, s.transposed)
		return
	}
	triangle := dense.Triangle[T]{Matrix: factors.matrix(index), Upper: s.triangle.Upper, UnitDiagonal: s.triangle.UnitDiagonal}
	if s.transposed {
		triangle = triangle.Transpose()
	}
	triangle.Solve(x, b)
}

// broadcastShapes returns the shape that both a and b broadcast to, if there is one.
func broadcastShapes(a, b tensor.Shape) (shape tensor.Shape, ok bool) {
	if len(a) < len(b) {
		a, b = b, a
	}
	shape = slices.Clone(a)
	for i, size := range b {
		if axis := len(a) - len(b) + i; size != 1 && shape[axis] == 1 {
			shape[axis] = size
		}
	}
	return shape, b.StretchesTo(shape)
}

// unbroadcastIndex converts a row-major index in shape to one in source, which broadcasts to shape.
func unbroadcastIndex(index int, shape, source tensor.Shape) (sourceIndex int) {
	stride := 1
	for axis, size := range slices.Backward(source) {
		broadcastSize := shape[len(shape)-len(source)+axis]
		sourceIndex += index % broadcastSize % size * stride
		index, stride = index/broadcastSize, stride*size
	}
	return sourceIndex
}

// solveColumns checks b against a, and calls solve with b as a matrix or a batch of them.
func solveColumns[T tensor.Float](op string, a, b autograd.Var[T], solve func(b autograd.Var[T]) autograd.Var[T]) autograd.Var[T] {
	aShape, bShape := a.Shape(), b.Shape()
	isVector := len(bShape) == 1 || bShape.Equal(aShape[:len(aShape)-1])
	if isVector {
		bShape = append(bShape, 1)
	}
	if len(bShape) < 2 || bShape[len(bShape)-2] != a.Dim(-1) {
		panic(tensor.Errorf(op, "row counts differ: a.shape=%v, b.shape=%v", aShape, b.Shape()))
	}
	batchShape := bShape[:len(bShape)-2]
	if _, ok := broadcastShapes(aShape[:len(aShape)-2], batchShape); !ok {
		panic(tensor.Errorf(op, "batch axes do not broadcast: a.shape=%v, b.shape=%v", aShape, b.Shape()))
	}
	switch {
	case isVector:
		return solve(b.Unsqueeze(-1)).Squeeze(-1)
	case len(aShape) == 2 && len(batchShape) > 0: // one solve with every column, so that a's gradient has no batch
		rows := b.Transpose()
		return solve(rows.Reshape(batchShape.Size()*b.Dim(-1), b.Dim(-2)).Transpose()).Transpose().Reshape(rows.Shape()...).Transpose()
	}
	return solve(b)
}
