package nn_test

import (
	"math"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
	"github.com/flowgrad/flowgrad/tensor/safetensors"
)

// crossAttention is the layer of that name in testdata/layers.py.
type crossAttention struct {
	*nn.MultiheadAttention[float32]
}

func (c crossAttention) Forward(x autograd.Var[float32]) autograd.Var[float32] {
	visible := tensor.New([]float32{1, 1, 1, 1, 0, 0, 1, 0, 1, 1}, 2, 1, 1, 5)
	return c.Attend(x.Slice(1, 0, 2), x.Sin(), x.Tape().Const(visible.Log()))
}

func TestStateDictsLoadAndGivePyTorchsOutput(t *testing.T) {
	file, err := safetensors.ReadFile[float32]("testdata/layers.safetensors")
	if err != nil {
		t.Fatal(err)
	}
	rng := tensor.NewRNG(0)
	options := tensor.ConvOptions{Stride: [2]int{2, 1}, Padding: [2]int{0, 1}, Dilation: [2]int{1, 2}, OutputPadding: [2]int{1, 0}, Groups: 2}
	for name, layer := range map[string]nn.Layer[float32]{
		"LayerNorm":                 nn.NewLayerNorm[float32](6),
		"RMSNorm":                   nn.NewRMSNorm[float32](6),
		"GroupNorm":                 nn.NewGroupNorm[float32](2, 4),
		"BatchNorm/images":          nn.NewBatchNorm[float32](4),
		"BatchNorm/rows":            nn.NewBatchNorm[float32](3),
		"Upsample":                  nn.Upsample[float32](3),
		"UpsampleBilinear":          nn.UpsampleBilinear[float32](2),
		"Conv2DWith":                nn.NewConv2DWith[float32](rng, 4, 6, 3, 2, options),
		"ConvTranspose2D":           nn.NewConvTranspose2D[float32](rng, 4, 6, 3, 2, options),
		"MultiheadAttention/causal": nn.NewMultiheadAttention[float32](rng, 6, 2, true),
		"MultiheadAttention/cross":  crossAttention{nn.NewMultiheadAttention[float32](rng, 6, 3, false)},
		"TimeFeatures":              nn.TimeFeatures[float32](6, 10),
	} {
		params, start := nn.ParamsOf[float32](layer), map[string]tensor.Tensor[float32]{}
		for key, value := range file.Tensors {
			if rest, ok := strings.CutPrefix(key, name+":start."); ok {
				start[rest] = value
			}
		}
		if err := params.Assign(start); err != nil {
			t.Fatal(name, err)
		}
		x := file.Tensors[name+":x"]
		requireClose(t, name, layer.Forward(autograd.NewTape[float32]().Const(x)).View(), file.Tensors[name+":y"], 1e-5)
		requireClose(t, name+" in inference", nn.Predict(layer, x), file.Tensors[name+":inferred"], 1e-5)
		for _, p := range params {
			requireClose(t, name+"'s "+p.Name, p.View(), file.Tensors[name+":end."+p.Name], 1e-6)
		}
	}
}

func TestOptimizersLeaveRunningStatisticsAlone(t *testing.T) {
	x := tensor.Normal[float32](tensor.NewRNG(1), 6, 3).Shift(2)
	trained, idle, tape := nn.NewBatchNorm[float32](3), nn.NewBatchNorm[float32](3), autograd.NewTape[float32]()
	adam, sgd := optim.NewAdamW(nn.ParamsOf[float32](trained), 0.1), optim.NewSGD(nn.ParamsOf[float32](trained), 0.1, 0.9)
	sgd.WeightDecay = 0.5
	for _, minimize := range []func(autograd.Var[float32]){adam.Minimize, sgd.Minimize} {
		tape.Reset()
		for range 2 { // a layer may be used twice on one tape
			idle.Forward(tape.Const(x))
		}
		minimize(trained.Forward(tape.Const(x)).Mul(trained.Forward(tape.Const(x))).Sum())
	}
	tape.Reset()
	trained.Forward(tape.Const(x.Scale(float32(math.Inf(1))))) // which must not count
	requireClose(t, "the mean", trained.RunningMean.View(), idle.RunningMean.View(), 0)
	requireClose(t, "the variance", trained.RunningVar.View(), idle.RunningVar.View(), 0)
	if batches, weight := trained.NumBatchesTracked.View().Item(), trained.Weight.View().At(0); batches != 4 || weight >= 1 {
		t.Errorf("%v batches were tracked and the weight is %v, want 4 and below 1", batches, weight)
	}
}

func TestPredictKeepsASequenceWhole(t *testing.T) {
	rng := tensor.NewRNG(1)
	layer, x := nn.NewMultiheadAttention[float32](rng, 4, 1, true), tensor.Normal[float32](rng, 1100, 4)
	requireClose(t, "the result", nn.Predict(layer, x), layer.Forward(autograd.NewTape[float32]().Const(x)).View(), 0)
}
