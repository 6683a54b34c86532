package kernel

import (
	"math"
	"unsafe"
)

// minScale keeps the scale of a group of zeros, and its reciprocal, finite and normal.
const minScale = 0x1p-125

// portableIntegers returns the 16-bit kernels in plain Go. Only float32 uses them.
func portableIntegers[T Float]() integerKernels[T] {
	const width = portableWidth
	signed := newQuantizer[T](math.MaxInt16, maxNorm, halfSigns)
	k := integerKernels[T]{perWord: 2, group: maxGroup, left: signed, right: signed}
	k.quantizeRows = func(dst *T, dstStride int, src *T, srcStride, rows, words int, _ *T, perMax, perNorm T, _ uint32) {
		for i := range rows {
			roundGroup(row(dst, dstStride, i, words+groupMetadataWords), row(src, srcStride, i, 2*words), 1, 1, words, perMax, perNorm)
		}
	}
	k.quantizePanel = func(dst, src *T, srcStride, words int, perMax, perNorm T, _ uint32) {
		to, from := row(dst, 0, 0, (words+groupMetadataWords)*width), row(src, 0, 0, (2*words-1)*srcStride+width)
		for j := range width {
			roundGroup(to[j:], from[j:], width, srcStride, words, perMax, perNorm)
		}
	}
	for r := range k.tiles {
		k.tiles[r][0] = newPortableTile(r+1, true, func(out *[width]T, depth int, a *T, aStep int, b *T, group int) (steps int) {
			for ; depth > 0; depth -= group {
				addGroup(out, min(depth, group), advance(a, steps*aStep), aStep, advance(b, steps*width))
				steps += min(depth, group) + groupMetadataWords
			}
			return steps
		})
	}
	return k
}

// addGroup adds to out the product of one group of a row and the same group of a panel.
func addGroup[T Float](out *[portableWidth]T, words int, a *T, aStep int, b *T) {
	var sums [portableWidth]int32
	for p := 1; p <= words; p++ {
		x, right := halves(advance(a, p*aStep)), row(b, portableWidth, p, portableWidth)
		for j := range sums {
			y := halves(&right[j])
			sums[j] += int32(x[0])*int32(y[0]) + int32(x[1])*int32(y[1])
		}
	}
	for j, scale := range row(b, portableWidth, 1+words, portableWidth) {
		out[j] += T(sums[j]) * scale * *advance(a, (1+words)*aStep)
	}
}

func halves[T Float](word *T) *[2]int16 { return (*[2]int16)(unsafe.Pointer(word)) }

// roundGroup packs a group whose elements are srcStep apart into words that are dstStep apart.
func roundGroup[T Float](dst, src []T, dstStep, srcStep, words int, perMax, perNorm T) {
	var peak, squares float64
	for i := range 2 * words {
		x := float64(src[i*srcStep])
		peak, squares = max(peak, math.Abs(x)), squares+x*x
	}
	scale := max(peak*float64(perMax), math.Sqrt(squares)*float64(perNorm), minScale)
	for i := range words {
		low, high := float64(src[i*srcStep])/scale, float64(src[(words+i)*srcStep])/scale
		*halves(&dst[(1+i)*dstStep]) = [2]int16{int16(math.RoundToEven(low)), int16(math.RoundToEven(high))}
	}
	dst[(1+words)*dstStep] = T(scale + 0*scale) // NaN for infinity
}
