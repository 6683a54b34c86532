package playground

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/cmd/internal/sampling"
)

func TestTrainedModelFitsItsPoints(t *testing.T) {
	p, config := newPlane(), trainingConfig{Points: []point{{-1, 2, 0}, {1, -2, 2}}, Eta: 0.2, Steps: 4 * snapshotInterval}
	for _, guidance := range sampling.Guidances() {
		got, err := p.sampleTrajectories(t.Context(), planeRequest{controls{Guidance: guidance, W: 1.2, Solver: "euler", Steps: 20}, &config})
		if err != nil {
			t.Fatal(guidance, err)
		}
		meanDistance := 0.0
		for i, y := range got.Labels {
			sample, target := got.Frames[20][2*i:], config.Points[y/2]
			meanDistance += math.Hypot(float64(sample[0]-target[0]), float64(sample[1]-target[1])) / planeSamples
		}
		if meanDistance > 1 { // the points are 4.5 apart
			t.Errorf("%s: the samples are at a mean distance of %.2f from their points", guidance, meanDistance)
		}
	}
}

func TestTrainingCacheEvictionIsDeterministic(t *testing.T) {
	var cache trainingCache
	getLosses := func(eta float64, snapshotCount int) []float64 {
		p, err := cache.train(t.Context(), trainingConfig{[]point{{1, 1, 0}}, eta, snapshotCount * snapshotInterval})
		if err != nil {
			t.Fatal(err)
		}
		return p.Losses
	}
	first, second := getLosses(0, 1), getLosses(0, 2)
	for i := range maxCachedJobs {
		getLosses(1/float64(i+1), 1)
	}
	if again := getLosses(0, 2); len(cache.jobs) != maxCachedJobs || first[0] != second[0] || !slices.Equal(again, second) || second[1] >= second[0] {
		t.Errorf("%d jobs, and the losses %v, %v and %v", len(cache.jobs), first, second, again)
	}
}

func TestCancellationStopsTraining(t *testing.T) {
	var cache trainingCache
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := cache.train(ctx, trainingConfig{[]point{{1, 1, 0}}, 0, maxTrainingSteps}); !errors.Is(err, context.Canceled) || cache.jobs[0].modelTrainer.StepsDone() > 0 {
		t.Errorf("got %v after %d steps", err, cache.jobs[0].modelTrainer.StepsDone())
	}
}
