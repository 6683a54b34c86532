package tensor

import (
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/shapes"
	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/internal/stream"
	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// MatMulFlags select a variant of the GEMM, without copying an operand. Combine them with |.
type MatMulFlags uint8

// The flags of a matrix product.
const (
	TransposeA MatMulFlags = 1 << iota // swap the last two axes of the left operand
	TransposeB                         // and of the right one
	Accumulate                         // SetMatMul adds to its destination
)

// MatMul returns the matrix product, like NumPy's @. The last two axes are matrices, any others
// broadcast, and a vector is a row on the left and a column on the right.
func (t Tensor[T]) MatMul(u Tensor[T]) Tensor[T] {
	if min(t.Rank(), u.Rank()) == 0 || t.Dim(-1) != u.Dim(-min(len(u.shape), 2)) {
		fail("MatMul", "inner dimensions differ: a.shape=%v, b.shape=%v", t.shape, u.shape)
	}
	switch {
	case len(u.shape) == 1:
		return t.MatMul(u.Unsqueeze(1)).Squeeze(-1)
	case len(t.shape) == 1:
		return t.Unsqueeze(0).MatMul(u).Squeeze(-2)
	}
	return t.MatMulWith(u, 0)
}

// MatMulWith is MatMul for operands of at least two axes, either of which may be transposed.
func (t Tensor[T]) MatMulWith(u Tensor[T], flags MatMulFlags) Tensor[T] {
	out := resultArena("MatMul", t, u).empty("MatMul", new(shapeBuffer).product(t.shape, u.shape, flags))
	multiply(out, t, u, flags&^Accumulate)
	return out
}

// SetMatMul is MatMulWith into t, which must not share elements with a or b. It allocates nothing.
func (t Tensor[T]) SetMatMul(a, b Tensor[T], flags MatMulFlags) {
	if !new(shapeBuffer).product(a.dims(), b.dims(), flags).Equal(t.dims()) {
		fail("MatMul", "the product of shapes %v and %v does not have shape %v", a.shape, b.shape, t.shape)
	}
	if storage.Overlap(t.data(), a.data()) || storage.Overlap(t.data(), b.data()) {
		fail("MatMul", "the destination overlaps an operand")
	}
	t.incrementVersion()
	multiply(t, a, b, flags)
}

// matrix splits a shape into its batch axes and its matrix as the product sees it.
func (s Shape) matrix(transposed bool) (batch Shape, rows, columns int) {
	if transposed {
		return s[:len(s)-2], s.fromEnd(0), s.fromEnd(1)
	}
	return s[:len(s)-2], s.fromEnd(1), s.fromEnd(0)
}

// product returns the shape of a matrix product.
func (b *shapeBuffer) product(x, y Shape, flags MatMulFlags) Shape {
	if min(len(x), len(y)) < 2 {
		fail("MatMul", "shapes %v and %v are not both matrices", x, y)
	}
	batchX, m, k := x.matrix(flags&TransposeA != 0)
	batchY, depth, n := y.matrix(flags&TransposeB != 0)
	batch, ok := b.broadcast(batchX, batchY)
	if k != depth {
		fail("MatMul", "inner dimensions differ: a.shape=%v, b.shape=%v", x, y)
	}
	if !ok {
		fail("MatMul", "batch axes do not broadcast: a.shape=%v, b.shape=%v", x, y)
	}
	return append(batch, m, n)
}

func multiply[T Float](out, a, b Tensor[T], flags MatMulFlags) {
	if len(out.data()) == 0 {
		return
	}
	batchA, m, k := a.shape.matrix(flags&TransposeA != 0)
	batchB, _, n := b.shape.matrix(flags&TransposeB != 0)
	p := kernel.GEMM[T]{
		M: m, K: k, N: n, C: out.data(), CStride: n, Accumulate: flags&Accumulate != 0,
		Precision: out.arena.precision(),
		A:         kernel.Matrix[T]{Data: a.data(), Stride: a.shape.fromEnd(0), Transposed: flags&TransposeA != 0},
		B:         kernel.Matrix[T]{Data: b.data(), Stride: b.shape.fromEnd(0), Transposed: flags&TransposeB != 0},
	}
	count := len(out.data()) / (m * n)
	if count == 1 || batchB.Size() == 1 && !p.A.Transposed { // a batch of rows is one tall matrix
		p.M *= count
		operands := newOperands(out, a, b, Tensor[T]{})
		ops.LaunchGEMM(&p, &operands)
		return
	}
	job := batchJob[T]{newBroadcastIterator(out.shape[:len(out.shape)-2], batchA, batchB), p}
	operands := []stream.Operand{out.operand(writeRows), a.broadcastOperand(out), b.broadcastOperand(out)}
	if count < 4*workerpool.Workers() && m*n*k > 1<<20 { // each GEMM uses the worker pool instead
		stream.Call(out.rowCount(), count, count*m*n*k/stream.MultiplyAddsPerCost, job, operands...)
	} else {
		stream.Split(out.rowCount(), count, ops.RowGrain(m*n*k/8), job, operands...)
	}
}

// A batchJob repeats a product over broadcast batch axes.
type batchJob[T Float] struct {
	iterator
	first kernel.GEMM[T]
}

func (j batchJob[T]) Run(lo, hi int) {
	j.runs(lo, hi, func(at, n, a, b int) {
		for i := range n {
			p := j.first
			p.A.Data = p.A.Data[(a+i*j.strides[0][0])*p.M*p.K:]
			p.B.Data = p.B.Data[(b+i*j.strides[1][0])*p.K*p.N:]
			p.C = p.C[(at+i)*p.M*p.N:]
			kernels[T]().MatMul(p)
		}
	})
}

// Linear returns t·weightᵀ + bias along t's last axis. The weight has shape [outputs, inputs], as
// in PyTorch. The bias has shape [outputs], or is the zero Tensor.
func (t Tensor[T]) Linear(weight, bias Tensor[T]) Tensor[T] {
	return t.LinearPacked(Packed[T]{weight: weight, precision: resultArena("Linear", t, weight).precision()}, bias)
}

// Packed is the weight of a Linear with a copy laid out for the matmul kernel, which would
// otherwise make one on each call. Goroutines may share it.
type Packed[T Float] struct {
	weight    Tensor[T]
	panels    *kernel.Packed[T]
	precision kernel.Precision
}

// Pack prepares a weight for LinearPacked at one precision. The weight must not change while the
// result is in use.
func Pack[T Float](weight Tensor[T], precision Precision) Packed[T] {
	if weight.Rank() != 2 {
		fail("Pack", "shape %v is not a matrix", weight.shape)
	}
	weight.view().Wait()
	return Packed[T]{weight, kernels[T]().Pack(weight.transposedMatrix(), weight.shape[1], weight.shape[0], kernel.Precision(precision)), kernel.Precision(precision)}
}

func (t Tensor[T]) transposedMatrix() kernel.Matrix[T] {
	return kernel.Matrix[T]{Data: t.data(), Stride: t.shape[1], Transposed: true}
}

// LinearPacked is Linear with a packed weight.
func (t Tensor[T]) LinearPacked(packed Packed[T], bias Tensor[T]) Tensor[T] {
	weight, arena := packed.weight, resultArena("Linear", t, packed.weight)
	shapes.RequireLinear(t.shape, weight.shape)
	outputs, inputs := weight.shape[0], weight.shape[1]
	requireBias("Linear", bias, weight, outputs)
	out := arena.empty("Linear", new(shapeBuffer).with(t.shape, len(t.shape)-1, outputs))
	operands := newOperands(out, t, weight, bias)
	ops.LaunchLinear(&operands, outputs, inputs, packed.precision, packed.panels)
	return out
}
