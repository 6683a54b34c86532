package autograd

import (
	"slices"

	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/tensor"
)

// A tape keeps every value until it is reset, so each operation writes to memory that is no longer
// cached. The code here frees large values early, and the next operation reuses their memory.

// Tidy returns compute's result. If no gradient can flow through that, as in inference, the result
// becomes a constant and the tape frees everything else that compute created: using such a Var, or a
// view whose memory was freed, panics.
func (t *Tape[T]) Tidy(compute func() Var[T]) Var[T] {
	scope, start := t.pool().Scope(), t.Len()
	result := compute()
	value, view := result.View(), viewOf(result.View())
	// A view of a parameter must stay with its node, which detects a change to the parameter.
	if result.Tracked() || view.Version != nil || result.Tape() != t || result.ID() < start {
		return result
	}
	if slices.ContainsFunc(t.nodes[start:], func(n *node[T]) bool { return n.param != nil }) {
		t.pool().Sync() // nothing would detect a change to that parameter before a deferred kernel read it
	}
	t.truncate(start)
	scope.Retain(view.Allocation)
	scope.Sweep()
	scope.Release(view.Allocation)
	return t.Const(value)
}

// freeState is what a full pass needs to free its intermediate values.
type freeState[T tensor.Float] struct {
	scope    storage.Scope[T]
	retained []*storage.Allocation[T] // of each node's gradient; nil until there is something to free
	// consume, unless it is nil, gets each node whose VJP function has run, and reports whether its gradient may be freed.
	consume func(v Var[T]) bool
}

// freeTemporaries frees what v's VJP function has allocated, except for the gradients of v's inputs.
func (p *pass[T]) freeTemporaries(v Var[T]) {
	consumed := p.consume != nil && p.consume(v)
	if !p.full || p.scope.Empty() {
		return
	}
	for _, input := range v.node().inputs {
		p.retainGradient(input, p.gradient(input))
	}
	if consumed {
		p.retainGradient(v, Var[T]{})
	}
	p.scope.Sweep()
}

// retainGradient retains g, which may be the zero Var, and releases v's earlier gradient.
func (p *pass[T]) retainGradient(v, g Var[T]) {
	if p.retained == nil {
		p.retained = make([]*storage.Allocation[T], len(p.accumulators))
	}
	var allocation *storage.Allocation[T]
	if !g.IsZero() {
		allocation = viewOf(g.View()).Allocation
	}
	p.scope.Retain(allocation)
	p.scope.Release(p.retained[v.ID()])
	p.retained[v.ID()] = allocation
}

// releaseGradients lets a Tidy around the pass free its gradients.
func (f *freeState[T]) releaseGradients() {
	for _, allocation := range f.retained {
		f.scope.Release(allocation)
	}
	f.retained = nil
}

// Freed reports whether v's value has been freed: by a Reset or a Tidy, or because it was a large
// intermediate value of [Backward].
func (v Var[T]) Freed() bool { return v.IsZero() || v.n.generation != v.generation || v.View().Freed() }
