package nn

import (
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// Predict applies a layer on an inference tape of its own. Goroutines may call it at once.
//
// A network of this package's layers processes x in chunks of rows, which bounds its memory.
// In any other Sequential, each layer's values are freed once the next has run.
func Predict[T tensor.Float](layer Layer[T], x tensor.Tensor[T]) tensor.Tensor[T] {
	tape := autograd.NewInferenceTape[T]()
	if x.Rank() > 1 && isRowWise(layer, x.Rank()) {
		if y, ok := predictInChunks(tape, layer, x); ok {
			return y
		}
	}
	return forwardAndFree(Sequential[T]{layer}, tape.Const(x)).Value()
}

// isRowWise names exact types, as a caller's struct may embed a layer and do more.
// The rows of a matrix are one sequence to attention, Conv1D and the recurrent layers, so those need an input of a higher rank.
func isRowWise[T tensor.Float](layer Layer[T], rank int) bool {
	switch l := layer.(type) {
	case *Linear[T], *Conv2D[T], *Conv2DWith[T], *ConvTranspose2D[T], *WindowLinear[T],
		*LayerNorm[T], *RMSNorm[T], *GroupNorm[T], *Dropout[T], RowFunc[T]:
		return true
	case *BatchNorm[T]:
		return l.Mode != BatchNormTrain
	case *MultiheadAttention[T]:
		return rank > 2
	case *Conv1D[T]:
		return rank > 2
	case *LSTM[T]:
		return rank > 2 && !l.options.SequenceFirst
	case *GRU[T]:
		return rank > 2 && !l.options.SequenceFirst
	case Checkpointed[T]:
		return isRowWise(Sequential[T](l), rank)
	case Residual[T]:
		return isRowWise(Sequential[T](l), rank)
	case Sequential[T]:
		return !slices.ContainsFunc(l, func(inner Layer[T]) bool { return !isRowWise(inner, rank) })
	}
	return false
}

// predictInChunks reports false if x is one chunk, or if rows go missing, as when a pooling layer
// takes a matrix for one image.
func predictInChunks[T tensor.Float](tape *autograd.Tape[T], layer Layer[T], x tensor.Tensor[T]) (y tensor.Tensor[T], ok bool) {
	const chunkElements, minRows, maxRows = 1 << 16, 16, 1024
	n := x.Dim(0)
	rows := min(max(chunkElements/max(x.Shape()[1:].Size(), 1), minRows), maxRows)
	if n <= rows {
		return y, false
	}
	for lo := 0; lo < n; lo += rows {
		tape.Reset()
		chunk := x.Rows(lo, lo+rows)
		part := forwardAndFree(Sequential[T]{layer}, tape.Const(chunk)).View()
		if part.Rank() == 0 || part.Dim(0) != chunk.Dim(0) {
			return y, false
		}
		if lo == 0 {
			y = tensor.Zeros[T](append([]int{n}, part.Shape()[1:]...)...)
		}
		y.Rows(lo, lo+rows).CopyFrom(part)
	}
	return y, true
}

// forwardAndFree is s.Forward(x). Each Tidy encloses the layers before its own, so it frees their result too.
func forwardAndFree[T tensor.Float](s Sequential[T], x autograd.Var[T]) autograd.Var[T] {
	if len(s) == 0 {
		return x
	}
	before, last := s[:len(s)-1], s[len(s)-1]
	if inner, ok := last.(Sequential[T]); ok {
		return forwardAndFree(slices.Concat(before, inner), x)
	}
	return x.Tape().Tidy(func() autograd.Var[T] { return last.Forward(forwardAndFree(before, x)) })
}
