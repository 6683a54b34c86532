package main

import (
	"context"
	"fmt"
	"time"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/flow/metrics/judge"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

// trainDefault trains the default network for a wall-clock duration, over which its learning rate decays to 0.
func trainDefault(digits *dataset.Images, duration time.Duration) (*flow.Model, error) {
	start, design := time.Now(), flow.DesignFor(digits)
	config, plan := design.For(digits)
	plan.Steps, plan.Precision = flow.MaxSteps, tensor.TrainingPrecision()
	model, err := design.NewModel(config, plan.Seed)
	if err != nil {
		return nil, err
	}
	trainer, err := flow.NewTrainer(model, digits, plan)
	if err != nil {
		return nil, err
	}
	getRemainingFraction := func() float64 { return max(1-time.Since(start).Seconds()/duration.Seconds(), 0) }
	trainer.Schedule = optim.Schedule(func(int) float64 { return plan.Rate * min(getRemainingFraction()/plan.Cooldown, 1) }).WithWarmup(plan.Warmup)
	for getRemainingFraction() > 0 {
		if _, err := trainer.Step(); err != nil {
			return nil, err
		}
	}
	fmt.Printf("default network: %d steps in %.1f s\n", trainer.StepsDone(), time.Since(start).Seconds())
	return model, model.Params().Assign(trainer.Averaged())
}

// compareWithDefault appends the default network's samples to sets, and prints the scores of all.
func compareWithDefault(ctx context.Context, mnist *dataset.Set, duration time.Duration, labels []int, sets []sampleSet) ([]sampleSet, error) {
	model, err := trainDefault(mnist.Train, duration)
	if err != nil {
		return nil, err
	}
	defaultSets, err := sampleWithCFG(ctx, "default", model, labels, flow.Tensor.Clone)
	if err != nil {
		return nil, err
	}
	sets = append(sets, defaultSets...)
	return sets, printScores(ctx, mnist, labels, sets)
}

func printScores(ctx context.Context, mnist *dataset.Set, labels []int, sets []sampleSet) error {
	classifier, err := judge.For(ctx, mnist, nil)
	if err != nil {
		return err
	}
	reference, err := classifier.Reference()
	if err != nil {
		return err
	}
	fmt.Println("\n# Scores\nsamples             accuracy  Fréchet  precision  recall  sampling")
	for _, set := range sets {
		scores, err := reference.Score(set.images, labels)
		if err != nil {
			return err
		}
		fmt.Printf("%-18s  %7.1f%%  %7.1f  %9.2f  %6.2f", set.name, 100*scores.Accuracy, scores.Frechet, scores.Precision, scores.Recall)
		if set.duration > 0 {
			fmt.Printf("  %6.1f s", set.duration.Seconds())
		}
		fmt.Println()
	}
	return nil
}
