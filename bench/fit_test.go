package bench_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/mixture"
	"github.com/flowgrad/flowgrad/tensor"
)

// BenchmarkFitMixture times flow.Fit with its defaults on random mixtures of four Gaussians. It reports the worst error
// of a column's mean or standard deviation, in percent of the latter, and the loss of log-likelihood on new points.
func BenchmarkFitMixture(b *testing.B) {
	for _, c := range []struct {
		rowCount, dim int
		unit          float32
	}{{500, 1, 1e-6}, {500, 5, 1e6}, {500, 50, 1}, {2000, 20, 1e3}, {10_000, 2, 1e-3}, {5000, 50, 1e-6}} {
		b.Run(fmt.Sprintf("%dx%d", c.rowCount, c.dim), func(b *testing.B) {
			check := func(err error) {
				if err != nil {
					b.Fatal(err)
				}
			}
			rng, components := tensor.NewRNG(uint64(c.rowCount+c.dim)), make([]mixture.Component, 4)
			for i := range components {
				components[i] = mixture.Component{Weight: 0.5 + rng.Float64(), Mean: tensor.Normal[float64](rng, c.dim).Affine(2, 3).Data(), Deviation: 0.2 + 0.5*rng.Float64()}
			}
			truth, err := mixture.New(flow.Linear, components...)
			check(err)
			x := truth.Draw(c.rowCount, 1).X
			var model *flow.Model
			for b.Loop() {
				model, _, err = flow.Fit(b.Context(), flow.Points{X: x.Scale(c.unit)}, flow.FitOptions{})
				check(err)
			}

			samples, err := flow.Sampler{Field: model}.Sample(b.Context(), make([]int, 20_000))
			check(err)
			y, deviation := samples.X.Scale(1/c.unit), x.Variance(0).Sqrt()
			momentErrors := tensor.Stack(0, y.Mean(0).Sub(x.Mean(0)), y.Variance(0).Sqrt().Sub(deviation)).Div(deviation)
			b.ReportMetric(100*float64(momentErrors.Abs().Max().Item()), "%moment-error")

			test := truth.Draw(200, 2)
			densities, err := flow.Likelihood{Field: model, Probes: c.dim / 20}.LogDensity(b.Context(), test.X.Scale(c.unit), test.Labels)
			check(err)
			exact := truth.LogDensity(autograd.NewInferenceTape[float32]().Const(test.X), 1, test.Labels).Mean().Item()
			b.ReportMetric((float64(exact)-tensor.New(densities).Mean().Item())/float64(c.dim)-math.Log(float64(c.unit)), "nats/dim")
		})
	}
}
