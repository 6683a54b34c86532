package optim

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// An Average is an exponential moving average (EMA) of a model's parameters, which is less noisy than
// the parameters themselves.
type Average[T tensor.Float] struct {
	// Decay is the fraction of the average that an update keeps, once warmed up.
	Decay float64
	// Updates counts the calls to Update. Set it to resume.
	Updates int

	params nn.Params[T]
	values map[string]tensor.Tensor[T]
	names  map[*autograd.Param[T]]string
	fused  map[string]bool // values that an optimizer has moved in its present step
}

// NewAverage returns an average that starts at the parameters' present values.
func NewAverage[T tensor.Float](params nn.Params[T], decay float64) *Average[T] {
	registerParams("NewAverage", params)
	a := &Average[T]{Decay: decay, params: params, values: map[string]tensor.Tensor[T]{}, names: map[*autograd.Param[T]]string{}, fused: map[string]bool{}}
	for _, p := range params {
		a.values[p.Name], a.names[p.Param] = p.Value(), p.Name
	}
	return a
}

// Update moves the average towards the parameters. After n updates it keeps min(Decay, n/(n + 9)),
// so the initial weights drop out at once, and a short run averages about its last tenth.
func (a *Average[T]) Update() {
	for _, p := range a.params {
		if value := a.values[p.Name]; !a.fused[p.Name] {
			value.SetMix(T(a.currentDecay()), value, T(1-a.currentDecay()), p.View())
		}
	}
	a.Updates++
}

func (a *Average[T]) currentDecay() float64 {
	return min(a.Decay, float64(a.Updates)/float64(a.Updates+9))
}

// endStep follows an optimizer's step. If that was applied, it updates the values whose update was not fused into it.
func (a *Average[T]) endStep(isApplied bool) {
	if a == nil {
		return
	}
	if isApplied {
		a.Update()
	}
	clear(a.fused)
}

// fuseUpdate hands one parameter's part of the next Update to the caller. A nil Average has none.
func (a *Average[T]) fuseUpdate(p *autograd.Param[T]) emaUpdate[T] {
	if a == nil {
		return emaUpdate[T]{}
	}
	name, ok := a.names[p]
	if !ok {
		return emaUpdate[T]{}
	}
	a.fused[name] = true
	return emaUpdate[T]{a.values[name].Data(), a.currentDecay()}
}

// An emaUpdate is the update of one parameter's average. The zero emaUpdate does nothing.
type emaUpdate[T tensor.Float] struct {
	average []T
	decay   float64
}

// State returns the average's own tensors by name. Assign them to a model to use them, and copy
// into them to resume.
func (a *Average[T]) State() map[string]tensor.Tensor[T] { return a.values }
