package flow_test

import (
	"fmt"
	"testing"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

func newSmallDesign(name flow.Architecture, height, width, channels int) flow.Config {
	config, _ := must(flow.FindDesign(name)).For(&dataset.Images{Height: height, Width: width, Channels: channels, ClassNames: make([]string, 3)})
	config.Width, config.Depth, config.Embedding = 6, 3, 8
	return config
}

func TestUNetAndDiTSuitAnyImage(t *testing.T) {
	for _, name := range []flow.Architecture{flow.UNet, flow.DiT} {
		for _, size := range [][3]int{{1, 1, 1}, {2, 3, 3}, {28, 28, 1}, {33, 7, 3}} {
			config := newSmallDesign(name, size[0], size[1], size[2])
			model, x, times := newRandomModel(config), normal(2, config.Dim), []float64{0.1, 0.9}
			together, alone := model.Predict(constant(x), times, []int{0, 2}), model.Predict(constant(x.Rows(1, 2)), times[1:], []int{2})
			expectSame(t, fmt.Sprint(name, size), alone.Value(), together.Value().Rows(1, 2))
			biases := 0
			for _, p := range model.Params() {
				if len(p.Shape()) == 1 {
					biases += p.Shape()[0]
				}
			}
			if weights := model.Params().Count() - biases; float64(weights) != config.Weights() || !together.Shape().Equal(x.Shape()) {
				t.Errorf("%s %v: %d weights, where the config says %v, and a result of shape %v", name, size, weights, config.Weights(), together.Shape())
			}
		}
		config := newSmallDesign(name, 2, 2, 1)
		config.Image = flow.ImageSize{}
		expectError(t, config.Validate(), "is for images")
	}
}

func TestUNetAndDiTLearnWhateverTheWorkers(t *testing.T) {
	data := flow.Points{X: normal(3, 10*10).Tanh(), Labels: cycleLabels(3, 3)}
	for _, name := range []flow.Architecture{flow.UNet, flow.DiT} {
		run := func(steps int) *flow.Trainer {
			return train(t, must(flow.NewTrainer(must(flow.NewModel(newSmallDesign(name, 10, 10, 1), 1)), data, plan(150, 40))), steps)
		}
		var expected *flow.Trainer
		withWorkers(1, func() { expected = run(3) })
		withWorkers(3, func() { expectSameState(t, string(name), run(3), expected) })
		if testing.Short() {
			continue
		}
		if early, late := must(expected.Step()), must(run(149).Step()); !(late < 0.8*early) {
			t.Errorf("%s: the loss went from %v to %v", name, early, late)
		}
	}
}

func TestRunningStatisticsResume(t *testing.T) {
	normalized := flow.Design{Name: "normalized", New: func(c flow.Config, rng *tensor.RNG) flow.Network {
		return mlp{nn.Sequential[float32]{nn.NewBatchNorm[float32](c.Dim + 5 + c.Embedding), nn.NewLinear[float32](rng, c.Dim+5+c.Embedding, c.Dim)}}
	}}
	start := func() *flow.Trainer {
		config, _ := normalized.For(newConditionedData())
		return must(flow.NewTrainer(must(normalized.NewModel(config, 1)), newConditionedData(), plan(6, 8)))
	}
	resumed := start()
	if err := resumed.Restore(train(t, start(), 3).State(), 3); err != nil {
		t.Fatal(err)
	}
	expectSameState(t, "resumed", train(t, resumed, 3), train(t, start(), 6))
	if batches := resumed.State()["live.layers.0.num_batches_tracked"].Item(); batches != 6 {
		t.Errorf("%v batches were tracked in 6 steps", batches)
	}
}
