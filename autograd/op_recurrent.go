package autograd

import (
	"slices"

	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/recurrent"
	"github.com/flowgrad/flowgrad/tensor"
)

// RecurrentWeights are the weights of an LSTM or a GRU, with PyTorch's names and order of gates.
type RecurrentWeights[T tensor.Float] struct {
	WeightIH Var[T] // [gates·hidden, inputs]
	WeightHH Var[T] // [gates·hidden, hidden]
	// The biases have shape [gates·hidden], or are both the zero Var.
	BiasIH, BiasHH Var[T]
}

// LSTM runs a long short-term memory, as PyTorch defines it, along sequences x of shape [batch, length, inputs].
// A state is the hidden vector followed by the cell vector, so the initial one has shape [batch, 2·hidden].
// The result is the state after each step, of shape [batch, length, 2·hidden].
func (x Var[T]) LSTM(initial Var[T], weights RecurrentWeights[T]) Var[T] {
	return x.recur("LSTM", recurrent.NewLSTM[T](), initial, weights, func(projectedInput, state Var[T]) Var[T] {
		hidden, cell := state.halves()
		gates := projectedInput.Add(hidden.Linear(weights.WeightHH, weights.BiasHH)).Chunk(-1, 4)
		input, forget, candidate, output := gates[0].Sigmoid(), gates[1].Sigmoid(), gates[2].Tanh(), gates[3].Sigmoid()
		cell = forget.Mul(cell).Add(input.Mul(candidate))
		return Concat(-1, output.Mul(cell.Tanh()), cell)
	})
}

// GRU is LSTM for a gated recurrent unit, whose state is the hidden vector alone.
func (x Var[T]) GRU(initial Var[T], weights RecurrentWeights[T]) Var[T] {
	return x.recur("GRU", recurrent.NewGRU[T](), initial, weights, func(projectedInput, hidden Var[T]) Var[T] {
		fromInput, fromHidden := projectedInput.Chunk(-1, 3), hidden.Linear(weights.WeightHH, weights.BiasHH).Chunk(-1, 3)
		reset, update := fromInput[0].Add(fromHidden[0]).Sigmoid(), fromInput[1].Add(fromHidden[1]).Sigmoid()
		candidate := fromInput[2].Add(reset.Mul(fromHidden[2])).Tanh()
		return candidate.Add(update.Mul(hidden.Sub(candidate)))
	})
}

// recur records all the steps as one node. The value and the fused VJP come from the cell's kernels. The
// VJP function unrolls step, which is the same cell in differentiable operations, and differentiates that.
func (x Var[T]) recur(name string, cell recurrent.Cell[T], initial Var[T], w RecurrentWeights[T], step func(projectedInput, state Var[T]) Var[T]) Var[T] {
	inputs := requireRecurrentShapes(name, cell, x, initial, w)
	precision, length := x.arena().Precision, x.Dim(1)
	unroll := func() Var[T] {
		projected, state, states := x.Linear(w.WeightIH, w.BiasIH), initial, make([]Var[T], length)
		for t := range states {
			state = step(projected.Select(1, t), state)
			states[t] = state
		}
		return Stack(1, states...)
	}
	if x.Dim(0) == 0 {
		return unroll()
	}
	value, computeFusedGradients := launchRecurrence(name, cell, x, initial, w)
	op := operator{name: name, flops: 2 * float64(x.Dim(0)*length) * float64(w.WeightIH.View().Size()+w.WeightHH.View().Size())}
	return record(op, value, inputs, jointVJP(func(g Var[T]) []Var[T] {
		return recomputeGradients(g, inputs, precision, unroll)
	})).withFusedVJP(jointVJP(computeFusedGradients))
}

// launchRecurrence returns the states, and the function that returns the gradient of each input that needs one.
func launchRecurrence[T tensor.Float](name string, cell recurrent.Cell[T], x, initial Var[T], w RecurrentWeights[T]) (tensor.Tensor[T], func(g Var[T]) []Var[T]) {
	t, batchSize, length, hiddenSize := x.Tape(), x.Dim(0), x.Dim(1), w.WeightHH.Dim(1)
	gates, states := computeLinear(x, w.WeightIH, w.BiasIH, Fusion[T]{}), t.arena.Empty(batchSize, length, initial.Dim(1))
	layer := &recurrent.Layer[T]{
		Cell: cell, BatchSize: batchSize, Length: length, HiddenSize: hiddenSize, Weight: viewOf(w.WeightHH.View()),
		Initial: viewOf(initial.View()), States: viewOf(states), Gates: viewOf(gates), Saved: viewOf(t.arena.Empty(batchSize, length, hiddenSize)),
	}
	// A single step would not amortize packing the weight. Linear packs it once for a whole loop of such steps.
	if length == 1 {
		layer.ForwardStep(viewOf(computeLinear(initial.Slice(1, 0, hiddenSize), w.WeightHH, w.BiasHH, Fusion[T]{})))
	} else {
		_, bias := splitOptional([]Var[T]{w.BiasHH})
		layer.Forward(t.pool(), kernel.Precision(t.arena.Precision), viewOf(bias))
	}

	return states, func(g Var[T]) []Var[T] {
		rowCount := batchSize * length
		dInitial, previous := t.arena.Empty(initial.Shape()...), t.arena.Empty(rowCount, hiddenSize)
		dInput := t.arena.Empty(rowCount, gates.Dim(2))
		dHidden := dInput
		if cell.SplitGradients {
			dHidden = t.arena.Empty(dInput.Shape()...)
		}
		views := recurrent.Gradients[T]{Initial: viewOf(dInitial), InputProjection: viewOf(dInput), HiddenProjection: viewOf(dHidden), PreviousHidden: viewOf(previous)}
		if length > 1 {
			layer.Backward(t.pool(), kernel.Precision(t.arena.Precision), views, viewOf(g.View()))
		} else if layer.BackwardStep(views, viewOf(g.View())); initial.Tracked() {
			dInitial.AddSlice(1, 0, dHidden.MatMul(w.WeightHH.View()))
		}

		grads := make([]Var[T], 0, 6)
		appendGradient := func(input Var[T], compute func() tensor.Tensor[T]) {
			if grads = append(grads, Var[T]{}); !input.IsZero() && input.Tracked() {
				grads[len(grads)-1] = constant(name+"Grad", compute(), g, input)
			}
		}
		appendGradient(x, func() tensor.Tensor[T] { return dInput.MatMul(w.WeightIH.View()).Reshape(x.Shape()...) })
		appendGradient(initial, func() tensor.Tensor[T] { return dInitial })
		appendGradient(w.WeightIH, func() tensor.Tensor[T] {
			return dInput.MatMulWith(x.View().Reshape(rowCount, x.Dim(2)), tensor.TransposeA)
		})
		appendGradient(w.WeightHH, func() tensor.Tensor[T] { return dHidden.MatMulWith(previous, tensor.TransposeA) })
		appendGradient(w.BiasIH, func() tensor.Tensor[T] { return dInput.Sum(0) })
		if cell.SplitGradients || grads[4].IsZero() {
			appendGradient(w.BiasHH, func() tensor.Tensor[T] { return dHidden.Sum(0) })
		} else {
			appendGradient(w.BiasHH, grads[4].View)
		}
		return grads
	}
}

// requireRecurrentShapes checks the operands of an LSTM or a GRU, and returns those that are present.
func requireRecurrentShapes[T tensor.Float](op string, cell recurrent.Cell[T], x, initial Var[T], w RecurrentWeights[T]) []Var[T] {
	if w.BiasIH.IsZero() != w.BiasHH.IsZero() {
		panic(tensor.Errorf(op, "BiasIH and BiasHH must both be set, or both be the zero Var"))
	}
	inputs := slices.Concat([]Var[T]{x, initial, w.WeightIH, w.WeightHH}, slices.DeleteFunc([]Var[T]{w.BiasIH, w.BiasHH}, Var[T].IsZero))
	requireSameTape(op, inputs)
	if x.Rank() != 3 || x.Dim(1) == 0 {
		panic(tensor.Errorf(op, "x.shape=%v must be [batch, length, inputs], with length ≥ 1", x.Shape()))
	}
	if w.WeightHH.Rank() != 2 || w.WeightHH.Dim(1) == 0 {
		panic(tensor.Errorf(op, "WeightHH.shape=%v must be [%d·hidden, hidden], with hidden ≥ 1", w.WeightHH.Shape(), cell.GateCount))
	}
	hiddenSize := w.WeightHH.Dim(1)
	gateSize := cell.GateCount * hiddenSize
	names := [...]string{"initial", "WeightIH", "WeightHH", "BiasIH", "BiasHH"}
	expected := [...]tensor.Shape{{x.Dim(0), cell.StateCount * hiddenSize}, {gateSize, x.Dim(2)}, {gateSize, hiddenSize}, {gateSize}, {gateSize}}
	for i, input := range inputs[1:] {
		if !input.Shape().Equal(expected[i]) {
			panic(tensor.Errorf(op, "%s.shape=%v, but x.shape=%v and hidden size %d require %v", names[i], input.Shape(), x.Shape(), hiddenSize, slices.Clone(expected[i])))
		}
	}
	return inputs
}
