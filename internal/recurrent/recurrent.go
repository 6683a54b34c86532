// Package recurrent holds the forward and backward kernels of LSTM and GRU layers.
//
// Only the product with the hidden state is sequential. The caller computes the other products, and the
// weights' gradients, as one GEMM each for all the steps. Sequences are independent, so a worker takes
// some of them through every step with no barrier, while the packed weight stays in its cache.
package recurrent

import (
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/internal/stream"
	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// A Layer is one direction of one layer on a non-empty batch. A state begins with the hidden vector.
type Layer[T kernel.Float] struct {
	Cell                          Cell[T]
	BatchSize, Length, HiddenSize int

	Weight  *storage.View[T] // [gates·hidden, hidden]
	Initial *storage.View[T] // [batch, state]
	States  *storage.View[T] // [batch, length, state]
	// Gates, [batch, length, gates·hidden], holds the projected inputs, which Forward overwrites with the activations.
	Gates *storage.View[T]
	Saved *storage.View[T] // [batch, length, hidden]: one more vector that the cell's backward step reads
}

// Gradients are the results of [Layer.Backward].
type Gradients[T kernel.Float] struct {
	Initial *storage.View[T]
	// The gradients of the projected input and of the projected hidden state, with the shape of Gates.
	// They are one view unless the cell has SplitGradients.
	InputProjection, HiddenProjection *storage.View[T]
	PreviousHidden                    *storage.View[T] // [batch, length, hidden]: what each step projected
}

// Forward launches the kernel that sets States, Gates and Saved. The hidden projection's bias may be nil.
func (l *Layer[T]) Forward(pool *storage.Pool[T], precision kernel.Precision, bias *storage.View[T]) {
	gemm := kernel.GEMM[T]{K: l.HiddenSize, N: l.gateSize(), Precision: precision, B: kernel.Matrix[T]{Stride: l.HiddenSize, Transposed: true}}
	if bias != nil {
		gemm.Bias = bias.Data
	}
	l.launch(pool, gemm, l.runForward, append(l.declareActivations(stream.WriteRows), bias.Operand(stream.ReadAll)))
}

// Backward launches the kernel that sets grads, given the gradient g of States.
func (l *Layer[T]) Backward(pool *storage.Pool[T], precision kernel.Precision, grads Gradients[T], g *storage.View[T]) {
	gemm := kernel.GEMM[T]{K: l.gateSize(), N: l.HiddenSize, Precision: precision, B: kernel.Matrix[T]{Stride: l.HiddenSize}, Accumulate: true}
	l.launch(pool, gemm, func(gemm kernel.GEMM[T], lo, hi int) { l.runBackward(gemm, grads, g.Data, lo, hi) }, l.declareBackward(grads, g))
}

// ForwardStep is Forward for a Length of 1, given the projection of the initial hidden state, which it overwrites.
func (l *Layer[T]) ForwardStep(projection *storage.View[T]) {
	l.launchRows(func(k *kernel.Set[T], sequence int) {
		l.Cell.forward(k, l.getStep(sequence, 0), getRow(projection.Data, sequence, l.gateSize()))
	}, append(l.declareActivations(stream.WriteRows), projection.Operand(stream.WriteRows)))
}

// BackwardStep is Backward for a Length of 1. It leaves out of grads.Initial what flows through the projection.
func (l *Layer[T]) BackwardStep(grads Gradients[T], g *storage.View[T]) {
	l.launchRows(func(k *kernel.Set[T], sequence int) {
		clear(getRow(grads.Initial.Data, sequence, l.stateSize()))
		l.backwardCell(k, &grads, g.Data, sequence, 0, getRow(grads.HiddenProjection.Data, sequence, l.gateSize()))
	}, l.declareBackward(grads, g))
}

// declareActivations returns the accesses to what the forward pass writes, and to Initial.
func (l *Layer[T]) declareActivations(mode stream.Mode) []stream.Operand {
	return []stream.Operand{l.States.Operand(mode), l.Gates.Operand(mode), l.Saved.Operand(mode), l.Initial.Operand(stream.ReadRows)}
}

func (l *Layer[T]) declareBackward(grads Gradients[T], g *storage.View[T]) []stream.Operand {
	return append([]stream.Operand{
		grads.Initial.Operand(stream.WriteRows), grads.InputProjection.Operand(stream.WriteRows), grads.HiddenProjection.Operand(stream.WriteRows),
		grads.PreviousHidden.Operand(stream.WriteRows), g.Operand(stream.ReadRows),
	}, l.declareActivations(stream.ReadRows)...)
}

// launchRows launches visit on each sequence of the batch.
func (l *Layer[T]) launchRows(visit func(k *kernel.Set[T], sequence int), operands []stream.Operand) {
	stream.Split(l.BatchSize, l.BatchSize, 1+stream.GrainCost/l.cellCost(), workerpool.Func(func(lo, hi int) {
		for sequence := lo; sequence < hi; sequence++ {
			visit(kernel.For[T](), sequence)
		}
	}), operands...)
}

// launch packs Weight as the B of gemm, and launches run on ranges of the batch's sequences.
func (l *Layer[T]) launch(pool *storage.Pool[T], gemm kernel.GEMM[T], run func(gemm kernel.GEMM[T], lo, hi int), operands []stream.Operand) {
	const minWorkerRows = 4 // with fewer, the workers partition each step's GEMM by columns instead
	k, panels := kernel.For[T](), new(storage.View[T])
	if size := k.PackedSize(gemm.K, gemm.N, gemm.Precision); pool.Stream.Recording() {
		panels.Data, panels.Allocation = pool.Allocate(size)
	} else {
		scratch := kernel.GetScratch[T](size)
		defer scratch.Release()
		panels.Data = scratch.Data
	}
	gemm.B.Data = l.Weight.Data
	pack := k.NewPackJob(gemm.B, gemm.K, gemm.N, gemm.Precision, func(int) []T { return panels.Data })
	stream.Split(1, pack.PanelCount(), 1+stream.GrainCost*pack.PanelCount()/len(panels.Data), pack, panels.Operand(stream.WriteAll), l.Weight.Operand(stream.ReadAll))
	gemm.Packed = pack.Packed

	rowCost := l.Length * (gemm.K*gemm.N/stream.MultiplyAddsPerCost + l.cellCost())
	job := workerpool.Func(func(lo, hi int) { run(gemm, lo, hi) })
	loop := workerpool.Loop{Job: job, IterationCount: l.BatchSize, Grain: max(minWorkerRows, stream.GrainCost/rowCost)}
	stream.LaunchWithCost(l.BatchSize, l.BatchSize*rowCost, loop, append(operands, panels.Operand(stream.ReadAll))...)
}

func (l *Layer[T]) cellCost() int  { return 2 * l.gateSize() }
func (l *Layer[T]) gateSize() int  { return l.Cell.GateCount * l.HiddenSize }
func (l *Layer[T]) stateSize() int { return l.Cell.StateCount * l.HiddenSize }

// getStep returns the vectors of one sequence at step t.
func (l *Layer[T]) getStep(sequence, t int) step[T] {
	index := sequence*l.Length + t
	s := step[T]{gates: getRow(l.Gates.Data, index, l.gateSize()), saved: getRow(l.Saved.Data, index, l.HiddenSize), state: getRow(l.States.Data, index, l.stateSize())}
	if t == 0 {
		s.previous = getRow(l.Initial.Data, sequence, l.stateSize())
	} else {
		s.previous = getRow(l.States.Data, index-1, l.stateSize())
	}
	return s
}

func getRow[T kernel.Float](matrix []T, index, width int) []T { return matrix[index*width:][:width] }

// runForward takes sequences [lo, hi) through every step. The GEMM's operands are compact copies,
// since rows that are a whole sequence apart would map to the same cache sets.
func (l *Layer[T]) runForward(gemm kernel.GEMM[T], lo, hi int) {
	k, rowCount, size := kernel.For[T](), hi-lo, l.HiddenSize
	scratch := kernel.GetScratch[T](rowCount * (l.gateSize() + size))
	defer scratch.Release()
	projections, hidden := scratch.Next(rowCount*l.gateSize()), scratch.Data
	gemm.M, gemm.A, gemm.C, gemm.CStride = rowCount, kernel.Matrix[T]{Data: hidden, Stride: size}, projections, l.gateSize()
	for i := range rowCount {
		copy(getRow(hidden, i, size), l.getStep(lo+i, 0).previous)
	}
	for t := range l.Length {
		k.MatMul(gemm)
		for i := range rowCount {
			s := l.getStep(lo+i, t)
			l.Cell.forward(k, s, getRow(projections, i, l.gateSize()))
			copy(getRow(hidden, i, size), s.state)
		}
	}
}

// runBackward is backpropagation through time. The rows of grads.Initial hold the gradient of the current state.
func (l *Layer[T]) runBackward(gemm kernel.GEMM[T], grads Gradients[T], g []T, lo, hi int) {
	k, rowCount, gateSize, stateSize := kernel.For[T](), hi-lo, l.gateSize(), l.stateSize()
	scratch := kernel.GetScratch[T](rowCount * gateSize)
	defer scratch.Release()
	projections, stateGrads := scratch.Data, grads.Initial.Data[lo*stateSize:hi*stateSize]
	gemm.M, gemm.A, gemm.C, gemm.CStride = rowCount, kernel.Matrix[T]{Data: projections, Stride: gateSize}, stateGrads, stateSize
	clear(stateGrads)
	for t := l.Length - 1; t >= 0; t-- {
		for i := range rowCount {
			projection := getRow(projections, i, gateSize)
			l.backwardCell(k, &grads, g, lo+i, t, projection)
			copy(getRow(grads.HiddenProjection.Data, (lo+i)*l.Length+t, gateSize), projection)
		}
		k.MatMul(gemm)
	}
}

// backwardCell adds g at step t to a sequence's row of grads.Initial, and takes that back through the cell.
func (l *Layer[T]) backwardCell(k *kernel.Set[T], grads *Gradients[T], g []T, sequence, t int, hiddenProjection []T) {
	s, index, state := l.getStep(sequence, t), sequence*l.Length+t, getRow(grads.Initial.Data, sequence, l.stateSize())
	k.Add(state, state, g[index*len(state):])
	l.Cell.backward(k, s, stepGradients[T]{state, getRow(grads.InputProjection.Data, index, l.gateSize()), hiddenProjection})
	copy(getRow(grads.PreviousHidden.Data, index, l.HiddenSize), s.previous)
}
