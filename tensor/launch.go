package tensor

import (
	"cmp"

	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/internal/stream"
	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// An operation checks shapes, allocates its result and launches a kernel. While the result's arena is
// recording a parallel batch, the kernel is deferred, so it must declare how it accesses each operand.
// Code outside a kernel reads elements with Tensor.elements, which waits for deferred kernels.

const (
	readRows  = stream.ReadRows
	readAll   = stream.ReadAll
	writeRows = stream.WriteRows
	writeAll  = stream.WriteAll
)

// operand declares a kernel's access to t, which may be the zero Tensor.
func (t Tensor[T]) operand(mode stream.Mode) stream.Operand {
	return t.optionalView().Operand(mode)
}

// optionalView returns nil for the zero Tensor.
func (t Tensor[T]) optionalView() *storage.View[T] {
	if t.IsZero() {
		return nil
	}
	return t.view()
}

// broadcastOperand declares a read of t broadcast to the shape of out.
func (t Tensor[T]) broadcastOperand(out Tensor[T]) stream.Operand {
	if len(t.shape) == len(out.shape) && t.rowCount() == out.rowCount() {
		return t.operand(readRows)
	}
	return t.operand(readAll)
}

// rowCount returns the size of the first axis, or 1 for a scalar.
func (t Tensor[T]) rowCount() int { return t.shape[:min(len(t.shape), 1)].Size() }

// recording reports whether kernels whose results are in a, which may be nil, can be deferred.
func (a *Arena[T]) recording() bool { return a != nil && a.pool().Stream != nil }

// newOperands returns the operands of a GEMM or a convolution. The bias may be the zero Tensor.
func newOperands[T Float](out, input, weight, bias Tensor[T]) ops.Operands[T] {
	operands := ops.Operands[T]{Out: out.view(), Input: input.view(), Weight: weight.view(), Bias: bias.optionalView()}
	if out.arena != nil {
		operands.Pool = out.arena.pool()
	}
	return operands
}

// mapRows launches a kernel along the last axis of inputs whose other axes agree.
func mapRows[T Float, K ops.RowKernel[T]](op string, width int, kernel K, inputs ...Tensor[T]) Tensor[T] {
	var arena *Arena[T]
	var views [3]*storage.View[T]
	for i, t := range inputs {
		t.axis(op, -1)
		views[i], arena = t.view(), cmp.Or(arena, t.arena)
	}
	first := inputs[0].shape
	out := arena.empty(op, new(shapeBuffer).with(first, len(first)-1, width))
	ops.MapRows(kernel, out.view(), width, views)
	return out
}

// launchPlanes launches a loop over the planes of t and out, which are their last two axes.
func launchPlanes[T Float](loop workerpool.Loop, out, t Tensor[T]) {
	stream.Launch(t.shape[:len(t.shape)-2].Size(), loop, out.operand(writeRows), t.operand(readRows))
}
