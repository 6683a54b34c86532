package checkpoint_test

import (
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/tensor"
)

// newInVersion2 are the models that version 1 could not hold. The wide images need padding, and cells of several patches.
var newInVersion2 = []string{"patches", "patches-wide", "unet", "dit"}

func waves(dim int) flow.Points {
	return flow.Points{X: tensor.Convert[float32](tensor.Linspace[float64](0, 400, 4*dim).Sin().Reshape(4, dim)), Labels: points().Labels}
}

func outputsOfVersion2(t *testing.T) map[string]flow.Tensor {
	got := map[string]flow.Tensor{}
	load := func(name string) *flow.Model {
		model, _, err := checkpoint.LoadModel(fixture(2, name))
		must(t, err)
		return model
	}
	predict := func(name string, model *flow.Model) {
		got[name+".x"] = waves(model.Space().Dim).X
		got[name] = model.Predict(autograd.NewInferenceTape[float32]().Const(got[name+".x"]), times, labels).Value()
	}
	sample := func(name string, sampler flow.Sampler) {
		samples, err := sampler.Sample(t.Context(), []int{0, 1, 2})
		must(t, err)
		got[name] = samples.X
	}
	for _, name := range newInVersion2 {
		predict(name, load(name))
	}
	given, err := load("vectors").Given(waves(2).X)
	must(t, err)
	predict("vectors", given)
	sample("samples", flow.Sampler{Field: load("patches"), Steps: 5})
	sample("student", flow.Sampler{Field: load("student"), Guidance: flow.Distilled{W: 2}})
	finished, losses := finish(t, fixture(2, "checkpoint"), waves(load("patches").Space().Dim))
	predict("checkpoint", finished)
	got["losses"] = losses
	return got
}

// TestVersion2 is TestVersion1 for what version 2 added.
func TestVersion2(t *testing.T) {
	compareWithFixture(t, 2, outputsOfVersion2(t))
}
