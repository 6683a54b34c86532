package attention

import (
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// Attend returns the loop that sets out to the result, which has elements and keys.
// Its iterations are in the order of the batch.
func Attend[T kernel.Float](o Operands[T], out []T) workerpool.Loop {
	return workerpool.Loop{Job: forwardJob[T]{o, out}, IterationCount: o.headCount() * o.blockCount(), Grain: o.grainSize(o.blockSize())}
}

// A forwardJob computes outᵀ = vᵀ·weights·normalizers for blocks, one head after another.
type forwardJob[T kernel.Float] struct {
	Operands[T]
	out []T
}

func (j forwardJob[T]) Run(lo, hi int) {
	b, memory := newBlock(&j.Operands, j.valueWidth*j.transposedStride())
	defer memory.Release()
	var values transposedHead[T]
	for i := lo; i < hi; i++ {
		if b.computeWeights(i/j.blockCount(), i%j.blockCount()); i == lo || b.first == 0 {
			values = b.transposeHead(memory.Data, j.V, j.valueWidth)
		}
		b.sumOverKeys(j.out, values, b.weights, j.Precision)
	}
}

// transposedStride is an odd number of cache lines, which spreads the rows of a transposed head over the cache's sets.
func (s *Sizes) transposedStride() int { return (s.keys+31)/32*32 + 16 }

// A transposedHead is one head of the keys or the values, as [width, keys]. Its NaNs and infinities
// are replaced by 0, because a matmul would propagate them through the zero weight of a masked key.
type transposedHead[T kernel.Float] struct {
	data      []T
	width     int
	source    kernel.Matrix[T] // [keys, width], unchanged
	nonFinite []int            // the index in data of each replaced element
}

// transposeHead transposes the block's head of src into dst.
func (b *block[T]) transposeHead(dst, src []T, width int) transposedHead[T] {
	h, stride := transposedHead[T]{data: dst, width: width, source: sliceHead(&b.Sizes, src, b.head, 0, b.keys, width)}, b.transposedStride()
	b.set.Transpose(dst, stride, h.source.Data, h.source.Stride, b.keys, width)
	for channel := 0; channel < width && (b.causal || b.Mask != nil); channel++ {
		row := dst[channel*stride:][:b.keys]
		if isFinite(b.set.Sum(row)) {
			continue
		}
		for key, value := range row {
			if !isFinite(value) {
				row[key], h.nonFinite = 0, append(h.nonFinite, channel*stride+key)
			}
		}
	}
	return h
}

// sumOverKeys sets each of the block's rows of dst to normalizer·Σ weight·row, over the head's rows.
func (b *block[T]) sumOverKeys(dst []T, h transposedHead[T], weights []T, precision kernel.Precision) {
	stride := b.transposedStride()
	for _, keys := range b.partitionKeys(precision) {
		if keys.lo < keys.hi {
			b.set.MatMul(kernel.GEMM[T]{
				M: h.width, K: keys.hi - keys.lo, N: b.columns, C: b.transposed, CStride: b.columns, Accumulate: keys.lo > 0, Precision: keys.precision,
				A: kernel.Matrix[T]{Data: h.data[keys.lo:], Stride: stride}, B: b.asMatrix(weights[keys.lo*b.columns:]),
			})
		}
	}
	for _, index := range h.nonFinite {
		channel, key := index/stride, index%stride
		for query := 0; query < b.count && key < b.visibleKeys; query++ {
			if weight := weights[key*b.columns+query]; weight != 0 {
				b.transposed[channel*b.columns+query] += weight * h.source.Data[key*h.source.Stride+channel]
			}
		}
	}
	for channel := range h.width {
		row := b.transposed[channel*b.columns:][:b.columns]
		b.set.Mul(row, row, b.normalizers)
	}
	out := sliceHead(&b.Sizes, dst, b.head, b.first, b.queries, h.width)
	b.set.Transpose(out.Data, out.Stride, b.transposed, b.columns, h.width, b.count)
}
