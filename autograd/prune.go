package autograd

import (
	"slices"

	"github.com/flowgrad/flowgrad/tensor"
)

// newFullPass returns a pass from y that needs every node which depends on a variable.
func newFullPass[T tensor.Float](y Var[T]) *pass[T] {
	t := y.node().tape
	return &pass[T]{tape: t, accumulators: make([]accumulator[T], y.ID()+1), full: true, freeState: freeState[T]{scope: t.pool().Scope()}}
}

// newPrunedPass returns a pass from y that needs only xs, and the nodes that depend on them.
func newPrunedPass[T tensor.Float](xs []Var[T], y Var[T]) *pass[T] {
	p := &pass[T]{tape: y.node().tape, firstID: y.ID()}
	for _, x := range xs {
		requireVariable("Grad", x, y.Tape())
		p.firstID = min(p.firstID, x.ID())
	}
	p.accumulators = make([]accumulator[T], y.ID()+1-p.firstID)
	for _, x := range xs {
		if p.contains(x) {
			p.accumulatorOf(x).needed = true
		}
	}
	for i := range p.accumulators {
		if n := p.tape.nodes[p.firstID+i]; n.requiresGrad && slices.ContainsFunc(n.inputs, p.needsGrad) {
			p.accumulators[i].needed = true
		}
	}
	return p
}

// needsGrad reports whether v's gradient was requested, or leads to one that was.
func (p *pass[T]) needsGrad(v Var[T]) bool {
	return v.n.requiresGrad && (p.full || p.contains(v) && p.accumulatorOf(v).needed)
}

func requireVariable[T tensor.Float](op string, x Var[T], t *Tape[T]) {
	if !x.Tracked() {
		panic(tensor.Errorf(op, "a constant has no gradient; make it with Tape.Var"))
	}
	if x.Tape() != t {
		panic(tensor.Errorf(op, "the variable and the output are on different tapes"))
	}
}
