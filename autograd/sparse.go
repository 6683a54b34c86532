package autograd

import "github.com/flowgrad/flowgrad/tensor"

// A sparseVJP describes the elements that Slice, Gather or GatherAlong read. Their VJP functions scatter
// a gradient into zeros of the whole input's size, so a loop that reads a sequence step by step would
// take quadratic time and memory. A pass adds the gradient directly to those elements of the sum instead.
type sparseVJP[T tensor.Float] struct {
	gather     func(whole Var[T]) Var[T]
	scatterAdd func(whole, part tensor.Tensor[T]) // the transpose of gather, in place
}

// maxDenseSize is the input size up to which the dense VJP costs nothing, and is easier to follow in a trace.
const maxDenseSize = 64

// withSparseVJP records which elements of its input y is.
func (y Var[T]) withSparseVJP(gather func(whole Var[T]) Var[T], scatterAdd func(whole, part tensor.Tensor[T])) Var[T] {
	if n := y.node(); n.requiresGrad && n.inputs[0].View().Size() > maxDenseSize {
		n.sparse, n.vjp = &sparseVJP[T]{gather, scatterAdd}, func(g, _ Var[T], _ int) Var[T] { return g }
	}
	return y
}

// accumulate adds the gradient of the selected part to the sum for the whole input. The new sum takes
// over the old one's memory, which is safe at every order because no VJP function reads an owned sum.
func (s *sparseVJP[T]) accumulate(a *accumulator[T], input, part Var[T]) {
	if a.sum.IsZero() {
		a.sum = input.fullLike(0)
	} else if !a.owned {
		a.sum = a.sum.Scale(1)
	}
	s.scatterAdd(a.sum.View(), part.View())
	op := operator{name: "AddPart", flops: float64(part.View().Size())}
	a.sum, a.owned = record(op, a.sum.View(), []Var[T]{a.sum, part}, func(g, _ Var[T], i int) Var[T] {
		if i == 0 {
			return g
		}
		return s.gather(g)
	}), true
}
