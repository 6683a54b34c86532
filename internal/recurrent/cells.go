package recurrent

import "github.com/flowgrad/flowgrad/internal/kernel"

// A Cell is the element-wise part of one step.
type Cell[T kernel.Float] struct {
	GateCount, StateCount int  // in vectors of the hidden size
	SplitGradients        bool // the two projections have different gradients

	forward  func(k *kernel.Set[T], s step[T], hiddenProjection []T)
	backward func(k *kernel.Set[T], s step[T], d stepGradients[T])
}

// A step holds one sequence's rows of a Layer's tensors.
type step[T kernel.Float] struct{ gates, saved, state, previous []T }

// stepGradients holds the gradients at a step. A cell replaces state's by the part of the previous state's that
// bypasses the projection. It sets hiddenProjection, and with SplitGradients also inputProjection.
type stepGradients[T kernel.Float] struct{ state, inputProjection, hiddenProjection []T }

// NewLSTM returns the cell with gates i, f, g, o and state h, c. It saves tanh(c).
func NewLSTM[T kernel.Float]() Cell[T] {
	return Cell[T]{GateCount: 4, StateCount: 2, forward: forwardLSTM[T], backward: backwardLSTM[T]}
}

func splitLSTMGates[T kernel.Float](gates []T) (i, f, g, o []T) {
	n := len(gates) / 4
	return gates[:n], gates[n : 2*n], gates[2*n : 3*n], gates[3*n:]
}

// forwardLSTM computes c = f·c′ + i·g and h = o·tanh(c), where ′ marks the previous step.
func forwardLSTM[T kernel.Float](k *kernel.Set[T], s step[T], sums []T) {
	n := len(s.saved)
	i, f, g, o := splitLSTMGates(s.gates)
	h, c := s.state[:n], s.state[n:]
	k.Add(sums, sums, s.gates)
	k.Sigmoid(s.gates[:2*n], sums)
	k.Tanh(g, sums[2*n:])
	k.Sigmoid(o, sums[3*n:])
	k.Mul(c, f, s.previous[n:])
	k.MulAdd(c, i, g, c)
	k.Tanh(s.saved, c)
	k.Mul(h, o, s.saved)
}

func backwardLSTM[T kernel.Float](k *kernel.Set[T], s step[T], d stepGradients[T]) {
	n := len(s.saved)
	i, f, g, o := splitLSTMGates(s.gates)
	di, df, dg, do := splitLSTMGates(d.hiddenProjection)
	dh, dc := d.state[:n], d.state[n:]
	k.Mul(do, dh, s.saved)
	k.TanhGrad(dh, dh, s.saved)
	k.MulAdd(dc, dh, o, dc)
	k.Mul(di, dc, g)
	k.Mul(df, dc, s.previous[n:])
	k.Mul(dg, dc, i)
	k.SigmoidGrad(d.hiddenProjection[:2*n], d.hiddenProjection, s.gates)
	k.TanhGrad(dg, dg, g)
	k.SigmoidGrad(do, do, o)
	k.Mul(dc, dc, f)
	clear(dh)
}

// NewGRU returns the cell with gates r, z, n and state h. It saves the hidden projection's part for n.
func NewGRU[T kernel.Float]() Cell[T] {
	return Cell[T]{GateCount: 3, StateCount: 1, SplitGradients: true, forward: forwardGRU[T], backward: backwardGRU[T]}
}

func splitGRUGates[T kernel.Float](gates []T) (r, z, n []T) {
	size := len(gates) / 3
	return gates[:size], gates[size : 2*size], gates[2*size:]
}

// forwardGRU computes n = tanh(input's part + r·hidden's part) and h = n + z·(h′ − n).
func forwardGRU[T kernel.Float](k *kernel.Set[T], s step[T], hiddenProjection []T) {
	r, z, n := splitGRUGates(s.gates)
	sigmoidGates := s.gates[:2*len(n)]
	k.Add(sigmoidGates, sigmoidGates, hiddenProjection)
	k.Sigmoid(sigmoidGates, sigmoidGates)
	copy(s.saved, hiddenProjection[2*len(n):])
	k.MulAdd(n, r, s.saved, n)
	k.Tanh(n, n)
	k.Sub(s.state, s.previous, n)
	k.MulAdd(s.state, z, s.state, n)
}

func backwardGRU[T kernel.Float](k *kernel.Set[T], s step[T], d stepGradients[T]) {
	r, z, n := splitGRUGates(s.gates)
	dr, dz, dSaved := splitGRUGates(d.hiddenProjection)
	dh, dn, sigmoidGrads := d.state, d.inputProjection[2*len(n):], d.hiddenProjection[:2*len(n)]
	k.Affine(dn, z, -1, 1)
	k.Mul(dn, dn, dh)
	k.TanhGrad(dn, dn, n)
	k.Sub(dz, s.previous, n)
	k.Mul(dz, dz, dh)
	k.Mul(dr, dn, s.saved)
	k.SigmoidGrad(sigmoidGrads, sigmoidGrads, s.gates)
	copy(d.inputProjection, sigmoidGrads)
	k.Mul(dSaved, dn, r)
	k.Mul(dh, dh, z)
}
