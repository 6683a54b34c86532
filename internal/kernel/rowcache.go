package kernel

// A RowCache holds the quantized rows of a left operand that several GEMMs share.
type RowCache[T Float] struct {
	Buffer   []T // at least as long as the operand
	RowCount int // the rows that Buffer holds; set it to 0 when the operand or the precision changes
}

// MatMulCached is MatMul for an A that is not transposed. It quantizes only the rows of A that are not
// in the cache, and gives the same bits.
func (s *Set[T]) MatMulCached(p GEMM[T], cache *RowCache[T]) {
	job := gemmJob[T]{set: s.packerFor(p.Precision, p.K, p.N), GEMM: p}
	if job.set.integers == nil || p.K > job.set.blockDepth(p.K) {
		s.MatMul(p)
		return
	}
	w, stride := getWorkspace[T](), job.set.words(p.K)
	defer w.Release()
	if first := cache.RowCount; first < p.M {
		job.set.packRows(&w, cache.Buffer[first*stride:], stride, p.A.from(first, 0), p.M-first, p.K)
		cache.RowCount = p.M
	}
	job.multiplyBand(&w, band[T]{data: cache.Buffer, stride: stride, bottom: p.M}, 0, p.K, 0, p.N, false)
}
