package main

import (
	"fmt"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/run"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/tensor"
)

// printSummary prints the output files of a finished run, and suggests the next commands.
func (c *command) printSummary(r *run.Run, data *dataset.Set) error {
	averaged, err := r.Averaged()
	if err != nil {
		return err
	}
	if before, after := r.CompareLoss(averaged); r.StepsDone > r.Plan.Warmup && after > before {
		fmt.Fprintf(c.stderr, "Warning: the loss rose from %.3g to %.3g, so the %s has learned nothing; try a lower -lr.\n", before, after, r.Task.Learner)
	}
	weights := r.Directory.Path(r.Task.Weights)
	var next, then []string
	switch learner := averaged.(type) {
	case *flow.Model:
		fmt.Fprintf(c.stdout, "Model    %s\nSamples  %s\n", weights, r.Directory.Path(r.Task.SampleGrid))
		next = []string{"-model", weights}
		if w := run.GetShownWeight(learner); w != 2 || r.Task == run.Distill {
			next = append(next, "-w", fmt.Sprint(w))
		}
		if r.Task == run.Distill {
			then = []string{"eval-mnist", "-model", weights}
		} else if learner.GuidanceRange().Most > 1 {
			then = []string{"train-mnist", "-task", "distill", "-teacher", r.Directory.Dir}
		}
	case *flow.Classifier:
		images, split := data.Test, "test"
		if images == nil {
			images, split = data.Train, "training"
		}
		noisy, clean := measureAccuracy(learner, images, r.Plan.Batch)
		fmt.Fprintf(c.stdout, "Accuracy %.1f%% for t < 0.5 and %.1f%% for t ≥ 0.5, on noisy %s images\n", 100*noisy, 100*clean, split)
		fmt.Fprintf(c.stdout, "Weights  %s\n", weights)
		next = []string{"-classifier", weights, "-guidance", "classifier", "-w", "4"}
		if r.Directory.Has(run.Model.Weights) {
			next = append([]string{"-model", r.Directory.Path(run.Model.Weights)}, next...)
		}
	}
	fmt.Fprintf(c.stdout, "\nNext, try:\n  %s\n", cli.Suggest("sample-mnist", next...))
	if then != nil {
		fmt.Fprintf(c.stdout, "  %s\n", cli.Suggest(then[0], then[1:]...))
	}
	return nil
}

// measureAccuracy returns the classifier's accuracy for t < 0.5 and for t ≥ 0.5.
func measureAccuracy(classifier *flow.Classifier, images flow.Dataset, batch int) (noisy, clean float64) {
	const examples = 4000
	var correctCounts, totalCounts [2]float64
	tape := autograd.NewInferenceTape[float32]()
	for i := 0; i*batch < examples; i++ {
		tape.Reset()
		b := classifier.Recipe().Draw(tape.Arena(), images, batch, tensor.NewRNG(0).Stream(i))
		logits := classifier.Logits(tape.Const(b.X), b.Times).View()
		for row, y := range b.Labels {
			half := min(int(2*b.Times[row]), 1)
			if totalCounts[half]++; logits.Row(row)[y] == slices.Max(logits.Row(row)) {
				correctCounts[half]++
			}
		}
	}
	return correctCounts[0] / totalCounts[0], correctCounts[1] / totalCounts[1]
}
