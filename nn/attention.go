package nn

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// MultiheadAttention is multi-head attention on sequences of shape [..., length, width].
// It is PyTorch's layer of that name with batch_first.
type MultiheadAttention[T tensor.Float] struct {
	InProjWeight *autograd.Param[T] // [3·width, width]: for the queries, the keys and the values
	InProjBias   *autograd.Param[T] // [3·width], or nil
	OutProj      *Linear[T]
	Heads        int
	Causal       bool // masks the keys at later positions than the query
}

// NewMultiheadAttention returns a layer with PyTorch's initialization.
func NewMultiheadAttention[T tensor.Float](rng *tensor.RNG, width, heads int, causal bool) *MultiheadAttention[T] {
	if heads < 1 || width < 1 || width%heads != 0 {
		panic(tensor.Errorf("NewMultiheadAttention", "width=%d must be a positive multiple of heads=%d", width, heads))
	}
	in, out := XavierUniform[T](rng, 3*width, width), NewLinear[T](rng, width, width)
	out.Bias = filled[T](0, width)
	return &MultiheadAttention[T]{autograd.NewParam(in), filled[T](0, 3*width), out, heads, causal}
}

// Forward computes self-attention.
func (m *MultiheadAttention[T]) Forward(x autograd.Var[T]) autograd.Var[T] {
	return m.Attend(x, x, autograd.Var[T]{})
}

// Attend computes cross-attention from x to context. The mask is the zero Var, or is
// added to the scores, whose shape is [..., heads, length of x, length of the context].
func (m *MultiheadAttention[T]) Attend(x, context, mask autograd.Var[T]) autograd.Var[T] {
	weights, biases := x.Tape().Param(m.InProjWeight).Chunk(0, 3), make([]autograd.Var[T], 3)
	if m.InProjBias != nil {
		biases = x.Tape().Param(m.InProjBias).Chunk(0, 3)
	}
	q, k, v := x.Linear(weights[0], biases[0]), context.Linear(weights[1], biases[1]), context.Linear(weights[2], biases[2])
	return m.OutProj.Forward(q.Attention(k, v, mask, tensor.AttentionOptions{Heads: m.Heads, Causal: m.Causal}))
}
