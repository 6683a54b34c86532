package flow_test

import (
	"flag"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/mixture"
	"github.com/flowgrad/flowgrad/internal/workerpool"
	"github.com/flowgrad/flowgrad/tensor"
)

var (
	standardPaths = []flow.StandardPath{flow.Linear, flow.Cosine, flow.VariancePreserving}
	predictions   = []flow.Prediction{flow.Velocity, flow.Noise, flow.Data, flow.Score}

	paths = map[string]flow.Path{
		"linear": flow.Linear, "cosine": flow.Cosine, "vp": flow.VariancePreserving,
		"still at 0": flow.PathFunc(func(t float64) flow.Coefficients {
			return flow.Coefficients{Alpha: t * t, Beta: 1 - t, DAlpha: 2 * t, DBeta: -1}
		}),
		"steep at 1": flow.PathFunc(func(t float64) flow.Coefficients {
			beta := math.Sqrt(1 - t*t)
			return flow.Coefficients{Alpha: t, Beta: beta, DAlpha: 1, DBeta: -t / beta}
		}),
	}
	solvers = map[string]flow.Solver{
		"euler": flow.Euler{}, "heun": flow.Heun{}, "dopri": flow.DormandPrince{},
		"dpm3":      flow.DPMSolver{},
		"multistep": flow.Multistep{Churn: 1}, "sde": flow.SDE{Sigma: 1}, "ancestral": flow.Ancestral{V: 0.3},
	}
	three = mixture.ThreeGaussians(flow.Linear)
)

// listGuidances returns every built-in guidance at one weight.
func listGuidances(w float64, classifier flow.Posterior, weak flow.Field) map[string]flow.Guidance {
	return map[string]flow.Guidance{
		"cfg":                    flow.CFG{W: w},
		"classifier":             flow.ClassifierGuidance{W: w, Classifier: classifier},
		"classifier-conditional": flow.ClassifierGuidance{W: w, Classifier: classifier, Conditional: true},
		"interval":               flow.Interval{Lo: 0.2, Hi: 0.6, Inside: flow.CFG{W: w}},
		"rescale":                flow.Rescale{W: w, Phi: 0.7},
		"apg":                    flow.APG{W: w, Momentum: -0.5, Radius: 2},
		"cfg-zero":               flow.ZeroStar{W: w},
		"autoguidance":           flow.Autoguidance{W: w, Weak: weak},
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func gaussian(path flow.Path, deviation float64, mean ...float64) *mixture.Mixture {
	return must(mixture.New(path, mixture.Component{Weight: 1, Mean: mean, Deviation: deviation}))
}

// newExactModel returns the model that training on a mixture would ideally find.
func newExactModel(m *mixture.Mixture, predicts flow.Prediction) *flow.Model {
	return flow.ModelOf(m.Space(), predicts, func(x flow.Var, t float64, labels []int) flow.Var {
		if predicts == flow.Velocity {
			return m.Velocity(x, t, labels)
		}
		at := m.Space().Path.At(t)
		if predicts == flow.Score {
			return m.Score(x, t, labels)
		}
		noise := m.Score(x, t, labels).Scale(float32(-at.Beta))
		if predicts == flow.Noise {
			return noise
		}
		if at.Alpha > 0.5 {
			return autograd.Mix(float32(1/at.Alpha), flow.Repeat(x, len(labels)), float32(-at.Beta/at.Alpha), noise)
		}
		ofX, ofU := at.Convert(flow.Velocity, flow.Data)
		return autograd.Mix(float32(ofX), flow.Repeat(x, len(labels)), float32(ofU), m.Velocity(x, t, labels))
	})
}

func newSmallConfig(dim, classes int) flow.Config {
	config := flow.ResidualConfig(dim, classes)
	config.Width, config.Depth, config.Inner, config.Embedding = 32, 2, 32, 16
	config.Bounded = false
	return config
}

// newRandomModel returns a model none of whose layers is zero, as if it had been trained.
func newRandomModel(config flow.Config) *flow.Model {
	model, rng := must(flow.NewModel(config, 1)), tensor.NewRNG(2)
	for _, p := range model.Params() {
		p.Set(tensor.Uniform[float32](rng, -0.2, 0.2, p.Shape()...))
	}
	return model
}

// cycleLabels returns the labels i mod classes, for i below n.
func cycleLabels(n, classes int) []int {
	labels := make([]int, n)
	for i := range labels {
		labels[i] = i % classes
	}
	return labels
}

func normal(shape ...int) flow.Tensor { return tensor.Normal[float32](tensor.NewRNG(3), shape...) }

func constant(x flow.Tensor) flow.Var { return autograd.NewInferenceTape[float32]().Const(x) }

func mustSample(t *testing.T, s flow.Sampler, labels []int) flow.Samples {
	t.Helper()
	samples, err := s.Sample(t.Context(), labels)
	if err != nil {
		t.Fatal(err)
	}
	return samples
}

// probe is a solver that replaces each point by the guided velocity there at one time.
type probe float64

func (p probe) Step(r *flow.Run, _, _ float64) { r.X.CopyFrom(r.Velocity(r.X, float64(p))) }

func evaluateGuidance(t *testing.T, field flow.Field, g flow.Guidance, x flow.Tensor, time float64, labels []int) flow.Tensor {
	t.Helper()
	return mustSample(t, flow.Sampler{Field: field, Guidance: g, Solver: probe(time), Steps: 1, Start: x}, labels).X
}

type guidanceFunc func(q *flow.Query) flow.Var

func (f guidanceFunc) Velocity(q *flow.Query) flow.Var { return f(q) }

func computeMaxDifference(a, b flow.Tensor) float64 { return float64(a.Sub(b).Abs().Max().Item()) }

func expectClose(t *testing.T, what string, got, expected flow.Tensor, tolerance float64) {
	t.Helper()
	if d := computeMaxDifference(got, expected); !(d <= tolerance) {
		t.Errorf("%s: off by %.3g, more than %.3g", what, d, tolerance)
	}
}

func expectSame(t *testing.T, what string, got, expected flow.Tensor) {
	t.Helper()
	if !slices.Equal(got.Data(), expected.Data()) {
		t.Errorf("%s: not the same bits, off by %.3g", what, computeMaxDifference(got, expected))
	}
}

func expectError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got error %v, expected one that says %q", err, phrase)
	}
}

// computeMoments returns the mean and deviation of one coordinate, over the points with a label.
func computeMoments(x flow.Tensor, labels []int, label, axis int) (mean, deviation float64) {
	var n, sum, squares float64
	for i, y := range labels {
		if v := float64(x.At(i, axis)); y == label {
			n, sum, squares = n+1, sum+v, squares+v*v
		}
	}
	return sum / n, math.Sqrt(squares/n - sum*sum/n/n)
}

// expectMoments checks each class of a mixture with one component per class.
func expectMoments(t *testing.T, m *mixture.Mixture, x flow.Tensor, labels []int, tolerance float64) {
	t.Helper()
	for _, c := range m.Components() {
		for axis, expected := range c.Mean {
			mean, deviation := computeMoments(x, labels, c.Class, axis)
			if !(math.Abs(mean-expected) <= tolerance && math.Abs(deviation-c.Deviation) <= tolerance) {
				t.Errorf("class %d, axis %d: %.3f ± %.3f, expected %.3f ± %.3f", c.Class, axis, mean, deviation, expected, c.Deviation)
			}
		}
	}
}

// withWorkers runs f with exactly n workers, however few cores there are.
func withWorkers(n int, f func()) {
	defer workerpool.OverrideCPUCount(n)()
	defer tensor.SetWorkers(tensor.SetWorkers(n))
	f()
}

// TestMain leaves out the adaptive solver under -short, as its many small operations take minutes under the race detector.
func TestMain(m *testing.M) {
	if flag.Parse(); testing.Short() {
		delete(solvers, "dopri")
	}
	m.Run()
}
