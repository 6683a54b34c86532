package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
)

// A Stepper is a [flow.Trainer] or a [flow.Fitter].
type Stepper interface {
	Step() (loss float64, err error)
	IsDone() bool
	Rate() float64
	State() map[string]flow.Tensor
	Restore(state map[string]flow.Tensor, stepsDone int) error
}

// A Loop takes the steps of a run, and keeps its checkpoint, its log and its chart of the loss.
type Loop struct {
	Directory *Directory
	Task      Task
	checkpoint.Training

	stepper    Stepper
	afterStep  func(context.Context) error // may be nil, as may beforeSave
	beforeSave func() error
	savedStep  int // of the checkpoint on disk
	warnings   io.Writer
}

// NewLoop continues from t.State. If there is none, it writes a checkpoint at once: that records the
// settings, and shows before any work that the disk has room.
func NewLoop(directory *Directory, task Task, t checkpoint.Training, stepper Stepper, warnings io.Writer) (*Loop, error) {
	l := &Loop{Directory: directory, Task: task, Training: t, stepper: stepper, warnings: warnings}
	return l, l.start()
}

func (l *Loop) start() error {
	if l.State == nil {
		return l.save()
	}
	path := l.Directory.Path(l.Task.Checkpoint)
	if len(l.Losses) != l.StepsDone {
		return fmt.Errorf("%s has no log, so another program saved it and must continue it", path)
	}
	if err := l.stepper.Restore(l.State, l.StepsDone); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	l.State, l.savedStep = nil, l.StepsDone
	return nil
}

// Train takes the remaining steps, with a checkpoint at each interval and at the end. When ctx is
// canceled it saves one more, and returns the context's error. It shows progress on w.
func (l *Loop) Train(ctx context.Context, interval time.Duration, w io.Writer) error {
	log, err := l.openLog()
	if err != nil {
		return err
	}
	progress := cli.NewProgress(w, l.StepsDone, l.Plan.Steps, l.Plan.Batch)
	defer progress.Close() // after the checkpoint, as writing to a pipe that Ctrl-C closed ends the program

	for due := time.Now().Add(interval); !l.stepper.IsDone() && err == nil; {
		if err = l.step(ctx, log); err != nil {
			break
		}
		progress.Update(l.StepsDone, fmt.Sprintf("loss %.4f", l.getRecentLoss()))
		if err = context.Cause(ctx); err == nil && time.Now().After(due) {
			err, due = l.save(), time.Now().Add(interval)
		}
	}
	if !errors.Is(err, flow.ErrDiverged) && l.savedStep != l.StepsDone {
		err = cmp.Or(l.save(), err)
	}
	l.warnOnError(l.saveChart())
	return cmp.Or(err, log.Close())
}

func (l *Loop) step(ctx context.Context, log io.Writer) error {
	loss, err := l.stepper.Step()
	if err != nil {
		return err
	}
	l.StepsDone++
	l.Losses, l.Rates = append(l.Losses, float32(loss)), append(l.Rates, float32(l.stepper.Rate()))
	if err := l.writeRow(log, l.StepsDone); err != nil || l.afterStep == nil {
		return err
	}
	return l.afterStep(ctx)
}

func (l *Loop) save() error {
	if l.beforeSave != nil {
		if err := l.beforeSave(); err != nil {
			return err
		}
	}
	t := l.Training
	t.State = l.stepper.State()
	err := checkpoint.SaveTraining(l.Directory.Path(l.Task.Checkpoint), t)
	if errors.Is(err, checkpoint.ErrNotFinite) {
		return fmt.Errorf("%w: the weights or their gradients overflowed by step %d; try a learning rate below %g", flow.ErrDiverged, l.StepsDone, l.Plan.Rate)
	}
	if err == nil {
		l.savedStep = l.StepsDone
	}
	return err
}

// warnOnError reports the failure of an image that the run does not need, as when a viewer on Windows holds its file.
func (l *Loop) warnOnError(err error) {
	if err != nil {
		fmt.Fprintf(l.warnings, "Warning: %v; the run does without it.\n", err)
	}
}

// AnnotateError adds to the error of a run the step of its checkpoint, and how to continue with a command.
func (l *Loop) AnnotateError(command string, err error) error {
	saved := fmt.Sprintf("%s holds step %d of %d", l.Directory.Path(l.Task.Checkpoint), l.savedStep, l.Plan.Steps)
	if errors.Is(err, flow.ErrDiverged) || errors.Is(err, flow.ErrNotFinite) {
		return fmt.Errorf("%w\n%s. Start a new run in another directory, with a lower -lr.", err, saved) //nolint:revive,staticcheck // sentences for the user
	}
	return fmt.Errorf("%w\n%s. To continue:\n  %s", err, saved, cli.Suggest(command, "-resume", "-out", l.Directory.Dir))
}
