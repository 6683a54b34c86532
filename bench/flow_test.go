package bench_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/flowgrad/flowgrad/bench"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/tensor"
)

func BenchmarkGuidanceCost(b *testing.B) { bench.GuidanceCost(b) }

// BenchmarkTrainSizes times a step of the default recipe, and of sizes that fit no tile.
func BenchmarkTrainSizes(b *testing.B) {
	awkward := bench.Reference()
	awkward.Width, awkward.Inner, awkward.Embedding = 300, 450, 50
	eachPrecision(b, "default", func(b *testing.B, precision tensor.Precision) {
		for step := stepper(b, bench.Default(), flow.DefaultPlan().Batch, precision); b.Loop(); {
			step()
		}
	})
	eachPrecision(b, "awkward", func(b *testing.B, precision tensor.Precision) { timeTraining(b, awkward, 37, precision) })
}

// BenchmarkSolver reports the time of one network evaluation of one sample, which shows what a
// solver adds to the network's own cost.
func BenchmarkSolver(b *testing.B) {
	model := bench.Model(b, bench.Reference())
	solvers := []flow.Solver{flow.Euler{}, flow.Heun{}, flow.DormandPrince{}, flow.SDE{Sigma: 1}, flow.Ancestral{V: 0.3}}
	for i, name := range []string{"euler", "heun", "dopri", "sde", "ancestral"} {
		for _, n := range []int{1, 37, 200} {
			b.Run(fmt.Sprintf("%s/n%d", name, n), func(b *testing.B) {
				evaluations, labels := 0.0, bench.Labels(n)
				for b.Loop() {
					samples, err := flow.Sampler{Field: model, Solver: solvers[i]}.Sample(b.Context(), labels)
					if err != nil {
						b.Fatal(err)
					}
					evaluations += samples.Evaluations * float64(n)
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/evaluations, "µs/evaluation")
			})
		}
	}
}

func BenchmarkModelFile(b *testing.B) {
	model, path := bench.Model(b, bench.Reference()), filepath.Join(b.TempDir(), "model.safetensors")
	save := func() error { return checkpoint.SaveModel(path, model, checkpoint.Info{}) }
	load := func() error {
		_, _, err := checkpoint.LoadModel(path)
		return err
	}
	if err := save(); err != nil {
		b.Fatal(err)
	}
	for i, operation := range []func() error{save, load} {
		b.Run([]string{"save", "load"}[i], func(b *testing.B) {
			b.SetBytes(int64(4 * model.Params().Count()))
			for b.Loop() {
				if err := operation(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
