package main

import (
	"testing"

	"github.com/flowgrad/flowgrad/internal/kernel"
)

func Benchmark(b *testing.B) {
	const n = 960
	left, right := generateOperands(n)
	c := make([]float32, n*n)
	for _, s := range stages {
		measureGFLOPS(b, s.name, func() int {
			s.multiply(c, left, right, n)
			return 2 * n * n * n
		})
	}
	if k := kernel.For[float32](); k.Saturate() > 0 { // 0 without assembly kernels
		measureGFLOPS(b, "limit", k.Saturate)
	}
}

func measureGFLOPS(b *testing.B, name string, work func() (flops int)) {
	b.Run(name, func(b *testing.B) {
		total := 0.0
		for b.Loop() {
			total += float64(work())
		}
		b.ReportMetric(total/b.Elapsed().Seconds()/1e9, "GFLOP/s")
	})
}
