// Package checkpoint saves and loads flow models, their classifiers, and training runs in progress.
//
// Each is one safetensors file, with PyTorch's weight layout and every setting in its metadata.
// Saving is atomic, a checksum covers the weights, and errors name the file.
// docs/checkpoints.md describes the format.
package checkpoint

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/setting"
)

// A Model is a *flow.Model, or a struct that embeds one.
type Model interface {
	flow.Learner
	Config() flow.Config
	Design() flow.Design
}

// A Classifier is a *flow.Classifier, or a struct that embeds one.
type Classifier interface {
	flow.Learner
	Config() flow.ClassifierConfig
}

// SaveModel writes a model's current weights.
func SaveModel(path string, model Model, info Info) error {
	return save(path, modelKind, model, info, model.Params().Views(), nil)
}

// LoadModel reads a file of SaveModel, or the EMA weights of a model's checkpoint.
// Supply the design, the path and the source of your own that it was trained with, if any.
func LoadModel(path string, own ...flow.Extension) (*flow.Model, Info, error) {
	return load(path, func(r io.Reader) (*flow.Model, Info, error) { return ReadModel(r, own...) })
}

// ReadModel is LoadModel for the content of a file, such as one that is embedded or in an fs.FS.
func ReadModel(r io.Reader, own ...flow.Extension) (*flow.Model, Info, error) {
	return readWeights(r, modelKind, func(f file) (*flow.Model, error) { return f.newModel(own) })
}

// SaveClassifier writes a classifier's current weights.
func SaveClassifier(path string, classifier Classifier, info Info) error {
	return save(path, classifierKind, classifier, info, classifier.Params().Views(), nil)
}

// LoadClassifier reads a file of SaveClassifier, or the EMA weights of a classifier's checkpoint.
func LoadClassifier(path string, own ...flow.Extension) (*flow.Classifier, Info, error) {
	return load(path, func(r io.Reader) (*flow.Classifier, Info, error) { return ReadClassifier(r, own...) })
}

// ReadClassifier is LoadClassifier for the content of a file.
func ReadClassifier(r io.Reader, own ...flow.Extension) (*flow.Classifier, Info, error) {
	return readWeights(r, classifierKind, func(f file) (*flow.Classifier, error) { return f.newClassifier(own) })
}

// load reads the file at a path, which its errors name.
func load[Content any](path string, read func(io.Reader) (Content, Info, error)) (content Content, info Info, err error) {
	r, err := os.Open(path)
	if err != nil {
		return content, info, err
	}
	defer r.Close() //nolint:errcheck // only read
	if content, info, err = read(r); err != nil {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return content, info, err
}

func readWeights[L flow.Learner](r io.Reader, expected kind, build func(file) (L, error)) (none L, _ Info, _ error) {
	f, err := read(r, expected)
	if err != nil {
		return none, Info{}, err
	}
	weights, stepsLeft := f.Tensors, 0
	if kind(f.Metadata[kindKey]) == trainingKind {
		plan, done, err := f.progress()
		if err != nil {
			return none, Info{}, err
		}
		weights, stepsLeft = f.under("average."), plan.Steps-done
	}
	learner, err := build(f)
	if err != nil {
		return none, Info{}, err
	}
	info, err := f.fill(learner, weights)
	if err != nil {
		return none, Info{}, err
	}
	info.StepsLeft = stepsLeft
	return learner, info, nil
}

// fill gives a learner its weights, and returns the Info that goes with it.
func (f file) fill(learner flow.Learner, weights map[string]flow.Tensor) (Info, error) {
	if err := learner.Params().Assign(weights); err != nil {
		return Info{}, err
	}
	return f.info(learner.Space())
}

func (f file) newModel(own []flow.Extension) (*flow.Model, error) {
	var config flow.Config
	f.migrateNetwork()
	if err := f.get(setting.OfModel(&config)); err != nil {
		return nil, err
	}
	design, err := flow.FindDesign(config.Architecture, filter[flow.Design](own)...)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(f.getOptional(getDesignSettings(&config, design)), f.completeSpace(&config.Space, own)); err != nil {
		return nil, err
	}
	if f.predatesNormalization() {
		config.ConditionNormalization = new(flow.Normalization)
	}
	if err := cmp.Or(design.Validate(config), f.checkHolds(design.CountWeights(config))); err != nil {
		return nil, err
	}
	return design.NewModel(config, 0)
}

func (f file) newClassifier(own []flow.Extension) (*flow.Classifier, error) {
	var config flow.ClassifierConfig
	if err := f.get(setting.OfClassifier(&config)); err != nil {
		return nil, err
	}
	if err := f.completeSpace(&config.Space, own); err != nil {
		return nil, err
	}
	if err := cmp.Or(config.Validate(), f.checkHolds(config.Weights())); err != nil {
		return nil, err
	}
	return flow.NewClassifier(config, 0)
}

// checkHolds makes sure that building a network takes memory in proportion to the file.
func (f file) checkHolds(weights float64) error {
	storedCount := 0
	for _, t := range f.Tensors {
		storedCount += t.Size()
	}
	// The slack lets a file that only lacks some tensors go on to have them listed by name.
	if weights > 2*float64(storedCount)+1<<20 {
		return fmt.Errorf("the metadata describes a network of %.0f weights, but the file holds %d", weights, storedCount)
	}
	return nil
}
