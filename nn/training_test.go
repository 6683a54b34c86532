package nn_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/internal/workerpool"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

// trainStatefulModel returns the parameters and buffers after a few steps. Its blocks are nested, and one is used twice.
func trainStatefulModel(workerCount int, precision tensor.Precision, newBlock func(...nn.Layer[float32]) nn.Layer[float32]) map[string]tensor.Tensor[float32] {
	defer workerpool.OverrideCPUCount(workerCount)()
	const batchSize, length, width = 24, 6, 40
	rng, tape := tensor.NewRNG(0), autograd.NewTape[float32]()
	shared := newBlock(nn.NewLinear[float32](rng, width, width), nn.NewDropout[float32](rng, 0.3))
	net := nn.Sequential[float32]{
		newBlock(nn.NewLSTM[float32](rng, width, width/2, nn.RecurrentOptions{Layers: 2, Bidirectional: true, Dropout: 0.2})),
		newBlock(nn.NewDropout[float32](rng, 0.1), newBlock(nn.NewBatchNorm[float32](length), nn.NewDropout[float32](rng, 0.2)), nn.Tanh[float32]()),
		shared, nn.NewGRU[float32](rng, width, width, nn.RecurrentOptions{}), shared,
	}
	params, inputs := nn.ParamsOf[float32](net), tensor.Normal[float32](rng, batchSize, length, width)
	adam := optim.NewAdamW(params, 0.01)
	tape.SetPrecision(precision)
	for range 3 {
		tape.Reset()
		optim.TrainBatch(adam, tape, batchSize, func() autograd.Var[float32] { return net.Forward(tape.Const(inputs)).Square().Mean() })
	}
	return params.Snapshot()
}

func TestCheckpointingAndShardingChangeNoBit(t *testing.T) {
	for _, precision := range []tensor.Precision{tensor.F32, tensor.Mixed} {
		expected := trainStatefulModel(1, precision, func(layers ...nn.Layer[float32]) nn.Layer[float32] { return nn.Sequential[float32](layers) })
		for _, workerCount := range []int{1, 3} {
			actual := trainStatefulModel(workerCount, precision, func(layers ...nn.Layer[float32]) nn.Layer[float32] { return nn.Checkpointed[float32](layers) })
			for name, value := range expected {
				requireClose(t, fmt.Sprintf("%s with precision=%v workerCount=%d", name, precision, workerCount), actual[name], value, 0)
			}
		}
	}
}

func TestMinibatchesPartitionEachEpochInASeededOrder(t *testing.T) {
	batches := nn.Minibatches(tensor.NewRNG(7), 23, 10)
	first, second := slices.Collect(batches), slices.Collect(batches)
	if len(first) != 3 || len(first[0]) != 10 || len(first[2]) != 3 {
		t.Fatalf("batches=%v, expected sizes 10, 10 and 3", first)
	}
	order, ascending := slices.Concat(first...), slices.Concat(slices.Collect(nn.Minibatches(nil, 23, 5))...)
	if !slices.Equal(slices.Sorted(slices.Values(order)), ascending) || ascending[22] != 22 || slices.IsSorted(order) {
		t.Errorf("order=%v is not a shuffle of %v", order, ascending)
	}
	if repeated := slices.Collect(nn.Minibatches(tensor.NewRNG(7), 23, 4)); !slices.Equal(slices.Concat(repeated...), order) || slices.Equal(slices.Concat(second...), order) {
		t.Errorf("the order must depend on the seed and the epoch alone: first=%v repeated=%v second=%v", first, repeated, second)
	}
}

// For loss = (w·x + b)²/2, the gradient of w is (w·x + b)·x.
func TestPerExampleGradientsMatchClosedForm(t *testing.T) {
	rng, tape := tensor.NewRNG(0), autograd.NewTape[float64]()
	model := struct{ Used, Optional, Frozen *nn.Linear[float64] }{nn.NewLinear[float64](rng, 3, 1), nn.NewZeroLinear[float64](3, 1), nn.NewZeroLinear[float64](3, 1)}
	params, inputs := nn.ParamsOf[float64](model), tensor.Normal[float64](rng, 4, 3)
	params.Under("frozen").Freeze()
	stacked := params.StackGradients(autograd.PerExampleGradients(tape, 4, func(i int) autograd.Var[float64] {
		x := tape.Const(inputs.Rows(i, i+1))
		y := model.Used.Forward(x).Add(model.Frozen.Forward(x))
		if i == 2 {
			y = y.Add(model.Optional.Forward(x))
		}
		return y.Square().Scale(0.5)
	}))
	residuals := nn.Predict(model.Used, inputs)
	requireClose(t, "used.weight", stacked["used.weight"], residuals.Mul(inputs).Unsqueeze(1), 1e-14)
	requireClose(t, "optional.bias", stacked["optional.bias"], residuals.Mul(tensor.New([]float64{0, 0, 1, 0}, 4, 1)), 1e-14)
	if len(stacked) != 4 {
		t.Errorf("len(stacked)=%d, expected the 4 parameters that are not frozen", len(stacked))
	}
}

// The planes are long enough to be normalized without a Permute, in kernels that a sharded step defers.
func TestBatchNormOfLargeImagesHasSerialBits(t *testing.T) {
	train := func(workerCount int) map[string]tensor.Tensor[float32] {
		defer workerpool.OverrideCPUCount(workerCount)()
		rng, tape := tensor.NewRNG(0), autograd.NewTape[float32]()
		depthwise := tensor.ConvOptions{Stride: [2]int{2, 2}, Groups: 4}
		net := nn.Sequential[float32]{
			nn.NewConv2D[float32](rng, 1, 4, 3, 1, 1), nn.NewBatchNorm[float32](4), nn.NewConv2DWith[float32](rng, 4, 4, 3, 3, depthwise), nn.MaxPool2D[float32](2),
		}
		params, images := nn.ParamsOf[float32](net), tensor.Normal[float32](rng, 12, 1, 23, 23)
		optim.TrainBatch(optim.NewSGD(params, 1, 0), tape, 12, func() autograd.Var[float32] { return net.Forward(tape.Const(images)).Square().Mean() })
		return params.Snapshot()
	}
	actual := train(3)
	for name, expected := range train(1) {
		requireClose(t, name, actual[name], expected, 0)
	}
}
