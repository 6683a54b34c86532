package ops

import (
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/internal/stream"
)

// CumSum accumulates in float64 along the middle axis of the shape [outer, Length, Inner].
// With Reverse it starts from the end, which is the backward kernel.
type CumSum[T kernel.Float] struct {
	Length, Inner int
	Reverse       bool
	dst, src      []T
}

// Launch computes dst from src.
func (c CumSum[T]) Launch(dst, src *storage.View[T]) {
	if len(dst.Data) > 0 {
		c.dst, c.src = dst.Data, src.Data
		lineCount := len(dst.Data) / c.Length
		stream.Split(lineCount/c.Inner, lineCount, RowGrain(4*c.Length), c, dst.Operand(stream.WriteRows), src.Operand(stream.ReadRows))
	}
}

// Run computes lines [lo, hi), which are numbered in the row-major order of [outer, Inner].
func (c CumSum[T]) Run(lo, hi int) {
	first, step := 0, 1
	if c.Reverse {
		first, step = c.Length-1, -1
	}
	if n := c.Length; c.Inner == 1 {
		for ; lo < hi; lo += 2 {
			a, b := lo*n, min(lo+1, hi-1)*n
			scanRowPair(c.dst[a:a+n], c.dst[b:], c.src[a:], c.src[b:], first, step)
		}
		return
	}
	scratch := kernel.GetScratch[float64](MaxRunLength)
	defer scratch.Release()
	for lo < hi {
		sums := scratch.Data[:min(c.Inner-lo%c.Inner, hi-lo, MaxRunLength)]
		clear(sums)
		for i := range c.Length {
			offset := (lo/c.Inner*c.Length+first+i*step)*c.Inner + lo%c.Inner
			accumulateRow(sums, c.dst[offset:], c.src[offset:])
		}
		lo += len(sums)
	}
}

// scanRowPair scans two rows together, so that each hides the latency of the other's additions.
func scanRowPair[T kernel.Float](dstA, dstB, srcA, srcB []T, first, step int) {
	dstB, srcA, srcB = dstB[:len(dstA)], srcA[:len(dstA)], srcB[:len(dstA)]
	sumA, sumB := 0.0, 0.0
	for i := uint(first); i < uint(len(dstA)); i += uint(step) {
		sumA, sumB = sumA+float64(srcA[i]), sumB+float64(srcB[i])
		dstA[i], dstB[i] = T(sumA), T(sumB)
	}
}

// accumulateRow adds src to sums, and rounds the results into dst.
func accumulateRow[T kernel.Float](sums []float64, dst, src []T) {
	dst = dst[:len(sums)]
	for i, x := range src[:len(sums)] {
		sums[i] += float64(x)
		dst[i] = T(sums[i])
	}
}
