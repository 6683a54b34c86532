package main

import (
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/tensor"
)

// A stage is a GEMM that adds a·b to c. All three are n×n and row-major, and n is a multiple of 6.
type stage struct {
	name     string
	multiply func(c, a, b []float32, n int)
}

var stages = []stage{
	{"naive", multiplyNaive},
	{"reordered", multiplyReordered},
	{"tiled", multiplyTiled},
	{"packed", multiplyPacked},
	{"unpacked", limitToOneCore(multiplyUnpacked)},
	{"assembly", limitToOneCore(multiplyWithLibrary)},
	{"parallel", multiplyWithLibrary},
}

func multiplyNaive(c, a, b []float32, n int) {
	for i := range n {
		for j := range n {
			var sum float32
			for k := range n {
				sum += a[i*n+k] * b[k*n+j]
			}
			c[i*n+j] += sum
		}
	}
}

func multiplyReordered(c, a, b []float32, n int) {
	for i := range n {
		out := c[i*n:][:n]
		for k, factor := range a[i*n:][:n] {
			for j, x := range b[k*n:][:n] {
				out[j] += factor * x
			}
		}
	}
}

// multiplyTile adds to 2×3 elements of c the product of two rows of a and three columns of b.
func multiplyTile(c, a, b []float32, n, depth, bStride int) {
	var s00, s01, s02, s10, s11, s12 float32
	upper, lower := a[:depth], a[n:][:depth]
	for k := range upper {
		a0, a1, offset := upper[k], lower[k], k*bStride
		row := b[offset : offset+3 : offset+3]
		s00, s01, s02 = s00+a0*row[0], s01+a0*row[1], s02+a0*row[2]
		s10, s11, s12 = s10+a1*row[0], s11+a1*row[1], s12+a1*row[2]
	}
	c[0], c[1], c[2] = c[0]+s00, c[1]+s01, c[2]+s02
	c[n], c[n+1], c[n+2] = c[n]+s10, c[n+1]+s11, c[n+2]+s12
}

func multiplyTiled(c, a, b []float32, n int) {
	for i := 0; i < n; i += 2 {
		for j := 0; j < n; j += 3 {
			multiplyTile(c[i*n+j:], a[i*n:], b[j:], n, n, n)
		}
	}
}

func multiplyPacked(c, a, b []float32, n int) {
	const blockSize = 240 // a block of b takes 225 KiB
	panels := make([]float32, blockSize*blockSize)
	for left := 0; left < n; left += blockSize {
		for top := 0; top < n; top += blockSize {
			width, depth := min(blockSize, n-left), min(blockSize, n-top)
			for k := range depth {
				for j := 0; j < width; j += 3 {
					copy(panels[j*depth+3*k:][:3], b[(top+k)*n+left+j:])
				}
			}
			for i := 0; i < n; i += 2 {
				for j := 0; j < width; j += 3 {
					multiplyTile(c[i*n+left+j:], a[i*n+top:], panels[j*depth:], n, depth, 3)
				}
			}
		}
	}
}

// callGEMM runs the library's GEMM on the given number of rows of a and c.
func callGEMM(c, a, b []float32, rows, n int) {
	kernel.For[float32]().MatMul(kernel.GEMM[float32]{
		M: rows, K: n, N: n, C: c, CStride: n, Accumulate: true,
		A: kernel.Matrix[float32]{Data: a, Stride: n},
		B: kernel.Matrix[float32]{Data: b, Stride: n},
	})
}

// multiplyUnpacked passes one micro-panel of a, six rows, at a time, so the library packs nothing and reads all of b for each.
func multiplyUnpacked(c, a, b []float32, n int) {
	for i := 0; i < n; i += 6 {
		callGEMM(c[i*n:], a[i*n:], b, 6, n)
	}
}

func multiplyWithLibrary(c, a, b []float32, n int) { callGEMM(c, a, b, n, n) }

func limitToOneCore(multiply func(c, a, b []float32, n int)) func(c, a, b []float32, n int) {
	return func(c, a, b []float32, n int) {
		defer tensor.SetWorkers(tensor.SetWorkers(1))
		multiply(c, a, b, n)
	}
}
