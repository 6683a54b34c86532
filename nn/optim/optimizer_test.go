package optim_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/internal/workerpool"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

// Per-example clipping bounds the influence of each example, as in differentially private SGD.
func ExampleOptimizer() {
	weight := autograd.NewParam(tensor.Zeros[float64](2))
	params, tape := nn.ParamsOf[float64](weight), autograd.NewTape[float64]()
	var clipped autograd.Gradients[float64]
	for _, example := range [][]float64{{0.1, 0}, {30, 40}} {
		tape.Reset()
		grads := autograd.Backward(tape.Param(weight).Mul(tape.Const(tensor.New(example))).Sum())
		clipped.AddScaled(min(1, 1/optim.Norm(params, grads)), grads)
	}
	var sgd optim.Optimizer[float64] = optim.NewSGD(params, 1, 0)
	sgd.Step(clipped)
	fmt.Printf("%.1f\n", weight.View())
	// Output: [-0.7 -0.8]
}

func TestTrainBatchHasSameBitsForAnyWorkerCount(t *testing.T) {
	defer workerpool.OverrideCPUCount(5)()
	defer tensor.SetWorkers(tensor.SetWorkers(0))
	inputs := tensor.Normal[float32](tensor.NewRNG(1), 190, 200)
	for name, newOptimizer := range map[string]func(nn.Params[float32]) optim.Optimizer[float32]{
		"Adam": func(params nn.Params[float32]) optim.Optimizer[float32] {
			adam := optim.NewAdamW(params, 0.001)
			adam.Average = optim.NewAverage(params, 0.9)
			return adam
		},
		"Muon and Adam": func(params nn.Params[float32]) optim.Optimizer[float32] {
			matrices, others := params.Partition(func(p nn.NamedParam[float32]) bool { return p.Name == "2.weight" })
			return optim.NewGroups(
				optim.Group[float32]{Optimizer: optim.NewMuon(matrices, 0.01), RateScale: 1},
				optim.Group[float32]{Optimizer: optim.NewAdam(others, 0.001), RateScale: 1})
		},
		"SGD with clipping": func(params nn.Params[float32]) optim.Optimizer[float32] {
			sgd := optim.NewSGD(params, 0.01, 0.9)
			sgd.MaxNorm = 0.1
			return sgd
		},
	} {
		train := func(workerCount int) (results []float32) {
			tensor.SetWorkers(workerCount)
			rng, tape := tensor.NewRNG(2), autograd.NewTape[float32]()
			tape.SetPrecision(tensor.Mixed)
			model := nn.Sequential[float32]{nn.NewLinear[float32](rng, 200, 300), nn.NewDropout[float32](rng, 0.1), nn.NewLinear[float32](rng, 300, 40)}
			optimizer := newOptimizer(nn.ParamsOf[float32](model))
			for _, scale := range []float32{1, float32(math.Inf(1)), 1, 1} {
				if tape.Reset(); tape.Shards(190) != (workerCount > 1) {
					t.Fatalf("Shards(190)=%v with workerCount=%d", tape.Shards(190), workerCount)
				}
				results = append(results, optim.TrainBatch(optimizer, tape, 190, func() autograd.Var[float32] {
					return model.Forward(tape.Const(inputs)).Square().Mean().Scale(scale)
				}))
			}
			state := optimizer.State()
			if adam, ok := optimizer.(*optim.Adam[float32]); ok {
				maps.Copy(state, adam.Average.State())
			}
			for _, key := range slices.Sorted(maps.Keys(state)) {
				results = append(results, state[key].Data()...)
			}
			return append(results, nn.Predict(model, inputs).Data()...)
		}
		expected := train(1)
		if !(expected[3] < expected[0]) {
			t.Errorf("%s: losses=%v, expected them to fall, with the infinite one skipped", name, expected[:4])
		}
		for _, workerCount := range []int{2, 5} {
			if !slices.Equal(train(workerCount), expected) {
				t.Errorf("%s: results differ between 1 and %d workers", name, workerCount)
			}
		}
	}
}
