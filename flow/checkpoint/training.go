package checkpoint

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"strconv"
	"strings"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/setting"
	"github.com/flowgrad/flowgrad/tensor"
)

// Training is a run in progress. To continue one that was loaded, give its Learner and Plan to
// [flow.NewTrainer] with the same data, and its State and StepsDone to [flow.Trainer.Restore].
type Training struct {
	Learner   flow.Learner // a Model or a Classifier; loading gives a *flow.Model or a *flow.Classifier, with the live weights
	Plan      flow.Plan
	Info      Info
	StepsDone int
	State     map[string]flow.Tensor // from [flow.Trainer.State]
	// Losses and Rates have the loss and the learning rate of every step done, or are both empty.
	Losses, Rates []float32
}

const (
	stepsDoneKey = "steps_done"
	lossesName   = "log.loss"
	ratesName    = "log.rate"
)

// SaveTraining writes a checkpoint. If it fails, an earlier one at the path is intact.
func SaveTraining(path string, t Training) error {
	if err := t.check(); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	f := file{maps.Clone(t.State), map[string]string{stepsDoneKey: strconv.Itoa(t.StepsDone)}}
	f.put(setting.OfPlan(&t.Plan))
	f.Tensors[lossesName], f.Tensors[ratesName] = tensor.New(t.Losses, len(t.Losses)), tensor.New(t.Rates, len(t.Rates))
	return save(path, trainingKind, t.Learner, t.Info, f.Tensors, f.Metadata)
}

// LoadTraining reads a file of SaveTraining. Its extensions are as for [LoadModel].
func LoadTraining(path string, own ...flow.Extension) (Training, error) {
	t, _, err := load(path, func(r io.Reader) (Training, Info, error) {
		f, err := read(r, trainingKind)
		if err != nil {
			return Training{}, Info{}, err
		}
		t, err := f.training(own)
		return t, t.Info, err
	})
	return t, err
}

func (f file) training(own []flow.Extension) (t Training, err error) {
	switch network := kind(f.Metadata[networkKey]); network {
	case modelKind:
		t.Learner, err = f.newModel(own)
	case classifierKind:
		t.Learner, err = f.newClassifier(own)
	default:
		err = fmt.Errorf("the file's network is %.40q, not model or classifier", network)
	}
	if err != nil {
		return t, err
	}
	if t.Plan, t.StepsDone, err = f.progress(); err != nil {
		return t, err
	}
	t.State = map[string]flow.Tensor{}
	for name, value := range f.Tensors {
		switch name {
		case lossesName:
			t.Losses = value.Data()
		case ratesName:
			t.Rates = value.Data()
		default:
			t.State[name] = value
		}
	}
	t.Info, err = f.fill(t.Learner, f.under("live."))
	return t, cmp.Or(err, t.check())
}

// progress returns a checkpoint's plan, and how many of its steps are done.
func (f file) progress() (plan flow.Plan, done int, err error) {
	if done, err = strconv.Atoi(f.Metadata[stepsDoneKey]); err != nil {
		return plan, 0, fmt.Errorf("the metadata's %s is %.40q, not an integer", stepsDoneKey, f.Metadata[stepsDoneKey])
	}
	err = f.get(setting.OfPlan(&plan))
	return plan, done, err
}

// under returns the tensors whose names have a prefix, without it.
func (f file) under(prefix string) map[string]flow.Tensor {
	tensors := map[string]flow.Tensor{}
	for name, value := range f.Tensors {
		if name, ok := strings.CutPrefix(name, prefix); ok {
			tensors[name] = value
		}
	}
	return tensors
}

func (t Training) check() error {
	switch {
	case len(t.State) == 0:
		return errors.New("there is no training state")
	case t.StepsDone < 0 || t.StepsDone > t.Plan.Steps:
		return fmt.Errorf("step %d is out of range [0, %d]", t.StepsDone, t.Plan.Steps)
	case len(t.Rates) != len(t.Losses) || len(t.Losses) != 0 && len(t.Losses) != t.StepsDone:
		return fmt.Errorf("there are %d losses and %d rates for %d steps", len(t.Losses), len(t.Rates), t.StepsDone)
	}
	return t.Plan.Validate()
}
