package tensor

import (
	"cmp"

	"github.com/flowgrad/flowgrad/internal/attention"
)

// AttentionOptions are the optional arguments of Attention.
type AttentionOptions struct {
	// Heads, unless it is 0, is the number of attention heads, into which each operand's last axis is
	// split. The scores then have shape [..., heads, queries, keys].
	Heads int
	// Causal masks the keys at later positions than the query, as PyTorch's is_causal does.
	Causal bool
}

// Attention returns Softmax(t·kᵀ/√width + mask)·v, as PyTorch's scaled_dot_product_attention does,
// in memory that is linear in the length. The shapes of t, k and v are [..., queries, width],
// [..., keys, width] and [..., keys, value width]. The mask broadcasts to the scores, or is the zero
// Tensor. A key that it masks with −∞ has no effect on the query, at any precision, and a query
// whose keys are all masked gets zeros.
func (t Tensor[T]) Attention(k, v, mask Tensor[T], options AttentionOptions) Tensor[T] {
	const op = "Attention"
	arena := cmp.Or(resultArena(op, t, k), resultArena(op, k, v))
	o := attention.Operands[T]{Q: t.data(), K: k.data(), V: v.data(), Precision: arena.precision()}
	var maskShape Shape
	if !mask.IsZero() {
		maskShape, o.Mask = append(Shape{}, mask.dims()...), mask.data()
	}
	o.Sizes = attention.Check(op, t.shape, k.shape, v.shape, maskShape, options.Heads, options.Causal)
	out := arena.empty(op, new(shapeBuffer).with(t.shape, len(t.shape)-1, v.Dim(-1)))
	if len(out.data()) == 0 || k.Dim(-2) == 0 {
		out.fill(0)
		return out
	}
	o.Launch(attention.Attend(o, out.data()), out.operand(writeRows), t.operand(readRows), k.operand(readRows), v.operand(readRows), mask.operand(readAll))
	return out
}
