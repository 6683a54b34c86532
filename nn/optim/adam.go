package optim

import (
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/internal/stream"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// Adam is Kingma and Ba's optimizer, with Loshchilov and Hutter's decoupled weight decay:
//
//	m ← β₁·m + (1 − β₁)·g
//	v ← β₂·v + (1 − β₂)·g²
//	w ← (1 − Rate·WeightDecay)·w − Rate·m̂/(√v̂ + Epsilon)
//
// where m̂ and v̂ are corrected for starting at zero. Its fields may change between steps.
type Adam[T tensor.Float] struct {
	Rate, Beta1, Beta2, Epsilon, WeightDecay float64
	// MaxNorm, unless it is zero, scales the gradients down so that their [Norm] is at most that.
	MaxNorm float64
	// Average, if there is one, is updated by every step, in the same pass over the weights.
	Average *Average[T]

	params  nn.Params[T]
	moments map[*autograd.Param[T]]moments[T]
	updates multiTensorJob[adamJob[T]]
}

type moments[T tensor.Float] struct {
	mean, square tensor.Tensor[T]
	steps        tensor.Tensor[T] // a scalar, so that all state is tensors
}

// NewAdam returns an optimizer with PyTorch's defaults: β = (0.9, 0.999), ε = 1e-8 and no weight decay.
func NewAdam[T tensor.Float](params nn.Params[T], rate float64) *Adam[T] {
	registerParams("NewAdam", params)
	a := &Adam[T]{Rate: rate, Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-8, params: params, moments: map[*autograd.Param[T]]moments[T]{}}
	for _, p := range params {
		a.moments[p.Param] = moments[T]{tensor.Zeros[T](p.Shape()...), tensor.Zeros[T](p.Shape()...), tensor.Zeros[T]()}
	}
	return a
}

// NewAdamW is NewAdam with a weight decay of 0.01.
func NewAdamW[T tensor.Float](params nn.Params[T], rate float64) *Adam[T] {
	a := NewAdam(params, rate)
	a.WeightDecay = 0.01
	return a
}

// Step updates every parameter that has a gradient.
func (a *Adam[T]) Step(grads autograd.Gradients[T]) {
	validateGradients(grads)
	clip := clipFactor(a.params, grads, a.MaxNorm)
	isApplied := false
	defer func() { a.endStep(isApplied) }()
	a.updates.reset()
	for _, p := range a.params {
		if grad, ok := grads.View(p.Param); ok {
			a.updates.add(a.beginStep(p.Param, grad, clip), grad.Size())
		}
	}
	a.updates.runAll()
	isApplied = true
}

// Minimize is Step(autograd.Backward(loss)), with the same result. Unless MaxNorm needs all the
// gradients first, it is faster and smaller, because [autograd.BackwardEach] lets it use each one
// while that is in the cache. If a VJP function panics, the layers after it have had their update.
func (a *Adam[T]) Minimize(loss autograd.Var[T]) {
	if a.isIncremental() {
		minimize(a, loss)
	} else {
		a.Step(autograd.Backward(loss))
	}
}

func (a *Adam[T]) getParams() nn.Params[T] { return a.params }
func (a *Adam[T]) isIncremental() bool     { return a.MaxNorm == 0 }

func (a *Adam[T]) launchUpdate(u update[T]) {
	if _, ok := a.moments[u.param]; ok {
		stream.Split(1, len(u.grad), runLength, guardedJob[T, adamJob[T]]{a.newJob(u.param, u.weight, u.grad, 1), u.loss}, u.operands[:]...)
	}
}

func (a *Adam[T]) commitUpdate(p *autograd.Param[T]) {
	if m, ok := a.moments[p]; ok {
		p.Update(func(tensor.Tensor[T]) { m.steps.Data()[0]++ })
	}
}

func (a *Adam[T]) endStep(isApplied bool) { a.Average.endStep(isApplied) }

// beginStep returns the job that applies scale·grad to p, and counts that step.
func (a *Adam[T]) beginStep(p *autograd.Param[T], grad tensor.Tensor[T], scale float64) adamJob[T] {
	if scale < 1e-9 { // its square could underflow in the kernel's gain
		grad, scale = grad.Scale(T(scale)), 1
	}
	defer a.commitUpdate(p)
	return a.newJob(p, storage.Of[storage.View[T]](p.View()).Data, grad.Data(), scale)
}

// newJob returns the job of p's next step.
func (a *Adam[T]) newJob(p *autograd.Param[T], weight, grad []T, scale float64) adamJob[T] {
	m := a.moments[p]
	// Both bias corrections fold into the learning rate and epsilon.
	steps := float64(m.steps.Item() + 1)
	first, second := 1-math.Pow(a.Beta1, steps), math.Sqrt(1-math.Pow(a.Beta2, steps))
	return adamJob[T]{
		weight, m.mean.Data(), m.square.Data(), grad, a.Average.fuseUpdate(p),
		scale, a.Beta1, a.Beta2, 1 - a.Rate*a.WeightDecay, a.Rate * second / first, a.Epsilon * second,
	}
}

// SetRate sets Rate, the learning rate.
func (a *Adam[T]) SetRate(rate float64) { a.Rate = rate }

// State returns the optimizer's own tensors by name. Save them in a checkpoint, and copy into them to resume.
func (a *Adam[T]) State() map[string]tensor.Tensor[T] {
	state := map[string]tensor.Tensor[T]{}
	for _, p := range a.params {
		m := a.moments[p.Param]
		state[p.Name+".mean"], state[p.Name+".square"], state[p.Name+".steps"] = m.mean, m.square, m.steps
	}
	return state
}

type adamJob[T tensor.Float] struct {
	weight, mean, square, grad                       []T
	average                                          emaUpdate[T]
	scale, beta1, beta2, weightFactor, rate, epsilon float64
}

func (j adamJob[T]) Run(lo, hi int) {
	average := j.average.average
	if average == nil {
		average = j.weight
	}
	for ; lo < hi; lo += runLength {
		kernel.For[T]().Adam(j.weight[lo:min(lo+runLength, hi)], j.mean[lo:], j.square[lo:], average[lo:], j.grad[lo:],
			T(j.beta1), T((1-j.beta1)*j.scale), T(j.beta2), T((1-j.beta2)*j.scale*j.scale), T(j.weightFactor), T(j.rate), T(j.epsilon),
			T(j.average.decay), T(1-j.average.decay))
	}
}
