package autograd

import (
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/tensor"
)

// An accumulator is a node's gradient while a pass sums its contributions.
type accumulator[T tensor.Float] struct {
	sum     Var[T] // the zero Var before the first contribution
	needed  bool   // by a pruned pass
	isLogit bool   // the node reaches a softmax through no matrix product
	// A VJP function may return one Var for several inputs, as Add's does. So the pass may overwrite
	// only a sum that it has allocated itself.
	owned bool
}

// accumulate adds the contribution from y's VJP function to the gradient of one of y's inputs.
func (p *pass[T]) accumulate(y, input, contribution Var[T]) {
	a := p.accumulatorOf(input)
	if sparse := y.n.sparse; sparse != nil {
		sparse.accumulate(a, input, contribution)
	} else {
		if !contribution.View().SameShape(input.n.value) {
			contribution = unbroadcast(y, input, contribution)
		}
		switch {
		case a.sum.IsZero():
			a.sum = contribution
		case a.owned && p.tape.noGrad: // otherwise the addition needs a node, to be differentiated
			p.addInPlace(a.sum.View(), contribution.View())
		default:
			a.sum, a.owned = a.sum.Add(contribution), true
		}
	}
	if o := p.tape.observer; o != nil {
		o.Propagated(y, input, contribution, a.sum)
	}
}

func (p *pass[T]) addInPlace(sum, contribution tensor.Tensor[T]) {
	const maxDirectSize = 64 // elements, for which SetMix's checks take longer than the addition
	if data := viewOf(sum).Data; len(data) <= maxDirectSize && !p.tape.stream.Recording() {
		kernel.For[T]().Add(data, data, viewOf(contribution).Data)
	} else {
		sum.SetMix(1, sum, 1, contribution)
	}
}

// unbroadcast reduces a contribution from y's VJP function to the shape of its input. Broadcasting
// uses an element many times, so its gradient is the sum over those uses.
func unbroadcast[T tensor.Float](y, input, contribution Var[T]) Var[T] {
	if !input.Shape().StretchesTo(contribution.Shape()) {
		panic(tensor.Errorf(y.Op(), "its VJP function returned shape %v for an input of shape %v", contribution.Shape(), input.Shape()))
	}
	return contribution.SumTo(input.Shape()...)
}
