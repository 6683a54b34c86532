package bench_test

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/flowgrad/flowgrad/bench"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

// The peers directory times the three benchmarks of this file under the same names.

// eachPrecision runs a benchmark as name/f32, and at each other precision that the CPU makes faster.
func eachPrecision(b *testing.B, name string, run func(b *testing.B, precision tensor.Precision)) {
	runAt(b, name, tensor.Precisions(), run)
}

// eachForwardPrecision leaves out Mixed, which only a backward pass tells from another precision.
func eachForwardPrecision(b *testing.B, name string, run func(b *testing.B, precision tensor.Precision)) {
	runAt(b, name, slices.DeleteFunc(tensor.Precisions(), func(p tensor.Precision) bool { return p == tensor.Mixed }), run)
}

func runAt(b *testing.B, name string, precisions []tensor.Precision, run func(b *testing.B, precision tensor.Precision)) {
	for _, precision := range precisions {
		if precision != tensor.F32 && !precision.IsFaster() {
			continue
		}
		b.Run(name+"/"+precision.String(), func(b *testing.B) {
			b.ReportAllocs()
			run(b, precision)
		})
	}
}

func reportGFLOPS(b *testing.B, flopsPerOp float64) {
	b.ReportMetric(flopsPerOp*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
}

func BenchmarkMatMul(b *testing.B) {
	for _, shape := range [][3]int{{64, 64, 64}, {100, 300, 77}, {1, 512, 512}, {16, 512, 512}, {256, 512, 512}, {256, 784, 256}, {1024, 1024, 1024}} {
		m, k, n := shape[0], shape[1], shape[2]
		eachForwardPrecision(b, fmt.Sprintf("%dx%dx%d", m, k, n), func(b *testing.B, precision tensor.Precision) {
			rng, arena := tensor.NewRNG(0), &tensor.Arena[float32]{Precision: precision}
			x, y, product := tensor.Normal[float32](rng, m, k), tensor.Normal[float32](rng, k, n), arena.Empty(m, n)
			for b.Loop() {
				product.SetMatMul(x, y, 0)
			}
			reportGFLOPS(b, 2*float64(m*k*n))
		})
	}
}

// trainingSet has the size of MNIST, in float32.
var trainingSet = sync.OnceValue(func() flow.Points {
	return flow.Points{X: tensor.Uniform[float32](tensor.NewRNG(0), -1, 1, bench.DatasetSize, 784), Labels: bench.Labels(bench.DatasetSize)}
})

// stepper returns a function that takes one whole training step.
func stepper(b *testing.B, config flow.Config, batch int, precision tensor.Precision) func() {
	config.Normalization = new(flow.Normalization) // as for pixels, which the peers do not normalize either
	plan := flow.DefaultPlan()
	plan.Steps, plan.Batch, plan.Rate, plan.Precision = flow.MaxSteps, batch, 1e-3, precision
	trainer, err := flow.NewTrainer(bench.Model(b, config), trainingSet(), plan)
	if err != nil {
		b.Fatal(err)
	}
	step := func() {
		if _, err := trainer.Step(); err != nil {
			b.Fatal(err)
		}
	}
	for range 4 { // until the tape has its memory
		step()
	}
	return step
}

// timeTraining counts a multiply-add for each weight and row in each of the three products of a
// layer, but for the gradient of the data, which nothing needs.
func timeTraining(b *testing.B, config flow.Config, batch int, precision tensor.Precision) {
	step := stepper(b, config, batch, precision)
	for b.Loop() {
		step()
	}
	reportGFLOPS(b, 2*float64(batch)*(3*config.Weights()-float64(config.Dim*config.Width)))
}

func BenchmarkTrainStep(b *testing.B) {
	eachPrecision(b, "default", func(b *testing.B, precision tensor.Precision) {
		for step := stepper(b, bench.Default(), flow.DefaultPlan().Batch, precision); b.Loop(); {
			step()
		}
	})
	for _, config := range []flow.Config{flow.PlainConfig(784, 10), bench.Reference()} {
		eachPrecision(b, string(config.Architecture), func(b *testing.B, precision tensor.Precision) {
			timeTraining(b, config, 256, precision)
		})
	}
}

// BenchmarkSample's GFLOP/s counts every pass in full, including the work that passes share.
func BenchmarkSample(b *testing.B) {
	for _, n := range []int{1, 100} {
		eachForwardPrecision(b, fmt.Sprintf("default/n%d", n), func(b *testing.B, precision tensor.Precision) {
			sampler := flow.Sampler{Field: bench.Model(b, bench.Default()), Guidance: flow.CFG{W: bench.GuidanceWeight}, Precision: precision}
			labels := bench.Labels(n)
			bench.Sample(b, sampler, labels) // packs the weights
			for b.Loop() {
				bench.Sample(b, sampler, labels)
			}
		})
	}
	model := bench.Model(b, bench.Reference())
	for i, guidance := range []flow.Guidance{flow.Vanilla{}, flow.CFG{W: 2}} {
		name, passes := []string{"vanilla", "cfg"}[i], i+1
		for _, n := range []int{1, 100} {
			eachForwardPrecision(b, fmt.Sprintf("%s/n%d", name, n), func(b *testing.B, precision tensor.Precision) {
				const steps = 25
				sampler := flow.Sampler{Field: model, Guidance: guidance, Solver: flow.Euler{}, Steps: steps, Precision: precision}
				labels := bench.Labels(n)
				for b.Loop() {
					bench.Sample(b, sampler, labels)
				}
				reportGFLOPS(b, 2*float64(steps*passes*n)*model.Config().Weights())
			})
		}
	}
}
