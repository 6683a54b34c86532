package flow_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

// Early, a point could have come from either example. Late, it has come from the nearer one.
func ExamplePosteriorMean() {
	examples, x := tensor.New([]float32{-1, 1}, 2, 1), tensor.New([]float32{0.5, 0.5}, 2, 1)
	alpha, beta := tensor.New([]float32{0.2, 0.8}, 2, 1), tensor.New([]float32{0.8, 0.2}, 2, 1)
	fmt.Printf("%.3f\n", flow.PosteriorMean(x, alpha, beta, examples).Data())
	// Output: [0.155 1.000]
}

// For z ~ N(μ, 1), the marginal field is known: E[z|x] = μ + α·(x − α·μ)/(α² + β²).
func TestStableTargetsEstimateTheMarginalField(t *testing.T) {
	const rowCount, until = 6000, 0.7
	data, means := flow.Points{X: tensor.Normal[float32](tensor.NewRNG(1), 40_000, 1), Labels: make([]int, 40_000)}, []float64{-2, 3}
	for i := range data.Labels {
		data.Labels[i] = i % 2
		data.X.Row(i)[0] += float32(means[i%2])
	}
	for _, prediction := range []flow.Prediction{flow.Data, flow.Velocity, flow.Noise} {
		recipe := flow.Recipe{Space: flow.Space{Dim: 1, Classes: 2, Path: flow.Cosine}, Target: prediction}
		// measure returns the mean of the error times x's own deviation, which a biased target has, and the error's mean square.
		measure := func(references int) (correlation, variance float64) {
			recipe.Stable = flow.StableTargets{References: references, Until: until}
			b := recipe.Draw(nil, data, rowCount, tensor.NewRNG(2))
			usual := b.Target.Clone()
			recipe.Stabilize(b)
			for i, time := range b.Times {
				at, x, mean := flow.Cosine.At(time), float64(b.X.At(i, 0)), means[b.Labels[i]]
				if at.Progress() >= until {
					if b.Target.At(i, 0) != usual.At(i, 0) {
						t.Fatalf("the target at t=%v has changed", time)
					}
					continue
				}
				ofX, ofData := at.Convert(flow.Data, prediction)
				deviation := x - at.Alpha*mean
				difference := float64(b.Target.At(i, 0)) - ofX*x - ofData*(mean+at.Alpha*deviation/(at.Alpha*at.Alpha+at.Beta*at.Beta))
				correlation, variance = correlation+difference*deviation/rowCount, variance+difference*difference/rowCount
			}
			return correlation, variance
		}
		_, usualVariance := measure(0)
		// The estimate is unbiased even from 3 references, which it would not be without z among them.
		for references, maxRatio := range map[int]float64{3: 0.6, 300: 0.02} {
			if correlation, variance := measure(references); math.Abs(correlation) > 0.02 || variance > maxRatio*usualVariance {
				t.Errorf("%s from %d references: correlation=%.4f, variance=%.4f, usual variance=%.4f", prediction, references, correlation, variance, usualVariance)
			}
		}
	}
}

func TestStableTargetsLeaveVectorConditionsAndOtherSourcesAlone(t *testing.T) {
	rng := tensor.NewRNG(1)
	data := flow.Points{X: tensor.Normal[float32](rng, 100, 2), Conditions: tensor.Normal[float32](rng, 100, 1)}
	for _, source := range []*flow.Source{nil, flow.SourceOf(data)} {
		recipe := flow.Recipe{Space: flow.Space{Dim: 2, Classes: 1, Path: flow.Linear, Source: source}, Target: flow.Data, Eta: 0.5}
		recipe.Stable = flow.StableTargets{References: 50, Until: 0.5}
		b := recipe.Draw(nil, data, 200, rng)
		recipe.Stabilize(b)
		for i, y := range b.Labels {
			isChanged, expected := !slices.Equal(b.Target.Row(i), b.Data.Row(i)), source == nil && y == flow.Null && b.Times[i] < 0.5
			if isChanged != expected {
				t.Fatalf("source=%v, label=%d, t=%v: isChanged=%v", source, y, b.Times[i], isChanged)
			}
		}
	}
}
