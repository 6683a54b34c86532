package bench_test

import (
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// BenchmarkScalarTape measures the tape's own cost: the time per operation, forward and backward,
// of a chain of scalar operations in which every input needs a gradient.
func BenchmarkScalarTape(b *testing.B) {
	const links, operationsPerLink = 100, 3
	tape, start, weight := autograd.NewTape[float32](), tensor.Scalar[float32](0.5), tensor.Scalar[float32](0.9)
	for b.Loop() {
		tape.Reset()
		x, w := tape.Var(start), tape.Var(weight)
		y := x
		for range links {
			y = y.Mul(w).Add(x).Tanh()
		}
		autograd.Backward(y)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*links*operationsPerLink), "ns/operation")
}
