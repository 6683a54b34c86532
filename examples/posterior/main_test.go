package main

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/flowgrad/flowgrad/tensor"
)

func TestLearnedPosteriorMatchesTheExactOne(t *testing.T) {
	if testing.Short() {
		t.Skip("trains for seconds")
	}
	accuracy, err := run(t.Context(), 10_000, filepath.Join(t.TempDir(), "posterior.png"))
	if t.Logf("two-sample accuracy %.3f", accuracy); err != nil || accuracy > 0.54 {
		t.Errorf("accuracy %.3f, error %v", accuracy, err)
	}
}

// The simulations whose observation is within 0.004 of the given one are approximate posterior samples.
func TestExactPosteriorMatchesRejectionSampling(t *testing.T) {
	rng, observation := rand.New(tensor.NewRNG(2)), [2]float32{0, 0}
	var accepted []float32
	for len(accepted) < 2*600 {
		pairs := simulate(rng, 100_000)
		for i := range pairs.Len() {
			if x := pairs.Conditions.Row(i); math.Hypot(float64(x[0]), float64(x[1])) < 0.004 {
				accepted = append(accepted, pairs.X.Row(i)...)
			}
		}
	}
	rejection := tensor.New(accepted, len(accepted)/2, 2)
	exact := sampleExactPosterior(rng, observation, rejection.Dim(0))
	same, shifted := computeTwoSampleAccuracy(exact, rejection), computeTwoSampleAccuracy(exact.Shift(0.02), rejection)
	if math.Abs(same-0.5) > 0.05 || shifted < 0.65 {
		t.Errorf("accuracy %.3f against exact samples, and %.3f against shifted ones", same, shifted)
	}
}
