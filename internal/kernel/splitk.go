package kernel

import "github.com/flowgrad/flowgrad/internal/workerpool"

// The gradient of a narrow layer's weight is a small C with a great depth. Workers that partitioned its
// rows would each pack the whole of B, so they partition K instead (split-K). A tile starts every block
// from zero, so adding the blocks in order gives the same bits as one worker does.

// prefersSplitK reports whether the blocks divide evenly, and their products are small enough to add up cheaply.
func (p *gemmJob[T]) prefersSplitK() bool {
	workers := p.rowParts * p.columnParts
	if workers == 1 || !p.A.Transposed || p.M <= tileRows || p.set.integers != nil || p.Packed != nil || p.Bias != nil || p.Accumulate {
		return false
	}
	depth := p.set.blockDepth(p.K)
	return p.K > depth && ceilDiv(p.K, depth)%workers == 0 && max(p.M, p.N) <= maxDepthBytes/sizeOf[T]()
}

func (p *gemmJob[T]) runSplitK() {
	depth, size := p.set.blockDepth(p.K), p.M*p.N
	blocks := ceilDiv(p.K, depth)
	sums := GetScratch[T](blocks * size)
	defer sums.Release()
	workerpool.Each(blocks, splitKJob[T]{*p, sums.Data, depth})
	workerpool.Split(p.M, 1+grainMultiplyAdds/8/p.N/blocks, splitKReduceJob[T]{*p, sums.Data, depth})
}

// A splitKJob computes the product of each block of depth.
type splitKJob[T Float] struct {
	whole gemmJob[T]
	sums  []T
	depth int
}

func (j splitKJob[T]) Run(lo, hi int) {
	w := getWorkspace[T]()
	defer w.Release()
	for i := lo; i < hi; i++ {
		p, k := j.whole, i*j.depth
		p.A, p.B, p.K, p.C, p.CStride = p.A.from(0, k), p.B.from(k, 0), min(j.depth, p.K-k), j.sums[i*p.M*p.N:], p.N
		p.multiplyRectangle(&w, 0, p.M, 0, p.N)
	}
}

// A splitKReduceJob adds those products up, a row at a time.
type splitKReduceJob[T Float] splitKJob[T]

func (j splitKReduceJob[T]) Run(lo, hi int) {
	p := &j.whole
	for i := lo; i < hi; i++ {
		dst, sum := p.C[i*p.CStride:][:p.N], j.sums[i*p.N:]
		for at := (p.M + i) * p.N; at < len(j.sums); at, sum = at+p.M*p.N, dst {
			p.set.Add(dst, sum, j.sums[at:])
		}
	}
}
