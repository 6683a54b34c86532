package kernel

import "unsafe"

// An integer GEMM is an ordinary one whose elements are words: 32 bits that hold two int16s or
// four int8s, which one instruction multiplies and adds up. Packing makes the words, and from then
// on they move as floats would.
//
// Each row of A and each column of B is cut along the depth into groups. A group is divided by a
// scale of its own and quantized, so no row affects another. It is packed as
//
//	start, the words, scale
//
// With n words, word i holds elements i, i + n and so on, so packing moves nothing between lanes.
// A tile begins each sum at B's start, and multiplies it at the end by both scales.
//
// No sum overflows, because the scale limits a group's Euclidean norm, and |a·b| ≤ ‖a‖·‖b‖.
// A sum may wrap around on its way, which does no harm. A group that is not finite has the scale NaN.

const (
	maxGroup           = maxDepthBytes / 4
	groupMetadataWords = 2 // the start and the scale
	// maxNorm keeps a sum below 2³¹: rounding lengthens a group by at most √maxGroup/2.
	maxNorm = 46300

	quantizeBatchRows = 32

	halfSigns, byteSigns = 0x80008000, 0x80808080 // the top bit of each integer in a word
)

// integerKernels are the matmul kernels for one size of integer.
type integerKernels[T Float] struct {
	perWord     int // integers in a word
	group       int // the most elements that share a scale
	left, right quantizer[T]
	// The tiles count their depth in words, without the extras. Their b is a whole panel, and in
	// place of its stride they take the words in a group, of which the last may have fewer.
	tiles [tileRows][maxVectors]tileFunc[T]
	// quantizeRows packs one group of each of up to quantizeBatchRows rows, but for the start. It needs 12 elements of scratch for each of those.
	quantizeRows func(dst *T, dstStride int, src *T, srcStride, rows, words int, scratch *T, perMax, perNorm T, flip uint32)
	// quantizePanel packs one group of each of panelWidth columns. Where the instruction takes A as
	// unsigned, so that it is 128 too large, the start is −128 times the column's sum.
	quantizePanel func(dst, src *T, srcStride, words int, perMax, perNorm T, flip uint32)
}

// A quantizer defines the integer range of an operand. A group's scale is the larger of
// perMax·max|x| and perNorm·‖x‖.
type quantizer[T Float] struct {
	perMax, perNorm T
	flip            uint32 // integers are made unsigned, and flipping their top bits makes them signed
}

func newQuantizer[T Float](maxValue, maxNorm T, flip uint32) quantizer[T] {
	return quantizer[T]{1 / maxValue, 1 / maxNorm, flip}
}

// withInt8Range makes 16-bit kernels quantize as 8-bit ones do, for a CPU that cannot multiply bytes.
func (k integerKernels[T]) withInt8Range() integerKernels[T] {
	k.left = newQuantizer[T](127, maxNorm, halfSigns)
	k.right = k.left
	return k
}

// quantizeRows is packRows for integers.
func (s packer[T]) quantizeRows(w *workspace[T], dst []T, stride int, a Matrix[T], rows, depth int) {
	// A batch of rows is read twice, and should stay in the L1 cache.
	batchCount := evenBlockSize(rows, min(max(4096/min(depth, s.integers.group), 8), quantizeBatchRows), 8)
	k, q := s.integers, s.integers.left
	for i := 0; i < rows; i += batchCount {
		n := min(batchCount, rows-i)
		for first, at := 0, i*stride; first < depth; first += k.group {
			from, size := a.from(i, first), min(k.group, depth-first)
			steps := s.steps(size)
			if whole := steps * k.perWord; whole > size {
				for r := range n {
					padded := w.padded[r*whole:][:whole]
					clear(padded[copy(padded, from.Data[r*a.Stride:][:size]):])
				}
				from = Matrix[T]{Data: w.padded, Stride: whole}
			}
			k.quantizeRows(&dst[at], stride, &from.Data[0], from.Stride, n, steps, &w.tile[0], q.perMax, q.perNorm, q.flip)
			at += steps + groupMetadataWords
		}
	}
}

// quantizePanels is packPanels for integers.
func (s packer[T]) quantizePanels(w *workspace[T], dst []T, b Matrix[T], depth, columns int, q quantizer[T]) {
	k, width, words := s.integers, s.panelWidth, s.words(depth)
	whole := roundUp(depth, k.perWord)
	for j := 0; j < columns; j += width {
		from, n := b.from(0, j), min(width, columns-j)
		if b.Transposed || n < width || whole > depth {
			s.copyPanels(w.padded, from, depth, n)
			clear(w.padded[depth*width : whole*width])
			from = Matrix[T]{Data: w.padded, Stride: width}
		}
		for first, at := 0, j*words; first < whole; first += k.group {
			steps := min(k.group, whole-first) / k.perWord
			k.quantizePanel(&dst[at], &from.Data[first*from.Stride], from.Stride, steps, q.perMax, q.perNorm, q.flip)
			at += (steps + groupMetadataWords) * width
		}
	}
}

// dequantizePanels sets a depth×columns block of b to the values that its panels stand for.
func (s packer[T]) dequantizePanels(b Matrix[T], panels []T, depth, columns int) {
	k, width, step := s.integers, s.panelWidth, b.Stride
	if b.Transposed {
		step = 1
	}
	bits := 32 / k.perWord
	for j := range columns {
		column, group := b.from(0, j).Data, panels[j/width*width*s.words(depth)+j%width:]
		for first := 0; first < depth; first += k.group {
			size := min(k.group, depth-first)
			steps := s.steps(size)
			scale := group[(1+steps)*width]
			for i := range steps {
				word := *(*int32)(unsafe.Pointer(&group[(1+i)*width]))
				if bits == 8 && size == 4*steps { // the usual case, unrolled
					dst, partStride := column[(first+i)*step:], steps*step
					dst[0], dst[partStride], dst[2*partStride], dst[3*partStride] = scale*T(int8(word)), scale*T(int8(word>>8)), scale*T(int8(word>>16)), scale*T(word>>24)
					continue
				}
				for index := i; index < size; index, word = index+steps, word>>bits {
					column[(first+index)*step] = scale * T(word<<(32-bits)>>(32-bits))
				}
			}
			group = group[min((steps+groupMetadataWords)*width, len(group)):]
		}
	}
}
