package flow

import (
	"context"
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// A solver computes on Tensors, which no tape records. But its points are linear combinations of
// earlier points and velocities, so a trace runs it on their coefficients: each such term is a one-hot row.

const (
	maxTermsPerStep = 8 // the step's start, and its velocities
	// checksumCount columns of random numbers follow the coefficients. Only linear arithmetic keeps them consistent.
	checksumCount = 8
)

// A linearBasis converts between Vars and rows of coefficients. As a Guidance, it evaluates the traced field for the solver.
type linearBasis struct {
	terms     []Var
	checksums Tensor // [capacity, checksumCount]
	evaluate  tracedField
}

// traceSolver integrates from the normalized points at t = 0. The sampler has its defaults filled in.
func (s Sampler) traceSolver(start Var, evaluate tracedField) (Var, error) {
	switch traits := TraitsOf(s.Solver); {
	case traits.Stochastic:
		return Var{}, settingErrorf("Sampler.Solver", "is stochastic, but only a solver of the ODE can be exported")
	case traits.Tolerance > 0:
		return Var{}, settingErrorf("Sampler.Solver", "is adaptive, so its steps depend on the data and cannot be exported")
	}
	basis := &linearBasis{checksums: tensor.Normal[float32](tensor.NewRNG(0), maxTermsPerStep*s.Steps, checksumCount).Scale(100), evaluate: evaluate}
	times := s.Times()
	s.Guidance = basis
	r := &Run{job: newJob(context.Background(), s), labels: []int{0}, sampleIndices: []int{0}}
	defer r.close()
	points := start
	for step := 0; step < s.Steps && r.err == nil; step++ {
		r.X = basis.addTerm(r, points) // a new term keeps the next combination short
		r.takeStep(s.Solver, times[step], times[step+1])
		points = basis.combineTerms(r, r.X)
	}
	return points, r.err
}

// Velocity returns the coefficients of the velocity, given those of the points.
func (b *linearBasis) Velocity(q *Query) Var {
	velocity, err := b.evaluate(b.combineTerms(q.run, q.X.View()), q.T, q.run.step)
	q.run.recordError(err)
	return q.X.Tape().Const(b.addTerm(q.run, velocity))
}

// addTerm returns the row that stands for v.
func (b *linearBasis) addTerm(r *Run, v Var) Tensor {
	capacity := b.checksums.Dim(0)
	row := tensor.Zeros[float32](1, capacity+checksumCount)
	if len(b.terms) == capacity {
		r.recordError(settingErrorf("Sampler.Solver", "takes more than %d evaluations a step, and cannot be exported", maxTermsPerStep-1))
		return row
	}
	row.Data()[len(b.terms)] = 1
	copy(row.Data()[capacity:], b.checksums.Row(len(b.terms)))
	b.terms = append(b.terms, v)
	return row
}

// combineTerms returns the Var that a row stands for.
func (b *linearBasis) combineTerms(r *Run, row Tensor) Var {
	const tolerance = 1e-4
	capacity := b.checksums.Dim(0)
	coefficients := row.Slice(1, 0, capacity).Clone() // on the heap, whose products are in float32
	deviation := coefficients.MatMul(b.checksums).Sub(row.Slice(1, capacity, math.MaxInt).Clone()).Abs().Max().Item()
	if !(deviation <= tolerance*coefficients.Abs().MatMul(b.checksums.Abs()).Max().Item()) {
		r.recordError(settingErrorf("Sampler.Solver", "is not linear in the points and the velocities, and cannot be exported"))
		return b.terms[0]
	}
	return b.terms[0].Tape().Tidy(func() (sum Var) {
		for i, term := range b.terms {
			switch coefficient := coefficients.Data()[i]; {
			case coefficient != 0 && sum.IsZero():
				sum = term.Scale(coefficient)
			case coefficient != 0:
				sum = autograd.Mix(1, sum, coefficient, term)
			}
		}
		if sum.IsZero() {
			return b.terms[0].Scale(0)
		}
		return sum
	})
}
