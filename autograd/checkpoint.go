package autograd

import (
	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/stream"
	"github.com/flowgrad/flowgrad/tensor"
)

// Checkpoint returns f(x), and frees every other value that f computed. A backward pass calls f again to
// recompute them, which trades time for memory (gradient checkpointing). Gradients of any order reach x,
// the parameters that f uses and the Vars that it has captured. Using a Var that f created panics afterwards.
//
// The second call must compute the same result, or the backward pass panics. So f must not read a variable
// that is reassigned in between, and must draw random numbers through [Tape.ReplayRNG], as nn.Dropout does.
func Checkpoint[T tensor.Float](f Func[T], x Var[T]) Var[T] {
	t := x.node().tape
	log := &replayLog{parent: t.replay}
	compute := func() Var[T] {
		defer func(outer *replayLog) { t.replay = outer }(t.replay)
		t.replay = log
		return f(x)
	}
	return t.Tidy(func() Var[T] { // which frees the values if no gradient can flow
		defer t.beginSegment()()
		scope, start, precision := t.pool().Scope(), t.Len(), t.arena.Precision
		result := compute()
		if result.node().tape != t {
			panic(tensor.Errorf("Checkpoint", "f returned a Var on another tape than x's"))
		}
		value, view := result.View(), viewOf(result.View())
		if !result.Tracked() || result.ID() < start || view.Version != nil { // a parameter's view must stay with its node
			return result
		}
		inputs := t.collapse(start, result)
		scope.Retain(view.Allocation)
		scope.Sweep()
		scope.Release(view.Allocation)
		if len(inputs) == 0 { // the result depends only on variables that f created
			return t.Const(value)
		}
		computeGradients := func(g Var[T]) []Var[T] {
			return recomputeGradients(g, inputs, precision, func() Var[T] {
				log.replaying, log.position = true, 0
				y := compute()
				requireSameResult(y.View(), value)
				return y
			})
		}
		op := operator{name: "Checkpoint", movesData: true}
		return record(op, value, inputs, jointVJP(computeGradients)).withFusedVJP(jointVJP(func(g Var[T]) []Var[T] {
			defer t.beginSegment()()
			return t.keepValuesOnly("CheckpointGrad", g, computeGradients)
		}))
	})
}

// beginSegment prepares the tape's pool to reuse the memory of the previous checkpoint's values, small ones too.
func (t *Tape[T]) beginSegment() (end func()) {
	pool, sweepSmall := t.pool(), t.pool().SweepSmall
	pool.Sync() // deferred kernels may still read that memory
	pool.SweepSmall = true
	return func() { pool.SweepSmall = sweepSmall }
}

// collapse removes the nodes from index start on, but for parameters. It returns the earlier nodes and the
// parameters to which a gradient would have flowed from result.
func (t *Tape[T]) collapse(start int, result Var[T]) (inputs []Var[T]) {
	reached := map[Var[T]]bool{result: true}
	var params []*Param[T]
	var paramReached []bool
	for id := t.Len() - 1; id >= start; id-- {
		n := t.nodes[id]
		if n.param != nil {
			n.param.requireUnmodified(t.params[n.param])
			params, paramReached = append(params, n.param), append(paramReached, reached[n.asVar()])
		}
		for _, input := range n.inputs {
			if reached[n.asVar()] && input.Tracked() && !reached[input] {
				if reached[input] = true; input.ID() < start {
					inputs = append(inputs, input)
				}
			}
		}
	}
	t.truncate(start)
	for i, p := range params {
		if v := t.Param(p); paramReached[i] {
			inputs = append(inputs, v)
		}
	}
	return inputs
}

// keepValuesOnly returns computeGradients(g) as constants, and removes the nodes that it appended.
func (t *Tape[T]) keepValuesOnly(name string, g Var[T], computeGradients func(g Var[T]) []Var[T]) []Var[T] {
	start := t.Len()
	grads := computeGradients(g)
	values := make([]tensor.Tensor[T], len(grads))
	for i, grad := range grads {
		values[i] = grad.View()
	}
	t.truncate(start)
	for i, value := range values {
		grads[i] = constant(name, value, g)
	}
	return grads
}

// requireSameResult panics, perhaps in a deferred kernel, unless a recomputed result equals the original up to rounding.
func requireSameResult[T tensor.Float](recomputed, original tensor.Tensor[T]) {
	if !recomputed.SameShape(original) {
		panic(errRecomputationDiffers)
	}
	a, b := viewOf(recomputed).Data, viewOf(original).Data
	stream.Split(len(a), len(a), ops.Grain, ops.ComparisonJob[T]{A: a, B: b, Err: errRecomputationDiffers}, readRows(recomputed), readRows(original))
}

var errRecomputationDiffers = tensor.Errorf("Checkpoint", "f's recomputed result differs from its first; "+
	"f must not read a variable that has been reassigned since, and must draw random numbers through Tape.ReplayRNG")

// A replayLog holds the state that each generator had when a checkpointed function first drew from it.
type replayLog struct {
	parent    *replayLog // of the enclosing Checkpoint, or nil
	states    []tensor.RNG
	replaying bool
	position  int // in states, while replaying
}

// ReplayRNG returns the generator from which a layer should draw its next random numbers. That is rng,
// except while a [Checkpoint] is recomputing. Then it is a copy of rng as the first computation found it.
func (t *Tape[T]) ReplayRNG(rng *tensor.RNG) *tensor.RNG { return t.replay.resolveRNG(rng) }

func (l *replayLog) resolveRNG(rng *tensor.RNG) *tensor.RNG {
	switch {
	case l == nil:
	case !l.replaying:
		rng = l.parent.resolveRNG(rng)
		l.states = append(l.states, *rng)
	case l.position == len(l.states):
		panic(errRecomputationDiffers)
	default:
		rng = new(l.states[l.position])
		l.position++
	}
	return rng
}

// Recomputing reports whether a [Checkpoint] is calling its function again. A layer must then skip its
// side effects, such as an update of running statistics.
func (t *Tape[T]) Recomputing() bool {
	for l := t.replay; l != nil; l = l.parent {
		if l.replaying {
			return true
		}
	}
	return false
}
