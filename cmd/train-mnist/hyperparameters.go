package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/run"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/flow/setting"
	"github.com/flowgrad/flowgrad/tensor"
)

// hyperparameters determine a run's weights, together with the data. A classifier takes only its Space from model.
type hyperparameters struct {
	model  flow.Config
	widths []int // of a classifier
	plan   flow.Plan
}

func (r *hyperparameters) settings() setting.Table {
	return slices.Concat(getModelSettings(&r.model), setting.Table{setting.OfWidths(&r.widths)}, setting.OfPlan(&r.plan))
}

// getModelSettings includes the hyperparameters of every network for images.
func getModelSettings(c *flow.Config) setting.Table {
	imageDesigns := slices.DeleteFunc(flow.Designs(), func(d flow.Design) bool { return d.Name == flow.Vector })
	return slices.Concat(setting.OfModel(c), setting.OfDesigns(c, imageDesigns...))
}

func (r *hyperparameters) classifier() flow.ClassifierConfig {
	return flow.ClassifierConfig{Space: r.model.Space, Widths: r.widths}
}

// mnistPlaceholder replaces the data until it is loaded: in the help, and to validate the flags early.
var mnistPlaceholder = &dataset.Images{Height: 28, Width: 28, Channels: 1, Labels: make([]int, 60_000), ClassNames: make([]string, 10)}

// getDefaults returns the library's hyperparameters for a task and an architecture, scaled to the data.
func getDefaults(task run.Task, design flow.Design, data flow.Dataset) (r hyperparameters) {
	r.model, r.plan = design.For(data)
	classifier, classifierPlan := flow.ClassifierFor(data)
	if r.widths = classifier.Widths; task == run.Classifier {
		r.plan = classifierPlan
	}
	r.plan.Precision = tensor.TrainingPrecision()
	return r
}

// resolveHyperparameters returns the defaults for the data and any pretrained model, overridden by the flags.
func (c *command) resolveHyperparameters(data flow.Dataset, from *pretrainedModel) (hyperparameters, error) {
	if from != nil {
		c.chosen.model.Architecture = from.Model.Config().Architecture
	}
	design, err := flow.FindDesign(c.chosen.model.Architecture)
	if err != nil {
		return hyperparameters{}, cli.Usagef("%w", err)
	}
	r := getDefaults(c.task, design, data)
	if r.model.Path = c.chosen.model.Path; r.model.Path == flow.VariancePreserving {
		r.model.Times = flow.Times{} // uniform times give the paper's distribution of λ
	}
	if from != nil {
		from.overrideConfig(&r)
	}
	r.settings().Take(c.chosen.settings(), c.flags.Given)
	if c.task == run.Classifier {
		err = r.classifier().Validate()
	} else {
		err = cmp.Or(r.model.Validate(), c.checkUsed(r.model, design))
	}
	if err := cmp.Or(c.checkTask(c.task), err, r.plan.Validate()); err != nil {
		return hyperparameters{}, cli.Usagef("%w", err)
	}
	return r, nil
}

func (r *hyperparameters) newLearner(task run.Task) (flow.Learner, error) {
	weights := r.model.Weights()
	if task == run.Classifier {
		weights = r.classifier().Weights()
	}
	if err := run.CheckWeights(weights); err != nil {
		return nil, err
	}
	if task == run.Classifier {
		return flow.NewClassifier(r.classifier(), r.plan.Seed)
	}
	return flow.NewModel(r.model, r.plan.Seed)
}

// getSavedHyperparameters returns the hyperparameters and the task of a saved run.
func getSavedHyperparameters(t checkpoint.Training) (hyperparameters, run.Task) {
	if classifier, ok := t.Learner.(*flow.Classifier); ok {
		return hyperparameters{flow.Config{Space: classifier.Space()}, classifier.Config().Widths, t.Plan}, run.TaskOf(classifier)
	}
	return hyperparameters{model: t.Learner.(*flow.Model).Config(), plan: t.Plan}, run.TaskOf(t.Learner)
}

// listTaskFlags returns the task-specific flags that task accepts.
func (c *command) listTaskFlags(task run.Task) (flags []string) {
	weightFlags := setting.OfDistilled(&c.chosen.model.Distilled).Flags()
	if task == run.Distill {
		return append(weightFlags, "teacher")
	}
	flags = append(preparationSettings(&c.preparation).Flags(), "data", "path")
	if task == run.Classifier {
		return append(flags, "widths")
	}
	return slices.DeleteFunc(slices.Concat(flags, getModelSettings(&c.chosen.model).Flags(), []string{"init"}),
		func(flag string) bool { return slices.Contains(weightFlags, flag) })
}

// checkTask rejects the flags of the other tasks.
func (c *command) checkTask(task run.Task) error {
	for _, other := range run.Tasks {
		for _, flag := range c.listTaskFlags(other) {
			if c.flags.Given(flag) && !slices.Contains(c.listTaskFlags(task), flag) {
				return cli.Usagef("-%s is not a setting of -task %s", flag, task.Name)
			}
		}
	}
	return nil
}

// checkUsed rejects a flag that has no effect given the others. Disabling a setting that the architecture lacks is
// allowed.
func (c *command) checkUsed(config flow.Config, design flow.Design) error {
	for _, s := range getModelSettings(&config) {
		reads := func(d flow.Design) bool { return d.HasSetting(s.Key) }
		if c.flags.Given(s.Flag) && !slices.Contains([]string{"0", "false"}, s.Value.String()) && !reads(design) && slices.ContainsFunc(flow.Designs(), reads) {
			return fmt.Errorf("-%s does nothing with -model %s", s.Flag, design.Name)
		}
	}
	switch {
	case c.flags.Given("bounded") && config.Bounded && config.Predicts != flow.Data:
		return errors.New("-bounded needs -predict data")
	case c.flags.Given("time-mean") && config.Times.Mean != 0 && config.Times.Deviation == 0:
		return errors.New("-time-mean does nothing at uniform times; give -time-deviation too")
	}
	return nil
}

// checkUnchanged rejects flags that differ from the settings of the run that is resumed.
func (c *command) checkUnchanged(saved hyperparameters, preparation checkpoint.Preparation) error {
	own, chosen := slices.Concat(saved.settings(), preparationSettings(&preparation)), slices.Concat(c.chosen.settings(), preparationSettings(&c.preparation))
	if changes := describeChanges(own, chosen, c.flags.Given); changes != "" {
		return cli.Usagef("the run in %s has %s; -resume needs no flag but -out, and cannot change a run", c.out, changes)
	}
	return nil
}

// describeChanges lists the settings for which isCompared is true and whose chosen value differs from the saved
// one.
func describeChanges(saved, chosen setting.Table, isCompared func(flag string) bool) string {
	var changes []string
	for i, s := range saved {
		if isCompared(s.Flag) && !s.Value.Equal(chosen[i].Value) {
			changes = append(changes, fmt.Sprintf("-%s %v, not %v", s.Flag, cmp.Or(s.Value.String(), "unset"), chosen[i].Value))
		}
	}
	return strings.Join(changes, ", and ")
}
