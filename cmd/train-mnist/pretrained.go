package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/cmd/internal/cli"
	"github.com/flowgrad/flowgrad/cmd/internal/trained"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/flow/dataset"
)

// A pretrainedModel is the model of -init, whose weights a new run starts from.
type pretrainedModel struct{ *trained.Networks }

// labelWeights has a row for each class, and then one for ∅.
const labelWeights = "label.weight"

// loadPretrained reads -init, and rejects flags that are incompatible with its weights.
func (c *command) loadPretrained() (*pretrainedModel, error) {
	networks, err := trained.LoadDrawable(c.init)
	if err != nil {
		return nil, err
	}
	p, changeableFlags := &pretrainedModel{networks}, []string{"eta", "time-mean", "time-deviation", "time-uniform", "root", "references", "stable-until"}
	isFixed := func(flag string) bool { return c.flags.Given(flag) && !slices.Contains(changeableFlags, flag) }
	preparation := c.preparation
	preparation.Size = p.size()
	own := slices.Concat(getModelSettings(new(p.Model.Config())), preparationSettings(&preparation))
	if changes := describeChanges(own, slices.Concat(getModelSettings(&c.chosen.model), preparationSettings(&c.preparation)), isFixed); changes != "" {
		return nil, cli.Usagef("%s has %s; -init keeps the model's network, path and image size", p.ModelPath, changes)
	}
	return p, nil
}

func (p *pretrainedModel) size() dataset.Size {
	return dataset.Size{Height: p.Info.Height, Width: p.Info.Width}
}

// overrideConfig copies the pretrained model's config into r. The seed comes from the weights, so that a run on
// the same data does not repeat the earlier batches.
func (p *pretrainedModel) overrideConfig(r *hyperparameters) {
	classes := r.model.Classes
	r.model = p.Model.Config()
	r.model.Classes, r.model.AbsentLabels = classes, nil
	r.plan.Seed = uint64(math.Float32bits(p.Model.Params().Views()[labelWeights].At(0, 0)))
}

// checkImageSize rejects data whose image size or channel count differs from the pretrained model's.
func (p *pretrainedModel) checkImageSize(data checkpoint.Info) error {
	if data.Image() != p.Info.Image() {
		return fmt.Errorf("%s is a model of %v images, but those of %s are %v; the channel counts must be equal", p.ModelPath, p.Info.Image(), trained.DataName(data), data.Image())
	}
	return nil
}

// hasDataChanged reports whether data comes from the path that the model was trained on, but has another fingerprint.
func (p *pretrainedModel) hasDataChanged(data checkpoint.Info) bool {
	return data.Source == p.Info.Source && p.Info.Fingerprint != "" && data.Fingerprint != p.Info.Fingerprint
}

// copyWeightsTo initializes a learner from the pretrained weights. A class keeps the embedding of the class with
// the same name, and a new class starts from that of ∅.
func (p *pretrainedModel) copyWeightsTo(learner flow.Learner, classNames []string) error {
	null := len(p.Info.ClassNames)
	rows := slices.Repeat([]int{null}, len(classNames)+1)
	for y, name := range classNames {
		if known := slices.Index(p.Info.ClassNames, name); known >= 0 {
			rows[y] = known
		}
	}
	weights := p.Model.Params().Views()
	weights[labelWeights] = weights[labelWeights].Gather(0, rows)
	return learner.Params().Assign(weights)
}
