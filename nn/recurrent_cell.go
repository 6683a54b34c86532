package nn

import (
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// CellParams are the parameters of an [LSTMCell] or a [GRUCell]. For no bias, set both biases to nil.
type CellParams[T tensor.Float] struct {
	WeightIH, WeightHH *autograd.Param[T] // [gates·hidden, inputs] and [gates·hidden, hidden]
	BiasIH, BiasHH     *autograd.Param[T] // [gates·hidden]
}

func (p CellParams[T]) bind(tape *autograd.Tape[T]) autograd.RecurrentWeights[T] {
	return autograd.RecurrentWeights[T]{
		WeightIH: tape.Param(p.WeightIH), WeightHH: tape.Param(p.WeightHH), BiasIH: optional(tape, p.BiasIH), BiasHH: optional(tape, p.BiasHH),
	}
}

// LSTMCell is one step of one layer of an [LSTM], for a loop whose next input depends on its output.
type LSTMCell[T tensor.Float] struct{ CellParams[T] }

// NewLSTMCell returns a cell whose parameters are initialized uniformly in ±1/√hidden, as PyTorch's do.
func NewLSTMCell[T tensor.Float](rng *tensor.RNG, inputs, hidden int) *LSTMCell[T] {
	return &LSTMCell[T]{newLSTMKind[T]().newParams(rng, inputs, hidden)}
}

// Step returns the state after x, of shape [batch, inputs] or [inputs]. A state's vectors have shape
// [batch, hidden] or [hidden], and the zero Var stands for zeros.
func (c *LSTMCell[T]) Step(x, hidden, cell autograd.Var[T]) (nextHidden, nextCell autograd.Var[T]) {
	next := newLSTMKind[T]().step(c.CellParams, x, hidden, cell).Chunk(-1, 2)
	return next[0], next[1]
}

// GRUCell is one step of one layer of a [GRU].
type GRUCell[T tensor.Float] struct{ CellParams[T] }

// NewGRUCell returns a cell whose parameters are initialized uniformly in ±1/√hidden, as PyTorch's do.
func NewGRUCell[T tensor.Float](rng *tensor.RNG, inputs, hidden int) *GRUCell[T] {
	return &GRUCell[T]{newGRUKind[T]().newParams(rng, inputs, hidden)}
}

// Step is as [LSTMCell.Step].
func (c *GRUCell[T]) Step(x, hidden autograd.Var[T]) autograd.Var[T] {
	return newGRUKind[T]().step(c.CellParams, x, hidden)
}

// A cellKind is what differs between an LSTM and a GRU.
type cellKind[T tensor.Float] struct {
	name                  string
	gateCount, stateCount int // in vectors of the hidden size
	apply                 func(x, initial autograd.Var[T], weights autograd.RecurrentWeights[T]) autograd.Var[T]
}

func newLSTMKind[T tensor.Float]() cellKind[T] {
	return cellKind[T]{"LSTM", 4, 2, autograd.Var[T].LSTM}
}
func newGRUKind[T tensor.Float]() cellKind[T] { return cellKind[T]{"GRU", 3, 1, autograd.Var[T].GRU} }

func (k cellKind[T]) newParams(rng *tensor.RNG, inputs, hidden int) CellParams[T] {
	if inputs < 1 || hidden < 1 {
		panic(tensor.Errorf("New"+k.name, "inputs=%d and hidden=%d must be at least 1", inputs, hidden))
	}
	bound, gateSize := T(1/math.Sqrt(float64(hidden))), k.gateCount*hidden
	newParam := func(shape ...int) *autograd.Param[T] {
		return autograd.NewParam(tensor.Uniform(rng, -bound, bound, shape...))
	}
	return CellParams[T]{newParam(gateSize, inputs), newParam(gateSize, hidden), newParam(gateSize), newParam(gateSize)}
}

// step returns the vectors of the next state, concatenated.
func (k cellKind[T]) step(params CellParams[T], x autograd.Var[T], state ...autograd.Var[T]) autograd.Var[T] {
	weights := params.bind(x.Tape())
	inputs, hiddenSize := weights.WeightIH.Dim(1), weights.WeightHH.Dim(1)
	if x.Rank() != 1 && x.Rank() != 2 || x.Dim(-1) != inputs {
		panic(tensor.Errorf(k.name+"Cell", "x.shape=%v must have rank 1 or 2, and a last axis of size inputs=%d", x.Shape(), inputs))
	}
	batchShape := slices.Clip(x.Shape()[:x.Rank()-1])
	k.requireStateShape(state, append(batchShape, hiddenSize))
	x = x.Reshape(batchShape.Size(), 1, inputs)
	return k.apply(x, k.joinState(x, hiddenSize, state), weights).Reshape(append(batchShape, k.stateCount*hiddenSize)...)
}

func (k cellKind[T]) requireStateShape(state []autograd.Var[T], expected tensor.Shape) {
	for i, v := range state {
		if !v.IsZero() && !v.Shape().Equal(expected) {
			panic(tensor.Errorf(k.name, "%s.shape=%v, but the layer and x require %v", [...]string{"hidden", "cell"}[i], v.Shape(), expected))
		}
	}
}

// joinState returns the state for a batch x as one matrix. A vector that is missing or is the zero Var becomes zeros.
func (k cellKind[T]) joinState(x autograd.Var[T], hiddenSize int, state []autograd.Var[T]) autograd.Var[T] {
	parts := make([]autograd.Var[T], k.stateCount)
	copy(parts, state)
	for i, part := range parts {
		if part.IsZero() {
			parts[i] = x.Tape().Const(x.Tape().Arena().Full(0, x.Dim(0), hiddenSize))
		} else {
			parts[i] = part.Reshape(x.Dim(0), hiddenSize)
		}
	}
	return concatColumns(parts)
}
