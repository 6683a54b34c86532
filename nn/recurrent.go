package nn

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// RecurrentOptions are PyTorch's optional arguments of an [LSTM] or a [GRU].
type RecurrentOptions struct {
	Layers        int // num_layers; 0 stands for 1
	Bidirectional bool
	NoBias        bool
	Dropout       float64 // the rate, on the output of each layer but the last
	// SequenceFirst makes inputs and outputs [length, batch, ...], which is PyTorch's default. Otherwise they are batch_first.
	SequenceFirst bool
}

// LSTM is a long short-term memory network on sequences of shape [batch, length, inputs], or on one of shape [length, inputs].
type LSTM[T tensor.Float] struct{ recurrentStack[T] }

// NewLSTM returns a network whose parameters are initialized uniformly in ±1/√hidden, as PyTorch's do.
func NewLSTM[T tensor.Float](rng *tensor.RNG, inputs, hidden int, options RecurrentOptions) *LSTM[T] {
	return &LSTM[T]{newRecurrentStack(rng, newLSTMKind[T](), inputs, hidden, options)}
}

// Forward returns the last layer's hidden vector at every step, from zero states: [batch, length, directions·hidden].
func (l *LSTM[T]) Forward(x autograd.Var[T]) autograd.Var[T] {
	output, _ := l.run(x, nil, nil)
	return output
}

// ForwardWithState is Forward from an initial state, and also returns the final one. States have shape
// [layers·directions, batch, hidden], and the zero Var stands for zeros.
//
// Padded sequences take their lengths, as with PyTorch's pack_padded_sequence. The padding then has no
// effect, the output is zero there, and each final state is that of its sequence's own last step.
func (l *LSTM[T]) ForwardWithState(x, hidden, cell autograd.Var[T], lengths ...int) (output, finalHidden, finalCell autograd.Var[T]) {
	output, final := l.run(x, []autograd.Var[T]{hidden, cell}, lengths)
	return output, final[0], final[1]
}

// GRU is [LSTM] with gated recurrent units, which have no cell vector.
type GRU[T tensor.Float] struct{ recurrentStack[T] }

// NewGRU returns a network whose parameters are initialized uniformly in ±1/√hidden, as PyTorch's do.
func NewGRU[T tensor.Float](rng *tensor.RNG, inputs, hidden int, options RecurrentOptions) *GRU[T] {
	return &GRU[T]{newRecurrentStack(rng, newGRUKind[T](), inputs, hidden, options)}
}

// Forward is as [LSTM.Forward].
func (g *GRU[T]) Forward(x autograd.Var[T]) autograd.Var[T] {
	output, _ := g.run(x, nil, nil)
	return output
}

// ForwardWithState is as [LSTM.ForwardWithState].
func (g *GRU[T]) ForwardWithState(x, hidden autograd.Var[T], lengths ...int) (output, finalHidden autograd.Var[T]) {
	output, final := g.run(x, []autograd.Var[T]{hidden}, lengths)
	return output, final[0]
}

// A recurrentStack is the layers and directions of an LSTM or a GRU.
type recurrentStack[T tensor.Float] struct {
	// Params has PyTorch's names, such as "weight_ih_l0" and "bias_hh_l1_reverse".
	Params map[string]*autograd.Param[T] `nn:",inline"`

	kind       cellKind[T]
	hiddenSize int
	options    RecurrentOptions
	suffixes   []string // of the names, for each direction of each layer
	dropout    *Dropout[T]
}

func newRecurrentStack[T tensor.Float](rng *tensor.RNG, kind cellKind[T], inputs, hidden int, options RecurrentOptions) recurrentStack[T] {
	options.Layers = cmp.Or(options.Layers, 1)
	if options.Layers < 0 || !(0 <= options.Dropout && options.Dropout <= 1) {
		panic(tensor.Errorf("New"+kind.name, "Layers=%d must not be negative, and Dropout=%v must be in [0, 1]", options.Layers, options.Dropout))
	}
	r := recurrentStack[T]{Params: map[string]*autograd.Param[T]{}, kind: kind, hiddenSize: hidden, options: options}
	directions := []string{""}
	if options.Bidirectional {
		directions = append(directions, "_reverse")
	}
	for layer := range options.Layers {
		for _, direction := range directions {
			suffix, p := fmt.Sprint("_l", layer, direction), kind.newParams(rng, inputs, hidden)
			r.suffixes, r.Params["weight_ih"+suffix], r.Params["weight_hh"+suffix] = append(r.suffixes, suffix), p.WeightIH, p.WeightHH
			if !options.NoBias {
				r.Params["bias_ih"+suffix], r.Params["bias_hh"+suffix] = p.BiasIH, p.BiasHH
			}
		}
		inputs = len(directions) * hidden
	}
	if options.Dropout > 0 {
		r.dropout = NewDropout[T](rng, options.Dropout)
	}
	return r
}

// run returns the output and the vectors of the final state. If initial is nil, it starts from zeros and returns only the output.
func (r *recurrentStack[T]) run(x autograd.Var[T], initial []autograd.Var[T], lengths []int) (output autograd.Var[T], final []autograd.Var[T]) {
	if inputs := r.Params["weight_ih_l0"].View().Dim(1); x.Rank() != 2 && x.Rank() != 3 || x.Dim(-1) != inputs {
		panic(tensor.Errorf(r.kind.name, "x.shape=%v must have rank 2 or 3, and a last axis of size inputs=%d", x.Shape(), inputs))
	}
	stateShape := tensor.Shape{len(r.suffixes), r.hiddenSize}
	convertLayout := func(v autograd.Var[T]) autograd.Var[T] { return v } // to and from batch first
	if r.options.SequenceFirst {
		convertLayout = func(v autograd.Var[T]) autograd.Var[T] { return v.Permute(1, 0, 2) }
	}
	if x.Rank() == 2 {
		x, convertLayout = x.Unsqueeze(0), func(v autograd.Var[T]) autograd.Var[T] { return v.Squeeze(0) }
	} else {
		x = convertLayout(x)
		stateShape = slices.Insert(stateShape, 1, x.Dim(0))
	}
	r.kind.requireStateShape(initial, stateShape)

	steps, directionCount := newStepIndex[T](r.kind.name, x.Dim(0), x.Dim(1), lengths), len(r.suffixes)/r.options.Layers
	var outputs, finalStates []autograd.Var[T]
	x = steps.zeroPadding(x)
	for index, suffix := range r.suffixes {
		orient := func(v autograd.Var[T]) autograd.Var[T] { return v }
		if index%directionCount == 1 {
			orient = steps.reverse
		}
		params := CellParams[T]{r.Params["weight_ih"+suffix], r.Params["weight_hh"+suffix], r.Params["bias_ih"+suffix], r.Params["bias_hh"+suffix]}
		states := r.kind.apply(orient(x), r.kind.joinState(x, r.hiddenSize, selectLayer(initial, index)), params.bind(x.Tape()))
		if initial != nil {
			finalStates = append(finalStates, steps.selectLast(states))
		}
		if r.kind.stateCount > 1 {
			states = states.Slice(2, 0, r.hiddenSize)
		}
		if outputs = append(outputs, orient(states)); len(outputs) < directionCount {
			continue
		}
		if x, outputs = concatColumns(outputs), nil; r.dropout != nil && index < len(r.suffixes)-1 {
			x = r.dropout.Forward(x)
		}
	}
	if initial != nil {
		for _, vectors := range autograd.Stack(0, finalStates...).Chunk(2, r.kind.stateCount) {
			final = append(final, vectors.Reshape(stateShape...))
		}
	}
	return convertLayout(steps.zeroPadding(x)), final
}

// selectLayer returns element index along the first axis of each of the vectors that is not the zero Var.
func selectLayer[T tensor.Float](vectors []autograd.Var[T], index int) []autograd.Var[T] {
	selected := make([]autograd.Var[T], len(vectors))
	for i, v := range vectors {
		if !v.IsZero() {
			selected[i] = v.Slice(0, index, index+1)
		}
	}
	return selected
}

// concatColumns joins parts along their last axis, without a copy if there is only one.
func concatColumns[T tensor.Float](parts []autograd.Var[T]) autograd.Var[T] {
	if len(parts) == 1 {
		return parts[0]
	}
	return autograd.Concat(-1, parts...)
}
