package autograd

import "github.com/flowgrad/flowgrad/tensor"

// A tape reuses its nodes, and reads parameters without a copy. The checks here turn
// what would then be a wrong number into a panic.

func (n *node[T]) asVar() Var[T] { return Var[T]{n, n.generation} }

// node returns v's node, unless that has been recycled.
func (v Var[T]) node() *node[T] {
	if v.n == nil {
		panic(errZeroVar)
	}
	if v.n.generation != v.generation {
		panic(errStaleVar)
	}
	return v.n
}

// requireSameTape checks an operation's inputs, and returns the one tape that they are on.
func requireSameTape[T tensor.Float](op string, inputs []Var[T]) *Tape[T] {
	if len(inputs) == 0 {
		panic(tensor.Errorf(op, "an operation needs an input"))
	}
	t := inputs[0].node().tape
	for _, input := range inputs[1:] {
		if input.node().tape != t {
			panic(tensor.Errorf(op, "the inputs are on different tapes"))
		}
	}
	return t
}

// A binding is a parameter's node on a tape, and the parameter's version when it was added.
type binding struct {
	id      int
	version int64
}

// requireUnmodifiedParams panics if a parameter has changed since the forward pass read it.
func (t *Tape[T]) requireUnmodifiedParams() {
	for p, b := range t.params {
		p.requireUnmodified(b)
	}
}

func (p *Param[T]) requireUnmodified(b binding) {
	if b.version != p.version.Count.Load() {
		panic(errStaleParam)
	}
}

func requireParam[T tensor.Float](op string, p *Param[T]) {
	if p == nil || p.value.IsZero() {
		panic(tensor.Errorf(op, "the parameter is nil or uninitialized; make one with NewParam"))
	}
}

var (
	errZeroVar    = tensor.Errorf("Var", "the Var is a zero Var; get one from a Tape")
	errStaleVar   = tensor.Errorf("Var", "the Var was used after its tape was reset, or after Tidy freed it; keep its Value instead")
	errStaleParam = tensor.Errorf("Param", "a parameter has changed since this tape first used it; call Reset, or use a new tape, after each update")
)
