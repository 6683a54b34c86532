package autograd

import (
	"math"

	"github.com/flowgrad/flowgrad/internal/attention"
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/stream"
	"github.com/flowgrad/flowgrad/tensor"
)

// Attention returns Softmax(q·kᵀ/√width + mask)·v, as PyTorch's scaled_dot_product_attention does.
// The shapes of q, k and v are [..., queries, width], [..., keys, width] and [..., keys, value width].
// The mask broadcasts to the scores, or is the zero Var. A key that it masks with −∞ has no effect on
// the query, at any precision, and a query whose keys are all masked gets zeros.
//
// Memory is linear in the length, forward and in [Backward]. [Grad], and a mask that requires a gradient, need all the scores.
func (q Var[T]) Attention(k, v, mask Var[T], options tensor.AttentionOptions) Var[T] {
	inputs, maskValue := splitOptional([]Var[T]{q, k, v, mask})
	value, precision := q.View().Attention(k.View(), v.View(), maskValue, options), q.arena().Precision
	flops := matMulFLOPs(q.View(), k.Dim(-2)) + matMulFLOPs(value, k.Dim(-2)) // as if no key were masked
	return record(operator{name: "Attention", attributes: options, flops: flops}, value, inputs, func(g, _ Var[T], i int) Var[T] {
		n := options.Heads
		q, k, v, g := q.splitHeads(n), k.splitHeads(n), v.splitHeads(n), g.splitHeads(n)
		scale := T(1 / math.Sqrt(float64(q.Dim(-1))))
		p := computeAttentionWeights(q.matMulUnquantized(k.Transpose()).Scale(scale), mask, options.Causal)
		if i == 2 {
			return g.Transpose().matMulUnquantized(p).Transpose().mergeHeads(n)
		}
		dp := g.matMulUnquantized(v.Transpose()).masked(p)
		ds := p.Mul(dp.Sub(dp.Dot(p))) // the gradient of the scores, by the VJP of Softmax
		switch i {
		case 0:
			return ds.matMulUnquantized(k.zeroNonFinite()).Scale(scale).mergeHeads(n)
		case 1:
			return q.zeroNonFinite().Transpose().matMulUnquantized(ds).Transpose().Scale(scale).mergeHeads(n)
		default:
			return ds
		}
	}).withJointVJP("AttentionGrad", func(g Var[T]) [3]tensor.Tensor[T] {
		return attentionGrads(g.arena(), g.View(), q.View(), k.View(), v.View(), maskValue, options, precision)
	})
}

// attentionGrads returns the gradients of q, k and v in an Attention that ran at forwardPrecision.
func attentionGrads[T tensor.Float](arena *tensor.Arena[T], g, q, k, v, mask tensor.Tensor[T], options tensor.AttentionOptions, forwardPrecision tensor.Precision) [3]tensor.Tensor[T] {
	if g.Size() == 0 || k.Dim(-2) == 0 {
		return [...]tensor.Tensor[T]{arena.Full(0, q.Shape()...), arena.Full(0, k.Shape()...), arena.Full(0, v.Shape()...)}
	}
	o := attention.Operands[T]{Q: viewOf(q).Data, K: viewOf(k).Data, V: viewOf(v).Data, Precision: kernel.Precision(forwardPrecision)}
	var maskShape tensor.Shape
	if !mask.IsZero() {
		maskShape, o.Mask = append(tensor.Shape{}, mask.Shape()...), viewOf(mask).Data
	}
	o.Sizes = attention.Check("Attention", q.Shape(), k.Shape(), v.Shape(), maskShape, options.Heads, options.Causal)
	dq, dk, dv := arena.Empty(q.Shape()...), arena.Empty(k.Shape()...), arena.Empty(v.Shape()...)
	o.Launch(attention.Back(o, kernel.Precision(arena.Precision), viewOf(dq).Data, viewOf(dk).Data, viewOf(dv).Data, viewOf(g).Data),
		writeRows(dq), writeRows(dk), writeRows(dv), readRows(g), readRows(q), readRows(k), readRows(v), viewOf(mask).Operand(stream.ReadAll))
	return [...]tensor.Tensor[T]{dq, dk, dv}
}

// computeAttentionWeights returns the Softmax of the masked scores, with zeros for a query whose keys are all masked.
func computeAttentionWeights[T tensor.Float](scores, mask Var[T], causal bool) Var[T] {
	negativeInfinity := scores.Tape().Scalar(T(math.Inf(-1)))
	if !mask.IsZero() {
		scores = Where(mask.NotEqual(negativeInfinity), scores.Add(mask), negativeInfinity)
	}
	if causal {
		scores = Where(scores.fullLike(1).Tril(0), scores, negativeInfinity)
	}
	visibleKeys := scores.NotEqual(negativeInfinity).Sum(-1).Unsqueeze(-1)
	return scores.masked(visibleKeys).Softmax(-1).masked(visibleKeys)
}

// matMulUnquantized is MatMul for operands with equal batch axes. At every order of derivative it
// avoids the integer precisions, whose scales would span positions that a mask separates.
func (q Var[T]) matMulUnquantized(right Var[T]) Var[T] {
	arena := q.arena()
	precision := arena.Precision
	defer func() { arena.Precision = precision }()
	arena.Precision = tensor.Precision(attention.Unquantized(kernel.Precision(precision)))
	value := q.View().MatMul(right.View())
	return record(operator{name: "MatMul", flops: matMulFLOPs(value, q.Dim(-1))}, value, []Var[T]{q, right}, func(g, _ Var[T], i int) Var[T] {
		if i == 0 {
			return g.matMulUnquantized(right.Transpose())
		}
		return q.Transpose().matMulUnquantized(g)
	})
}

// zeroNonFinite replaces NaN and ±∞ by 0, so that a masked position's zero weight cancels them.
// If the position is not masked, they reach the gradient through the scores.
func (q Var[T]) zeroNonFinite() Var[T] {
	return q.masked(q.Abs().Less(q.Tape().Scalar(T(math.Inf(1)))))
}

// splitHeads turns [..., length, heads·width] into [..., heads, length, width], unless heads is 0.
func (q Var[T]) splitHeads(heads int) Var[T] {
	if heads == 0 {
		return q
	}
	return Stack(-3, q.Chunk(-1, heads)...)
}

// mergeHeads is the inverse of splitHeads.
func (q Var[T]) mergeHeads(heads int) Var[T] {
	if heads == 0 {
		return q
	}
	return Concat(-1, q.Chunk(-3, heads)...).Squeeze(-3)
}
