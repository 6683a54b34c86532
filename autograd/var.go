package autograd

import "github.com/flowgrad/flowgrad/tensor"

// Value returns a copy of v's tensor, which outlives the tape.
func (v Var[T]) Value() tensor.Tensor[T] { return v.View().Clone() }

// View returns v's tensor for reading, without a copy. It is valid until Reset or Tidy frees it, and
// so is a slice from its Data or Row. To keep or change the elements, use Value.
func (v Var[T]) View() tensor.Tensor[T] {
	n := v.node()
	n.reportView(n.tape.onView)
	return n.value
}

// Item returns v's only element.
func (v Var[T]) Item() T { return v.View().Item() }

// Shape returns a copy of the size of each axis.
func (v Var[T]) Shape() tensor.Shape { return v.node().value.Shape() }

// Rank returns the number of axes.
func (v Var[T]) Rank() int { return v.node().value.Rank() }

// Dim returns the size of one axis.
func (v Var[T]) Dim(axis int) int { return v.node().value.Dim(axis) }

// Tape returns the tape that v is on.
func (v Var[T]) Tape() *Tape[T] {
	if v.IsZero() {
		return nil
	}
	return v.n.tape
}

// Tracked reports whether v depends on a variable, so that a gradient can flow through it.
// It is PyTorch's requires_grad.
func (v Var[T]) Tracked() bool { return v.node().requiresGrad }

// IsZero reports whether v is the zero Var, which represents an absent operand.
func (v Var[T]) IsZero() bool { return v.n == nil }

// StopGradient returns v's value as a constant, as PyTorch's detach does.
func (v Var[T]) StopGradient() Var[T] {
	return record(operator{name: "StopGradient", movesData: true}, v.View(), []Var[T]{v}, nil)
}

// constant records an operation through which no gradient flows.
func constant[T tensor.Float](op string, value tensor.Tensor[T], inputs ...Var[T]) Var[T] {
	return record(operator{name: op}, value, inputs, nil)
}

// fullLike returns a constant of v's shape.
func (v Var[T]) fullLike(value T) Var[T] {
	return v.Tape().Const(v.Tape().arena.Full(value, v.Shape()...))
}

// Scalar puts one number on the tape as a constant.
func (t *Tape[T]) Scalar(value T) Var[T] { return t.Const(t.arena.Full(value)) }
