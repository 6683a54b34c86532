package attention

import (
	"slices"

	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// Back returns the loop that sets dq, dk and dv to the gradients of the inputs, given the gradient g of
// a result that has elements and keys.
// With p = softmax(scores):
//
//	dp = g·vᵀ/√width,  ds = p·(dp − Σ p·dp)
//	dq = ds·k,  dk = dsᵀ·q,  dv = pᵀ·g
func Back[T kernel.Float](o Operands[T], precision kernel.Precision, dq, dk, dv, g []T) workerpool.Loop {
	return workerpool.Loop{Job: backwardJob[T]{o, precision, dq, dk, dv, g}, IterationCount: o.headCount(), Grain: o.grainSize(o.queries)}
}

// A backwardJob computes the gradients of whole heads, and recomputes the weights of each block.
// It never normalizes them: the normalizers multiply the smaller side of each matmul.
type backwardJob[T kernel.Float] struct {
	Operands[T]
	precision     kernel.Precision
	dq, dk, dv, g []T
}

func (j backwardJob[T]) Run(lo, hi int) {
	bufferSize := max(j.width, j.valueWidth) * blockQueries
	b, memory := newBlock(&j.Operands, bufferSize+j.keys*j.valueWidth+j.width*j.transposedStride())
	defer memory.Release()
	buffer := memory.Next(bufferSize)
	b.valueCache.Buffer = memory.Next(j.keys * j.valueWidth)
	var keys transposedHead[T]
	for head := lo; head < hi; head++ {
		for index := j.blockCount() - 1; index >= 0; index-- { // the last block has the most visible keys
			if b.computeWeights(head, index); b.isLast() {
				keys = b.transposeHead(memory.Data, j.K, j.width)
			}
			b.maskUnusedQueries(j.g)
			ds := b.multiplyPairs(b.spare, j.V, j.g, &b.valueCache, j.valueWidth, j.precision)
			b.applySoftmaxVJP(ds)
			b.sumOverKeys(j.dq, keys, ds, Unquantized(j.precision)) // Σ ds = 0, which quantizing would break
			b.sumOverQueries(j.dk, ds, j.Q, buffer, j.width, j.precision)
			b.sumOverQueries(j.dv, b.weights, j.g, buffer, j.valueWidth, j.precision)
		}
	}
}

func (b *block[T]) isLast() bool { return b.first+b.count == b.queries }

// maskUnusedQueries zeroes the weights of each query whose row of g is zero, such as padding that the
// loss ignores. It contributes no gradient, and so must not contribute to a quantization scale.
func (b *block[T]) maskUnusedQueries(g []T) {
	rows := sliceHead(&b.Sizes, g, b.head, b.first, b.queries, b.valueWidth)
	for query := range b.count {
		if slices.ContainsFunc(rows.Data[query*rows.Stride:][:b.valueWidth], func(x T) bool { return x != 0 }) {
			continue
		}
		b.normalizers[query] = 0
		for key := range b.visibleKeys {
			b.weights[key*b.columns+query] = 0
		}
	}
}

// applySoftmaxVJP overwrites dp with weights·(dp − Σ p·dp). The sum equals g·y, but is computed from dp
// itself: where one key has most of the weight, the difference is small only if their rounding errors cancel.
func (b *block[T]) applySoftmaxVJP(dp []T) {
	means := b.averageOverKeys(dp)
	if !isFinite(b.set.Sum(means[:b.columns])) { // perhaps 0·NaN, from a masked key
		for i, weight := range b.weights[:len(dp)] {
			if weight == 0 {
				dp[i] = 0
			}
		}
		means = b.averageOverKeys(dp)
	}
	weights := b.weights
	for chunk := range slices.Chunk(dp, len(means)) {
		b.set.Sub(chunk, chunk, means)
		b.set.Mul(chunk, chunk, weights)
		weights = weights[len(chunk):]
	}
}

// averageOverKeys returns Σ p·x for each query, in every row of a chunk.
func (b *block[T]) averageOverKeys(x []T) []T {
	means, weights := b.columnValues[:chunkRows*b.columns], b.weights
	clear(means)
	for chunk := range slices.Chunk(x, len(means)) {
		b.set.MulAdd(means[:len(chunk)], chunk, weights, means)
		weights = weights[len(chunk):]
	}
	b.reduceRows(means, b.set.Add)
	b.set.Mul(means[:b.columns], means, b.normalizers)
	repeatPrefix(means, b.columns)
	return means
}

// sumOverQueries adds Σ weight·normalizer·row, over the block's rows of src, to each key's row of dst.
// The last block overwrites dst.
func (b *block[T]) sumOverQueries(dst, weights, src, buffer []T, width int, precision kernel.Precision) {
	from, to := sliceHead(&b.Sizes, src, b.head, b.first, b.queries, width), sliceHead(&b.Sizes, dst, b.head, 0, b.keys, width)
	for i, normalizer := range b.normalizers[:b.count] {
		if row := buffer[i*width:][:width]; normalizer == 0 { // a fully masked query, which may be padding with NaNs
			clear(row)
		} else {
			b.set.Affine(row, from.Data[i*from.Stride:], normalizer, 0)
		}
	}
	for _, keys := range b.partitionKeys(precision) {
		if keys.lo < keys.hi {
			b.set.MatMul(kernel.GEMM[T]{
				M: keys.hi - keys.lo, K: b.count, N: width, C: to.Data[keys.lo*to.Stride:], CStride: to.Stride, Accumulate: !b.isLast(), Precision: keys.precision,
				A: b.asMatrix(weights[keys.lo*b.columns:]), B: kernel.Matrix[T]{Data: buffer, Stride: width},
			})
		}
	}
	for key := b.visibleKeys; b.isLast() && key < b.keys; key++ {
		clear(to.Data[key*to.Stride:][:width])
	}
}
