package flow_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/flow/mixture"
	"github.com/flowgrad/flowgrad/tensor"
)

func plan(steps, batch int) flow.Plan {
	return flow.Plan{Steps: steps, Batch: batch, Rate: 5e-3, Warmup: steps / 20, Cooldown: 0.6, Averaging: 0.99, Seed: 1}
}

func train(t *testing.T, trainer *flow.Trainer, steps int) *flow.Trainer {
	t.Helper()
	for range steps {
		if _, err := trainer.Step(); err != nil {
			t.Fatal(err)
		}
	}
	return trainer
}

// fit leaves the learner with its averaged weights.
func fit(t *testing.T, learner flow.Learner, data flow.Dataset, plan flow.Plan) {
	t.Helper()
	if err := learner.Params().Assign(train(t, must(flow.NewTrainer(learner, data, plan)), plan.Steps).Averaged()); err != nil {
		t.Fatal(err)
	}
}

func expectSameState(t *testing.T, what string, got, expected *flow.Trainer) {
	t.Helper()
	state := got.State()
	for name, value := range expected.State() {
		expectSame(t, what+": "+name, state[name], value)
	}
}

func TestLabelsAreDroppedAtRateEta(t *testing.T) {
	const n = 20000
	for _, eta := range []float64{0, 0.1, 0.5, 1} {
		batch, dropped := flow.Recipe{Path: flow.Linear, Eta: eta, Target: flow.Data}.Draw(nil, three.Draw(50, 1), n, tensor.NewRNG(1)), 0.0
		for _, y := range batch.Labels {
			if y == flow.Null {
				dropped++
			}
		}
		if math.Abs(dropped-eta*n) > 4*math.Sqrt(n*eta*(1-eta)) {
			t.Errorf("η = %v dropped %v of %d labels", eta, dropped, n)
		}
	}
}

func TestTimesFollowTheirDistribution(t *testing.T) {
	const n = 20000
	for times, sixth := range map[flow.Times]float64{{}: 0.1587, {Mean: -0.4, Deviation: 0.8}: 1 / (1 + math.Exp(1.2))} {
		drawn := flow.Recipe{Path: flow.Linear, Times: times, Target: flow.Data}.Draw(nil, three.Draw(5, 1), n, tensor.NewRNG(1)).Times
		slices.Sort(drawn)
		if got := drawn[n*1587/10000]; math.Abs(got-sixth) > 0.01 || drawn[0] <= 0 || drawn[n-1] >= 1 {
			t.Errorf("%+v: one deviation below the median is %v, expected %v", times, got, sixth)
		}
	}
}

func TestBatchesLieOnThePath(t *testing.T) {
	const h = 1e-6
	data := three.Draw(50, 1)
	for _, path := range standardPaths {
		draw := func(target flow.Prediction) flow.Batch {
			return flow.Recipe{Path: path, Target: target}.Draw(nil, data, 20, tensor.NewRNG(1))
		}
		z, noise, velocity := draw(flow.Data).Target, draw(flow.Noise).Target, draw(flow.Velocity)
		for i, time := range velocity.Times {
			x := func(time float64) float64 {
				return path.At(time).Alpha*float64(z.At(i, 0)) + path.At(time).Beta*float64(noise.At(i, 0))
			}
			if math.Abs(float64(velocity.X.At(i, 0))-x(time)) > 1e-6 || math.Abs(float64(velocity.Target.At(i, 0))-(x(time+h)-x(time-h))/(2*h)) > 1e-5 {
				t.Errorf("%s at %v: the batch has x = %v and target %v", path, time, velocity.X.At(i, 0), velocity.Target.At(i, 0))
			}
			if example := slices.Index(data.X.Data(), z.At(i, 0)) / 2; data.Labels[example] != velocity.Labels[i] {
				t.Errorf("%s: example %d came with label %d", path, example, velocity.Labels[i])
			}
		}
	}
}

// newWideTrainer is large enough for its operations to be shared among workers.
func newWideTrainer(seed uint64) *flow.Trainer {
	config := newSmallConfig(300, 3)
	config.Width, config.Inner = 96, 80
	return must(flow.NewTrainer(must(flow.NewModel(config, seed)), flow.Points{X: normal(64, 300).Tanh(), Labels: cycleLabels(64, 3)}, plan(6, 250)))
}

func TestWeightsDoNotDependOnWorkers(t *testing.T) {
	var expected *flow.Trainer
	withWorkers(1, func() { expected = train(t, newWideTrainer(1), 4) })
	for _, workers := range []int{2, 3, 7} {
		withWorkers(workers, func() { expectSameState(t, fmt.Sprint(workers, " workers"), train(t, newWideTrainer(1), 4), expected) })
	}
}

func TestRestoreContinuesBitForBit(t *testing.T) {
	stopped, resumed := train(t, newWideTrainer(1), 3), newWideTrainer(2)
	if err := resumed.Restore(stopped.State(), stopped.StepsDone()); err != nil {
		t.Fatal(err)
	}
	expectSameState(t, "resumed", train(t, resumed, 3), train(t, newWideTrainer(1), 6))

	expectError(t, resumed.Restore(stopped.State(), 7), "out of range")
	if err := resumed.Restore(stopped.Averaged(), 3); err == nil {
		t.Error("weights alone were taken for a state")
	}
	expectSameState(t, "after rejected states", resumed, train(t, stopped, 3))
}

// AdamW moves a weight by about the rate in a step, and this decay wipes out the rest in the first.
func TestAverageForgetsTheInitialWeights(t *testing.T) {
	const initial = 100
	model, short := must(flow.NewModel(newSmallConfig(2, 3), 1)), flow.DefaultPlan()
	short.Steps, short.Batch, short.Warmup, short.Rate, short.WeightDecay = 20, 8, 0, 1e-3, 1e3
	weight := model.Params()[0]
	weight.Set(tensor.Full[float32](initial, weight.Shape()...))
	averaged := train(t, must(flow.NewTrainer(model, three.Draw(50, 1), short)), short.Steps).Averaged()[weight.Name]
	if fraction := averaged.Abs().Max().Item() / initial; fraction > 0.01 {
		t.Errorf("the initial weights are still %v of the average", fraction)
	}
}

func TestDivergenceIsAnErrorAndChangesNothing(t *testing.T) {
	build := func() *flow.Trainer {
		config := newSmallConfig(2, 3)
		config.Normalization = new(flow.Normalization)
		return must(flow.NewTrainer(must(flow.NewModel(config, 1)), flow.Points{X: tensor.Full[float32](1e30, 1, 2)}, plan(5, 4)))
	}
	trainer := build()
	if _, err := trainer.Step(); !errors.Is(err, flow.ErrDiverged) || trainer.StepsDone() != 0 {
		t.Errorf("got %v after %d steps", err, trainer.StepsDone())
	}
	expectSameState(t, "diverged", trainer, build())
}

func TestTrainingRecoversTheClassesOnEveryPath(t *testing.T) {
	labels := cycleLabels(1500, 3)
	for _, path := range standardPaths {
		for _, predicts := range predictions {
			if testing.Short() && (path != flow.Linear || predicts != flow.Data) {
				continue
			}
			t.Run(fmt.Sprint(path, "/", predicts), func(t *testing.T) {
				config := newSmallConfig(2, 3)
				config.Path, config.Predicts, config.Bounded, config.Times, config.Eta = path, predicts, false, flow.Times{}, 0.2
				model := must(flow.NewModel(config, 1))
				fit(t, model, three.Draw(6000, 1), plan(600, 128))
				expectMoments(t, three, mustSample(t, flow.Sampler{Field: model, Solver: flow.Heun{}}, labels).X, labels, 0.12)

				// Together the classes are a cloud of variance ½ + ¼.
				cloud, x := gaussian(path, math.Sqrt(0.75), 0, 0), mustSample(t, flow.Sampler{Field: model, Solver: flow.Heun{}}, newNullLabels(1500)).X
				expectMoments(t, cloud, x, make([]int, 1500), 0.15)
			})
		}
	}
}

func TestTrainedClassifierGuidesOnAnotherPath(t *testing.T) {
	classifier := must(flow.NewClassifier(flow.ClassifierConfig{Space: mixture.ThreeGaussians(flow.Cosine).Space(), Widths: []int{32, 32}}, 1))
	fit(t, classifier, three.Draw(6000, 1), plan(1000, 128))
	labels := cycleLabels(1500, 3)
	x := mustSample(t, flow.Sampler{Field: three, Guidance: flow.ClassifierGuidance{W: 1, Classifier: classifier}, Solver: flow.Heun{}}, labels).X
	expectMoments(t, three, x, labels, 0.15)
}

func TestSamplesOfRealDigitsMatchTheirLabels(t *testing.T) {
	if testing.Short() {
		t.Skip("trains on MNIST")
	}
	set, err := dataset.MNIST(t.Context())
	if err != nil {
		t.Skip(err)
	}
	config := newSmallConfig(784, 10)
	config.Width, config.Inner, config.Embedding = 96, 96, 32
	model, labels := must(flow.NewModel(config, 1)), cycleLabels(200, 10)
	fit(t, model, set.Train, plan(600, 128))

	// The classifier is the nearest test image, which training never saw.
	images, truth := tensor.Zeros[float32](5000, 784), make([]int, 5000)
	for i := range truth {
		truth[i] = set.Test.Example(i, images.Row(i))
	}
	accuracy := func(w float64) (fraction float64) {
		x := mustSample(t, flow.Sampler{Field: model, Guidance: flow.CFG{W: w}}, labels).X
		distances := images.Dot(images).Transpose().Sub(x.MatMul(images.Transpose()).Scale(2))
		for i, y := range labels {
			if row := distances.Row(i); truth[slices.Index(row, slices.Min(row))] == y {
				fraction += 1 / float64(len(labels))
			}
		}
		return fraction
	}
	unconditional, conditional, guided := accuracy(0), accuracy(1), accuracy(3)
	if t.Logf("accuracy at w = 0, 1 and 3: %.3f, %.3f, %.3f", unconditional, conditional, guided); unconditional > 0.25 || conditional < 0.6 || guided < 0.93 {
		t.Error("expected chance, most and nearly all")
	}
}

func TestTrainingPastThePlanIsAnError(t *testing.T) {
	trainer := must(flow.NewTrainer(must(flow.NewModel(newSmallConfig(2, 3), 1)), three.Draw(9, 1), plan(20, 4)))
	if expectError(t, trainer.Train(t.Context(), 200), "Plan.Steps is 20"); trainer.StepsDone() != 0 {
		t.Errorf("%d steps came before the error", trainer.StepsDone())
	}
	_, err := train(t, trainer, 20).Step()
	expectError(t, err, "cannot reach step 21")
}

func TestBatchHasTheDataAndTheNoise(t *testing.T) {
	data := flow.Points{X: newColumns(50, affine(100, 10), affine(0, 1e-3))}
	model := must(flow.NewModel(flow.ConfigFor(data), 1))
	b := model.Recipe().Draw(nil, data, 2000, tensor.NewRNG(1))
	times := tensor.Convert[float32](tensor.New(b.Times, 2000, 1))
	expectClose(t, "x", b.X, b.Data.Mul(times).Add(b.Noise.Mul(times.Neg().Shift(1))), 1e-5)
	expectClose(t, "target", b.Target, b.Data.Sub(b.Noise), 1e-6)
	expectColumn(t, b.Noise, 0, 0, 1, 0.1)
	expectColumn(t, model.Space().Normalization.Denormalize(b.Data), 0, 100, 10, 0.3)
}
