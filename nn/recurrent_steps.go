package nn

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// A stepIndex addresses the steps of sequences of shape [batchSize, maxLength, width], which may be padded at the end.
type stepIndex[T tensor.Float] struct {
	batchSize, maxLength int
	lengths              []int // nil without padding
}

func newStepIndex[T tensor.Float](op string, batchSize, maxLength int, lengths []int) stepIndex[T] {
	if len(lengths) == 0 {
		return stepIndex[T]{batchSize, maxLength, nil}
	}
	if len(lengths) != batchSize {
		panic(tensor.Errorf(op, "len(lengths)=%d differs from the batch size %d", len(lengths), batchSize))
	}
	for i, length := range lengths {
		if length < 1 || length > maxLength {
			panic(tensor.Errorf(op, "lengths[%d]=%d is out of range [1, %d]", i, length, maxLength))
		}
	}
	return stepIndex[T]{batchSize, maxLength, lengths}
}

// zeroPadding returns x with zeros in its padding, even where that holds NaN.
func (s stepIndex[T]) zeroPadding(x autograd.Var[T]) autograd.Var[T] {
	if s.lengths == nil {
		return x
	}
	mask := LengthMask[T](s.lengths, s.maxLength).Unsqueeze(2)
	return autograd.Where(x.Tape().Const(mask), x, x.Tape().Scalar(0))
}

// reverse returns x with each sequence reversed, and its padding still at the end.
func (s stepIndex[T]) reverse(x autograd.Var[T]) autograd.Var[T] {
	if s.lengths == nil {
		return x.Flip(1)
	}
	var indices []int
	for i, length := range s.lengths {
		for t := range s.maxLength {
			if t < length {
				t = length - 1 - t
			}
			indices = append(indices, i*s.maxLength+t)
		}
	}
	return x.Reshape(-1, x.Dim(2)).Gather(0, indices).Reshape(x.Shape()...)
}

// selectLast returns each sequence's last step before its padding: [batchSize, width].
func (s stepIndex[T]) selectLast(x autograd.Var[T]) autograd.Var[T] {
	if s.lengths == nil {
		return x.Select(1, -1)
	}
	indices := make([]int, s.batchSize)
	for i, length := range s.lengths {
		indices[i] = i*s.maxLength + length - 1
	}
	return x.Reshape(-1, x.Dim(2)).Gather(0, indices)
}
