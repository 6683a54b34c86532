package mixture_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/mixture"
	"github.com/flowgrad/flowgrad/tensor"
)

// uneven is in one dimension, so that the truth can be had by quadrature.
var uneven = []mixture.Component{
	{Class: 0, Weight: 1, Mean: []float64{-2}, Deviation: 0.3},
	{Class: 1, Weight: 3, Mean: []float64{0.5}, Deviation: 0.8},
	{Class: 0, Weight: 4, Mean: []float64{1.5}, Deviation: 0.5},
}

func build(t *testing.T, path flow.Path) *mixture.Mixture {
	t.Helper()
	m, err := mixture.New(path, uneven...)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestBlurredWidensACopy(t *testing.T) {
	m := build(t, flow.Linear)
	for i, c := range m.Blurred().Components() {
		if want := uneven[i].Deviation; c.Deviation != 1.5*want || m.Components()[i].Deviation != want {
			t.Errorf("component %d has deviation %v, and %v in the original", i, c.Deviation, m.Components()[i].Deviation)
		}
	}
}

func bell(x, mean, deviation float64) float64 {
	return math.Exp(-math.Pow((x-mean)/deviation, 2)/2) / (deviation * math.Sqrt(2*math.Pi))
}

// integrate returns p(x, y), and the means of z and ε given x and y, by summing over z.
func integrate(at flow.Coefficients, x float64, label int) (joint, data, noise float64) {
	const h = 0.01
	for z := -8.0; z < 8; z += h {
		for _, c := range uneven {
			if label == flow.Null || label == c.Class {
				mass := h * c.Weight / 8 * bell(z, c.Mean[0], c.Deviation) * bell(x, at.Alpha*z, at.Beta)
				joint, data, noise = joint+mass, data+mass*z, noise+mass*(x-at.Alpha*z)/at.Beta
			}
		}
	}
	return joint, data / joint, noise / joint
}

func TestEverythingMatchesQuadrature(t *testing.T) {
	points, labels := []float32{-1.5, 0.2, 2}, []int{0, 0, 0, 1, 1, 1, flow.Null, flow.Null, flow.Null}
	prior := map[int]float64{0: 5. / 8, 1: 3. / 8, flow.Null: 1}
	for _, path := range []flow.StandardPath{flow.Linear, flow.Cosine, flow.VariancePreserving} {
		for _, time := range []float64{0, 0.4, 0.9} {
			m, at, x := build(t, path), path.At(time), autograd.NewTape[float32]().Var(tensor.New(points, 3, 1))
			for i, y := range labels {
				check := func(what string, got float32, want float64) {
					if !(math.Abs(float64(got)-want) <= 1e-4) {
						t.Errorf("%s at %v, x = %v, label %d: the %s is %v, want %v", path, time, points[i%3], y, what, got, want)
					}
				}
				joint, data, noise := integrate(at, float64(points[i%3]), y)
				marginal, _, _ := integrate(at, float64(points[i%3]), flow.Null)
				density := m.LogDensity(x, time, labels)
				check("velocity", m.Velocity(x, time, labels).View().At(i, 0), at.DAlpha*data+at.DBeta*noise)
				check("score", m.Score(x, time, labels).View().At(i, 0), -noise/at.Beta)
				check("gradient", autograd.Grad(density.Slice(0, i, i+1), x)[0].View().At(i%3, 0), -noise/at.Beta)
				check("log-density", density.View().At(i), math.Log(joint/prior[y]))
				check("tilted density", m.LogTilted(x, time, labels, 3).View().At(i), math.Log(joint/prior[y]*math.Pow(joint/marginal/prior[y], 2)))
				if y != flow.Null {
					check("posterior", m.Logits(x, []float64{time}).Softmax(1).View().At(i%3, y), joint/marginal)
				}
			}
		}
	}
}

func TestLogitsTakeATimeForEachPoint(t *testing.T) {
	m, x := build(t, flow.Linear), autograd.NewTape[float32]().Const(tensor.New([]float32{-1, 1}, 2, 1))
	times := []float64{0.3, 0.8}
	for i, time := range times {
		if got, want := m.Logits(x, times).View().At(i, 1), m.Logits(x, []float64{time}).View().At(i, 1); got != want {
			t.Errorf("point %d: %v, want %v", i, got, want)
		}
	}
}

func TestFarPointsStayFinite(t *testing.T) {
	m, x := build(t, flow.Linear), autograd.NewTape[float32]().Var(tensor.New([]float32{-1e4, 1e4}, 2, 1))
	for _, v := range []flow.Var{m.Velocity(x, 1, []int{0, 1}), m.Logits(x, []float64{1}).LogSoftmax(1)} {
		if sum := float64(v.Sum().Item() + autograd.Grad(v.Sum(), x)[0].Sum().Item()); math.IsNaN(sum - sum) {
			t.Errorf("%v or its gradient is not finite", v.View())
		}
	}
}

func TestDrawHasTheMixturesMoments(t *testing.T) {
	const n = 40000
	points := build(t, flow.Linear).Draw(n, 1)
	var got, want [2][3]float64 // by class, the means of 1, x and x²
	for i, y := range points.Labels {
		for power := range 3 {
			got[y][power] += math.Pow(float64(points.X.At(i, 0)), float64(power)) / n
		}
	}
	for _, c := range uneven {
		for power, moment := range []float64{1, c.Mean[0], c.Mean[0]*c.Mean[0] + c.Deviation*c.Deviation} {
			want[c.Class][power] += c.Weight / 8 * moment
		}
	}
	for i := range 6 {
		if math.Abs(got[i/3][i%3]-want[i/3][i%3]) > 0.02 {
			t.Fatalf("got %.3f, want %.3f", got, want)
		}
	}
}

func TestInvalidMixturesAreRejected(t *testing.T) {
	for phrase, second := range map[string]mixture.Component{
		"2 dimensions":    {Weight: 1, Mean: []float64{0, 0}, Deviation: 1},
		"not finite":      {Weight: 1, Mean: []float64{math.NaN()}, Deviation: 1},
		"weight 0":        {Mean: []float64{0}, Deviation: 1},
		"deviation 0":     {Weight: 1, Mean: []float64{0}},
		"numbered from 0": {Class: 2, Weight: 1, Mean: []float64{0}, Deviation: 1},
	} {
		if _, err := mixture.New(flow.Linear, uneven[0], second); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want an error that says %q", err, phrase)
		}
	}
	if _, err := mixture.New(flow.Linear); err == nil {
		t.Error("a mixture of nothing was accepted")
	}
	if _, err := mixture.New(nil, uneven...); err == nil {
		t.Error("a mixture without a path was accepted")
	}
}

// A point tells nothing of its class at t = 0, and more as the noise fades.
func Example() {
	m := mixture.ThreeGaussians(flow.Linear)
	x := autograd.NewInferenceTape[float32]().Const(tensor.New([]float32{0, 0.5}, 1, 2))
	for _, t := range []float64{0, 0.5, 1} {
		fmt.Printf("t = %.1f: p(y|x) = %.2f\n", t, m.Logits(x, []float64{t}).Softmax(1).View().Data())
	}
	// Output:
	// t = 0.0: p(y|x) = [0.33 0.33 0.33]
	// t = 0.5: p(y|x) = [0.62 0.19 0.19]
	// t = 1.0: p(y|x) = [0.91 0.05 0.05]
}
