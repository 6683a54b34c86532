package flow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// A Fitter is [FitLearner] one step at a time, for a run that saves checkpoints. It is a Trainer with
// early stopping: it evaluates the EMA weights on held-out data, and selects the last that are not overfitted.
type Fitter struct {
	// Progress, if set, is called after each evaluation.
	Progress func(Progress)

	trainer   *Trainer
	evaluator *evaluator
	// evaluations has a row for each one: its step, the training loss and the folds' losses. They determine the next two fields.
	evaluations [][]float32
	report      FitReport
	worseCount  int     // of evaluations since the selected one
	lossSum     float32 // of the steps since the last evaluation
	selected    map[string]Tensor
}

// The names that a Fitter adds to the Trainer's state.
const (
	selectedPrefix  = "selected."
	evaluationsName = "fit.evaluations"
	lossSumName     = "fit.loss_sum"
)

// NewFitter checks the data and prepares a run. If heldOut is nil, it is as in [FitOptions].
func NewFitter(learner Learner, data Dataset, plan Plan, heldOut Dataset) (*Fitter, error) {
	if err := prepareTraining(learner, data, plan); err != nil {
		return nil, err
	}
	if heldOut == nil {
		data, heldOut = splitDataset(data, plan.Seed)
	} else if err := validateHeldOut(heldOut, data, learner.Space()); err != nil {
		return nil, err
	}
	f := &Fitter{trainer: newDataTrainer(learner, data, plan), evaluator: newEvaluator(learner, heldOut), selected: learner.Params().Snapshot()}
	f.record(append([]float32{0, 0}, f.evaluator.evaluate(f.selected)...))
	return f, nil
}

// Step is [Trainer.Step], followed by an evaluation if one is due.
func (f *Fitter) Step() (loss float64, err error) {
	const evaluationCount, minInterval = 25, 20
	if loss, err = f.trainer.Step(); err != nil {
		return loss, err
	}
	plan := f.trainer.plan
	if f.lossSum += float32(loss); f.countPendingSteps() >= max(plan.Steps/evaluationCount, minInterval) || f.trainer.IsDone() {
		f.evaluate()
	}
	if r := f.report; f.IsDone() && r.Step == 0 && !(r.History[0].HeldOutLoss <= 2*r.HeldOutLoss) {
		return loss, fmt.Errorf("%w: the held-out loss rose from %.3g to %.3g by step %d; try a learning rate below %g",
			ErrDiverged, r.HeldOutLoss, r.History[0].HeldOutLoss, r.History[0].Step, plan.Rate)
	}
	return loss, nil
}

// countPendingSteps returns the number of steps since the last evaluation.
func (f *Fitter) countPendingSteps() int {
	return f.StepsDone() - int(f.evaluations[len(f.evaluations)-1][0])
}

func (f *Fitter) evaluate() {
	weights, meanLoss := f.trainer.Averaged(), f.lossSum/float32(f.countPendingSteps())
	if f.record(append([]float32{float32(f.StepsDone()), meanLoss}, f.evaluator.evaluate(weights)...)) {
		for name, value := range weights {
			f.selected[name].CopyFrom(value)
		}
	}
	if f.lossSum = 0; f.Progress != nil {
		f.Progress(f.report.History[len(f.report.History)-1])
	}
}

// record adds an evaluation, and reports whether its weights become the selected ones.
func (f *Fitter) record(evaluation []float32) (isSelected bool) {
	losses := foldLosses(evaluation[2:])
	current := Progress{int(evaluation[0]), f.trainer.plan.Steps, float64(evaluation[1]), losses.getMeanLoss()}
	if f.evaluations = append(f.evaluations, evaluation); len(f.evaluations) == 1 {
		current.Loss = math.Inf(1)
		f.report, f.worseCount, f.evaluator.bestLosses = FitReport{Progress: current}, 0, losses
		return true
	}
	f.report.History = append(f.report.History, current)
	if isSelected = !f.evaluator.isWorseThanBest(losses); isSelected {
		f.report.Progress, f.worseCount = current, 0
	} else if current.Loss < f.report.Loss { // a spike of the training loss is not overfitting, and may pass
		f.worseCount++
	}
	return isSelected
}

// IsDone reports whether the plan has ended, or three evaluations have shown overfitting.
func (f *Fitter) IsDone() bool { return f.trainer.IsDone() || f.worseCount >= 3 }

// StepsDone returns the number of steps so far.
func (f *Fitter) StepsDone() int { return f.trainer.StepsDone() }

// Rate returns the learning rate of the last step.
func (f *Fitter) Rate() float64 { return f.trainer.Rate() }

// Report describes the run so far.
func (f *Fitter) Report() FitReport { return f.report }

// Averaged returns the selected EMA weights by name, for Params.Assign. A later step may change them.
func (f *Fitter) Averaged() map[string]Tensor { return f.selected }

// State is [Trainer.State] with the "selected." weights and the "fit." record of the evaluations.
func (f *Fitter) State() map[string]Tensor {
	state := f.trainer.State()
	for name, value := range f.selected {
		state[selectedPrefix+name] = value
	}
	state[evaluationsName] = tensor.New(slices.Concat(f.evaluations...), len(f.evaluations), len(f.evaluations[0]))
	state[lossSumName] = tensor.New([]float32{f.lossSum})
	return state
}

// Restore is [Trainer.Restore] for the State of a Fitter with the same held-out data.
func (f *Fitter) Restore(state map[string]Tensor, stepsDone int) error {
	evaluations, expected := state[evaluationsName], f.State()
	if evaluations.IsZero() || evaluations.Rank() != 2 || evaluations.Dim(0) == 0 || evaluations.Dim(1) != len(f.evaluations[0]) {
		return errors.New("the state has no " + evaluationsName + " for these held-out data, so it is not that of this Fitter")
	}
	expected[evaluationsName] = evaluations
	trainerState, trainerNames := maps.Clone(state), f.trainer.State()
	maps.DeleteFunc(trainerState, func(name string, _ Tensor) bool { return trainerNames[name].IsZero() })
	if err := cmp.Or(nn.CheckFit(expected, state), f.trainer.Restore(trainerState, stepsDone)); err != nil {
		return err
	}
	for name, value := range f.selected {
		value.CopyFrom(state[selectedPrefix+name])
	}
	f.evaluations, f.lossSum = nil, state[lossSumName].Item()
	for i := range evaluations.Dim(0) {
		f.record(slices.Clone(evaluations.Row(i)))
	}
	return nil
}
