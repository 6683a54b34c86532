package checkpoint_test

import (
	"flag"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/tensor"
	"github.com/flowgrad/flowgrad/tensor/safetensors"
)

var update = flag.Bool("update", false, "rewrite the files of the newest version; never after it is released")

func fixture(version int, name string) string {
	return filepath.Join("testdata", fmt.Sprintf("v%d", version), name+".safetensors")
}

func v1(name string) string { return fixture(1, name) }

// The inputs of the expected outputs.
var (
	times  = []float64{0.05, 0.3, 0.6, 0.95}
	labels = []int{0, 1, 2, flow.Null}
	models = []string{"model", "model-vp", "model-noise", "model-plain"}
)

func points() flow.Points {
	return flow.Points{X: tensor.Convert[float32](tensor.Linspace[float64](0, 40, 24).Sin().Reshape(4, 6)), Labels: []int{0, 1, 2, 1}}
}

func train(t *testing.T, trainer *flow.Trainer, until int) (losses, rates []float32) {
	for trainer.StepsDone() < until {
		loss, err := trainer.Step()
		must(t, err)
		losses, rates = append(losses, float32(loss)), append(rates, float32(trainer.Rate()))
	}
	return losses, rates
}

// outputs returns what each file computes: for the checkpoint, after its remaining steps.
func outputs(t *testing.T) map[string]flow.Tensor {
	x := autograd.NewInferenceTape[float32]().Const(points().X)
	got := map[string]flow.Tensor{
		"x": points().X, "t": tensor.Convert[float32](tensor.New(times, 4)), "y": tensor.New([]float32{0, 1, 2, flow.Null}, 4),
	}
	for _, name := range models {
		model, loaded, err := checkpoint.LoadModel(v1(name))
		must(t, err)
		if diff := cmp.Diff(info, loaded); diff != "" {
			t.Error(diff)
		}
		got[name] = model.Predict(x, times, labels).Value()
	}
	classifier, _, err := checkpoint.LoadClassifier(v1("classifier"))
	must(t, err)
	got["classifier"] = classifier.Logits(x, times).Value()

	finished, losses := finish(t, v1("checkpoint"), points())
	got["checkpoint"], got["losses"] = finished.Predict(x, times, labels).Value(), losses
	return got
}

// finish takes a checkpoint's remaining steps, and returns its averaged model and all its losses.
func finish(t *testing.T, path string, data flow.Dataset) (*flow.Model, flow.Tensor) {
	saved, err := checkpoint.LoadTraining(path)
	must(t, err)
	trainer, err := flow.NewTrainer(saved.Learner, data, saved.Plan)
	must(t, err)
	must(t, trainer.Restore(saved.State, saved.StepsDone))
	losses, _ := train(t, trainer, saved.Plan.Steps)
	must(t, saved.Learner.Params().Assign(trainer.Averaged()))
	return saved.Learner.(*flow.Model), tensor.New(append(saved.Losses, losses...), saved.Plan.Steps)
}

// TestVersion1 is the promise that every release opens these files, and gives them the same meaning.
func TestVersion1(t *testing.T) {
	compareWithFixture(t, 1, outputs(t))
}

func compareWithFixture(t *testing.T, version int, got map[string]flow.Tensor) {
	want, err := safetensors.ReadFile[float32](fixture(version, "expected"))
	must(t, err)
	if diff := cmp.Diff(want.Tensors, got, values, cmpopts.EquateApprox(1e-4, 1e-4)); diff != "" {
		t.Error(diff)
	}
}
