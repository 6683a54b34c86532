package flow

import (
	"cmp"
	"context"
	"math"
	"sync"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// A Likelihood computes the log-likelihood of points under the unguided probability flow ODE. Only Field is required.
type Likelihood struct {
	Field  Field  // differentiable in x
	Solver Solver // one that can run backward; DormandPrince at a tolerance of 1e-5 by default
	Steps  int    // DefaultSteps(Solver) by default
	// Probes is the number of random ±1 vectors v in Hutchinson's unbiased estimate of the divergence,
	// the mean of vᵀ·(∂u/∂x)·v. With none it is exact, which takes a backward pass per dimension.
	Probes int
	Seed   uint64 // of the probes
}

// MaxProbes limits Likelihood.Probes.
const MaxProbes = 1024

// LogDensity returns log p(x|y) in nats for each row of x, or log p(x) where the label is Null. Both
// x and the density are in the data's own units, and a column that was constant in training is left
// out. It integrates x back to its noise x₀: log p(x) = log N(x₀) − ∫ div u dt.
func (l Likelihood) LogDensity(ctx context.Context, x Tensor, labels []int) ([]float64, error) {
	if l.Solver == nil {
		l.Solver = DormandPrince{Tolerance: 1e-5}
	}
	if err := l.validate(x, labels); err != nil {
		return nil, err
	}
	space := l.Field.Space()
	states, err := Sampler{
		Field:  &reversedField{ctx: ctx, field: l.Field, probeCount: l.Probes},
		Solver: l.Solver, Steps: l.Steps, Start: l.newStates(space.Normalization.Normalize(x)),
	}.Sample(ctx, labels)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	variance, densities := square(space.Path.At(0).Beta), make([]float64, len(labels))
	for i := range densities {
		state := states.X.Row(i)
		densities[i] = space.Normalization.getLogDensityOffset(x.Row(i)) - float64(state[space.Dim])
		for _, noise := range state[:space.Dim] {
			densities[i] -= (square(float64(noise))/variance + math.Log(2*math.Pi*variance)) / 2
		}
	}
	return densities, nil
}

func (l Likelihood) validate(x Tensor, labels []int) error {
	if l.Field == nil {
		return settingErrorf("Likelihood.Field", "is nil, but must be a model or another field")
	}
	if traits := TraitsOf(l.Solver); traits.Stochastic || traits.ForwardOnly {
		return settingErrorf("Likelihood.Solver", "is %T, which cannot integrate the ODE back from the data; choose Euler, Heun or DormandPrince", l.Solver)
	}
	space := l.Field.Space()
	return cmp.Or(space.validate(), checkLabels(l.Field, labels), validateLikelihoodFor(l.Field),
		space.requireGaussianSource("Likelihood", "needs the density at t = 0"), validateRange("Likelihood.Probes", l.Probes, 0, MaxProbes),
		validatePoints("x", x, len(labels), space.Dim), validateValueCount(float64(len(labels))*float64(space.Dim)*float64(1+l.Probes)))
}

// A likelihoodValidator is a Field whose ODE may not give the density of its data.
type likelihoodValidator interface{ validateLikelihood() error }

func validateLikelihoodFor(field Field) error {
	if validator, ok := field.(likelihoodValidator); ok {
		return validator.validateLikelihood()
	}
	return nil
}

// validateLikelihood rejects a data estimate that is inaccurate near t = 1, where the velocity divides its error by β.
func (m *Model) validateLikelihood() error {
	c := *m.config
	if c.Predicts == Data && (m.design.clampsEstimate(c) || c.Image != ImageSize{} || c.Times.Deviation > 0 && c.Times.Uniform < vectorTimes.Uniform) {
		return settingErrorf("Config.Predicts", "is data, whose error near t = 1 makes a likelihood meaningless; "+
			"train a model with Predicts = Velocity, Root = false and Times = Times{}")
	}
	return nil
}

// newStates returns the initial states of a reversedField.
func (l Likelihood) newStates(x Tensor) Tensor {
	n, dim := x.Dim(0), x.Dim(1)
	states := tensor.Zeros[float32](n, dim+1+l.Probes*dim)
	for i := range n {
		copy(states.Row(i), x.Row(i))
		rng, probes := tensor.NewRNG(l.Seed).Stream(i), states.Row(i)[dim+1:]
		for j := range probes {
			probes[j] = float32(2*rng.IntN(2) - 1)
		}
	}
	return states
}

// A reversedField runs from data back to noise, so that any solver can integrate a likelihood.
// A state is x, then the integral of the divergence, then the probes, which stay constant.
type reversedField struct {
	ctx        context.Context // an exact divergence can take seconds
	field      Field
	probeCount int
	tapes      sync.Pool
}

func (r *reversedField) Space() Space {
	space := r.field.Space()
	return Space{Dim: space.Dim + 1 + r.probeCount*space.Dim, Classes: space.Classes, Path: space.Path}
}

// Velocity returns (−u, div u, 0) at time 1 − s.
func (r *reversedField) Velocity(state Var, s float64, labels []int) Var {
	// Backward passes stay on their tape, so a long series of them resets it periodically.
	const passesPerTape = 16
	tape, ok := r.tapes.Get().(*Tape)
	if !ok {
		tape = autograd.NewInferenceTape[float32]()
	}
	defer r.tapes.Put(tape)

	space := r.field.Space()
	dim, t := space.Dim, regularizeTime(space.Path, 1-s)
	slope, weight := state.Tape().Arena().Full(0, state.Shape()...), 1/float32(max(r.probeCount, 1))
	var x, u Var
	for k := 0; k < cmp.Or(r.probeCount, dim) && r.ctx.Err() == nil; k++ {
		if k%passesPerTape == 0 {
			tape.Reset()
			x = tape.Var(state.View().Slice(1, 0, dim))
			u = r.field.Velocity(x, t, labels)
			for i, reversed := 0, u.View().Neg(); i < len(labels); i++ {
				copy(slope.Row(i), reversed.Row(i))
			}
		}
		v := tape.Const(r.getProbe(tape, state.View(), k))
		for i, term := range autograd.VJP(u, v, x)[0].Dot(v).View().Data() {
			slope.Row(i)[dim] += weight * term
		}
	}
	return state.Tape().Const(slope)
}

// getProbe returns each state's k-th probe, or without probes the k-th axis.
func (r *reversedField) getProbe(tape *Tape, states Tensor, k int) Tensor {
	dim := r.field.Space().Dim
	v := tape.Arena().Full(0, states.Dim(0), dim)
	for i := range states.Dim(0) {
		if r.probeCount == 0 {
			v.Row(i)[k] = 1
		} else {
			copy(v.Row(i), states.Row(i)[dim+1+k*dim:])
		}
	}
	return v
}
