package autograd

import (
	"slices"

	"github.com/flowgrad/flowgrad/tensor"
)

// BackwardEach is Backward for a training loop. It calls visit with each parameter's gradient as soon
// as no VJP function can read the parameter any more, so visit may update it. Every gradient is freed
// once it has been used: the one that visit gets is a [Var.View] that is valid during the call.
func BackwardEach[T tensor.Float](loss Var[T], visit func(p *Param[T], grad tensor.Tensor[T])) {
	p, t := newFullPass(loss), loss.Tape()
	visitIfParam := func(v Var[T]) {
		if grad, ok := p.paramGradient(v); ok {
			if !t.pool().DefersUpdates {
				t.pool().Sync() // deferred kernels may read the parameter
			}
			visit(v.Param(), grad)
		}
	}
	// The VJP functions still to run at a parameter's node are those of operations from before it joined
	// the tape. A built-in one cannot read it, but a custom one may have captured it.
	firstCustom := slices.IndexFunc(t.nodes, func(n *node[T]) bool { return n.vjp != nil && n.op.custom })
	var postponed []Var[T]
	p.consume = func(v Var[T]) bool {
		if v.Param() != nil && 0 <= firstCustom && firstCustom < v.ID() {
			postponed = append(postponed, v)
			return false
		}
		visitIfParam(v)
		return true
	}
	start := t.Len()
	p.backward(loss, unitSeed("Backward", loss))
	for _, v := range postponed {
		visitIfParam(v)
	}
	t.truncate(start)
}
