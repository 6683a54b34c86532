package kernel

import "github.com/flowgrad/flowgrad/internal/workerpool"

// A Matrix is a view of row-major memory, or of its transpose.
type Matrix[T Float] struct {
	Data       []T
	Stride     int // between rows in memory
	Transposed bool
}

// from returns the view whose first element is (i, j).
func (m Matrix[T]) from(i, j int) Matrix[T] {
	if m.Transposed {
		i, j = j, i
	}
	m.Data = m.Data[i*m.Stride+j:]
	return m
}

// Transpose writes the transpose of a rows×columns block of src to dst.
func (s *Set[T]) Transpose(dst []T, dstStride int, src []T, srcStride, rows, columns int) {
	wholeRows, wholeColumns := rows-rows%s.stripRows, columns-columns%(16/sizeOf[T]())
	if wholeColumns == 0 {
		wholeRows = 0
	}
	for i := 0; i < wholeRows; i += s.stripRows {
		s.transposeStrip(&dst[i], dstStride, &src[i*srcStride], srcStride, wholeColumns)
	}
	first := 0
	if wholeColumns == columns {
		first = wholeRows
	}
	for i := first; i < rows; i++ {
		j := 0
		if i < wholeRows {
			j = wholeColumns
		}
		for ; j < columns; j++ {
			dst[j*dstStride+i] = src[i*srcStride+j]
		}
	}
}

// A packer copies operands into the layout, and the number format, that the tiles read.
type packer[T Float] struct {
	*Set[T]
	precision     Precision
	integers      *integerKernels[T] // nil unless the precision is I16 or I8
	roundsInPlace bool
}

// packerFor returns the packer for a depth×columns B. A thin GEMM would take longer to round to
// integers than it could gain by them, and so stays in float32.
func (s *Set[T]) packerFor(precision Precision, depth, columns int) packer[T] {
	const minQuantizedSize = 32
	if precision >= I16 && min(depth, columns) < minQuantizedSize {
		precision = F32
	}
	return s.packer(precision)
}

func (s *Set[T]) packer(precision Precision) packer[T] {
	p := packer[T]{Set: s, precision: s.resolve(precision), roundsInPlace: precision == I8InPlace}
	switch p.precision {
	case I16:
		p.integers = &s.int16
	case I8:
		p.integers = &s.int8
	}
	return p
}

// steps returns how many steps a tile takes to cover a depth.
func (s packer[T]) steps(depth int) int {
	switch {
	case s.integers != nil:
		return ceilDiv(depth, s.integers.perWord)
	case s.paired():
		return ceilDiv(depth, 2)
	}
	return depth
}

// words returns the packed length of a row of A or a column of B.
func (s packer[T]) words(depth int) int {
	if s.integers != nil {
		return s.steps(depth) + groupMetadataWords*ceilDiv(depth, s.integers.group)
	}
	return s.steps(depth)
}

func (s packer[T]) selectTiles() *[tileRows][maxVectors]tileFunc[T] {
	switch {
	case s.integers != nil:
		return &s.integers.tiles
	case s.paired():
		return &s.pairs.tiles
	}
	return &s.tiles
}

// packRows copies a rows×depth block of a, which is not transposed.
func (s packer[T]) packRows(w *workspace[T], dst []T, stride int, a Matrix[T], rows, depth int) {
	switch {
	case s.integers != nil:
		s.quantizeRows(w, dst, stride, a, rows, depth)
	case s.paired():
		s.pairs.pairRows(&dst[0], stride, &a.Data[0], a.Stride, rows, depth)
	default: // nothing but bfloat16 is worth a copy
		for i := range rows {
			s.RoundBF16(dst[i*stride:][:depth], a.Data[i*a.Stride:])
		}
	}
}

// packColumns is packPanels for the transpose of a left operand, which a transposed band reads.
func (s packer[T]) packColumns(w *workspace[T], dst []T, a Matrix[T], depth, columns int) {
	if s.integers != nil {
		s.quantizePanels(w, dst, a, depth, columns, s.integers.left)
	} else {
		s.packPanels(w, dst, a, depth, columns)
	}
}

// packPanels copies a depth×columns block of b into panels: the first panelWidth columns of every
// row, then the next panelWidth, and so on, padded with zeros. A tile then reads b in one sweep.
func (s packer[T]) packPanels(w *workspace[T], dst []T, b Matrix[T], depth, columns int) {
	if s.integers != nil {
		s.quantizePanels(w, dst, b, depth, columns, s.integers.right)
		if s.roundsInPlace {
			s.dequantizePanels(b, dst, depth, columns)
		}
		return
	}
	if s.paired() {
		s.pairPanels(w, dst, b, depth, columns)
		return
	}
	s.copyPanels(dst, b, depth, columns)
	if s.precision == BF16 {
		s.RoundBF16(dst[:depth*roundUp(columns, s.panelWidth)], dst)
	}
}

func (s *Set[T]) copyPanels(dst []T, b Matrix[T], depth, columns int) {
	width := s.panelWidth
	whole := columns - columns%width
	clear(dst[whole*depth : roundUp(columns, width)*depth])
	if b.Transposed {
		for j := 0; j < columns; j += width {
			s.Transpose(dst[j*depth:], width, b.Data[j*b.Stride:], b.Stride, min(width, columns-j), depth)
		}
		return
	}
	const batchCount = 8 // rows read side by side, few enough for the prefetcher to follow
	for p := 0; p < depth; p += batchCount {
		for j := 0; j < whole; j += width {
			s.copyPanel(&dst[j*depth+p*width], &b.Data[p*b.Stride+j], b.Stride, min(batchCount, depth-p))
		}
	}
	for p := 0; p < depth && whole < columns; p++ {
		copy(dst[whole*depth+p*width:], b.Data[p*b.Stride+whole:p*b.Stride+columns])
	}
}

// Packed is the right operand of a GEMM in panels, for use in many GEMMs.
type Packed[T Float] struct {
	set        packer[T]
	panels     []T // for each block of depth, every panel
	blockDepth int
	columns    int // with padding
}

// Pack lays out the depth×columns matrix b, for products at the given precision.
func (s *Set[T]) Pack(b Matrix[T], depth, columns int, precision Precision) *Packed[T] {
	job := s.NewPackJob(b, depth, columns, precision, Aligned[T])
	if job.panels != nil {
		workerpool.Split(job.PanelCount(), 1+4096/depth, job)
	}
	return job.Packed
}

// A PackJob fills the panels of a Packed, one panel per iteration.
type PackJob[T Float] struct {
	*Packed[T]
	b            Matrix[T]
	depth, width int
}

// NewPackJob returns the job that Pack runs, with the panels in memory from allocate.
func (s *Set[T]) NewPackJob(b Matrix[T], depth, columns int, precision Precision, allocate func(size int) []T) PackJob[T] {
	p := &Packed[T]{set: s.packerFor(precision, depth, columns), columns: roundUp(columns, s.panelWidth)}
	if depth > 0 && columns > 0 {
		p.blockDepth = p.set.blockDepth(depth)
		p.panels = allocate((depth/p.blockDepth*p.set.words(p.blockDepth) + p.set.words(depth%p.blockDepth)) * p.columns)
	}
	return PackJob[T]{p, b, depth, columns}
}

// PackedSize returns the length of the panels that Pack allocates.
func (s *Set[T]) PackedSize(depth, columns int, precision Precision) (size int) {
	s.NewPackJob(Matrix[T]{}, depth, columns, precision, func(n int) []T { size = n; return nil })
	return size
}

// PanelCount returns the number of iterations.
func (j PackJob[T]) PanelCount() int { return j.columns / j.set.panelWidth }

// Run packs panels [lo, hi).
func (j PackJob[T]) Run(lo, hi int) {
	w := getWorkspace[T]()
	defer w.Release()
	lo, hi = lo*j.set.panelWidth, min(hi*j.set.panelWidth, j.width)
	for k := 0; k < j.depth; k += j.blockDepth {
		depth := min(j.blockDepth, j.depth-k)
		j.set.packPanels(&w, j.block(k, depth, lo), j.b.from(k, lo), depth, hi-lo)
	}
}

// block returns the panels from column j on of the block of the given depth that starts at row k.
func (p *Packed[T]) block(k, depth, j int) []T {
	return p.panels[k/p.blockDepth*p.set.words(p.blockDepth)*p.columns+j*p.set.words(depth):]
}

func ceilDiv(n, by int) int { return (n + by - 1) / by }
func roundUp(n, to int) int { return ceilDiv(n, to) * to }
