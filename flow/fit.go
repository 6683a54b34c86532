package flow

import (
	"cmp"
	"context"

	"github.com/flowgrad/flowgrad/tensor"
)

// FitOptions adjust [Fit]. The zero value gives the defaults.
type FitOptions struct {
	Design Design  // DesignFor(data) by default
	Source *Source // Gaussian noise by default
	Seed   uint64  // of the initial weights, the held-out rows and the batches
	// HeldOut is the validation set. By default it is a tenth of the data, up to 2,000 rows, which are not trained on.
	HeldOut Dataset
	// Configure, if set, may change the config and the plan that the design has chosen for the data.
	Configure func(config *Config, plan *Plan)
	// Progress, if set, is called after each evaluation, about 25 times in a run.
	Progress func(Progress)
}

// Progress is the state of a run at one evaluation.
type Progress struct {
	Step, Steps int     // done so far, and planned
	Loss        float64 // the mean training loss since the previous evaluation
	HeldOutLoss float64 // of the EMA weights; NaN if the data have too few rows to hold any out
}

// A FitReport describes the run that made a model.
type FitReport struct {
	Progress            // at the evaluation whose weights the model has; that of the initial ones has an infinite Loss
	History  []Progress // of every evaluation
}

// Fit trains a model on the data, and returns it with its EMA weights. The normalization, the network's size and
// the number of steps depend on the data. If the validation loss starts to rise, early stopping ends the run and
// restores the earlier weights.
//
// If ctx is canceled or training diverges, it returns the error together with the model so far.
func Fit(ctx context.Context, data Dataset, options FitOptions) (*Model, FitReport, error) {
	if err := validateDataset(data, Space{Dim: data.Dim(), Classes: data.Classes()}); err != nil {
		return nil, FitReport{}, err
	}
	design := options.Design
	if design.Name == "" && design.New == nil {
		design = DesignFor(data)
	}
	config, plan := design.For(data)
	config.Source, plan.Seed, plan.Precision = options.Source, options.Seed, tensor.TrainingPrecision()
	if options.Configure != nil {
		options.Configure(&config, &plan)
	}
	if config.Architecture != design.Name {
		return nil, FitReport{}, settingErrorf("Config.Architecture", "is %q, but the design is %q; choose a network with FitOptions.Design", config.Architecture, design.Name)
	}
	model, err := design.NewModel(config, plan.Seed)
	if err != nil {
		return nil, FitReport{}, err
	}
	report, err := FitLearner(ctx, model, data, plan, options.HeldOut, options.Progress)
	if report.History == nil {
		model = nil
	}
	return model, report, err
}

// FitLearner is the training loop of [Fit] for any Learner, such as a Classifier or a model with a loss of
// your own. It leaves the learner with the selected EMA weights. Both heldOut and progress may be nil.
func FitLearner(ctx context.Context, learner Learner, data Dataset, plan Plan, heldOut Dataset, progress func(Progress)) (FitReport, error) {
	if err := context.Cause(ctx); err != nil {
		return FitReport{}, err
	}
	f, err := NewFitter(learner, data, plan, heldOut)
	if err != nil {
		return FitReport{}, err
	}
	for f.Progress = progress; err == nil && !f.IsDone(); {
		if _, err = f.Step(); err == nil && f.StepsDone() < plan.Steps {
			err = context.Cause(ctx)
		}
	}
	if f.countPendingSteps() > 0 || f.report.History == nil { // the run ended between two evaluations
		f.evaluate()
	}
	return f.Report(), cmp.Or(err, learner.Params().Assign(f.Averaged()))
}
