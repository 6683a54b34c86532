package flow_test

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
	"github.com/flowgrad/flowgrad/tensor/safetensors"
)

// fixedBatch trains on one given batch in place of those that are drawn.
type fixedBatch struct {
	*flow.Model
	batch flow.Batch
}

func (f fixedBatch) Loss(tape *flow.Tape, _ flow.Batch) flow.Var { return f.Model.Loss(tape, f.batch) }

func TestTrainingStepMatchesPyTorch(t *testing.T) {
	file, err := safetensors.ReadFile[float32]("testdata/step.safetensors")
	if err != nil {
		t.Fatal(err)
	}
	expected, config := file.Tensors, flow.ResidualConfig(11, 3)
	config.Width, config.Inner, config.Embedding, config.Depth = 9, 5, 6, 2
	model, err := flow.NewModel(config, 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range model.Params() {
		p.Set(expected["before."+p.Name])
	}
	batch := flow.Batch{X: expected["x"], Target: expected["z"], Times: tensor.Convert[float64](expected["t"]).Data()}
	for _, y := range expected["y"].Data() {
		batch.Labels = append(batch.Labels, int(y))
	}
	check := func(name string, got flow.Tensor) {
		if diff := cmp.Diff(expected[name].Data(), got.Data(), cmpopts.EquateApprox(1e-4, 2e-5)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}

	grads := autograd.Backward(model.Loss(autograd.NewTape[float32](), batch))
	for _, p := range model.Params() {
		grad, _ := grads.OfParam(p.Param)
		check("grad."+p.Name, grad)
	}

	data := flow.Points{X: batch.Target, Labels: make([]int, len(batch.Labels))}
	trainer, err := flow.NewTrainer(fixedBatch{model, batch}, data, flow.Plan{Steps: 1, Batch: 1, Rate: 0.01, WeightDecay: 0.1})
	if err != nil {
		t.Fatal(err)
	}
	loss, err := trainer.Step()
	if err != nil {
		t.Fatal(err)
	}
	check("loss", tensor.Scalar(float32(loss)))
	for _, p := range model.Params() {
		check("after."+p.Name, p.View())
	}
}

func TestUntrainedModelStartsAtTheMean(t *testing.T) {
	data := flow.Points{X: tensor.New([]float32{-1, 0.2, -1, 0.6}, 2, 2), Labels: []int{0, 0}}
	model, err := flow.NewModel(flow.ResidualConfig(2, 1), 0)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := flow.NewTrainer(model, data, flow.DefaultPlan()); err != nil {
		t.Fatal(err)
	}
	got := model.Predict(autograd.NewTape[float32]().Const(tensor.Zeros[float32](1, 2)), []float64{0}, []int{0}).Value()
	if math.Abs(float64(got.At(0, 0))+1) > 0.03 || math.Abs(float64(got.At(0, 1))-0.4) > 0.03 {
		t.Errorf("the first estimate is %v, expected about [-1 0.4]", got)
	}
}
