package kernel

import "github.com/flowgrad/flowgrad/internal/workerpool"

// The gradient of a weight sums over the columns of strips. A line of the images is the left operand,
// and the right one has the lines of gᵀ that it met side by side, so that even few filters fill a tile.

// cells returns the number of strips that partition the result, and of bands that partition its lines.
func (p *ConvNCHW) cells() (strips, bands int) {
	const columnsInStrip, cached, minLines, minCellCount = 128, 64 << 10, 3, 8
	strips = ceilDiv(p.columns(), columnsInStrip)
	bands = max(ceilDiv(p.Y.Out*p.Filters*columnsInStrip, cached), ceilDiv(minCellCount, strips))
	return strips, max(min(bands, p.Y.Out/minLines), 1)
}

// CellCount returns the most partial sums that WeightGradNCHW can use.
func (p *ConvNCHW) CellCount() int {
	strips, bands := p.cells()
	return strips * bands
}

// WeightGradNCHW returns the loop that fills sums with partial sums of the gradient of ConvolveNCHW's weight, given the gradient
// g of its result. Each is [Groups, X.Taps, Channels, Y.Taps, Filters] with the last tap down
// first, and depends on their number but not on the workers.
func (s *Set[T]) WeightGradNCHW(p ConvNCHW, sums, g, images []T) workerpool.Loop {
	size := p.lineRows() * p.Y.Taps * p.Filters
	parts := len(sums) / (p.Groups * size)
	if p.isDepthwise() {
		return depthwiseJob[T]{ConvNCHW: p, set: s, result: g, images: images, sums: sums}.loop(parts*p.Groups, ceilDiv(p.Images, parts))
	}
	work := 1 + float64(p.columns()*p.Y.Out)*float64(size)/float64(parts)
	return workerpool.Loop{Job: nchwWeightGradJob[T]{p, s.packerNCHW(&p), sums, g, images, parts}, IterationCount: parts * p.Groups, Grain: 1 + int(2*grainMultiplyAdds/work)}
}

// A nchwWeightGradJob computes the groups of partial sums.
type nchwWeightGradJob[T Float] struct {
	ConvNCHW
	set             packer[T]
	sums, g, images []T
	parts           int
}

func (j nchwWeightGradJob[T]) Run(lo, hi int) {
	strips, bands := j.cells()
	size := j.lineRows() * j.Y.Taps * j.Filters
	for at := lo; at < hi; at++ {
		sum, cells := j.sums[at*size:][:size], partitionRange(at/j.Groups, j.parts, strips*bands)
		clear(sum)
		for cell := cells.lo; cell < cells.hi; cell++ {
			j.addCell(sum, at%j.Groups, partitionRange(cell/bands, strips, j.columns()), partitionRange(cell%bands, bands, j.Y.Out))
		}
	}
}

// addCell adds to a group's sum what some lines of a strip of the result give it.
func (j *nchwWeightGradJob[T]) addCell(sum []T, group int, strip, lines span) {
	w, depth, down := getWorkspace[T](), strip.hi-strip.lo, &j.Y
	defer w.Release()
	words, stride, columns := j.set.words(depth), bandStride(roundUp(depth, j.set.panelWidth)), (lines.hi-lines.lo)*j.Filters
	plainSize, transposedSize := max(columns, j.lineRows())*stride, roundUp(columns, j.set.panelWidth)*words
	memory := GetScratch[T](plainSize + transposedSize + (j.lineRows()+j.X.Taps)*stride)
	defer memory.Release()
	plain, transposed, packed := memory.Next(plainSize), memory.Next(transposedSize), memory.Next(j.lineRows()*stride)

	c := newStripCopier(j.set.Set, stride, memory.Data)
	c.configureForResult(&j.ConvNCHW, group, strip)
	for y := lines.lo; y < lines.hi; y++ {
		c.take(plain[(y-lines.lo)*j.Filters*stride:], j.g, y)
	}
	j.set.packPanels(&w, transposed, Matrix[T]{plain, stride, true}, depth, columns)

	c.configureForInput(&j.ConvNCHW, group, strip)
	clear(plain[:j.lineRows()*stride])
	for line := max(down.input(lines.lo, 0), 0); line <= min(down.input(lines.hi-1, down.Taps-1), down.In-1); line++ {
		a := band[T]{stride: stride, bottom: j.lineRows()}
		var tapCount int // the taps that one product takes
		for i := down.Taps - 1; i >= 0; i -= tapCount {
			reach := line + down.Padding - i*down.Dilation
			y := reach / down.Stride
			if tapCount = 1; reach%down.Stride != 0 || y < lines.lo || y >= lines.hi {
				continue
			}
			if down.Stride == down.Dilation { // then the next line of g met the tap above
				tapCount = min(i+1, lines.hi-y)
			}
			if a.data == nil {
				c.take(plain, j.images, line)
				w.prefetch = c.newPrefetcher(j.images, line+2, 1)
				if a.data = plain; j.set.precision != F32 {
					j.set.packRows(&w, packed, stride, Matrix[T]{Data: plain, Stride: stride}, j.lineRows(), depth)
					a.data = packed
				}
			}
			first := (y - lines.lo) * j.Filters
			j.addColumns(&w, sum[(down.Taps-1-i)*j.Filters:], a, transposed, depth, span{first, first + tapCount*j.Filters})
		}
	}
}

// addColumns adds to sum a band times some columns of the panels, which need not begin one.
func (j *nchwWeightGradJob[T]) addColumns(w *workspace[T], sum []T, a band[T], panels []T, depth int, columns span) {
	words, width := j.set.words(depth), j.set.panelWidth
	p := gemmJob[T]{set: j.set, CStride: j.Y.Taps * j.Filters, Accumulate: true}
	for first := columns.lo; first < columns.hi; first += width {
		n, skip := min(width, columns.hi-first), first%width
		panel := panels[(first-skip)*words+skip:]
		if skip+roundUp(n, j.set.lanes) > width {
			near := min(n, width-skip)
			j.set.copyBlock(w.panels, width, panel, width, words, near)
			j.set.copyBlock(w.panels[near:], width, panel[words*width-skip:], width, words, n-near)
			panel = w.panels
		}
		b := j.set.run(panel, 0, 1, j.set.steps(depth), n)
		p.C = sum[first-columns.lo:]
		p.multiplyBlock(w, a, &b)
	}
}
