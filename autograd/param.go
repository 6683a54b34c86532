package autograd

import (
	"iter"
	"maps"
	"sync/atomic"

	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/tensor"
)

// A Param is a tensor that a model learns. It outlives tapes, which read it without a copy.
// Many goroutines may use it on their own tapes, so long as none changes it.
type Param[T tensor.Float] struct {
	// Frozen makes it a constant, which gets no gradient.
	Frozen bool

	value      tensor.Tensor[T]
	version    storage.Version // every view of value increments it on a write
	packed     packCache[T]    // for inference
	registered atomic.Bool
}

// NewParam returns a parameter that holds a copy of value.
func NewParam[T tensor.Float](value tensor.Tensor[T]) *Param[T] {
	p := &Param[T]{value: value.Clone()}
	viewOf(p.value).Version = &p.version
	return p
}

// Register records that a model or an optimizer lists p, as nn.ParamsOf does. An optimizer panics if
// a loss depends on a parameter that is neither registered nor frozen, as nothing would train or save it.
func (p *Param[T]) Register() { p.registered.Store(true) }

// Registered reports whether Register has been called.
func (p *Param[T]) Registered() bool { return p.registered.Load() }

// Value returns a copy of p's tensor.
func (p *Param[T]) Value() tensor.Tensor[T] { return p.value.Clone() }

// View returns p's tensor without a copy. Writing to it changes p.
func (p *Param[T]) View() tensor.Tensor[T] { return p.value }

// Shape returns a copy of the size of each axis.
func (p *Param[T]) Shape() tensor.Shape { return p.value.Shape() }

// Set overwrites p with a tensor of the same shape.
func (p *Param[T]) Set(value tensor.Tensor[T]) { p.value.CopyFrom(value) }

// Update lets change overwrite p's tensor, and use its Data until it returns.
func (p *Param[T]) Update(change func(value tensor.Tensor[T])) {
	defer p.version.Exposed.Store(p.version.Exposed.Load())
	defer p.version.Count.Add(1)
	change(p.value)
}

// Param puts a parameter on the tape, or returns the Var that it already has there.
// Once the parameter has changed, that panics until the tape is reset.
func (t *Tape[T]) Param(p *Param[T]) Var[T] {
	requireParam("Param", p)
	if b, ok := t.params[p]; ok {
		p.requireUnmodified(b)
		return t.nodes[b.id].asVar()
	}
	if t.params == nil {
		t.params = map[*Param[T]]binding{}
	}
	t.params[p] = binding{len(t.nodes), p.version.Count.Load()}
	n := t.allocNode()
	n.op, n.value, n.requiresGrad, n.param = operator{name: "Param"}, p.value.In(&t.arena), !p.Frozen && !t.inference, p
	if t.stream.Recording() {
		t.pool().MarkImmutable(viewOf(n.value).Allocation)
	}
	return t.push(n)
}

// Params yields the parameters on the tape, in no fixed order.
func (t *Tape[T]) Params() iter.Seq[*Param[T]] { return maps.Keys(t.params) }
