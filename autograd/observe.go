package autograd

import (
	"iter"
	"slices"

	"github.com/flowgrad/flowgrad/tensor"
)

// An Observer is notified of everything that a tape does. It does not change any result.
type Observer[T tensor.Float] interface {
	// Computed follows every leaf and operation, those inside VJP functions too.
	Computed(v Var[T])
	// Propagated follows every use of a VJP function: y's VJP function gave contribution to input, whose gradient is now sum.
	// Both may be overwritten or freed after the call. The contribution from a Slice or Gather of more than
	// 64 elements has only the shape of y.
	Propagated(y, input, contribution, sum Var[T])
}

// Observe sets the tape's observer, or removes it if o is nil. It stays across resets.
func (t *Tape[T]) Observe(o Observer[T]) { t.observer = o }

// ObserveDuring adds an observer, beside any that the tape has, while f runs.
func (t *Tape[T]) ObserveDuring(o Observer[T], f func()) {
	defer t.Observe(t.observer)
	t.addObserver(o)
	f()
}

// ObserveViews makes every call of [Var.View] on the tape, those of operations too, first call onView
// with the Var's ID. A tracer finds by it the values that leave the tape. A nil onView ends that.
func (t *Tape[T]) ObserveViews(onView func(id int)) { t.onView = onView }

// reportView takes onView as a parameter, because the compiler then still inlines View.
func (n *node[T]) reportView(onView func(id int)) {
	if onView != nil {
		onView(n.id)
	}
}

func (t *Tape[T]) addObserver(o Observer[T]) {
	if t.observer != nil {
		o = observerPair[T]{t.observer, o}
	}
	t.observer = o
}

// An observerPair notifies two observers, in order.
type observerPair[T tensor.Float] [2]Observer[T]

func (b observerPair[T]) Computed(v Var[T]) {
	b[0].Computed(v)
	b[1].Computed(v)
}

func (b observerPair[T]) Propagated(y, input, contribution, sum Var[T]) {
	b[0].Propagated(y, input, contribution, sum)
	b[1].Propagated(y, input, contribution, sum)
}

// Len returns the number of nodes on the tape.
func (t *Tape[T]) Len() int { return len(t.nodes) }

// All yields the nodes that are on the tape now, in order.
func (t *Tape[T]) All() iter.Seq[Var[T]] {
	return func(yield func(Var[T]) bool) {
		for _, n := range t.nodes {
			if !yield(n.asVar()) {
				return
			}
		}
	}
}

// ID returns v's index on its tape.
func (v Var[T]) ID() int { return v.n.id }

// Inputs returns the operands of the operation that computed v.
func (v Var[T]) Inputs() []Var[T] { return slices.Clone(v.node().inputs) }

// Param returns the parameter that v stands for, or nil.
func (v Var[T]) Param() *Param[T] { return v.node().param }
