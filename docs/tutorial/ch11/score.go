package main

import (
	"fmt"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/docs/tutorial/handmade"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

// A scoreModel is an unconditional model of ∇log p(x) on the linear path.
type scoreModel struct{ network handmade.MLP }

// predictNoise returns ε̂ = −β·score, for points x of shape [n, 2] and times t of shape [n, 1].
func (m scoreModel) predictNoise(x flow.Var, t flow.Tensor) flow.Var {
	return m.network.Forward(autograd.Concat(1, x, x.Tape().Const(t)))
}

// computeLoss returns the mean of (ε̂ − ε)² on a new batch.
func (m scoreModel) computeLoss(tape *flow.Tape, rng *tensor.RNG) flow.Var {
	const batchSize = 256
	z, noise := gaussians.Draw(batchSize, rng.Uint64()).X, tensor.Normal[float32](rng, batchSize, 2)
	t := tensor.Uniform[float32](rng, 0, 1, batchSize, 1)
	x := noise.Add(t.Mul(z.Sub(noise)))
	return m.predictNoise(tape.Const(x), t).Sub(tape.Const(noise)).Square().Mean()
}

func trainScoreModel(stepCount int) scoreModel {
	rng := tensor.NewRNG(1)
	m := scoreModel{handmade.NewMLP(rng, 3, 64, 64, 64, 2)}
	handmade.Train(m.network.Params(), handmade.Adam, 1e-2, stepCount, func(tape *flow.Tape) flow.Var { return m.computeLoss(tape, rng) })
	return m
}

// Score returns −ε̂/β.
func (m scoreModel) Score(x flow.Var, t float64) flow.Var {
	return m.predictNoise(x, tensor.Full(float32(t), x.Dim(0), 1)).Scale(float32(-1 / (1 - t)))
}

// Space and Velocity implement flow.Field.
func (scoreModel) Space() flow.Space { return flow.Space{Dim: 2, Classes: 1, Path: flow.Linear} }

// Velocity returns a·score + b·x, with a = (1 − t)/t and b = 1/t.
func (m scoreModel) Velocity(x flow.Var, t float64, _ []int) flow.Var {
	t = min(max(t, 0.04), 0.9999) // a and b are infinite at 0, and the score at 1
	return autograd.Mix(float32((1-t)/t), m.Score(x, t), float32(1/t), x)
}

func computeRMS(x flow.Tensor) float32 { return x.Square().Mean().Sqrt().Item() }

// printErrors compares the model with the exact mixture, on points from the path at several times.
func printErrors(m scoreModel) {
	z, noise := gaussians.Draw(sampleCount, 0).X, tensor.Normal[float32](tensor.NewRNG(2), sampleCount, 2)
	labels := slices.Repeat([]int{flow.Null}, sampleCount)
	fmt.Println("   t  score error  velocity error")
	for _, t := range []float64{0.04, 0.2, 0.5, 0.8, 0.98} {
		x := autograd.NewInferenceTape[float32]().Const(tensor.Mix(float32(t), z, float32(1-t), noise))
		scoreError, velocityError := m.Score(x, t).Sub(gaussians.Score(x, t, labels)), m.Velocity(x, t, labels).Sub(gaussians.Velocity(x, t, labels))
		fmt.Printf("%4.2f  %11.3f  %14.3f\n", t, computeRMS(scoreError.View()), computeRMS(velocityError.View()))
	}
}
