package flow_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/internal/workerpool"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

// batchCenteredModel has a loss whose rows interact, both on the tape and in Go, and which mutates its receiver.
type batchCenteredModel struct {
	*flow.Model
	callCount int
}

func (m *batchCenteredModel) Loss(tape *flow.Tape, b flow.Batch) flow.Var {
	m.callCount++
	prediction := m.Predict(tape.Const(b.X), b.Times, b.Labels)
	return nn.MSE(prediction.Sub(prediction.Mean(0)), tape.Const(b.Target.Sub(b.Target.Mean(0)))).Scale(float32(slices.Max(b.Times)))
}

// minimizeWrapper inherits a Step, which the trainer must not call in place of its Minimize.
type minimizeWrapper struct {
	*optim.SGD[float32]
	callCount int
}

func (w *minimizeWrapper) Minimize(loss flow.Var) {
	w.callCount++
	w.SGD.Minimize(loss)
}

type stepWrapper struct{ optim.Optimizer[float32] }

func TestCustomLossAndOptimizerHaveSameBitsForAnyWorkerCount(t *testing.T) {
	const stepCount = 3
	data := flow.Points{X: tensor.Uniform[float32](tensor.NewRNG(1), -1, 1, 200, 64)}
	config := flow.ResidualConfig(64, 1)
	config.Width, config.Inner, config.Depth = 64, 64, 2
	train := func(workerCount int, wrap func(*optim.SGD[float32]) flow.AnyOptimizer) map[string]flow.Tensor {
		defer workerpool.OverrideCPUCount(workerCount)()
		model, err := flow.NewModel(config, 1)
		if err != nil {
			t.Fatal(err)
		}
		learner := &batchCenteredModel{Model: model}
		plan := flow.DefaultPlan()
		plan.Batch, plan.WeightDecay, plan.MaxNorm, plan.Warmup = 75, 0, 0, 0
		trainer, err := flow.NewTrainer(learner, data, plan)
		if err != nil {
			t.Fatal(err)
		}
		if err := cmp.Or(trainer.SetOptimizer(wrap(optim.NewSGD(model.Params(), 0, 0.9))), trainer.Train(t.Context(), stepCount)); err != nil {
			t.Fatal(err)
		}
		if learner.callCount != stepCount {
			t.Errorf("Loss ran %d times in %d steps", learner.callCount, stepCount)
		}
		return trainer.State()
	}
	wrapper := new(minimizeWrapper)
	expected := train(1, func(sgd *optim.SGD[float32]) flow.AnyOptimizer { wrapper.SGD = sgd; return wrapper })
	if wrapper.callCount != stepCount {
		t.Errorf("Minimize ran %d times in %d steps", wrapper.callCount, stepCount)
	}
	for _, workerCount := range []int{2, 5} {
		for name, actual := range train(workerCount, func(sgd *optim.SGD[float32]) flow.AnyOptimizer { return stepWrapper{sgd} }) {
			if !slices.Equal(actual.Data(), expected[name].Data()) {
				t.Errorf("%s differs between 1 and %d workers", name, workerCount)
			}
		}
	}
}

// A second graph in one step means that the network reads a deferred value, or uses a tensor that is not on the tape.
func TestBuiltInNetworksRunOneTaskGraphPerStep(t *testing.T) {
	defer workerpool.OverrideCPUCount(2)()
	rng := tensor.NewRNG(1)
	images := &dataset.Images{Height: 28, Width: 28, Channels: 1, Pixels: make([]byte, 10*784), Labels: make([]int, 10), ClassNames: []string{"a"}}
	vectors := flow.Points{X: tensor.Normal[float32](rng, 500, 8), Conditions: tensor.Normal[float32](rng, 500, 4)}
	requireOneGraph := func(name string, learner flow.Learner, data flow.Dataset, plan flow.Plan) {
		trainer, err := flow.NewTrainer(learner, data, plan)
		if err != nil {
			t.Fatal(err)
		}
		graphCount := 0
		workerpool.SetExecutor(func(queue workerpool.Queue, _ int) {
			if _, isGraph := queue.(*workerpool.StagedQueue); isGraph {
				graphCount++
			}
			for task, ok := queue.Claim(0); ok; task, ok = queue.Claim(0) {
				queue.Run(task)
				queue.Complete(task)
			}
		})
		defer workerpool.SetExecutor(nil)
		if err := trainer.Train(t.Context(), 1); err != nil || graphCount != 1 {
			t.Errorf("%s: graphCount=%d and err=%v after one step, expected 1 and nil", name, graphCount, err)
		}
	}
	for _, architecture := range []flow.Architecture{flow.Patches, flow.Residual, flow.Plain, flow.UNet, flow.DiT, flow.DesignFor(vectors).Name} {
		design, err := flow.FindDesign(architecture)
		if err != nil {
			t.Fatal(err)
		}
		var data flow.Dataset = images
		if architecture == flow.DesignFor(vectors).Name {
			data = vectors
		}
		config, plan := design.For(data)
		plan.Batch = min(plan.Batch, 128)
		model, err := design.NewModel(config, 1)
		if err != nil {
			t.Fatal(err)
		}
		requireOneGraph(string(architecture), model, data, plan)
	}
	classifier, err := flow.NewClassifier(flow.DefaultClassifierConfig(784, 1), 1)
	if err != nil {
		t.Fatal(err)
	}
	requireOneGraph("classifier", classifier, images, flow.DefaultClassifierPlan())
}
