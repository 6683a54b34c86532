package autograd

import "github.com/flowgrad/flowgrad/tensor"

// A Tape is the list of operations that have run, in order. One goroutine uses it at a time.
type Tape[T tensor.Float] struct {
	nodes        []*node[T]
	noGrad       bool // operations are still appended, but without a VJP function
	tapeState[T]      // the arena that holds its tensors, parameters and an observer: see state.go
}

// A node is one operation and its result.
type node[T tensor.Float] struct {
	op           operator // its name and attributes
	value        tensor.Tensor[T]
	inputs       []Var[T] // earlier nodes
	vjp          Rule[T]  // nil for a leaf, and where no gradient can flow
	requiresGrad bool     // the value depends on a variable
	nodeState[T]          // its tape, its index there, and more: see state.go
}

// A Var is a tensor on a tape: a small handle to the node that computed it.
type Var[T tensor.Float] struct {
	n          *node[T]
	generation int // Reset empties the tape and recycles its nodes; using a Var from before then panics
}

// A Rule is an operation's VJP (vector-Jacobian product) function. Given the result y and the gradient g
// of something with respect to y, it returns the gradient with respect to input i. It is called only for
// the inputs whose gradient is needed. If the input was broadcast, it may return a gradient of the
// broadcast shape, which the backward pass sums down.
type Rule[T tensor.Float] func(g, y Var[T], i int) Var[T]

// NewTape returns an empty tape.
func NewTape[T tensor.Float]() *Tape[T] { return &Tape[T]{} }

// Var puts a copy of a tensor on the tape as a variable: something to differentiate with respect to.
func (t *Tape[T]) Var(value tensor.Tensor[T]) Var[T] {
	n := t.allocNode() // an empty node, for push to append
	n.op, n.value, n.requiresGrad = operator{name: "Var"}, t.copyToArena(value), true
	return t.push(n)
}

// Const puts a copy of a tensor on the tape as a constant.
func (t *Tape[T]) Const(value tensor.Tensor[T]) Var[T] {
	n := t.allocNode()
	n.op, n.value = operator{name: "Const"}, t.copyToArena(value)
	return t.push(n)
}

// Record appends an operation of your own to the tape of its inputs. Compute the value from the inputs'
// [Var.View], and pass the VJP function. If that is nil, the result is a constant.
func Record[T tensor.Float](op string, value tensor.Tensor[T], inputs []Var[T], vjp Rule[T]) Var[T] {
	return record(operator{name: op, custom: true}, value, inputs, vjp)
}

// record is Record for every operation, including this package's.
func record[T tensor.Float](op operator, value tensor.Tensor[T], inputs []Var[T], vjp Rule[T]) Var[T] {
	t := requireSameTape(op.name, inputs)
	n := t.allocNode()
	n.op, n.value = op, t.bindToArena(value) // no copy; results computed from it will use the tape's memory
	for _, input := range inputs {
		n.inputs = append(n.inputs, input)
		if input.n.requiresGrad && vjp != nil && !t.noGrad {
			n.vjp, n.requiresGrad = vjp, true
		}
	}
	return t.push(n)
}

// push appends a node to the tape, and returns its Var.
func (t *Tape[T]) push(n *node[T]) Var[T] {
	t.nodes = append(t.nodes, n)
	if t.observer != nil { // such as a profiler
		t.observer.Computed(n.asVar())
	}
	return n.asVar()
}
