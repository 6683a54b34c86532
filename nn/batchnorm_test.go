package nn_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

// The batch [9, 11] has mean 10 and variance 1. The running statistics start at mean 0 and variance 1.
func TestBatchNormSelectsStatisticsByModeAndFrozenState(t *testing.T) {
	type layer = *nn.BatchNorm[float64]
	freeze := func(b layer) { nn.ParamsOf[float64](b).Freeze() }
	for name, c := range map[string]struct {
		configure           func(layer)
		inference           bool
		output, runningMean float64 // the output is that of the first row
	}{
		"default":                {func(layer) {}, false, -1, 1},
		"inference tape":         {func(layer) {}, true, 9, 0},
		"frozen":                 {freeze, false, 9, 0},
		"unfrozen":               {func(b layer) { freeze(b); nn.ParamsOf[float64](b).Unfreeze() }, false, -1, 1},
		"frozen buffers":         {func(b layer) { nn.ParamsOf[float64](b).Buffers().Freeze() }, false, 9, 0},
		"frozen weight and bias": {func(b layer) { b.Weight.Frozen, b.Bias.Frozen = true, true }, false, 9, 0},
		"frozen weight":          {func(b layer) { b.Weight.Frozen = true }, false, -1, 1},
		"eval":                   {func(b layer) { b.Mode = nn.BatchNormEval }, false, 9, 0},
		"train, inference tape":  {func(b layer) { b.Mode = nn.BatchNormTrain }, true, -1, 1},
		"train, frozen":          {func(b layer) { b.Mode = nn.BatchNormTrain; freeze(b) }, false, -1, 0},
	} {
		norm, tape := nn.NewBatchNorm[float64](1), autograd.NewTape[float64]()
		if c.inference {
			tape = autograd.NewInferenceTape[float64]()
		}
		c.configure(norm)
		output := norm.Forward(tape.Const(tensor.New([]float64{9, 11}, 2, 1))).Value().At(0, 0)
		mean, batchCount := norm.RunningMean.View().Item(), norm.NumBatchesTracked.View().Item()
		if math.Abs(output-c.output) > 1e-4 || mean != c.runningMean || batchCount != c.runningMean {
			t.Errorf("%s: output=%v, runningMean=%v, batchCount=%v; expected %v, %v, %[6]v", name, output, mean, batchCount, c.output, c.runningMean)
		}
	}
}

func TestGradientFlowsThroughFrozenBatchNorm(t *testing.T) {
	norm, tape := nn.NewBatchNorm[float64](1), autograd.NewTape[float64]()
	norm.Weight.Set(tensor.New([]float64{6}))
	norm.RunningVar.Set(tensor.New([]float64{4}))
	nn.ParamsOf[float64](norm).Freeze()
	x := tape.Var(tensor.New([]float64{9}, 1, 1))
	if gradient := autograd.Backward(norm.Forward(x).Sum()).Of(x).Item(); math.Abs(gradient-3) > 1e-4 {
		t.Errorf("gradient=%v, expected weight/√variance = 3", gradient)
	}
}

func TestFineTuningLeavesFrozenBackboneUnchanged(t *testing.T) {
	rng, tape := tensor.NewRNG(1), autograd.NewTape[float64]()
	backbone := nn.Sequential[float64]{nn.NewLinear[float64](rng, 2, 4), nn.NewBatchNorm[float64](4)}
	net, x := nn.Sequential[float64]{backbone, nn.NewLinear[float64](rng, 4, 1)}, tensor.Normal[float64](rng, 16, 2).Shift(3)
	params, expected := nn.ParamsOf[float64](net), nn.Predict(backbone, x)
	params.Under("0").Freeze()
	adam, trainingLoss := optim.NewAdamW(params, 0.05), 0.0
	for range 100 {
		tape.Reset()
		loss := net.Forward(tape.Const(x)).Shift(-5).Square().Mean()
		trainingLoss = loss.Item()
		adam.Minimize(loss)
	}
	if !slices.Equal(nn.Predict(backbone, x).Data(), expected.Data()) {
		t.Error("the frozen backbone's output changed")
	}
	if loss := nn.Predict(net, x).Shift(-5).PowScalar(2).Mean().Item(); loss > 1 || loss > trainingLoss {
		t.Errorf("inference loss=%v, expected below 1 and below the last training loss=%v", loss, trainingLoss)
	}
}

func TestBuffersAreSavedButNotCounted(t *testing.T) {
	source, destination := nn.NewBatchNorm[float32](3), nn.NewBatchNorm[float32](3)
	source.RunningMean.Set(tensor.New([]float32{1, 2, 3}))
	params, path := nn.ParamsOf[float32](source), filepath.Join(t.TempDir(), "norm.safetensors")
	if params.Count() != 6 || len(params.Buffers()) != 3 || params.Buffers()[0].Name != "running_mean" {
		t.Errorf("Count=%d, Buffers=%v; expected 6 and the three running statistics", params.Count(), params.Buffers())
	}
	if err := params.Save(path); err != nil {
		t.Fatal(err)
	}
	if err := nn.ParamsOf[float32](destination).Load(path); err != nil || destination.RunningMean.View().At(2) != 3 {
		t.Errorf("loaded RunningMean=%v with error %v, expected [1 2 3]", destination.RunningMean.View(), err)
	}
}

func TestPredictUsesWholeBatchInTrainMode(t *testing.T) {
	norm := nn.NewBatchNorm[float64](1)
	norm.Mode = nn.BatchNormTrain
	if first := nn.Predict(norm, tensor.Linspace[float64](0, 1, 3001).Unsqueeze(1)).At(1500, 0); math.Abs(first) > 1e-9 {
		t.Errorf("the row at the batch's mean is %v, expected 0", first)
	}
}

func TestLoadNamesTorchSaveFormat(t *testing.T) {
	for format, prefix := range map[string]string{"zip": "PK\x03\x04\x00\x00\x08\x08", "pickle": "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46"} {
		path := filepath.Join(t.TempDir(), "model.pt")
		if err := os.WriteFile(path, []byte(prefix), 0o600); err != nil {
			t.Fatal(err)
		}
		err := nn.ParamsOf[float32](nn.NewBatchNorm[float32](1)).Load(path)
		for _, expected := range []string{format, "torch.save", "safetensors.torch.save_file"} {
			if err == nil || !strings.Contains(err.Error(), expected) {
				t.Errorf("error=%v, expected it to contain %q", err, expected)
			}
		}
	}
}
