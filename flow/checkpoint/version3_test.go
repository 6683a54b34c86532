package checkpoint_test

import (
	"math"
	"path/filepath"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

var (
	squareRootPath = flow.PathFunc(func(t float64) flow.Coefficients {
		beta := math.Sqrt(1 - t)
		return flow.Coefficients{Alpha: t, Beta: beta, DAlpha: 1, DBeta: -0.5 / beta}
	})
	squareSource = flow.NewSource(func(rng *tensor.RNG, point []float32) {
		for i := range point {
			point[i] = float32(100 * rng.Float64())
		}
	})
)

// newMeasurements returns columns with an offset, a constant, a heavy tail and bounds.
func newMeasurements() flow.Points {
	data := flow.Points{X: tensor.Zeros[float32](1000, 4), Conditions: tensor.Zeros[float32](1000, 1)}
	for i := range data.Len() {
		u := (float64(i*617%1000) + 0.5) / 1000
		z := math.Sqrt2 * math.Erfinv(2*u-1)
		copy(data.X.Row(i), []float32{float32(5 + z/10), 7, float32(math.Sinh(2*z) / 100), float32(u)})
		data.Conditions.Row(i)[0] = float32(300 + z)
	}
	return data
}

type thinImages struct{ flow.Points }

func (thinImages) Shape() (height, width, channels int) { return 1, 70, 1 }

func outputsOfVersion3(t *testing.T) map[string]flow.Tensor {
	outputs := map[string]flow.Tensor{}
	load := func(name string) *flow.Model {
		model, _, err := checkpoint.LoadModel(fixture(3, name), squareRootPath, squareSource)
		must(t, err)
		return model
	}
	sample := func(name string, model *flow.Model) {
		var err error
		if model.Config().Condition > 0 {
			model, err = model.Given(tensor.New([]float32{299, 300, 301}, 3, 1))
			must(t, err)
		}
		samples, err := flow.Sampler{Field: model}.Sample(t.Context(), []int{0, 2})
		must(t, err)
		outputs[name] = samples.X
	}
	sample("vector", load("vector"))
	sample("transport", load("transport"))
	outputs["thin"] = load("thin").Predict(autograd.NewInferenceTape[float32]().Const(waves(70).X), times, labels).Value()
	finished, losses := finish(t, fixture(3, "checkpoint"), newMeasurements())
	sample("checkpoint", finished)
	outputs["losses"] = losses
	return outputs
}

// TestVersion3 is TestVersion1 for what version 3 added.
func TestVersion3(t *testing.T) {
	compareWithFixture(t, 3, outputsOfVersion3(t))
}

func TestCustomPathsAndSourcesMustBeSupplied(t *testing.T) {
	path := fixture(3, "transport")
	_, _, err := checkpoint.LoadModel(path)
	checkError(t, err, path, "custom path")
	_, _, err = checkpoint.LoadModel(path, flow.PathFunc(flow.Linear.At))
	checkError(t, err, path, "is not the network's")

	model, _, err := checkpoint.LoadModel(path, squareRootPath)
	must(t, err)
	_, err = flow.Sampler{Field: model}.Sample(t.Context(), []int{0})
	checkError(t, err, "Sampler.Start")
	transport := flow.Sampler{Field: model, Start: tensor.Full[float32](50, 1, 6)}
	_, err = transport.Sample(t.Context(), []int{0})
	must(t, err)
	_, err = transport.Sample(t.Context(), []int{1})
	checkError(t, err, "label 1 has no example")
}

type linearNetwork struct{ layers nn.Sequential[float32] }

func (n linearNetwork) Forward(in flow.Input) flow.Var { return n.layers.Forward(in.X()) }

func TestOwnHyperparametersAreValidatedAndSaved(t *testing.T) {
	layerCount := flow.Hyperparameter[int]{Key: "steps", Default: 1, Min: 1, Max: 4} // which is also a key of the format
	design := flow.Design{Name: "linear", Settings: []flow.Setting{layerCount}, New: func(c flow.Config, rng *tensor.RNG) flow.Network {
		var n linearNetwork
		for range layerCount.Get(c) {
			n.layers = append(n.layers, nn.NewLinear[float32](rng, c.Dim, c.Dim))
		}
		return n
	}}
	config, plan := design.For(points())
	layerCount.Set(&config, 5)
	checkError(t, design.Validate(config), "steps is 5, but must be from 1 to 4")
	layerCount.Set(&config, 3)
	model, err := design.NewModel(config, 1)
	must(t, err)
	trainer, err := flow.NewTrainer(model, points(), plan)
	must(t, err)
	path := filepath.Join(t.TempDir(), "x")
	must(t, checkpoint.SaveTraining(path, checkpoint.Training{Learner: model, Plan: plan, State: trainer.State()}))
	saved, err := checkpoint.LoadTraining(path, design)
	if must(t, err); layerCount.Get(saved.Learner.(*flow.Model).Config()) != 3 || saved.Plan != plan {
		t.Errorf("loaded %+v with %+v", saved.Learner.(*flow.Model).Config(), saved.Plan)
	}
}
