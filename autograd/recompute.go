package autograd

import "github.com/flowgrad/flowgrad/tensor"

// jointVJP returns the VJP function of an operation that computes the gradients of all its inputs together.
// They are cached until the pass has asked for each.
func jointVJP[T tensor.Float](computeGradients func(g Var[T]) []Var[T]) Rule[T] {
	var cachedFor Var[T]
	var grads []Var[T]
	return func(g, _ Var[T], i int) Var[T] {
		if g != cachedFor || grads[i].Freed() {
			cachedFor, grads = g, computeGradients(g)
		}
		return grads[i]
	}
}

// recomputeGradients returns the VJP of g with respect to each input of an operation that is one node on the tape.
// It calls compute, which repeats the operation in differentiable ones at forwardPrecision, and differentiates that.
func recomputeGradients[T tensor.Float](g Var[T], inputs []Var[T], forwardPrecision tensor.Precision, compute func() Var[T]) []Var[T] {
	t := g.Tape()
	y, arguments := t.recompute(inputs, forwardPrecision, compute)
	return VJP(y, g, arguments...)
}

// recompute returns compute's result, and a new variable for each input that stands for it there. A pass to those
// variables yields partial derivatives even if one input depends on another, and visits no earlier node.
func (t *Tape[T]) recompute(inputs []Var[T], precision tensor.Precision, compute func() Var[T]) (y Var[T], arguments []Var[T]) {
	defer func(noGrad bool, precision tensor.Precision) { t.noGrad, t.arena.Precision = noGrad, precision }(t.noGrad, t.arena.Precision)
	t.noGrad, t.arena.Precision = false, precision
	argumentOf := make(map[Var[T]]Var[T], len(inputs))
	for _, input := range inputs {
		argument := input.argument()
		arguments, argumentOf[input] = append(arguments, argument), argument
	}
	start := t.Len()
	y = compute()
	for _, n := range t.nodes[start:] {
		for i, input := range n.inputs {
			if argument, ok := argumentOf[input]; ok && input.Tracked() {
				n.inputs[i] = argument
			}
		}
	}
	return y, arguments
}
