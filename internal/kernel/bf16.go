package kernel

import "math"

// VDPBF16PS treats each 32-bit lane as two bfloat16s, and adds both products to a float32. So a
// product in bfloat16 is an ordinary one of half the depth, whose elements are pairs of neighbors
// along that depth. Packing makes the pairs, and from then on they move as floats would.
//
// Other CPUs round the operands and multiply them as float32, which agrees to rounding error.

// pairKernels are the matmul kernels for pairs.
type pairKernels[T Float] struct {
	tiles [tileRows][maxVectors]tileFunc[T]
	// pairRows pairs the neighbors among n elements of each row. It pads a row of dst with zeros to a whole vector.
	pairRows func(dst *T, dstStride int, src *T, srcStride, rows, n int)
	// pairPanel is copyPanel for an even number of rows, each two of which become a row of pairs.
	pairPanel func(dst, src *T, srcStride, rows int)
}

// bfloat16 returns the top 16 bits of x, rounding ties to even.
func bfloat16(x float32) uint32 {
	if x != x {
		return 0x7fc0
	}
	bits := math.Float32bits(x)
	return (bits + 0x7fff + bits>>16&1) >> 16
}

func (s packer[T]) paired() bool { return s.precision == BF16 && s.pairs != nil }

// pairPanels is packPanels for pairs. The panels of a transposed matrix are rows, transposed.
func (s packer[T]) pairPanels(w *workspace[T], dst []T, b Matrix[T], depth, columns int) {
	width, steps := s.panelWidth, s.steps(depth)
	for j := 0; j < columns; j += width {
		panel, from, n := dst[j*steps:][:steps*width], b.from(0, j), min(width, columns-j)
		switch {
		case b.Transposed:
			if n < width {
				clear(panel)
			}
			for i, stride := 0, bandStride(steps); i < n; i += s.lanes {
				s.packRows(w, w.transposeBuffer, stride, Matrix[T]{Data: from.Data[i*b.Stride:], Stride: b.Stride}, min(s.lanes, n-i), depth)
				s.Transpose(panel[i:], width, w.transposeBuffer, stride, min(s.lanes, n-i), steps)
			}
		case n < width || depth%2 != 0:
			clear(w.padded[depth*width : 2*steps*width])
			s.copyPanels(w.padded, from, depth, n)
			s.pairs.pairPanel(&panel[0], &w.padded[0], width, 2*steps)
		default:
			s.pairs.pairPanel(&panel[0], &from.Data[0], b.Stride, depth)
		}
	}
}
