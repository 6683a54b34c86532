package kernel

import "github.com/flowgrad/flowgrad/internal/workerpool"

// A GEMM describes C = A·B + Bias, where A is M×K and B is K×N.
type GEMM[T Float] struct {
	M, K, N    int
	A, B       Matrix[T]
	Packed     *Packed[T] // B already packed, at this precision, or nil
	C          []T        // row-major, apart from A and B
	CStride    int
	Bias       []T       // added to every row, or nil
	Accumulate bool      // add to C, in place of a bias
	Precision  Precision // what float32 operands are rounded to
	Fusion[T]            // needs an A that is not transposed, and no Accumulate
}

// accumulates reports whether the tiles add to C from the start.
func (p *GEMM[T]) accumulates() bool { return p.Accumulate || p.Residual != nil }

// grainMultiplyAdds is the number of multiply-adds that is worth another worker.
const grainMultiplyAdds = 1 << 16

// MatMul computes p on the worker pool. The result is the same for any number of workers.
func (s *Set[T]) MatMul(p GEMM[T]) {
	if p.M == 0 || p.N == 0 {
		return
	}
	if p.K == 0 {
		for i := 0; i < p.M && !p.Accumulate; i++ {
			out := p.C[i*p.CStride:][:p.N]
			if clear(out[copy(out, p.Bias):]); p.Residual != nil {
				s.Add(out, out, p.Residual[i*p.CStride:])
			}
		}
		return
	}
	job := gemmJob[T]{set: s.selectPacker(&p), GEMM: p, rowParts: 1, columnParts: 1}
	// A GEMM with few rows takes as long to read B as one with tileRows.
	if work := float64(max(p.M, tileRows/2)) * float64(p.K) * float64(p.N); work >= 2*grainMultiplyAdds {
		job.partition(int(min(float64(workerpool.Workers()), work/grainMultiplyAdds)))
	}
	if job.prefersSplitK() {
		job.runSplitK()
		return
	}
	workerpool.Each(job.rowParts*job.columnParts, job)
}

func (s *Set[T]) selectPacker(p *GEMM[T]) packer[T] {
	if p.Packed != nil {
		return p.Packed.set // whose layout it has
	}
	return s.packerFor(p.Precision, p.K, p.N)
}

// A Plan is a non-empty GEMM that the caller partitions. Any partition gives the bits of MatMul.
type Plan[T Float] struct{ gemmJob[T] }

// Plan returns the plan of p, whose M, K and N are positive.
func (s *Set[T]) Plan(p GEMM[T]) *Plan[T] {
	return &Plan[T]{gemmJob[T]{set: s.selectPacker(&p), GEMM: p}}
}

// PacksB reports whether each partition would pack B, unless Packed is set.
func (p *Plan[T]) PacksB() bool { return p.Packed == nil && p.selectAlgorithm() == packedB }

// RunRows computes rows [lo, hi) of C.
func (p *Plan[T]) RunRows(lo, hi int) { p.runRectangle(lo, hi, 0, p.N) }

// StripCount returns the number of strips, each a panel wide, along the longer side of C.
func (p *Plan[T]) StripCount() int { return ceilDiv(max(p.M, p.N), p.set.panelWidth) }

// RunStrips computes strips [lo, hi) of C. Each call packs all of the smaller operand.
func (p *Plan[T]) RunStrips(lo, hi int) {
	if lo, hi = lo*p.set.panelWidth, hi*p.set.panelWidth; p.M > p.N {
		p.runRectangle(lo, min(hi, p.M), 0, p.N)
	} else {
		p.runRectangle(0, p.M, lo, min(hi, p.N))
	}
}

func (p *Plan[T]) runRectangle(top, bottom, left, right int) {
	w := getWorkspace[T]()
	defer w.Release()
	p.multiplyRectangle(&w, top, bottom, left, right)
}

// A gemmJob is a GEMM whose C is cut into a grid of independent parts.
type gemmJob[T Float] struct {
	GEMM[T]
	set                   packer[T]
	rowParts, columnParts int
}

// partition picks the grid whose largest part is quickest, counting the copies that each part makes.
func (p *gemmJob[T]) partition(workers int) {
	// The time to fetch or pack an element, in multiply-adds. Other operations give each worker its
	// own rows, so a row of A that is not the worker's own comes from another core's cache.
	costA, costB := 50, 12
	if p.A.Transposed {
		costA = 12
	}
	if p.Packed != nil {
		costB = 6
	}
	panels, best := ceilDiv(p.N, p.set.panelWidth), 0.0
	for down := 1; down <= min(workers, ceilDiv(p.M, tileRows)); down++ {
		across := min(workers/down, panels)
		rows, columns := float64(ceilDiv(p.M, down)), float64(ceilDiv(panels, across)*p.set.panelWidth)
		if cost := rows*columns + float64(costA)*rows + float64(costB)*columns; down == 1 || cost < best {
			p.rowParts, p.columnParts, best = down, across, cost
		}
	}
}

// Run computes parts of the grid.
func (p gemmJob[T]) Run(lo, hi int) {
	w := getWorkspace[T]()
	defer w.Release()
	width := p.set.panelWidth
	for part := lo; part < hi; part++ {
		down, across := part/p.columnParts, part%p.columnParts
		top, bottom := down*p.M/p.rowParts, (down+1)*p.M/p.rowParts
		panels := ceilDiv(p.N, width)
		left, right := across*panels/p.columnParts*width, min((across+1)*panels/p.columnParts*width, p.N)
		p.multiplyRectangle(&w, top, bottom, left, right)
	}
}

// dotProducts serves thin GEMMs in which both A's rows and B's columns are contiguous.
func (p *gemmJob[T]) dotProducts(top, bottom, left, right int) {
	for j := left; j < right; j++ {
		column := p.B.from(0, j).Data[:p.K]
		for i := top; i < bottom; i++ {
			sum, c := p.set.Dot(column, p.A.Data[i*p.A.Stride:][:p.K]), &p.C[i*p.CStride+j]
			if p.accumulates() {
				sum += *c
			} else if p.Bias != nil {
				sum += p.Bias[j]
			}
			*c = sum
		}
	}
}
