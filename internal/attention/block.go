package attention

import (
	"math"
	"slices"
	"unsafe"

	"github.com/flowgrad/flowgrad/internal/kernel"
)

// A block is some queries of one head, with their unnormalized weights exp(score − maximum).
type block[T kernel.Float] struct {
	*Operands[T]
	set                  *kernel.Set[T]
	head, first, count   int
	columns              int                // count, padded to whole vectors
	visibleKeys          int                // the keys after these are in the future of all the queries
	weights, spare       []T                // [visibleKeys, columns]
	transposed           []T                // [width or valueWidth, columns]
	columnValues         []T                // [chunkRows, columns]: one value for each query, repeated in every row
	normalizers          []T                // [chunkRows, columns], whose first row is 1/Σ weights
	keyCache, valueCache kernel.RowCache[T] // of the head
}

// newBlock returns a block, and its memory with extraSize elements left, which the caller must release.
func newBlock[T kernel.Float](o *Operands[T], extraSize int) (block[T], *kernel.Scratch[T]) {
	scores, transposed, chunk := o.keys*blockQueries, max(o.width, o.valueWidth)*blockQueries, chunkRows*blockQueries
	m := kernel.GetScratch[T](2*scores + transposed + 2*chunk + o.keys*o.width + extraSize)
	return block[T]{
		Operands: o, set: kernel.For[T](), weights: m.Next(scores), spare: m.Next(scores),
		transposed: m.Next(transposed), columnValues: m.Next(chunk), normalizers: m.Next(chunk),
		keyCache: kernel.RowCache[T]{Buffer: m.Next(o.keys * o.width)},
	}, m
}

func (b *block[T]) asMatrix(data []T) kernel.Matrix[T] {
	return kernel.Matrix[T]{Data: data, Stride: b.columns}
}

// transposeQueries writes the block's rows of src to the columns of dst, which has rowCount rows.
func (b *block[T]) transposeQueries(dst []T, src kernel.Matrix[T], rowCount int) []T {
	if dst = dst[:rowCount*b.columns]; b.count < b.columns {
		clear(dst)
	}
	b.set.Transpose(dst, b.columns, src.Data, src.Stride, b.count, rowCount)
	return dst
}

// multiplyPairs returns byKey·byQueryᵀ/√b.width in dst, for operands whose heads have the given width.
// It sums over that width, so each key and each query has its own quantization scale.
func (b *block[T]) multiplyPairs(dst, byKey, byQuery []T, cache *kernel.RowCache[T], width int, precision kernel.Precision) []T {
	right := b.transposeQueries(b.transposed, sliceHead(&b.Sizes, byQuery, b.head, b.first, b.queries, width), width)
	b.set.Affine(right, right, T(1/math.Sqrt(float64(b.width))), 0)
	b.set.MatMulCached(kernel.GEMM[T]{
		M: b.visibleKeys, K: width, N: b.columns, C: dst, CStride: b.columns, Precision: b.effectivePrecision(precision),
		A: sliceHead(&b.Sizes, byKey, b.head, 0, b.keys, width), B: b.asMatrix(right),
	}, cache)
	return dst[:b.visibleKeys*b.columns]
}

// A keyRange is the keys from lo up to hi, and the precision of the matmuls that sum over them or over their queries.
type keyRange struct {
	lo, hi    int
	precision kernel.Precision
}

// partitionKeys returns the keys that may be quantized together, because none is masked for any of the
// block's queries, and then the other visible keys. Either range may be empty.
func (b *block[T]) partitionKeys(precision kernel.Precision) [2]keyRange {
	precision, boundary := b.effectivePrecision(precision), b.visibleKeys
	if b.Mask != nil || precision == Unquantized(precision) {
		boundary = 0
	} else if b.causal {
		boundary = min(b.first, b.keys)
	}
	return [...]keyRange{{0, boundary, precision}, {boundary, b.visibleKeys, Unquantized(precision)}}
}

// computeWeights moves to a block of a head, and computes its weights and normalizers.
func (b *block[T]) computeWeights(head, index int) {
	if head != b.head {
		b.keyCache.RowCount, b.valueCache.RowCount = 0, 0
	}
	b.head, b.first, b.visibleKeys = head, index*b.blockSize(), b.keys
	b.count = min(b.blockSize(), b.queries-b.first)
	if b.columns = (b.count + vector - 1) / vector * vector; b.causal {
		b.visibleKeys = min(b.keys, b.first+b.count)
	}
	scores := b.multiplyPairs(b.weights, b.K, b.Q, &b.keyCache, b.width, b.Precision)
	if b.Mask != nil {
		b.addMask(scores)
	}
	for key := b.first + 1; b.causal && key < b.visibleKeys; key++ {
		b.set.Fill(scores[key*b.columns:][:key-b.first], T(math.Inf(-1)))
	}
	b.exponentiate(scores)
}

// addMask adds the broadcast mask to the scores. Where the mask is −∞ so is the sum, even if the score is NaN or +∞.
func (b *block[T]) addMask(scores []T) {
	source := kernel.Matrix[T]{}
	if b.maskRows > 1 {
		source.Stride = b.maskColumns
	}
	offset, size, rest := b.first*source.Stride, b.maskRows*b.maskColumns, b.head
	for axis, n := range slices.Backward(b.scores) {
		offset, size, rest = offset+rest%n%b.mask[axis]*size, size*b.mask[axis], rest/n
	}
	source.Data = b.Mask[offset:]
	mask := b.spare[:len(scores)]
	repeatPrefix(mask, len(b.transposeQueries(mask, source, min(b.maskColumns, b.visibleKeys))))
	if b.set.Add(scores, scores, mask); !math.IsNaN(float64(b.set.Sum(scores))) {
		return
	}
	for i, value := range mask {
		if math.IsInf(float64(value), -1) {
			scores[i] = value
		}
	}
}

// exponentiate turns scores into weights, and sets the normalizers. A query whose keys are all masked gets zeros.
func (b *block[T]) exponentiate(scores []T) {
	size := chunkRows * b.columns
	maxima, sums := b.columnValues[:size], b.normalizers[:size]
	b.set.Fill(maxima, lowestFinite[T]()) // and not −∞, as ∞ − ∞ would be NaN
	for chunk := range slices.Chunk(scores, size) {
		b.set.Max(maxima[:len(chunk)], maxima, chunk)
	}
	b.reduceRows(maxima, b.set.Max)
	repeatPrefix(maxima, b.columns)
	clear(sums)
	for chunk := range slices.Chunk(scores, size) {
		b.set.AddExp(chunk, sums, maxima)
	}
	b.reduceRows(sums, b.set.Add)
	for i, sum := range sums[:b.columns] {
		if sum != 0 {
			sums[i] = 1 / sum
		}
	}
}

// reduceRows combines the rows of a chunk into its first.
func (b *block[T]) reduceRows(chunk []T, combine func(dst, a, b []T)) {
	for n := len(chunk) / 2; n >= b.columns; n /= 2 {
		combine(chunk[:n], chunk, chunk[n:])
	}
}

// repeatPrefix fills data with copies of its first prefixLength elements.
func repeatPrefix[T kernel.Float](data []T, prefixLength int) {
	for n := prefixLength; n < len(data); n *= 2 {
		copy(data[n:], data[:n])
	}
}

func lowestFinite[T kernel.Float]() T {
	lowest := -math.MaxFloat64
	if unsafe.Sizeof(T(0)) == 4 {
		lowest = -math.MaxFloat32
	}
	return T(lowest)
}

func isFinite[T kernel.Float](x T) bool { return math.Abs(float64(x)) <= math.MaxFloat64 }
