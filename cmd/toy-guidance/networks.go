package main

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/sampling"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/mixture"
)

// networks returns the field and whatever else the guidance needs: all exact, or all trained.
func (o *options) networks(ctx context.Context, truth *mixture.Mixture, stderr io.Writer) (flow.Field, sampling.Helpers, error) {
	if o.train == 0 {
		return truth, sampling.Helpers{Classifier: truth, Weak: truth.Blurred()}, nil
	}
	job := trainingJob{ctx, truth.Draw(100_000, o.seed), o.seed, stderr}
	var helpers sampling.Helpers
	model, err := job.trainModel("model", o.config, o.train)
	switch {
	case err != nil:
	case o.settings.NeedsWeak():
		helpers.Weak, err = job.trainModel("weak model", o.config, max(o.train/20, 1))
	case o.settings.NeedsClassifier():
		helpers.Classifier, err = job.trainClassifier(flow.ClassifierConfig{Space: truth.Space(), Widths: []int{64, 64}}, o.train)
	}
	return model, helpers, err
}

// A trainingJob trains networks on the same points.
type trainingJob struct {
	ctx      context.Context
	data     flow.Dataset
	seed     uint64
	progress io.Writer
}

func (j trainingJob) trainModel(name string, config flow.Config, steps int) (*flow.Model, error) {
	model, err := flow.NewModel(config, j.seed)
	if err != nil {
		return nil, err
	}
	return model, j.train(name, model, steps)
}

func (j trainingJob) trainClassifier(config flow.ClassifierConfig, steps int) (*flow.Classifier, error) {
	classifier, err := flow.NewClassifier(config, j.seed)
	if err != nil {
		return nil, err
	}
	return classifier, j.train("classifier", classifier, steps)
}

func (j trainingJob) train(name string, learner flow.Learner, steps int) error {
	plan := flow.Plan{Steps: steps, Batch: 256, Rate: 5e-3, Warmup: steps / 20, Cooldown: 0.6, Averaging: 0.99, Seed: j.seed}
	trainer, err := flow.NewTrainer(learner, j.data, plan)
	if err != nil {
		return err
	}
	progress := cli.NewProgress(j.progress, 0, steps, plan.Batch)
	defer progress.Close()
	for trainer.StepsDone() < steps {
		loss, err := trainer.Step()
		if err = cmp.Or(err, j.ctx.Err()); err != nil {
			return err
		}
		progress.Update(trainer.StepsDone(), fmt.Sprintf("%s, loss %.3f", name, loss))
	}
	return learner.Params().Assign(trainer.Averaged())
}
