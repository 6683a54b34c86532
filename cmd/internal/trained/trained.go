// Package trained finds and loads the output of train-mnist, in one way for every command: a model, the auxiliary
// networks that guide it, and its training data.
package trained

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/sampling"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
)

// Networks are a model and the auxiliary networks that have been loaded for it.
type Networks struct {
	Model   *flow.Model
	Info    checkpoint.Info
	Helpers sampling.Helpers
	Teacher *flow.Model // of a student, if it lies beside it

	ModelPath, ClassifierPath, WeakPath string
	Notes                               []string // warnings for the user
}

// Load reads the model at location, which is as for [checkpoint.FindModel].
func Load(location string) (*Networks, error) {
	path, err := checkpoint.FindModel(location)
	if errors.Is(err, checkpoint.ErrNotFound) {
		return nil, fmt.Errorf("%w; train-mnist writes one", err)
	} else if err != nil {
		return nil, err
	}
	model, info, err := checkpoint.LoadModel(path)
	if err != nil {
		return nil, err
	}
	info.Source = findSource(path, info.Source)
	n := &Networks{Model: model, Info: info, ModelPath: path}
	n.warnIfUnfinished(path, info)
	n.loadTeacher()
	return n, nil
}

func (n *Networks) warnIfUnfinished(path string, info checkpoint.Info) {
	if info.StepsLeft > 0 {
		n.Notes = append(n.Notes, fmt.Sprintf("%s is an unfinished run; using its EMA weights, with %d steps remaining.", path, info.StepsLeft))
	}
}

// LoadDrawable is Load for a command that renders the samples as images.
func LoadDrawable(location string) (*Networks, error) {
	n, err := Load(location)
	if err == nil && n.Info.Channels != 1 && n.Info.Channels != 3 {
		return nil, fmt.Errorf("%s is not a model of gray or color images; sample it with package flow", n.ModelPath)
	}
	return n, err
}

// LoadWeak adds the weak model of autoguidance.
func (n *Networks) LoadWeak(location string) error {
	weak, err := Load(location)
	if err := cmp.Or(n.validateGuidable(), err); err != nil {
		return err
	}
	if err := n.checkAuxiliary(weak.ModelPath, weak.Info, flow.Autoguidance{Weak: weak.Model}); err != nil {
		return err
	}
	n.Helpers.Weak, n.WeakPath = weak.Model, weak.ModelPath
	return nil
}

// LoadClassifier adds the classifier at location. If that is empty, it takes the classifier beside the model,
// or else the newest under runs, which must have been trained on the model's own data. If there is none,
// the error wraps [checkpoint.ErrNotFound].
func (n *Networks) LoadClassifier(location string) error {
	path, err := n.findClassifier(location)
	if err := cmp.Or(n.validateGuidable(), err); err != nil {
		return err
	}
	classifier, info, err := checkpoint.LoadClassifier(path)
	if err != nil {
		return err
	}
	if location == "" && info.Fingerprint != n.Info.Fingerprint { // Fashion-MNIST, for one, has MNIST's size and class names
		return fmt.Errorf("%s was trained on other data than %s; %s", path, n.ModelPath, n.ClassifierAdvice())
	}
	if err := n.checkAuxiliary(path, info, flow.ClassifierGuidance{Classifier: classifier}); err != nil {
		return err
	}
	n.Helpers.Classifier, n.ClassifierPath = classifier, path
	return nil
}

// ClassifierAdvice says how to get a classifier for the model. It ends in a command to paste.
func (n *Networks) ClassifierAdvice() string {
	return "give -classifier FILE, or train one with: " + cli.Suggest("train-mnist", "-task", "classifier", "-out", filepath.Dir(n.ModelPath))
}

func (n *Networks) findClassifier(location string) (string, error) {
	if location != "" {
		path, err := checkpoint.FindClassifier(location)
		if errors.Is(err, checkpoint.ErrNotFound) {
			err = fmt.Errorf("%w; train-mnist -task classifier writes one", err)
		}
		return path, err
	}
	for _, name := range []string{checkpoint.ClassifierFile, checkpoint.ClassifierCheckpoint} {
		beside := filepath.Join(filepath.Dir(n.ModelPath), name)
		if _, err := os.Stat(beside); err == nil {
			return beside, nil
		}
	}
	path, err := checkpoint.FindClassifier("")
	if errors.Is(err, checkpoint.ErrNotFound) {
		err = fmt.Errorf("%w classifier beside %s or under %s; %s", checkpoint.ErrNotFound, n.ModelPath, checkpoint.RunsDirectory, n.ClassifierAdvice())
	}
	return path, err
}

// checkAuxiliary returns an error unless the auxiliary network of a guidance method is compatible with the model.
func (n *Networks) checkAuxiliary(path string, info checkpoint.Info, guidance flow.Guidance) error {
	err := n.Info.CheckFit(info)
	if err == nil { // files saved from Go may not describe their images
		err = flow.Sampler{Field: n.Model, Guidance: guidance}.Validate()
	}
	if err != nil {
		return fmt.Errorf("%s is incompatible with %s: %w", path, n.ModelPath, cli.NameFlag(err))
	}
	n.warnIfUnfinished(path, info)
	if info.Fingerprint != n.Info.Fingerprint {
		n.Notes = append(n.Notes, fmt.Sprintf("%s was trained on other data than %s.", path, n.ModelPath))
	}
	return nil
}
