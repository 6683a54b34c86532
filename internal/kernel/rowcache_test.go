package kernel

import (
	"math"
	"slices"
	"testing"
)

func TestMatMulCachedMatchesMatMul(t *testing.T) {
	const rowCount, columnCount = 21, 48
	for _, name := range Available() {
		set, _ := build(name)
		for _, depth := range []int{5, 32, 35, 130, 600} {
			values := make([]float32, (rowCount+columnCount)*depth)
			for i := range values {
				values[i] = float32(math.Sin(float64(i)))
			}
			for precision := range Precision(precisions) {
				cache := RowCache[float32]{Buffer: make([]float32, rowCount*depth)}
				for _, m := range []int{8, rowCount, 13} {
					expected, actual := make([]float32, m*columnCount), make([]float32, m*columnCount)
					p := GEMM[float32]{
						M: m, K: depth, N: columnCount, C: expected, CStride: columnCount, Precision: precision,
						A: Matrix[float32]{Data: values, Stride: depth}, B: Matrix[float32]{Data: values[rowCount*depth:], Stride: columnCount},
					}
					set.MatMul(p)
					p.C = actual
					if set.MatMulCached(p, &cache); !slices.Equal(actual, expected) {
						t.Errorf("kernel=%s, depth=%d, precision=%d, M=%d: the results differ", name, depth, precision, m)
					}
				}
			}
		}
	}
}
