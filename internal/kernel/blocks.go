package kernel

// The loops around the micro-kernel are arranged by cache level: a tile of C stays in registers, a
// packed block of B in or near L1, and a band of A's rows in L2.
const (
	maxDepthBytes   = 2048       // of one row of a band
	blockBytes      = 68 << 10   // of a packed block of B: 64 KB, and the scales of integers
	bandBytes       = 1088 << 10 // of a band of A, which holds a little over 512 rows of the greatest depth
	smallBytes      = 32 << 10   // a B of this size is in L1 without packing
	narrowBandBytes = 16 << 10   // of the rows of A and C in a band, if one block holds all of B
	streamDepth     = 64         // rows of an unpacked B that are read side by side
)

// blockDepth cuts K into even blocks. It fixes the order of additions, so it depends on K alone.
func (s packer[T]) blockDepth(k int) int {
	unit := 32
	if s.integers != nil && s.integers.group < maxGroup {
		unit = s.integers.group
	}
	return evenBlockSize(k, maxDepthBytes/sizeOf[T](), unit)
}

// evenBlockSize returns the size, a multiple of unit, that cuts n into the fewest parts of about limit at most.
func evenBlockSize(n, limit, unit int) int {
	return roundUp(ceilDiv(n, ceilDiv(n, max(limit/unit, 1)*unit)), unit)
}

// A band is part of A as the tiles read it.
type band[T Float] struct {
	data        []T
	stride      int
	top, bottom int  // its rows
	transposed  bool // the rows are the columns of panels, which are stride apart
	gap         int  // between runs
}

// A block is part of B as the tiles read it.
type block[T Float] struct {
	data               []T
	rowStride          int // for integers, the steps in a group
	panelStride        int
	top, steps         int // its first row, and its depth in steps of a tile
	left, right        int // its columns
	extraRunCount, gap int // the runs of that depth after the first, and the elements between them
}

// An algorithm is how a GEMM reads B.
type algorithm int

const (
	packedB     algorithm = iota
	cachedB               // in place, as it fits in L1
	streamedB             // in place, as each element is used once
	dotProducts           // with no micro-kernel
)

// selectAlgorithm fixes the order of additions, so it depends on the whole GEMM and not on its partition.
func (p *gemmJob[T]) selectAlgorithm() algorithm {
	switch {
	case p.Packed != nil || p.set.precision != F32:
	case !p.A.Transposed && !p.activatesInput() && (p.B.Transposed && (p.M <= 2 || p.N == 1) || p.N == 1 && p.B.Stride == 1):
		return dotProducts
	case p.B.Transposed:
	case p.K*p.B.Stride*sizeOf[T]() <= smallBytes:
		return cachedB
	case p.M <= tileRows:
		return streamedB
	}
	return packedB
}

// multiplyRectangle computes one rectangle of C.
func (p *gemmJob[T]) multiplyRectangle(w *workspace[T], top, bottom, left, right int) {
	step, algorithm := p.set.blockDepth(p.K), p.selectAlgorithm()
	switch algorithm {
	case streamedB:
		step = streamDepth
	case dotProducts:
		step = p.K
	}
	// Tiles read whole vectors, so columns past the last whole one must be packed with padding.
	packFrom := left
	if algorithm != packedB {
		packFrom += (right - left) / p.set.lanes * p.set.lanes
	}
	height, isNarrow := p.selectBandHeight(w, bottom-top, right-left, step)
	for k := 0; k < p.K; k += step {
		depth := min(step, p.K-k)
		for i := top; i < bottom; i += height {
			end := min(i+height, bottom)
			if k == 0 && p.Residual != nil {
				bias := p.Bias[min(left, len(p.Bias)):min(right, len(p.Bias))]
				p.forEachOutputRange(i, end, left, right, func(lo, hi int) { p.copyResidual(p.set.Set, p.C, lo, hi, bias) })
			}
			if algorithm == dotProducts {
				p.dotProducts(i, end, left, right)
			} else {
				a := p.band(w, i, end, k, depth)
				if packFrom > left {
					p.multiplyBlock(w, a, &block[T]{data: p.B.from(k, left).Data, rowStride: p.B.Stride, panelStride: p.set.panelWidth,
						top: k, steps: depth, left: left, right: packFrom})
				}
				if packFrom < right {
					p.multiplyBand(w, a, k, depth, packFrom, right, isNarrow && i > top)
				}
			}
			if k+depth == p.K && p.Preactivation != nil {
				p.forEachOutputRange(i, end, left, right, func(lo, hi int) { p.multiplyBySlope(p.set.Set, p.Precision, p.C, lo, hi) })
			}
		}
	}
}

// selectBandHeight returns the number of rows in a band of a rectangle of C. If the GEMM is narrow, so that one block
// holds B, then that is packed once, and a band is small enough to stay in the L1 cache from its packing to its epilogue.
func (p *gemmJob[T]) selectBandHeight(w *workspace[T], rows, columns, depth int) (height int, isNarrow bool) {
	words, unit := p.set.words(depth), tileRows
	if p.A.Transposed {
		unit = p.set.panelWidth
	}
	if rows <= unit {
		return rows, false
	}
	limit := len(w.band) / bandStride(words)
	if isNarrow = p.K <= depth && roundUp(columns, p.set.panelWidth)*words*sizeOf[T]() <= smallBytes; isNarrow {
		limit = max(narrowBandBytes/sizeOf[T]()/(p.K+columns), 4*tileRows)
	}
	return evenBlockSize(rows, limit, unit), isNarrow
}

// forEachOutputRange visits the contiguous ranges of a rectangle of C.
func (p *gemmJob[T]) forEachOutputRange(top, bottom, left, right int, visit func(lo, hi int)) {
	if right-left == p.CStride {
		visit(top*p.CStride, bottom*p.CStride)
		return
	}
	for i := top; i < bottom; i++ {
		visit(i*p.CStride+left, i*p.CStride+right)
	}
}

// bandStride is an odd number of cache lines, which spreads a band's rows over the cache's sets.
func bandStride(words int) int { return roundUp(words, 32) + 16 }

// band returns rows of A from column k on: in place if the tiles can read them there.
func (p *gemmJob[T]) band(w *workspace[T], top, bottom, k, depth int) band[T] {
	a, rows, words := p.A.from(top, k), bottom-top, p.set.words(depth)
	packed := band[T]{data: w.band, stride: bandStride(words), top: top, bottom: bottom}
	switch {
	case a.Transposed:
		p.set.packColumns(w, w.band, Matrix[T]{Data: a.Data, Stride: a.Stride}, depth, rows)
		packed.stride, packed.transposed = words*p.set.panelWidth, true
	case p.activatesInput():
		p.set.packActivatedRows(w, w.band, packed.stride, a, rows, depth, p.Activation, p.Precision)
	case p.set.precision == F32:
		packed.data, packed.stride = a.Data, a.Stride
	default:
		p.set.packRows(w, w.band, packed.stride, a, rows, depth)
	}
	return packed
}

// multiplyBand applies a band to packed blocks of B. While the tiles work on one block, they
// prefetch what the next will be made from, so the time to fetch B hides behind the arithmetic.
// If isPacked is set, B is one block, which the last call has left in the workspace.
func (p *gemmJob[T]) multiplyBand(w *workspace[T], a band[T], k, depth, left, right int, isPacked bool) {
	width, steps, words := p.set.panelWidth, p.set.steps(depth), p.set.words(depth)
	span := evenBlockSize(right-left, blockBytes/sizeOf[T]()/words, width)
	for j := left; j < right; j += span {
		b := block[T]{data: w.panels, rowStride: width, panelStride: width * words, top: k, steps: steps, left: j, right: min(j+span, right)}
		if k := p.set.integers; k != nil {
			b.rowStride = k.group / k.perWord
		}
		if p.Packed != nil {
			b.data = p.Packed.block(k, depth, j)
		} else if !isPacked {
			p.set.packPanels(w, b.data, p.B.from(k, j), depth, b.right-j)
		}
		prefetches := ceilDiv(a.bottom-a.top, tileRows) * ceilDiv(b.right-j, width) * (steps / stepsPerPrefetch)
		if w.prefetch = (prefetcher[T]{}); b.right < right {
			w.prefetch = p.source(k, depth, b.right, min(span, right-b.right), prefetches)
		} else if k+depth < p.K {
			w.prefetch = p.source(k+depth, min(depth, p.K-k-depth), left, min(span, right-left), prefetches)
		}
		p.multiplyBlock(w, a, &b)
	}
}

// source returns the memory that a block of B is read from, to be covered by so many prefetches.
func (p *gemmJob[T]) source(k, depth, j, columns, prefetches int) prefetcher[T] {
	width, rows := p.set.panelWidth, depth
	if p.Packed != nil {
		return newContiguousPrefetcher(p.Packed.block(k, depth, j)[:p.set.words(depth)*roundUp(columns, width)], width, prefetches)
	}
	b := p.B.from(k, j)
	if b.Transposed {
		rows, columns = columns, rows
	}
	if columns == b.Stride {
		return newContiguousPrefetcher(b.Data[:rows*columns], width, prefetches)
	}
	return prefetcher[T]{data: b.Data, stride: b.Stride, rows: rows, columns: columns}
}

// tileHeight returns how many of the remaining rows the next tiles take.
func tileHeight(rest int) int {
	if rest > tileRows && rest < 2*tileRows {
		return (rest + 1) / 2 // a tile of few rows has too few sums to keep the FMA units busy
	}
	return min(rest, tileRows)
}

// multiplyBlock applies a band to one block, a row of tiles at a time.
func (p *gemmJob[T]) multiplyBlock(w *workspace[T], a band[T], b *block[T]) {
	width, lanes, zeros, tiles := p.set.panelWidth, p.set.lanes, &w.zeros[0], p.set.selectTiles()
	panelCount, tailColumns := (b.right-b.left)/width, (b.right-b.left)%width
	widest, tailIndex, isTailRagged := width/lanes-1, (tailColumns-1)/lanes, tailColumns%lanes != 0
	panelsPerCall := maxPanelCount
	if w.prefetch.columns > width { // it moves to its next panel only between calls
		panelsPerCall = 1
	}
	// The addend of column j of row i is at addends[i*addendStride+j*addendStep].
	addends, addendStride, addendStep := zeros, 0, 0
	if b.top > 0 || p.accumulates() {
		addends, addendStride, addendStep = &p.C[0], p.CStride, 1
	} else if p.Bias != nil {
		addends, addendStep = &p.Bias[0], 1
	}
	aStride, aStep, segmentRows := a.stride, 1, a.bottom-a.top
	if a.transposed {
		aStride, aStep, segmentRows = 1, width, width
	}
	for top, segment := a.top, 0; top < a.bottom; top, segment = top+segmentRows, segment+a.stride {
		for i, bottom := top, min(top+segmentRows, a.bottom); i < bottom; i += tileHeight(bottom - i) {
			rows, left := tileHeight(bottom-i), &a.data[segment+(i-top)*aStride]
			for panel := 0; panel < panelCount; panel += panelsPerCall {
				count, j := min(panelsPerCall, panelCount-panel), b.left+panel*width
				ahead, aheadStride := w.prefetch.next(count*b.steps, width, zeros)
				tiles[rows-1][widest](count, 1+b.extraRunCount, b.steps, left, aStride, aStep, a.gap, &b.data[panel*b.panelStride], b.rowStride, b.gap, b.panelStride,
					&p.C[i*p.CStride+j], p.CStride, advance(addends, i*addendStride+j*addendStep), addendStride, ahead, aheadStride)
			}
			if tailColumns == 0 {
				continue
			}
			j, tile, right := b.right-tailColumns, tiles[rows-1][tailIndex], &b.data[panelCount*b.panelStride]
			out, addend := p.C[i*p.CStride+j:], advance(addends, i*addendStride+j*addendStep)
			ahead, aheadStride := w.prefetch.next(b.steps, width, zeros)
			if !isTailRagged {
				tile(1, 1+b.extraRunCount, b.steps, left, aStride, aStep, a.gap, right, b.rowStride, b.gap, 0, &out[0], p.CStride, addend, addendStride, ahead, aheadStride)
				continue
			}
			// Whole vectors would overrun C.
			tile(1, 1+b.extraRunCount, b.steps, left, aStride, aStep, a.gap, right, b.rowStride, b.gap, 0, &w.tile[0], maxPanelWidth, zeros, 0, ahead, aheadStride)
			for r := range rows {
				p.set.Add(out[r*p.CStride:][:tailColumns], w.tile[r*maxPanelWidth:], row(addend, addendStride, r, tailColumns))
			}
		}
	}
}
