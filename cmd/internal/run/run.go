package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/flowgrad/flowgrad/cmd/internal/picture"
	"github.com/flowgrad/flowgrad/cmd/internal/trained"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/internal/atomicfile"
)

// A Run is a model of images or a classifier in training. It adds previews and a check for divergence to a Loop.
type Run struct {
	Loop

	material  Material
	trainer   *flow.Trainer
	untrained baseline
	copy      flow.Learner // takes the EMA weights
}

// New starts a run as [NewLoop] does.
func New(directory *Directory, t checkpoint.Training, material Material, warnings io.Writer) (_ *Run, err error) {
	r := &Run{Directory: directory, Task: TaskOf(t.Learner), Training: t, material: material, warnings: warnings}
	if r.trainer, err = material.newTrainer(t.Learner, t.Plan); err != nil {
		return nil, err
	}
	if err := r.measureUntrained(); err != nil {
		return nil, err
	}
	r.stepper, r.afterStep, r.beforeSave = r.trainer, r.monitor, r.checkHealth
	return r, r.start()
}

// Train is [Loop.Train], after an image of the data.
func (r *Run) Train(ctx context.Context, interval time.Duration, w io.Writer) error {
	if r.Task.Data != "" && !r.Directory.Has(r.Task.Data) {
		r.warnOnError(picture.SavePNG(r.Directory.Path(r.Task.Data), drawData(r.material.Data, r.Info)))
	}
	return r.Loop.Train(ctx, interval, w)
}

// monitor checks for divergence and writes a preview, at the steps where each is due.
func (r *Run) monitor(ctx context.Context) error {
	if r.StepsDone%healthInterval == 0 {
		if err := r.checkHealth(); err != nil {
			return err
		}
	}
	if r.StepsDone%previewInterval(r.Plan.Steps) != 0 || r.StepsDone == r.Plan.Steps {
		return nil
	}
	// A preview is brief, and a resumed run would not come back for it.
	r.warnOnError(r.savePreview(context.WithoutCancel(ctx)))
	r.warnOnError(r.saveChart())
	return nil
}

// previewInterval gives nine previews, and fewer in a short run, as each costs several steps.
func previewInterval(steps int) int { return max((steps+9)/10, min(250, (steps+1)/2)) }

// Averaged returns a network of the learner's type with the averaged weights. The next call changes them.
func (r *Run) Averaged() (flow.Learner, error) {
	return r.copy, r.copy.Params().Assign(r.trainer.Averaged())
}

// Finish writes the averaged weights and, for a model, its sample grid. Either is left alone if it exists.
func (r *Run) Finish(ctx context.Context) error {
	averaged, err := r.Averaged()
	if err != nil {
		return err
	}
	info, err := r.withholdSource()
	if err != nil {
		return err
	}
	model, isModel := averaged.(*flow.Model)
	switch path := r.Directory.Path(r.Task.Weights); {
	case exists(path):
	case isModel:
		err = checkpoint.SaveModel(path, model, info)
	default:
		err = checkpoint.SaveClassifier(path, averaged.(*flow.Classifier), info)
	}
	if err != nil || !isModel || r.Directory.Has(r.Task.SampleGrid) {
		return err
	}
	grid, err := finalSheet.draw(ctx, model, r.material.Teacher, r.Info, r.Plan.Seed)
	if err != nil {
		return fmt.Errorf("cannot draw %s: %w", r.Directory.Path(r.Task.SampleGrid), err)
	}
	return picture.SavePNG(r.Directory.Path(r.Task.SampleGrid), grid)
}

// withholdSource returns the run's Info without the path of its data, which for a model goes in a file of its own.
func (r *Run) withholdSource() (info checkpoint.Info, err error) {
	if info = trained.WithoutSource(r.Info); info.Source != "" && r.Task.Source != "" {
		err = atomicfile.Write(r.Directory.Path(r.Task.Source), func(w io.Writer) error {
			_, err := fmt.Fprintln(w, r.Info.Source)
			return err
		})
	}
	return info, err
}

func (r *Run) savePreview(ctx context.Context) error {
	if r.Task.Previews == "" {
		return nil
	}
	averaged, err := r.Averaged()
	if err != nil {
		return err
	}
	grid, err := previewSheet.draw(ctx, averaged.(*flow.Model), nil, r.Info, r.Plan.Seed)
	if errors.Is(err, flow.ErrNotFinite) {
		return nil // a young model may overflow and yet recover
	}
	if err := cmp.Or(err, os.MkdirAll(r.Directory.Path(r.Task.Previews), 0o777)); err != nil {
		return err
	}
	digits := len(fmt.Sprint(r.Plan.Steps))
	path := r.Directory.Path(fmt.Sprintf("%s/step-%0*d.png", r.Task.Previews, digits, r.StepsDone))
	atomicfile.Sweep(path)
	return picture.SavePNG(path, grid)
}
