package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/run"
	"github.com/flowgrad/flowgrad/cmd/internal/trained"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/flow/dataset"
)

// A runSetup holds the inputs of a run. Its directory, once set, must be closed even after an error.
type runSetup struct {
	directory   *run.Directory
	training    checkpoint.Training
	data        *dataset.Set // or nil, if there is a teacher
	teacher     *flow.Model
	teacherPath string
	pretrained  *pretrainedModel // or nil
	notes       []string
	cost        run.Cost
}

func (s *runSetup) material() run.Material {
	if s.teacher != nil {
		return run.Material{Teacher: s.teacher}
	}
	return run.Material{Data: run.Examples(s.data.Train, s.training.Info.Preparation.Flip)}
}

// prepareNewRun creates the directory last, so that invalid data or insufficient memory leaves no files.
func (c *command) prepareNewRun(ctx context.Context) (s runSetup, err error) {
	if c.task == run.Distill {
		return c.prepareDistillation()
	}
	if c.init != "" {
		err = c.loadForFineTuning(ctx, &s)
	} else {
		err = c.loadFromScratch(ctx, &s)
	}
	if err != nil {
		return s, err
	}
	r, err := c.resolveHyperparameters(s.data.Train, s.pretrained)
	if err != nil {
		return s, err
	}
	s.training.Plan = r.plan
	if s.training.Learner, err = r.newLearner(c.task); err == nil && s.pretrained != nil {
		err = s.pretrained.copyWeightsTo(s.training.Learner, s.data.Train.ClassNames)
	}
	if err != nil {
		return s, err
	}
	if s.cost, err = run.Estimate(s.training, s.material()); err == nil {
		s.directory, err = run.Create(c.out, c.task)
	}
	return s, err
}

// loadFromScratch loads the data of a run without -init. A classifier in a model's directory uses that model's
// data and path.
func (c *command) loadFromScratch(ctx context.Context, s *runSetup) error {
	earlier := checkpoint.Info{Preparation: checkpoint.Preparation{Shrink: true}}
	if directory := (run.Directory{Dir: c.out}); c.task == run.Classifier && c.out != "" && directory.Has(run.Model.Weights) {
		guided, err := trained.Load(directory.Path(run.Model.Weights))
		if err != nil {
			return err
		}
		if earlier = guided.Info; !c.flags.Given("path") {
			c.chosen.model.Path = guided.Model.Space().Path
		}
	}
	return c.load(ctx, s, c.applyPreparationFlags(earlier))
}

// loadForFineTuning reads the model of -init, and then -data or else that model's data, at that model's size.
func (c *command) loadForFineTuning(ctx context.Context, s *runSetup) (err error) {
	if s.pretrained, err = c.loadPretrained(); err != nil {
		return err
	}
	var earlier checkpoint.Info
	if c.data == "" {
		earlier.Source, earlier.Preparation = s.pretrained.Info.Source, s.pretrained.Info.Preparation
	}
	earlier.Preparation.Size, s.notes = s.pretrained.size(), s.pretrained.Notes
	if err := c.load(ctx, s, c.applyPreparationFlags(earlier)); err != nil {
		return err
	}
	if s.pretrained.hasDataChanged(s.training.Info) {
		fmt.Fprintf(c.stderr, "Warning: the data has changed: the images or labels of %s are not those that %s was trained on.\n", trained.DataName(s.training.Info), s.pretrained.ModelPath)
	}
	return s.pretrained.checkImageSize(s.training.Info)
}

// prepareResumedRun loads the checkpoint and the data of the run in -out.
func (c *command) prepareResumedRun(ctx context.Context) (s runSetup, err error) {
	var task run.Task
	if s.directory, task, err = run.Open(c.out, run.Tasks...); err != nil {
		return s, err
	}
	if c.flags.Given("task") && s.directory.Has(c.task.Checkpoint) {
		task = c.task
	}
	if s.training, err = checkpoint.LoadTraining(s.directory.Path(task.Checkpoint)); err != nil {
		return s, err
	}
	saved, savedTask := getSavedHyperparameters(s.training)
	if savedTask.Checkpoint != task.Checkpoint {
		return s, fmt.Errorf("%s is the checkpoint of a %s, which belongs in %s", s.directory.Path(task.Checkpoint), savedTask.Learner, savedTask.Checkpoint)
	}
	if task = savedTask; c.flags.Given("task") && c.task != task {
		return s, cli.Usagef("the run in %s has -task %s, not %s", c.out, task.Name, c.task.Name)
	}
	if err := cmp.Or(c.checkTask(task), c.checkUnchanged(saved, s.training.Info.Preparation)); err != nil {
		return s, err
	}
	if task == run.Distill {
		err = c.loadSavedTeacher(&s)
	} else {
		err = c.load(ctx, &s, s.training.Info)
	}
	if err == nil && s.training.StepsDone < saved.plan.Steps {
		s.cost, err = run.Estimate(s.training, s.material())
	}
	return s, err
}

// load reads -data, or else the data of an earlier Info. Either must match its fingerprint, if it has one.
func (c *command) load(ctx context.Context, s *runSetup, earlier checkpoint.Info) (err error) {
	if s.data, s.training.Info, err = trained.LoadData(ctx, c.data, earlier); err != nil {
		return err
	}
	if info := s.training.Info; earlier.Fingerprint != "" && earlier.Fingerprint != info.Fingerprint {
		return fmt.Errorf("the data has changed: the images or labels of %s are not those that the run in %s was trained on", trained.DataName(info), c.out)
	}
	s.notes = append(s.notes, s.data.Notes...)
	return nil
}
