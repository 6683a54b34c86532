package kernel

import "unsafe"

const (
	tileRows         = 6  // the most rows of a tile
	maxVectors       = 4  // the most vectors in a row of a tile
	maxPanelWidth    = 64 // the most columns of a tile
	maxPanelCount    = 16 // the most panels in one call of a tile
	stepsPerPrefetch = 4
	portableWidth    = 8 // of a tile in Go
)

// A tileFunc is a micro-kernel: it sets c = a·b + addend for a few rows of c, one panel of columns after
// another, each in registers. Strides count elements, and a row of a has its elements aStep apart. The addend is
// zeros, a bias (stride 0) or c itself.
//
// The sum has runCount runs of depth steps, and skips aGap elements of a and bGap of b after each. A
// convolution has a run for each row of its window. In every stepsPerPrefetch steps, the tile prefetches a
// panel's width of one more row of ahead.
type tileFunc[T Float] func(panelCount, runCount, depth int, a *T, aStride, aStep, aGap int, b *T, bStride, bGap, panelStride int,
	c *T, cStride int, addend *T, addendStride int, ahead *T, aheadStride int)

// newPortableTile returns a tile of the given number of rows in Go. addRun adds one run of one row to out,
// and returns the number of steps that it has read. If wholePanel is set, the rows of b are consecutive.
func newPortableTile[T Float](rows int, wholePanel bool, addRun func(out *[portableWidth]T, depth int, a *T, aStep int, b *T, bStride int) int) tileFunc[T] {
	return func(panelCount, runCount, depth int, a *T, aStride, aStep, aGap int, b *T, bStride, bGap, panelStride int,
		c *T, cStride int, addend *T, addendStride int, _ *T, _ int) {
		bStep := bStride
		if wholePanel {
			bStep = portableWidth
		}
		for panel := range panelCount {
			for i := range rows {
				out := (*[portableWidth]T)(row(advance(c, panel*portableWidth), cStride, i, portableWidth))
				copy(out[:], row(advance(addend, panel*portableWidth), addendStride, i, portableWidth))
				for run, aOffset, bOffset := 0, i*aStride, panel*panelStride; run < runCount; run++ {
					steps := addRun(out, depth, advance(a, aOffset), aStep, advance(b, bOffset), bStride)
					aOffset, bOffset = aOffset+steps*aStep+aGap, bOffset+steps*bStep+bGap
				}
			}
		}
	}
}

// matmulKernels is all that the matmul driver needs from an instruction set.
type matmulKernels[T Float] struct {
	lanes      int // elements in a vector
	panelWidth int // columns of the widest tile
	// tiles[r-1][v-1] computes r rows of v vectors.
	tiles [tileRows][maxVectors]tileFunc[T]
	// copyPanel copies panelWidth elements of each row to consecutive addresses.
	copyPanel func(dst, src *T, srcStride, rows int)
	// copyEnds has vectors of 16, 32 and 64 bytes, or nil for those that the CPU lacks.
	copyEnds [3]endsFunc[T]
	// maskPanel copies panelWidth elements of each row, with zeros in the columns where keep is 0. It may be nil.
	maskPanel func(dst *T, dstStride int, src *T, srcStride, rows int, keep *T)
	// copyFour copies four elements of each row, which are a step apart. It may be nil.
	copyFour func(dst *T, dstStride int, src *T, srcStride, rows, dstStep, srcStep int)
	// copyEvens keeps the even elements of two vectors of each row. It has vectors of 16 and 32 bytes, or nil.
	copyEvens [2]func(dst *T, dstStride int, src *T, srcStride, rows int)
	// reverseVectors copies reverseLanes elements of each row in reverse order. It may be nil.
	reverseVectors func(dst *T, dstStride int, src *T, srcStride, rows int)
	reverseLanes   int
	// zip interleaves the first 16 bytes of each row with those that are so many elements apart. It may be nil.
	zip func(dst *T, dstStride int, src *T, srcStride, rows, apart int)
	// transposeStrip transposes stripRows rows, whose length is a multiple of 16 bytes.
	transposeStrip func(dst *T, dstStride int, src *T, srcStride, columns int)
	stripRows      int
	// multiplyAdds does a full tile's arithmetic in registers alone. It may be nil.
	multiplyAdds func(depth int)
}

// Saturate keeps one core's FMA units full for a moment, to measure their limit, and returns the
// floating-point operations done: none if there is no assembly.
func (k *matmulKernels[T]) Saturate() (flops int) {
	const depth = 1 << 14
	if k.multiplyAdds == nil {
		return 0
	}
	k.multiplyAdds(depth)
	return 2 * depth * tileRows * k.panelWidth
}

func portableMatMul[T Float]() matmulKernels[T] {
	const width = portableWidth
	k := matmulKernels[T]{lanes: width, panelWidth: width, stripRows: 1}
	for r := range k.tiles {
		k.tiles[r][0] = newPortableTile(r+1, false, func(out *[width]T, depth int, a *T, aStep int, b *T, bStride int) int {
			var s0, s1, s2, s3, s4, s5, s6, s7 T // scalars, because Go keeps no array in registers
			for p := range depth {
				factor, v := *advance(a, p*aStep), row(b, bStride, p, width)
				s0, s1, s2, s3 = s0+factor*v[0], s1+factor*v[1], s2+factor*v[2], s3+factor*v[3]
				s4, s5, s6, s7 = s4+factor*v[4], s5+factor*v[5], s6+factor*v[6], s7+factor*v[7]
			}
			for j, s := range [width]T{s0, s1, s2, s3, s4, s5, s6, s7} {
				out[j] += s
			}
			return depth
		})
	}
	k.copyPanel = func(dst, src *T, srcStride, rows int) {
		for i := range rows {
			copy(row(dst, width, i, width), row(src, srcStride, i, width))
		}
	}
	k.transposeStrip = func(dst *T, dstStride int, src *T, _, columns int) {
		for j, v := range row(src, 0, 0, columns) {
			row(dst, dstStride, j, 1)[0] = v
		}
	}
	return k
}

// row returns n elements of row i of the matrix that starts at first.
func row[T Float](first *T, stride, i, n int) []T { return unsafe.Slice(advance(first, i*stride), n) }

func advance[T Float](first *T, elementCount int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(first), elementCount*int(unsafe.Sizeof(*first))))
}
