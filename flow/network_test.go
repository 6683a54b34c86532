package flow_test

import (
	"fmt"
	"image"
	"math"
	"path/filepath"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

type mlp struct{ layers nn.Sequential[float32] }

func (m mlp) Forward(in flow.Input) flow.Var {
	return m.layers.Forward(autograd.Concat(1, in.X(), in.Clock(4), in.Time(math.Sqrt), in.Y()))
}

var own = flow.Design{Name: "own", New: func(c flow.Config, rng *tensor.RNG) flow.Network {
	return mlp{nn.Sequential[float32]{
		nn.NewLinear[float32](rng, c.Dim+5+c.Embedding, 16), nn.Tanh[float32](), nn.NewDropout[float32](rng, 0.3), nn.NewLinear[float32](rng, 16, c.Dim),
	}}
}}

func newOwnModel(data flow.Dataset, seed uint64) *flow.Model {
	config, _ := own.For(data)
	return must(own.NewModel(config, seed))
}

func newConditionedData() flow.Points {
	return flow.Points{X: normal(50, 2), Conditions: normal(50, 5)}
}

func TestOwnNetworkWorksWithEveryGuidanceAndSolver(t *testing.T) {
	for kind, model := range map[string]*flow.Model{
		"labels": newOwnModel(three.Draw(50, 1), 1), "vectors": must(newOwnModel(newConditionedData(), 1).Given(normal(3, 5))),
	} {
		labels := cycleLabels(5, 3)
		expectSame(t, kind+": two passes", mustSample(t, flow.Sampler{Field: model, Guidance: flow.CFG{W: 2, TwoPass: true}}, labels).X,
			mustSample(t, flow.Sampler{Field: model, Guidance: flow.CFG{W: 2}}, labels).X)
		for name, guidance := range listGuidances(2, three, model) {
			for _, solver := range solvers {
				s := flow.Sampler{Field: model, Guidance: guidance, Solver: solver, Steps: 4}
				together := mustSample(t, s, labels).X
				s.First = 4
				expectSame(t, fmt.Sprintf("%s, %s, %T", kind, name, solver), mustSample(t, s, labels[4:]).X, together.Rows(4, 5))
			}
		}
		if _, err := (flow.Likelihood{Field: model}).LogDensity(t.Context(), normal(2, 2), []int{1, flow.Null}); err != nil {
			t.Error(err)
		}
	}
}

func TestOwnOptimizerScheduleAndDropoutResumeExactly(t *testing.T) {
	start := func(seed uint64) *flow.Trainer {
		model := newOwnModel(newConditionedData(), seed)
		trainer, sgd := must(flow.NewTrainer(model, newConditionedData(), plan(6, 8))), optim.NewSGD(model.Params(), 0, 0.9)
		sgd.MaxNorm, trainer.Schedule = 0.1, optim.Staircase(0.5, 0.5, 2)
		if err := trainer.SetOptimizer(sgd); err != nil {
			t.Fatal(err)
		}
		return trainer
	}
	stopped, resumed := train(t, start(1), 3), start(2)
	if err := resumed.Restore(stopped.State(), 3); err != nil {
		t.Fatal(err)
	}
	if expectSameState(t, "resumed", train(t, resumed, 3), train(t, start(1), 6)); resumed.Rate() != 0.125 {
		t.Errorf("the last rate was %v, expected 0.125", resumed.Rate())
	}
	expectError(t, resumed.SetOptimizer(nil), "has begun")
	expectError(t, must(flow.NewTrainer(newOwnModel(newConditionedData(), 1), newConditionedData(), plan(6, 8))).Restore(stopped.State(), 3), "optimizer.")
}

// Adam's first moment after one step is a tenth of the gradient.
func TestPlanClipsTheGradients(t *testing.T) {
	clipped := plan(1, 8)
	clipped.MaxNorm = 1e-3
	squares := 0.0
	for name, value := range train(t, must(flow.NewTrainer(newOwnModel(newConditionedData(), 1), newConditionedData(), clipped)), 1).State() {
		if filepath.Ext(name) == ".mean" {
			squares += float64(value.Mul(value).Sum().Item())
		}
	}
	if norm := 10 * math.Sqrt(squares); math.Abs(norm/clipped.MaxNorm-1) > 1e-3 {
		t.Errorf("the gradient had the norm %v", norm)
	}
}

func TestVectorConditionsAreChecked(t *testing.T) {
	model := newOwnModel(newConditionedData(), 1)
	_, err := flow.Sampler{Field: model}.Sample(t.Context(), []int{0})
	expectError(t, err, "Given")
	_, err = model.Given(normal(2, 4))
	expectError(t, err, "5 values")
	_, err = newOwnModel(three.Draw(9, 1), 1).Given(normal(2, 5))
	expectError(t, err, "are labels")
	_, err = flow.NewTrainer(model, flow.Points{X: normal(4, 2)}, plan(1, 1))
	expectError(t, err, "Config.Condition is 5")

	// ∅ does not depend on the vectors.
	expectSame(t, "∅", mustSample(t, flow.Sampler{Field: must(model.Given(normal(2, 5))), Guidance: flow.CFG{}}, []int{0, 1}).X,
		mustSample(t, flow.Sampler{Field: model}, newNullLabels(2)).X)
}

func TestPointsNeedALabelEachOrNone(t *testing.T) {
	unlabeled := flow.Points{X: normal(60, 2)}
	model := must(flow.NewModel(flow.ConfigFor(unlabeled), 1))
	if _, err := flow.NewTrainer(model, unlabeled, plan(1, 1)); err != nil || unlabeled.Len() != 60 || model.Space().Classes != 1 {
		t.Errorf("points without labels make %d classes: %v", model.Space().Classes, err)
	}
	for phrase, data := range map[string]flow.Points{
		"10 labels for 60 points": {X: normal(60, 2), Labels: make([]int, 10)},
		"must be a matrix":        {X: normal(60, 1, 2)},
		"a row for each":          {X: normal(60, 2), Conditions: normal(59, 1)},
		"the label -2":            {X: normal(1, 2), Labels: []int{-2}},
	} {
		flow.ConfigFor(data)
		_, err := flow.NewTrainer(model, data, plan(1, 1))
		expectError(t, err, phrase)
	}
}

type sameLoss struct{ *flow.Model }

func TestAStructThatEmbedsAModelBehavesAsIt(t *testing.T) {
	data := flow.Points{X: normal(50, 3).Tanh().Abs()}
	embedding := sameLoss{must(flow.NewModel(newSmallConfig(3, 1), 1))}
	trainer := train(t, must(flow.NewTrainer(embedding, data, plan(2, 8))), 2)
	expectSameState(t, "embedded", trainer, train(t, must(flow.NewTrainer(must(flow.NewModel(newSmallConfig(3, 1), 1)), data, plan(2, 8))), 2))
	path := filepath.Join(t.TempDir(), "x")
	if err := checkpoint.SaveTraining(path, checkpoint.Training{Learner: embedding, Plan: plan(2, 8), StepsDone: 2, State: trainer.State()}); err != nil {
		t.Error(err)
	}
	if err := checkpoint.SaveModel(path, embedding, checkpoint.Info{}); err != nil {
		t.Error(err)
	}
}

func TestAGuidanceKnowsWhichSamplesItHolds(t *testing.T) {
	const first = 7
	known := normal(first+100, 2)
	towardsKnown := guidanceFunc(func(q *flow.Query) flow.Var {
		return q.Convert(q.X.Tape().Const(known.Gather(0, q.Samples)), flow.Data, flow.Velocity)
	})
	for name, solver := range solvers {
		if name != "sde" {
			x := mustSample(t, flow.Sampler{Field: three, Guidance: towardsKnown, Solver: solver, First: first}, cycleLabels(100, 3)).X
			expectClose(t, name, x, known.Rows(first, first+100), 1e-3)
		}
	}
}

func newSmallPatches(height, width, channels int) flow.Config {
	config := flow.ConfigFor(&dataset.Images{Height: height, Width: width, Channels: channels, ClassNames: make([]string, 3)})
	config.Width, config.Inner, config.Depth, config.Embedding = 16, 16, 1, 8
	flow.PatchFeatures.Set(&config, 16)
	flow.PatchLayers.Set(&config, 1)
	return config
}

func TestPatchesSuitAnyImage(t *testing.T) {
	times := []float64{0.1, 0.27, 0.9}
	for _, size := range [][3]int{{1, 1, 1}, {2, 3, 3}, {28, 28, 1}, {33, 7, 3}, {5, 70, 1}, {1, 300, 3}, {200, 9, 1}} {
		config := newSmallPatches(size[0], size[1], size[2])
		model, x, weights := newRandomModel(config), normal(3, config.Dim), 0
		together := model.Predict(constant(x), times, []int{0, 1, 2}).Value()
		for i := range times {
			expectSame(t, fmt.Sprint(size, " at ", times[i]), model.Predict(constant(x.Rows(i, i+1)), times[i:i+1], []int{i}).Value(), together.Rows(i, i+1))
		}
		for _, p := range model.Params() {
			if len(p.Shape()) > 1 {
				weights += p.Shape().Size()
			}
		}
		if float64(weights) != config.Weights() || together.Abs().Max().Item() > 1 {
			t.Errorf("%v: %d weights, where the config says %v, and values up to %v", size, weights, config.Weights(), together.Abs().Max())
		}
	}
	weights := func(side int) float64 {
		return flow.ConfigFor(&dataset.Images{Height: side, Width: side, Channels: 3, ClassNames: []string{""}}).Weights()
	}
	if weights(256) > 1.2*weights(32) {
		t.Errorf("the weights grow from %v at 32×32 to %v at 256×256", weights(32), weights(256))
	}
}

func TestPatchesDoNotDependOnWorkers(t *testing.T) {
	run := func() *flow.Trainer {
		data := flow.Points{X: normal(64, 20*20).Tanh(), Labels: cycleLabels(64, 3)}
		return train(t, must(flow.NewTrainer(must(flow.NewModel(newSmallPatches(20, 20, 1), 1)), data, plan(3, 100))), 3)
	}
	var expected *flow.Trainer
	withWorkers(1, func() { expected = run() })
	withWorkers(3, func() { expectSameState(t, "3 workers", run(), expected) })
}

func ExampleImageSize_Picture() {
	picture := flow.ImageSize{Height: 1, Width: 3, Channels: 1}.Picture([]float32{-1, 0, 1})
	fmt.Printf("%d\n", picture.(*image.Gray).Pix)
	// Output: [0 128 255]
}
