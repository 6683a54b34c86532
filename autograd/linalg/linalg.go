// Package linalg is differentiable linear algebra on [autograd.Var]s, with the semantics of torch.linalg.
//
// A matrix is the last two axes of a Var, and any other axes are a batch. Every function has derivatives of
// any order. An invalid shape panics with a *tensor.Error, as in any operation. A matrix that is singular or
// not positive definite depends on the data, and so gives a [*PivotError].
package linalg

import (
	"fmt"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/autograd/linalg/internal/dense"
	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/internal/workerpool"
	"github.com/flowgrad/flowgrad/tensor"
)

// A PivotError reports the first matrix of a batch that is singular or, for Cholesky, not positive definite.
type PivotError struct {
	Op         string
	BatchIndex []int   // of the matrix; empty if there are no batch axes
	Pivot      int     // the index on the diagonal, from 0
	Value      float64 // of the pivot
}

func (e *PivotError) Error() string {
	matrix, problem := "the matrix", "singular"
	if len(e.BatchIndex) > 0 {
		matrix = fmt.Sprint("the matrix at batch index ", e.BatchIndex)
	}
	if e.Op == "Cholesky" {
		problem = "not positive definite"
	} else if e.Value != 0 {
		problem = "singular to working precision"
	}
	return fmt.Sprintf("%s: %s is %s: pivot %d is %.6g", e.Op, matrix, problem, e.Pivot, e.Value)
}

// A batch is the elements of a tensor as matrices.
type batch[T tensor.Float] struct {
	data                  []T
	shape                 tensor.Shape // of the batch axes
	rowCount, columnCount int
}

// newBatch waits for any deferred kernels on t. Unlike Data, it does not expose a parameter's elements.
func newBatch[T tensor.Float](t tensor.Tensor[T]) batch[T] {
	shape, view := t.Shape(), storage.Of[storage.View[T]](t)
	view.Wait()
	return batch[T]{view.Data, shape[:len(shape)-2], t.Dim(-2), t.Dim(-1)}
}

func (b batch[T]) matrix(index int) dense.Matrix[T] {
	return dense.NewMatrix(b.data, index, b.rowCount, b.columnCount)
}

// forEachMatrix calls visit with the index of each matrix, unless they are empty. It divides the batch
// among the workers, except for a few large matrices, whose GEMMs use the workers instead.
func (b batch[T]) forEachMatrix(visit func(index int)) {
	if len(b.data) == 0 {
		return
	}
	const grainCost = 1 << 16 // multiply-adds; each element also costs about 16 in overhead
	count, cost := b.shape.Size(), float64(b.rowCount+16)*float64(b.rowCount*b.columnCount)
	job := workerpool.Func(func(lo, hi int) {
		for index := lo; index < hi; index++ {
			visit(index)
		}
	})
	if cost > 64*grainCost && count < 2*workerpool.Workers() {
		job.Run(0, count)
	} else {
		workerpool.Split(count, 1+int(grainCost/cost), job)
	}
}

// checkPivots calls findFailedPivot on each matrix, and returns a *PivotError for the first that has one.
func (b batch[T]) checkPivots(op string, findFailedPivot func(index int) int) error {
	pivots := slices.Repeat([]int{dense.NoPivot}, min(b.shape.Size(), len(b.data)))
	b.forEachMatrix(func(index int) { pivots[index] = findFailedPivot(index) })
	index := slices.IndexFunc(pivots, func(pivot int) bool { return pivot != dense.NoPivot })
	if index < 0 {
		return nil
	}
	matrix := b.matrix(index)
	err := &PivotError{Op: op, BatchIndex: make([]int, len(b.shape)), Pivot: pivots[index], Value: float64(matrix.Diagonal(pivots[index]))}
	for axis, size := range slices.Backward(b.shape) {
		err.BatchIndex[axis], index = index%size, index/size
	}
	return err
}

func requireSquare[T tensor.Float](op string, a autograd.Var[T]) {
	if a.Rank() < 2 || a.Dim(-1) != a.Dim(-2) {
		panic(tensor.Errorf(op, "a.shape=%v is not a square matrix or a batch of them", a.Shape()))
	}
}

// multiplyExactly is MatMul at F32, whatever the tape's precision. A solve would amplify a quantization error
// by the condition number.
func multiplyExactly[T tensor.Float](a, b autograd.Var[T]) autograd.Var[T] {
	tape := a.Tape()
	defer tape.SetPrecision(tape.Arena().Precision)
	tape.SetPrecision(tensor.F32)
	return a.MatMul(b)
}
