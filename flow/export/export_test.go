package export_test

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/export"
	"github.com/flowgrad/flowgrad/internal/onnxtest"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expectError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("the error is %v, expected one that contains %q", err, phrase)
	}
}

const classCount = 4

// newConfig returns a design's defaults with small sizes, for 6×9 images or for vectors of 3 values.
func newConfig(design flow.Design) flow.Config {
	config := flow.Config{Space: flow.Space{Dim: 3, Classes: classCount, Path: flow.Linear}, Predicts: flow.Velocity, Eta: 0.1, Solver: flow.ThirdOrderSolver}
	if design.Name != flow.Vector && design.Defaults != nil {
		config.Dim, config.Image = 54, flow.ImageSize{Height: 6, Width: 9, Channels: 1}
		config.Bounded, config.Solver = true, flow.MultistepSolver
	}
	if design.Defaults != nil {
		design.Defaults(&config, 1000)
	}
	config.Width, config.Depth, config.Embedding = 8, min(config.Depth, 2), 8
	if config.Inner > 0 {
		config.Inner = 8
	}
	return config
}

// perturb makes the weights that start at zero matter.
func perturb(model *flow.Model) *flow.Model {
	rng := tensor.NewRNG(2)
	for _, p := range model.Params() {
		fanIn := float64(p.Shape().Size() / p.Shape()[0])
		p.Set(tensor.Mix(1, p.Value(), float32(0.3/math.Sqrt(fanIn+1)), tensor.Normal[float32](rng, p.Shape()...)))
	}
	return model
}

func newModel(architecture flow.Architecture, modify func(*flow.Config)) *flow.Model {
	design := must(flow.FindDesign(architecture, ownDesign))
	config := newConfig(design)
	if modify != nil {
		modify(&config)
	}
	return perturb(must(design.NewModel(config, 1)))
}

type ownNetwork struct {
	points *nn.Linear[float32]
	layers nn.Sequential[float32]
}

func (n ownNetwork) Forward(in flow.Input) flow.Var {
	h := in.OfPoints(func(x, t flow.Var) flow.Var { return n.points.Forward(x).Mul(t) })
	lateness := in.Time(func(t float64) float64 { return math.Sqrt(t) + math.Floor(3*t) }) // singular and discontinuous
	return n.layers.Forward(autograd.Concat(1, h, in.Clock(4), in.Y(), lateness))
}

var ownDesign = flow.Design{Name: "own", New: func(c flow.Config, rng *tensor.RNG) flow.Network {
	return ownNetwork{nn.NewLinear[float32](rng, c.Dim, 3), nn.Sequential[float32]{
		nn.NewLinear[float32](rng, 8+c.Embedding, 8), nn.GELU[float32](), nn.NewDropout[float32](rng, 0.5), nn.NewLinear[float32](rng, 8, c.Dim),
	}}
}}

func saveSampler(t *testing.T, s flow.Sampler) onnxtest.Model {
	t.Helper()
	return onnxtest.Save(t, func(w io.Writer) error { return export.Sampler(w, s, nil) })
}

// newInputs returns random inputs, and the model and the labels that stand for their conditions in Go.
func newInputs(model *flow.Model, batchSize int, w float64) (onnxtest.Inputs, *flow.Model, []int) {
	config, rng := model.Config(), tensor.NewRNG(uint64(batchSize))
	noise, labelValues, labels := tensor.Normal[float32](rng, batchSize, config.Dim), tensor.Zeros[float32](batchSize), make([]int, batchSize)
	inputs := onnxtest.Inputs{"noise": noise, "x": noise, "labels": labelValues, "w": tensor.Scalar(float32(w))}
	for i := range labels {
		if labels[i] = (3*i + 2) % config.Classes; config.Condition > 0 {
			labels[i] = i
		} else if i%3 == 1 && model.GuidanceRange().Least == 0 {
			labels[i] = flow.Null
		}
		labelValues.Data()[i] = float32(labels[i])
	}
	if config.Condition > 0 {
		inputs["conditions"] = config.ConditionNormalization.Denormalize(tensor.Normal[float32](rng, batchSize, config.Condition))
		model = must(model.Given(inputs["conditions"]))
	}
	return inputs, model, labels
}

// fixedNoise starts a solver from given normalized points, which Sampler.Start would round to the data's units.
type fixedNoise struct {
	flow.Solver
	noise flow.Tensor
}

func (f fixedNoise) Traits() flow.SolverTraits { return flow.TraitsOf(f.Solver) }

func (f fixedNoise) Step(r *flow.Run, from, to float64) {
	if from == 0 {
		r.X.CopyFrom(f.noise)
	}
	f.Solver.Step(r, from, to)
}

// expectSameSamples compares the export with Sample, at the batch size 1 and at two that no trace has.
func expectSameSamples(t *testing.T, s flow.Sampler) {
	t.Helper()
	model, exported := s.Field.(*flow.Model), saveSampler(t, s)
	interval, hasInterval := s.Guidance.(flow.Interval)
	for batchSize, w := range map[int]float64{1: 2.5, 4: 1, 13: 0.25} {
		w = model.GuidanceRange().Clamp(w)
		inputs, field, labels := newInputs(model, batchSize, w)
		if s.Field, s.Guidance, s.Start = field, model.Guidance(w), inputs["noise"]; hasInterval {
			interval.Inside = s.Guidance
			s.Guidance = interval
		}
		reference := s.WithDefaults()
		if model.Space().Normalization != nil && model.Space().Source == nil {
			reference.Solver = fixedNoise{reference.Solver, s.Start}
		}
		exported.ExpectOutputs(t, inputs, must(reference.Sample(t.Context(), labels)).X)
	}
}

func expectSameVelocity(t *testing.T, model *flow.Model, times ...float32) {
	t.Helper()
	exported := onnxtest.Save(t, func(w io.Writer) error { return export.Velocity(w, model, nil) })
	for i, time := range times {
		const w = 1.5
		inputs, field, labels := newInputs(model, 1+3*(i%3), w)
		inputs["t"] = tensor.Scalar(time)
		x := autograd.NewInferenceTape[float32]().Const(inputs["x"])
		unconditional := field.Velocity(x, float64(time), slices.Repeat([]int{flow.Null}, len(labels)))
		expected := autograd.Mix(1-w, unconditional, w, field.Velocity(x, float64(time), labels))
		exported.ExpectOutputs(t, inputs, expected.Value(), model.Space().Normalization.Denormalize(inputs["x"]))
	}
}

func TestEveryArchitecture(t *testing.T) {
	for _, design := range append(flow.Designs(), ownDesign) {
		t.Run(string(design.Name), func(t *testing.T) {
			model := newModel(design.Name, nil)
			expectSameSamples(t, flow.Sampler{Field: model, Steps: 4})
			expectSameVelocity(t, model, 0, 1e-5, 0.123, 0.5, 0.66, 0.67, 0.95)
		})
		t.Run(string(design.Name)+" student", func(t *testing.T) {
			student := perturb(must(newModel(design.Name, nil).Student(flow.Range{Least: 0.5, Most: 4})))
			expectSameSamples(t, flow.Sampler{Field: student, Steps: 2})
		})
	}
}

func TestSolversAndIntervals(t *testing.T) {
	model := newModel(flow.Vector, nil)
	for _, solver := range []flow.Solver{flow.Euler{}, flow.Heun{}, flow.Multistep{}, flow.DPMSolver{}} {
		t.Run(fmt.Sprintf("%T", solver), func(t *testing.T) {
			expectSameSamples(t, flow.Sampler{Field: model, Solver: solver, Steps: 12, Guidance: flow.Interval{Lo: 0.2, Hi: 0.7}})
		})
	}
}

func TestPathsAndPredictions(t *testing.T) {
	for _, path := range []flow.StandardPath{flow.Cosine, flow.VariancePreserving} {
		for _, predicts := range []flow.Prediction{flow.Noise, flow.Data, flow.Score} {
			t.Run(fmt.Sprint(path, " ", predicts), func(t *testing.T) {
				model := newModel(flow.Vector, func(c *flow.Config) { c.Path, c.Predicts = path, predicts })
				expectSameSamples(t, flow.Sampler{Field: model, Solver: flow.Euler{}, Steps: 3})
				expectSameVelocity(t, model, 0, 0.01, 0.4, 0.97)
			})
		}
	}
}

// newNormalization has every kind of column.
func newNormalization() *flow.Normalization {
	return &flow.Normalization{Columns: []flow.ColumnTransform{
		{Center: 1000.1, Offset: 0.5, Scale: 3},
		{Center: 7},
		{Center: 1, Tail: 2, Offset: 0.1, Scale: 1.5},
		{Lower: flow.Bound{Value: -1, Width: 0.3}, Upper: flow.Bound{Value: 2, Width: -0.4}, Center: 0.5, Scale: 0.8},
		{Knots: flow.Knots{{-50, -1}, {-0.5, -0.5}, {0.5, 0.5}, {3, 1}}, Scale: 1},
	}}
}

func TestNormalizationAndVectorConditions(t *testing.T) {
	model := newModel(flow.Vector, func(c *flow.Config) {
		c.Dim, c.Classes, c.Condition, c.Normalization, c.ConditionNormalization = 10, 1, 5, newNormalization(), newNormalization()
	})
	expectSameSamples(t, flow.Sampler{Field: model, Steps: 5})
	expectSameVelocity(t, model, 0.3, 1)

	exported := saveSampler(t, flow.Sampler{Field: model, Steps: 1})
	for column, value := range []float32{2000, 7.5, float32(math.NaN()), 2.1, 100} {
		inputs, _, _ := newInputs(model, 2, 1)
		inputs["conditions"].Set(value, 1, column)
		_, err := exported.Run(t, inputs)
		expectError(t, err, "conditions must be within the range of the training data")
	}
}

func TestOtherConfigs(t *testing.T) {
	for name, modify := range map[string]func(*flow.Config){
		"many classes": func(c *flow.Config) { c.Classes = 50 },
		"no null":      func(c *flow.Config) { c.Eta = 0 },
		"only null":    func(c *flow.Config) { c.Eta = 1 },
		"source": func(c *flow.Config) {
			c.Source, c.SourceNormalization = new(flow.Source), &flow.Normalization{Columns: []flow.ColumnTransform{{Center: 1, Tail: 1, Scale: 2}}}
		},
	} {
		t.Run(name, func(t *testing.T) { expectSameSamples(t, flow.Sampler{Field: newModel(flow.Vector, modify), Steps: 3}) })
	}
}

func TestUntrainedInputsFailAtRunTime(t *testing.T) {
	teacher := newModel(flow.Vector, func(c *flow.Config) { c.AbsentLabels = []int{0} })
	student, withoutNull := must(teacher.Student(flow.Range{Least: 1, Most: 4})), newModel(flow.Vector, func(c *flow.Config) { c.Eta = 0 })
	for _, c := range []struct {
		model    *flow.Model
		label, w float32
		expected string
	}{
		{teacher, classCount, 2, "labels must be from -1 to 3"},
		{teacher, -2, 2, "labels must be from -1 to 3"},
		{teacher, 0, 2, "labels must have examples"},
		{teacher, 1, float32(math.NaN()), "w must be"},
		{student, flow.Null, 2, "labels must be from 0 to 3"},
		{student, 1, 5, "w must be from 1 to 4"},
		{withoutNull, 1, 2, "w must be from 1 to 1"},
	} {
		inputs := onnxtest.Inputs{"noise": tensor.Zeros[float32](1, 3), "labels": tensor.Full(c.label, 1), "w": tensor.Scalar(c.w)}
		_, err := saveSampler(t, flow.Sampler{Field: c.model, Steps: 1}).Run(t, inputs)
		expectError(t, err, c.expected)
	}
}

type clampingSolver struct{ flow.Euler }

func (s clampingSolver) Step(r *flow.Run, from, to float64) {
	s.Euler.Step(r, from, to)
	r.X = r.X.Clamp(-3, 3)
}

type undeclaredSDE struct{}

func (undeclaredSDE) Step(r *flow.Run, from, to float64) { flow.SDE{Sigma: 1}.Step(r, from, to) }

func TestUnexportableSamplersAreRejected(t *testing.T) {
	model := newModel(flow.Vector, nil)
	student := must(model.Student(flow.Range{Least: 1, Most: 4}))
	for _, c := range []struct {
		sampler  flow.Sampler
		expected string
	}{
		{flow.Sampler{Field: model, Solver: flow.Multistep{Churn: 0.5}}, "stochastic"},
		{flow.Sampler{Field: model, Solver: flow.DormandPrince{}}, "adaptive"},
		{flow.Sampler{Field: model, Solver: clampingSolver{}}, "not linear"},
		{flow.Sampler{Field: model, Solver: undeclaredSDE{}}, "not linear"},
		{flow.Sampler{Field: model, Guidance: flow.APG{W: 2}}, "flow.APG"},
		{flow.Sampler{Field: model, Trajectory: true}, "Trajectory"},
		{flow.Sampler{Field: model, Steps: flow.MaxTraceSteps + 1}, "at most 1000"},
		{flow.Sampler{Field: flow.Along(flow.Cosine, model)}, "only a Model"},
		{flow.Sampler{Field: student, Steps: 3}, "1, 2 or 4 steps"},
	} {
		expectError(t, export.Sampler(io.Discard, c.sampler, nil), c.expected)
	}
	expectError(t, export.Velocity(io.Discard, student, nil), "no instantaneous velocity")
}

func TestWeightsAreStoredOnce(t *testing.T) {
	model := newModel(flow.Vector, func(c *flow.Config) { c.Width, c.Inner = 256, 256 })
	var file bytes.Buffer
	if err := export.Sampler(&file, flow.Sampler{Field: model, Steps: 10}, nil); err != nil {
		t.Fatal(err)
	}
	if weightBytes := 4 * model.Params().Count(); file.Len() > weightBytes*11/10 {
		t.Errorf("the file has %d bytes for %d bytes of weights", file.Len(), weightBytes)
	}
}

// TestDocumentedListings runs the Python that loads an exported model in the docs.
func TestDocumentedListings(t *testing.T) {
	model := newModel(flow.Residual, func(c *flow.Config) {
		c.Dim, c.Classes, c.Image = 784, 10, flow.ImageSize{Height: 28, Width: 28, Channels: 1}
	})
	paths := strings.NewReplacer(
		"model.onnx", filepath.ToSlash(string(saveSampler(t, flow.Sampler{Field: model, Steps: 2}))),
		"velocity.onnx", filepath.ToSlash(string(onnxtest.Save(t, func(w io.Writer) error { return export.Velocity(w, model, nil) }))))
	for _, page := range []string{"checkpoints.md", "onnx.md"} {
		_, listing, found := strings.Cut(string(must(os.ReadFile("../../docs/"+page))), "```python\nimport numpy as np, onnxruntime")
		if !found {
			t.Fatalf("%s has no listing for ONNX Runtime", page)
		}
		listing, _, _ = strings.Cut(listing, "```")
		onnxtest.RunScript(t, "import numpy as np, onnxruntime"+paths.Replace(listing)+"assert samples.shape == (10, 784) and np.isfinite(samples).all()")
	}
}
