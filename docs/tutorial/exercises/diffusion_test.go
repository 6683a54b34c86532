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

// The chapters from 10 on are spelled out, because -run Chapter1 would also match TestChapter10.

func TestChapterTen(t *testing.T) {
	type T = exercises.Tensor
	checkExercise(t, exercises.StepOU, solutions.StepOU, func(t *testing.T, step func(x, noise T, theta, sigma, h float64) T) {
		const theta, sigma, start, substepCount = 0.7, 1.5, 3.0, 200_000
		for _, h := range []float64{0.1, 2} {
			mean, variance, dt := start, 0.0, h/substepCount // the moments of many Euler–Maruyama steps
			for range substepCount {
				mean, variance = (1-theta*dt)*mean, (1-theta*dt)*(1-theta*dt)*variance+sigma*sigma*dt
			}
			noise := tensor.New([]float64{0, 1, -2})
			actual := step(tensor.Full(start, 3), noise, theta, sigma, h)
			expectClose(t, fmt.Sprint("the result for x = 3, noise [0 1 -2], theta = 0.7, sigma = 1.5 and h = ", h), actual, noise.Affine(math.Sqrt(variance), mean))
		}
	})
	checkExercise(t, exercises.StepEulerMaruyama, solutions.StepEulerMaruyama, func(t *testing.T, step func(r *flow.Run, from, to, sigma float64)) {
		for _, sigma := range []float64{0.5, 2} {
			actual := mustSample(t, flow.Sampler{Steps: 10, Solver: solverFunc(func(r *flow.Run, from, to float64) { step(r, from, to, sigma) })})
			expected := mustSample(t, flow.Sampler{Steps: 10, Solver: flow.SDE{Sigma: sigma}})
			expectClose(t, fmt.Sprint("the sample at sigma = ", sigma), actual.X, expected.X)
			expectNear(t, "the NFE in 10 steps", actual.Evaluations, 10)
		}
	})
}

func TestChapterEleven(t *testing.T) {
	points, labels, nulls := tensor.Normal[float32](tensor.NewRNG(1), 4, 2), make([]int, 4), slices.Repeat([]int{flow.Null}, 4)
	checkExercise(t, exercises.ConvertVelocityToScore, solutions.ConvertVelocityToScore, func(t *testing.T, convert func(x, u flow.Tensor, at flow.Coefficients) flow.Tensor) {
		x := autograd.NewInferenceTape[float32]().Const(points)
		for _, path := range []flow.Path{flow.Linear, flow.Cosine} {
			field := mixture.ThreeGaussians(path)
			for _, time := range []float64{0.3, 0.8, 0} {
				actual := convert(x.Value(), field.Velocity(x, time, nulls).Value(), path.At(time))
				expectClose(t, fmt.Sprintf("the score on the %v path at t = %v", path, time), actual, field.Score(x, time, nulls).Value())
			}
		}
	})
	checkExercise(t, exercises.ComputeImplicitLoss, solutions.ComputeImplicitLoss, func(t *testing.T, computeLoss func(func(V) V, V) V) {
		// For s = x·A, the loss is mean(½·‖x·A‖²) + trace(A), and its gradient is xᵀ·x·A/n + I.
		tape, rng := autograd.NewTape[float64](), tensor.NewRNG(1)
		x, a := tensor.Normal[float64](rng, 5, 3), tape.Var(tensor.Normal[float64](rng, 3, 3))
		loss, s, identity := computeLoss(func(x V) V { return x.MatMul(a) }, tape.Var(x)), x.MatMul(a.Value()), tensor.Eye[float64](3)
		expectNear(t, "the loss of s = x·A", loss.Item(), s.Square().Sum().Item()/10+a.Value().Mul(identity).Sum().Item())
		expectClose(t, "its gradient with respect to A", autograd.Backward(loss).Of(a), x.Transpose().MatMul(s).Scale(0.2).Add(identity))
	})
	checkExercise(t, exercises.GuideNoise, solutions.GuideNoise, func(t *testing.T, guide func(conditional, unconditional flow.Tensor, paperW float32) flow.Tensor) {
		const time, beta = 0.6, 0.4
		x := autograd.NewTape[float32]().Var(points)
		logPosterior := gaussians.Logits(x, []float64{time}).LogSoftmax(1).Slice(1, 0, 1).Sum()
		for _, w := range []float32{0, 2} {
			logTilted := gaussians.LogDensity(x, time, labels).Sum().Add(logPosterior.Scale(w))
			actual := guide(gaussians.Score(x, time, labels).Value().Scale(-beta), gaussians.Score(x, time, nulls).Value().Scale(-beta), w)
			expectClose(t, fmt.Sprint("the noise at paperW = ", w), actual, autograd.Grad(logTilted, x)[0].Value().Scale(-beta))
		}
	})
}

// computeLogNormal returns log N(x; mean, exp(logVariance)) for each element.
func computeLogNormal(x V, mean, logVariance float64) V {
	return x.Shift(-mean).Square().Scale(math.Exp(-logVariance)).Shift(logVariance + math.Log(2*math.Pi)).Scale(-0.5)
}

func TestChapterTwelve(t *testing.T) {
	checkExercise(t, exercises.ComputeGaussianKL, solutions.ComputeGaussianKL, func(t *testing.T, computeKL func(qMean, qLogVariance, pMean, pLogVariance V) V) {
		tape, inputs := autograd.NewTape[float64](), tensor.Uniform[float64](tensor.NewRNG(1), -1, 1, 4*2, 3).Chunk(0, 4)
		z, expected := tape.Const(tensor.Arange[float64](-20, 20, 0.01)), tensor.Zeros[float64](2, 3)
		for i := range expected.Data() { // ∫ q·log(q/p), by quadrature
			logQ, logP := computeLogNormal(z, inputs[0].Data()[i], inputs[1].Data()[i]), computeLogNormal(z, inputs[2].Data()[i], inputs[3].Data()[i])
			expected.Data()[i] = 0.01 * logQ.Exp().Mul(logQ.Sub(logP)).Sum().Item()
		}
		actual := computeKL(tape.Var(inputs[0]), tape.Var(inputs[1]), tape.Var(inputs[2]), tape.Var(inputs[3]))
		expectClose(t, "the KL divergence", actual.Value(), expected.Sum(1))
		expectDifferentiable(t, func(xs ...V) V { return computeKL(xs[0], xs[1], xs[2], xs[3]) }, 1, inputs...)
	})
	checkExercise(t, exercises.EstimateLogLikelihood, solutions.EstimateLogLikelihood, func(t *testing.T, estimate func(logJoint func(V) V, mean, logVariance, noise V) V) {
		// On each of two axes z ~ N(0, 1) and x ~ N(z, 1), so x ~ N(0, 2), and z given x is N(x/2, ½).
		tape, rng := autograd.NewTape[float64](), tensor.NewRNG(1)
		for _, c := range []struct {
			name                            string
			x, mean, logVariance, tolerance float64
			sampleCount                     int
		}{
			{"the exact posterior", 1, 0.5, math.Log(0.5), 1e-6, 3},
			{"the prior", 1, 0, 0, 0.03, 20_000},
			{"the exact posterior of an unlikely x", 80, 40, math.Log(0.5), 1e-6, 3},
		} {
			logJoint := func(z V) V { return computeLogNormal(z, 0, 0).Add(computeLogNormal(z, c.x, 0)).Sum(1) }
			mean, logVariance := tape.Var(tensor.Full(c.mean, 2)), tape.Var(tensor.Full(c.logVariance, 2))
			actual := estimate(logJoint, mean, logVariance, tape.Const(tensor.Normal[float64](rng, c.sampleCount, 2))).Item()
			if expected := 2 * computeLogNormal(tape.Scalar(c.x), 0, math.Log(2)).Item(); !(math.Abs(actual-expected) < c.tolerance) {
				t.Fatalf("with q = %s and %d samples, the estimate is %v, expected %v", c.name, c.sampleCount, actual, expected)
			}
		}
	})
}
