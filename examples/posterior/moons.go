package main

import (
	"math"
	"math/rand/v2"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

// sampleCrescent returns the simulator's noise: a point on a half circle of radius 0.1 ± 0.01.
func sampleCrescent(rng *rand.Rand) (x, y float64) {
	angle, radius := math.Pi*(rng.Float64()-0.5), 0.1+0.01*rng.NormFloat64()
	return radius*math.Cos(angle) + 0.25, radius * math.Sin(angle)
}

// simulate returns n pairs of θ ~ U(−1, 1)² and an observation, the crescent shifted by (−|θ₁ + θ₂|, θ₂ − θ₁)/√2.
func simulate(rng *rand.Rand, n int) flow.Points {
	pairs := flow.Points{X: tensor.Zeros[float32](n, 2), Conditions: tensor.Zeros[float32](n, 2)}
	for i := range n {
		a, b := 2*rng.Float64()-1, 2*rng.Float64()-1
		x, y := sampleCrescent(rng)
		copy(pairs.X.Row(i), []float32{float32(a), float32(b)})
		copy(pairs.Conditions.Row(i), []float32{float32(x - math.Abs(a+b)/math.Sqrt2), float32(y + (b-a)/math.Sqrt2)})
	}
	return pairs
}

// sampleExactPosterior solves the simulator for θ, given its noise and a random sign of θ₁ + θ₂. That
// map preserves area, so rejecting what lies outside the prior leaves exact samples.
func sampleExactPosterior(rng *rand.Rand, observation [2]float32, n int) flow.Tensor {
	theta := tensor.Zeros[float32](n, 2)
	for i := 0; i < n; {
		x, y := sampleCrescent(rng)
		size, difference := x-float64(observation[0]), float64(observation[1])-y
		sum := math.Copysign(size, rng.Float64()-0.5)
		if a, b := (sum-difference)/math.Sqrt2, (sum+difference)/math.Sqrt2; size >= 0 && max(math.Abs(a), math.Abs(b)) < 1 {
			copy(theta.Row(i), []float32{float32(a), float32(b)})
			i++
		}
	}
	return theta
}
