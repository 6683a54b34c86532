package optim

import (
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/stream"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// Muon is the optimizer of Jordan et al. (2024) for the weight matrices of hidden layers, in PyTorch's form.
// It orthogonalizes the momentum, so that a step has about the same length in every singular direction:
//
//	m ← Momentum·m + (1 − Momentum)·g
//	U·Σ·Vᵀ = m, or with Nesterov, Momentum·m + (1 − Momentum)·g
//	w ← (1 − Rate·WeightDecay)·w − Rate·scale·U·Vᵀ
//
// The scale is √max(1, rows/columns). A parameter of more than two axes is the matrix with a row for
// each index of its first. Use [Groups] to give the other parameters to Adam. The fields may change between steps.
type Muon[T tensor.Float] struct {
	Rate, Momentum, WeightDecay float64
	Nesterov                    bool
	// MatchAdamRMS makes the scale 0.2·√max(rows, columns), so that an update has the root mean square of
	// AdamW's, 0.2·Rate. It is PyTorch's adjust_lr_fn="match_rms_adamw".
	MatchAdamRMS bool
	// NewtonSchulzSteps is the number of iterations that approximate U·Vᵀ.
	NewtonSchulzSteps int

	params nn.Params[T]
	states map[*autograd.Param[T]]*muonState[T]
}

type muonState[T tensor.Float] struct {
	momentum tensor.Tensor[T]
	// Work space: two matrices of the parameter's size, and two squares on its shorter side.
	direction, next, gram, polynomial tensor.Tensor[T]
}

// NewMuon returns an optimizer with PyTorch's defaults: Nesterov momentum of 0.95, a weight decay of 0.1
// and 5 Newton–Schulz steps. Every parameter must have at least two axes.
func NewMuon[T tensor.Float](params nn.Params[T], rate float64) *Muon[T] {
	registerParams("NewMuon", params)
	m := &Muon[T]{
		Rate: rate, Momentum: 0.95, WeightDecay: 0.1, Nesterov: true, NewtonSchulzSteps: 5,
		params: params, states: map[*autograd.Param[T]]*muonState[T]{},
	}
	for _, p := range params {
		shape := p.Shape()
		if len(shape) < 2 {
			panic(tensor.Errorf("NewMuon", "parameter %q has shape %v, which is not a matrix; give it to Adam, in Groups", p.Name, shape))
		}
		rows, columns := shape[0], shape[1:].Size()
		side := min(rows, columns)
		m.states[p.Param] = &muonState[T]{
			momentum:  tensor.Zeros[T](shape...),
			direction: tensor.Zeros[T](rows, columns), next: tensor.Zeros[T](rows, columns),
			gram: tensor.Zeros[T](side, side), polynomial: tensor.Zeros[T](side, side),
		}
	}
	return m
}

// orthogonalize replaces the direction X = U·Σ·Vᵀ by about U·Vᵀ. Each Newton–Schulz step applies
// σ ← a·σ + b·σ³ + c·σ⁵ to the singular values, which drives those in (0, 1] to between 0.7 and 1.2.
func (s *muonState[T]) orthogonalize(stepCount int) {
	const a, b, c, minNorm = 3.4445, -4.7750, 2.0315, 1e-7
	values := s.direction.Data()
	norm := math.Sqrt(sumSquares(values))
	s.direction.SetMix(T(1/max(norm, minNorm)), s.direction, 0, s.direction)
	side, isWide := s.gram.Dim(0), s.direction.Dim(0) <= s.direction.Dim(1)
	for range stepCount {
		if isWide {
			s.gram.SetMatMul(s.direction, s.direction, tensor.TransposeB)
		} else {
			s.gram.SetMatMul(s.direction, s.direction, tensor.TransposeA)
		}
		s.polynomial.SetMatMul(s.gram, s.gram, 0)
		s.polynomial.SetMix(b, s.gram, c, s.polynomial)
		for i := range side {
			s.polynomial.Row(i)[i] += a
		}
		if isWide {
			s.next.SetMatMul(s.polynomial, s.direction, 0)
		} else {
			s.next.SetMatMul(s.direction, s.polynomial, 0)
		}
		s.direction, s.next = s.next, s.direction
	}
}

// A muonJob is the update of one parameter, as a loop of one iteration.
type muonJob[T tensor.Float] struct {
	*Muon[T]
	state        *muonState[T]
	weight, grad []T
}

func (j muonJob[T]) Run(_, _ int) {
	mix, momentum, direction := kernel.For[T]().Mix, j.state.momentum.Data(), j.state.direction.Data()
	mix(momentum, momentum, j.grad, T(j.Momentum), T(1-j.Momentum), flushOffset)
	mix(momentum, momentum, j.grad, 1, 0, -flushOffset)
	if j.Nesterov {
		mix(direction, momentum, j.grad, T(j.Momentum), T(1-j.Momentum), 0)
	} else {
		copy(direction, momentum)
	}
	j.state.orthogonalize(j.NewtonSchulzSteps)
	rows, columns := float64(j.state.direction.Dim(0)), float64(j.state.direction.Dim(1))
	scale := math.Sqrt(max(1, rows/columns))
	if j.MatchAdamRMS {
		scale = 0.2 * math.Sqrt(max(rows, columns))
	}
	mix(j.weight, j.weight, j.state.direction.Data(), T(1-j.Rate*j.WeightDecay), T(-j.Rate*scale), 0)
}

// Step updates every parameter that has a gradient.
func (m *Muon[T]) Step(grads autograd.Gradients[T]) {
	validateGradients(grads)
	for _, p := range m.params {
		if grad, ok := grads.View(p.Param); ok {
			applyUpdate(m, p.Param, grad)
		}
	}
}

// SetRate sets Rate, the learning rate.
func (m *Muon[T]) SetRate(rate float64) { m.Rate = rate }

// State returns the optimizer's own tensors by name. Save them in a checkpoint, and copy into them to resume.
func (m *Muon[T]) State() map[string]tensor.Tensor[T] {
	state := map[string]tensor.Tensor[T]{}
	for _, p := range m.params {
		state[p.Name+".momentum"] = m.states[p.Param].momentum
	}
	return state
}

func (m *Muon[T]) getParams() nn.Params[T] { return m.params }
func (m *Muon[T]) isIncremental() bool     { return true }

func (m *Muon[T]) launchUpdate(u update[T]) {
	if state, ok := m.states[u.param]; ok && len(u.grad) > 0 {
		cost := 3 * m.NewtonSchulzSteps * len(u.grad) * state.gram.Dim(0) / stream.MultiplyAddsPerCost
		stream.Call(1, 1, cost, guardedJob[T, muonJob[T]]{muonJob[T]{m, state, u.weight, u.grad}, u.loss}, u.operands[:]...)
	}
}

func (m *Muon[T]) commitUpdate(p *autograd.Param[T]) {
	if _, ok := m.states[p]; ok {
		p.Update(func(tensor.Tensor[T]) {})
	}
}

func (m *Muon[T]) endStep(bool) {}
