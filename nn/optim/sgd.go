package optim

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// SGD is gradient descent with momentum, in PyTorch's form:
//
//	d = g + WeightDecay·w
//	v ← Momentum·v + d
//	w ← w − Rate·v, or with Nesterov, w − Rate·(d + Momentum·v)
//
// A step with no momentum is w ← w − Rate·d, and leaves v alone. The fields may change between steps.
type SGD[T tensor.Float] struct {
	Rate, Momentum, WeightDecay float64
	Nesterov                    bool
	// MaxNorm, unless it is zero, scales the gradients down so that their [Norm] is at most that.
	MaxNorm float64

	params     nn.Params[T]
	velocities []tensor.Tensor[T]
	updates    multiTensorJob[sgdJob[T]]
}

// NewSGD returns an optimizer without weight decay. A momentum of 0 is plain gradient descent.
func NewSGD[T tensor.Float](params nn.Params[T], rate, momentum float64) *SGD[T] {
	registerParams("NewSGD", params)
	s := &SGD[T]{Rate: rate, Momentum: momentum, params: params}
	for _, p := range params {
		s.velocities = append(s.velocities, tensor.Zeros[T](p.Shape()...))
	}
	return s
}

// Step updates every parameter that has a gradient.
func (s *SGD[T]) Step(grads autograd.Gradients[T]) {
	validateGradients(grads)
	clip := clipFactor(s.params, grads, s.MaxNorm)
	s.updates.reset()
	for i, p := range s.params {
		if grad, ok := grads.View(p.Param); ok {
			p.Update(func(weight tensor.Tensor[T]) { // the write follows below, before anything can read the new version
				s.updates.add(sgdJob[T]{s, weight.Data(), s.velocities[i].Data(), grad.Data(), clip}, grad.Size())
			})
		}
	}
	s.updates.runAll()
}

// Minimize is Step(autograd.Backward(loss)).
func (s *SGD[T]) Minimize(loss autograd.Var[T]) { s.Step(autograd.Backward(loss)) }

// SetRate sets Rate, the learning rate.
func (s *SGD[T]) SetRate(rate float64) { s.Rate = rate }

// State returns the optimizer's own tensors by name. Save them in a checkpoint, and copy into them to resume.
func (s *SGD[T]) State() map[string]tensor.Tensor[T] {
	state := map[string]tensor.Tensor[T]{}
	for i, p := range s.params {
		state[p.Name+".velocity"] = s.velocities[i]
	}
	return state
}

func (s *SGD[T]) getParams() nn.Params[T] { return s.params }

type sgdJob[T tensor.Float] struct {
	*SGD[T]
	weight, velocity, grad []T
	scale                  float64
}

// Adding this and taking it away again rounds a decaying momentum to zero before it becomes
// subnormal, which would be slow.
const flushOffset = 1e-24

func (j sgdJob[T]) Run(lo, hi int) {
	for k := kernel.For[T](); lo < hi; lo += runLength {
		end := min(lo+runLength, hi)
		w, v, g := j.weight[lo:end], j.velocity[lo:end], j.grad[lo:end]
		if j.Momentum == 0 { // as in PyTorch, the velocity waits for momentum to return
			k.Mix(w, w, g, T(1-j.Rate*j.WeightDecay), T(-j.Rate*j.scale), 0)
			continue
		}
		k.Mix(v, v, g, T(j.Momentum), T(j.scale), flushOffset)
		k.Mix(v, v, w, 1, T(j.WeightDecay), -flushOffset)
		rate := j.Rate
		if j.Nesterov {
			k.Mix(w, w, g, T(1-rate*j.WeightDecay), T(-rate*j.scale), 0)
			rate *= j.Momentum
		}
		k.Mix(w, w, v, 1, T(-rate), 0)
	}
}
