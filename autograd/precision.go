package autograd

import "github.com/flowgrad/flowgrad/tensor"

// selectPrecision sets the precision of y's VJP function in a pass at Mixed: int8, unless y computes logits.
//
// The gradient of logits has one large element and many small ones of the other sign, which sum to zero.
// Int8 would round the small ones to zero. That bias moves all the logits together, which the loss does not
// resist, so they would grow until training diverged.
func (p *pass[T]) selectPrecision(y, input Var[T]) {
	isLogit, precision := p.accumulatorOf(y).isLogit, tensor.Mixed
	if !isLogit {
		precision = precision.Backward()
	}
	p.tape.SetPrecision(precision)
	if isProduct := y.n.op.flops > 0; y.n.op.isSoftmax || isLogit && !isProduct {
		p.accumulatorOf(input).isLogit = true
	}
}
