package flow_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/mixture"
	"github.com/flowgrad/flowgrad/tensor"
)

// computeExactLogDensity returns log p(x|y) for a mixture whose classes each have one component.
func computeExactLogDensity(m *mixture.Mixture, x []float32, label int) float64 {
	total := 0.0
	for _, c := range m.Components() {
		density := 1.0
		for j, mean := range c.Mean {
			density *= math.Exp(-math.Pow((float64(x[j])-mean)/c.Deviation, 2)/2) / (c.Deviation * math.Sqrt(2*math.Pi))
		}
		switch label {
		case c.Class:
			total += density
		case flow.Null:
			total += c.Weight * density
		}
	}
	return math.Log(total)
}

func TestLikelihoodMatchesTheClosedForm(t *testing.T) {
	points := three.Draw(30, 1)
	labels := slices.Concat(points.Labels[:15], newNullLabels(15))
	for name, path := range paths {
		for _, predicts := range predictions {
			got, err := flow.Likelihood{Field: newExactModel(mixture.ThreeGaussians(path), predicts)}.LogDensity(t.Context(), points.X, labels)
			if err != nil {
				t.Fatalf("%s predicting %s: %v", name, predicts, err)
			}
			tolerance := 0.003
			if predicts == flow.Noise || predicts == flow.Score { // whose velocity is held near t = 0
				tolerance = 0.12
			}
			for i, y := range labels {
				if expected := computeExactLogDensity(three, points.X.Row(i), y); !(math.Abs(got[i]-expected) <= tolerance) {
					t.Errorf("%s predicting %s, label %d: %.4f, expected %.4f", name, predicts, y, got[i], expected)
				}
			}
		}
	}
}

// A Gaussian's Jacobian is diagonal, so that even one ±1 probe is exact.
func TestLikelihoodInManyDimensions(t *testing.T) {
	field := gaussian(flow.Cosine, 0.4, slices.Repeat([]float64{0.5}, 37)...)
	points := field.Draw(3, 1)
	for _, l := range []flow.Likelihood{{}, {Probes: 1}, {Probes: 20, Solver: flow.Heun{}, Steps: 200}} {
		l.Field = field
		for i, got := range must(l.LogDensity(t.Context(), points.X, points.Labels)) {
			if expected := computeExactLogDensity(field, points.X.Row(i), 0); !(math.Abs(got-expected) <= 0.02) {
				t.Errorf("%d probes: %.4f, expected %.4f", l.Probes, got, expected)
			}
		}
	}
}

func TestHutchinsonIsUnbiased(t *testing.T) {
	const n = 400
	point := []float32{0.4, 0.3} // between two classes, where the Jacobian is far from diagonal
	x, expected := tensor.New(slices.Repeat(point, n), n, 2), computeExactLogDensity(three, point, flow.Null)
	measureDeviation := func(probes int) float64 {
		var mean, squares float64
		for _, got := range must(flow.Likelihood{Field: three, Probes: probes}.LogDensity(t.Context(), x, newNullLabels(n))) {
			mean, squares = mean+(got-expected)/n, squares+(got-expected)*(got-expected)/n
		}
		if math.Abs(mean) > 3*math.Sqrt(squares/n) {
			t.Errorf("%d probes: the mean error is %.3f, with a standard deviation of %.3f", probes, mean, math.Sqrt(squares))
		}
		return math.Sqrt(squares)
	}
	if one, four := measureDeviation(1), measureDeviation(4); one < 0.1 || math.Abs(one/four-2) > 0.3 {
		t.Errorf("the standard deviation is %.3f with one probe, and %.3f with four", one, four)
	}
}

func TestANetworksDensityIntegratesToOne(t *testing.T) {
	const n, reach = 161, 8
	config := newSmallConfig(1, 1)
	config.Predicts = flow.Velocity
	total := 0.0
	grid := tensor.Linspace[float32](-reach, reach, n).Reshape(n, 1)
	for _, density := range must(flow.Likelihood{Field: newRandomModel(config)}.LogDensity(t.Context(), grid, make([]int, n))) {
		total += math.Exp(density) * 2 * reach / (n - 1)
	}
	if math.Abs(total-1) > 2e-3 {
		t.Errorf("the density integrates to %v", total)
	}
}

func TestBadLikelihoodsAreRejected(t *testing.T) {
	labeled := newSmallConfig(2, 3)
	labeled.Eta = 0
	for phrase, l := range map[string]flow.Likelihood{
		"Field is nil":     {},
		"cannot integrate": {Field: three, Solver: flow.SDE{Sigma: 1}},
		"Probes is -1":     {Field: three, Probes: -1},
		"3 dimensions":     {Field: gaussian(flow.Linear, 1, 0, 0, 0)},
		"η = 0":            {Field: newRandomModel(labeled)},
	} {
		_, err := l.LogDensity(t.Context(), normal(1, 2), newNullLabels(1))
		expectError(t, err, phrase)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	l := flow.Likelihood{Field: newObservedField(func(int) { cancel() }), Solver: flow.Euler{}, Steps: 1}
	if _, err := l.LogDensity(ctx, normal(1, 2), newNullLabels(1)); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled likelihood gave %v", err)
	}
}

func TestLikelihoodOfADataEstimateSaysHowToTrainForOne(t *testing.T) {
	for _, root := range []bool{true, false} {
		config := newSmallPatches(4, 4, 1)
		config.Root = root
		_, err := flow.Likelihood{Field: flow.Along(flow.Cosine, newRandomModel(config))}.LogDensity(t.Context(), normal(1, 16), []int{0})
		expectError(t, err, "Predicts = Velocity")
	}
}
