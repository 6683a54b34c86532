package exercises_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/docs/tutorial/exercises"
	"github.com/flowgrad/flowgrad/docs/tutorial/solutions"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/mixture"
	"github.com/flowgrad/flowgrad/tensor"
)

type solverFunc func(r *flow.Run, from, to float64)

func (f solverFunc) Step(r *flow.Run, from, to float64) { f(r, from, to) }

type guidanceFunc func(q *flow.Query) flow.Var

func (f guidanceFunc) Velocity(q *flow.Query) flow.Var { return f(q) }

var gaussians = mixture.ThreeGaussians(flow.Linear)

func mustSample(t *testing.T, s flow.Sampler) flow.Samples {
	t.Helper()
	s.Field, s.Start = gaussians, tensor.New([]float32{2, -1}, 1, 2)
	samples, err := s.Sample(t.Context(), []int{0})
	if err != nil {
		t.Fatal(err)
	}
	return samples
}

func TestChapter8(t *testing.T) {
	checkExercise(t, exercises.VelocityFromNoise, solutions.VelocityFromNoise, func(t *testing.T, velocity func(x, noise flow.Tensor, t float32) flow.Tensor) {
		z, noise := tensor.New([]float32{1, -1}), tensor.New([]float32{0.5, 2})
		for _, time := range []float32{0.1, 0.7, 1} {
			expectClose(t, fmt.Sprint("the velocity at t = ", time), velocity(tensor.Mix(time, z, 1-time, noise), noise, time), z.Sub(noise))
		}
	})
	checkExercise(t, exercises.Midpoint, solutions.Midpoint, func(t *testing.T, step func(*flow.Run, float64, float64)) {
		measureError := func(steps int) float64 { // the exact flow takes ε to mean + std·ε, which is (1, ½)
			x := mustSample(t, flow.Sampler{Solver: solverFunc(step), Steps: steps}).X
			return math.Hypot(float64(x.At(0, 0))-1, float64(x.At(0, 1))-0.5)
		}
		if coarse, fine := measureError(5), measureError(10); fine > coarse/3.5 || fine > 0.01 {
			t.Fatalf("the error is %.2g in 5 steps and %.2g in 10, expected a second-order method to divide it by about 4", coarse, fine)
		}
		expectNear(t, "the NFE in 5 steps", mustSample(t, flow.Sampler{Solver: solverFunc(step), Steps: 5}).Evaluations, 10)
	})
}

func TestChapter9(t *testing.T) {
	checkExercise(t, exercises.PosteriorGradient, solutions.PosteriorGradient, func(t *testing.T, gradient func(flow.Posterior, flow.Var, float64, int) flow.Var) {
		x := autograd.NewTape[float32]().Var(tensor.Normal[float32](tensor.NewRNG(1), 4, 2))
		score := func(y int) flow.Var { return gaussians.Score(x, 0.6, slices.Repeat([]int{y}, 4)) }
		for y := range 3 {
			expectClose(t, fmt.Sprint("the gradient for class ", y), gradient(gaussians, x, 0.6, y).Value(), score(y).Sub(score(flow.Null)).Value())
		}
	})
	checkExercise(t, exercises.LateCFG, solutions.LateCFG, func(t *testing.T, late func(*flow.Query, float32) flow.Var) {
		for _, w := range []float32{3, 1, 0} {
			actual := mustSample(t, flow.Sampler{Steps: 10, Guidance: guidanceFunc(func(q *flow.Query) flow.Var { return late(q, w) })})
			expected := mustSample(t, flow.Sampler{Steps: 10, Guidance: flow.Interval{Lo: 0.5, Hi: 1, Inside: flow.CFG{W: float64(w)}}})
			expectClose(t, fmt.Sprint("the sample at w = ", w), actual.X, expected.X)
			expectNear(t, fmt.Sprint("the NFE in 10 steps at w = ", w), actual.Evaluations, expected.Evaluations)
		}
	})
}
