package autograd

import (
	"slices"

	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/internal/stream"
	"github.com/flowgrad/flowgrad/tensor"
)

// tapeState is what a Tape has besides its nodes.
type tapeState[T tensor.Float] struct {
	arena       tensor.Arena[T] // holds the nodes' values
	stream      stream.Stream   // defers their kernels in a parallel batch
	params      map[*Param[T]]binding
	inference   bool // parameters are constants
	ditherPhase int  // see SetDitherPhase
	passDepth   int  // the number of running backward passes; a VJP function may start a nested one
	observer    Observer[T]
	replay      *replayLog   // of the innermost running Checkpoint, or nil
	onView      func(id int) // see ObserveViews

	smallBatchSize, resetsUntilRetry int // see Shards
}

// nodeState is the engine's bookkeeping for a node.
type nodeState[T tensor.Float] struct {
	tape       *Tape[T]
	id         int // its index in tape.nodes
	generation int // incremented each time the node is recycled

	param    *Param[T]
	fusedVJP Rule[T]
	sparse   *sparseVJP[T]
}

// NewInferenceTape returns a tape on which parameters are constants. A model then records no VJP functions,
// unless its input is a variable, and its weights are packed for the GEMM kernel only once.
func NewInferenceTape[T tensor.Float]() *Tape[T] { return &Tape[T]{inference: true} }

// Inference reports whether the tape came from NewInferenceTape.
func (t *Tape[T]) Inference() bool { return t.inference }

// SetPrecision sets the precision of matrix products and convolutions on the tape, forward and backward.
func (t *Tape[T]) SetPrecision(p tensor.Precision) { t.arena.Precision = p }

// Arena returns the memory of the tape's values. A tensor that is allocated and filled there goes on the
// tape without a copy, and must not be modified afterwards.
func (t *Tape[T]) Arena() *tensor.Arena[T] { return &t.arena }

func (t *Tape[T]) pool() *storage.Pool[T] { return storage.Of[storage.Pool[T]](&t.arena) }

func (v Var[T]) arena() *tensor.Arena[T] { return &v.node().tape.arena }

// Reset empties the tape and keeps its memory for the next iteration of a loop.
// Using an earlier Var or [Var.View] afterwards panics.
func (t *Tape[T]) Reset() {
	t.truncate(0)
	t.arena.Reset()
	t.resetsUntilRetry = max(t.resetsUntilRetry-1, 0)
}

// allocNode returns an empty node for the tape's next index. Nodes past the end are kept for reuse.
func (t *Tape[T]) allocNode() *node[T] {
	id := len(t.nodes)
	if id == cap(t.nodes) {
		t.growNodes()
	}
	return t.nodes[:id+1][id]
}

func (t *Tape[T]) growNodes() {
	length := len(t.nodes)
	nodes := slices.Grow(t.nodes, 16)
	newNodes := make([]node[T], cap(nodes)-length)
	inputs := make([][2]Var[T], len(newNodes)) // enough for most operations
	for i := range newNodes {
		newNodes[i].tape, newNodes[i].id, newNodes[i].inputs = t, length+i, inputs[i][:0]
		nodes = append(nodes, &newNodes[i])
	}
	t.nodes = nodes[:length]
}

// truncate removes the nodes with index ≥ length and invalidates their Vars.
func (t *Tape[T]) truncate(length int) {
	for _, n := range t.nodes[length:] {
		if n.param != nil {
			delete(t.params, n.param)
		}
		n.value, n.inputs, n.vjp, n.requiresGrad = tensor.Tensor[T]{}, n.inputs[:0], nil, false
		n.generation, n.param, n.fusedVJP, n.sparse = n.generation+1, nil, nil, nil
	}
	t.nodes = t.nodes[:length]
}
