package kernel

// An endsFunc copies two vectors of each row: the first, and the one that starts at element last.
// They may overlap, so a row of one to two vectors needs no loop and no mask.
type endsFunc[T Float] func(dst *T, dstStride int, src *T, srcStride, rows, last int)

// A Lattice is a block of memory whose rows are a stride apart, and their elements a step.
type Lattice[T Float] struct {
	Data         []T
	Stride, Step int
}

// copyBlock copies a rows×columns block whose rows are contiguous.
func (s *Set[T]) copyBlock(dst []T, dstStride int, src []T, srcStride, rows, columns int) {
	s.CopyLattice(&Lattice[T]{dst, dstStride, 1}, &Lattice[T]{src, srcStride, 1}, rows, columns)
}

// CopyBlock is copyBlock for a block that is not empty, and has few rows.
func (s *Set[T]) CopyBlock(dst []T, dstStride int, src []T, srcStride, rows, columns int) {
	_, _ = dst[(rows-1)*dstStride+columns-1], src[(rows-1)*srcStride+columns-1]
	for i, copyEnds := range &s.copyEnds {
		if lanes := 16 / sizeOf[T]() << i; lanes <= columns && columns <= 2*lanes && copyEnds != nil {
			copyEnds(&dst[0], dstStride, &src[0], srcStride, rows, columns-lanes)
			return
		}
	}
	for i := range rows {
		copy(dst[i*dstStride:][:columns], src[i*srcStride:])
	}
}

// CopyLattice copies a rows×columns block, down a few columns at a time. The last few overlap those before.
func (s *Set[T]) CopyLattice(dst, src *Lattice[T], rows, columns int) {
	if rows == 0 || columns == 0 {
		return
	}
	_, _ = dst.Data[(rows-1)*dst.Stride+(columns-1)*dst.Step], src.Data[(rows-1)*src.Stride+(columns-1)*src.Step]
	for i := len(s.copyEnds) - 1; i >= 0 && dst.Step == 1 && src.Step == 1; i-- {
		if lanes := 16 / sizeOf[T]() << i; lanes <= columns && s.copyEnds[i] != nil {
			for j := 0; j < columns; j += 2 * lanes {
				first := min(j, columns-lanes)
				s.copyEnds[i](&dst.Data[first], dst.Stride, &src.Data[first], src.Stride, rows, min(columns-lanes-first, lanes))
			}
			return
		}
	}
	// The vectors also read the element after each row's last, so there must be one.
	halves := dst.Step == 1 && src.Step == 2 && (rows-1)*src.Stride+2*columns <= len(src.Data)
	for i := len(s.copyEvens) - 1; i >= 0 && halves; i-- {
		if lanes := 16 / sizeOf[T]() << i; lanes <= columns && s.copyEvens[i] != nil {
			for j := 0; j < columns; j += lanes {
				first := min(j, columns-lanes)
				s.copyEvens[i](&dst.Data[first], dst.Stride, &src.Data[2*first], src.Stride, rows)
			}
			return
		}
	}
	if columns >= 4 && s.copyFour != nil {
		for j := 0; j < columns; j += 4 {
			first := min(j, columns-4)
			s.copyFour(&dst.Data[first*dst.Step], dst.Stride, &src.Data[first*src.Step], src.Stride, rows, dst.Step, src.Step)
		}
		return
	}
	for j := range columns {
		to, from, toStride, fromStride := dst.Data[j*dst.Step:], src.Data[j*src.Step:], dst.Stride, src.Stride
		for i := range rows {
			to[i*toStride] = from[i*fromStride]
		}
	}
}

// Interleave fills the rows of dst with an element of each of some rows×columns blocks in turn. The
// first block starts src, and the others follow so many elements apart.
func (s *Set[T]) Interleave(dst []T, dstStride int, src []T, srcStride, rows, columns, blocks, apart int) {
	lanes := 16 / sizeOf[T]()
	if blocks != 2 || columns < lanes || rows == 0 || s.zip == nil {
		for i := range blocks {
			s.CopyLattice(&Lattice[T]{dst[i:], dstStride, blocks}, &Lattice[T]{src[i*apart:], srcStride, 1}, rows, columns)
		}
		return
	}
	_, _ = dst[(rows-1)*dstStride+2*columns-1], src[(rows-1)*srcStride+apart+columns-1]
	for j := 0; j < columns; j += lanes {
		first := min(j, columns-lanes)
		s.zip(&dst[2*first], dstStride, &src[first], srcStride, rows, apart)
	}
}

// Reverse copies the first len(dst) elements of src to dst, which is apart from it, in reverse order.
func (s *Set[T]) Reverse(dst, src []T) {
	src, done := src[:len(dst)], 0
	if lanes := s.reverseLanes; s.reverseVectors != nil && len(dst) >= lanes {
		s.reverseVectors(&dst[0], lanes, &src[len(src)-lanes], -lanes, len(dst)/lanes)
		done = len(dst) / lanes * lanes
	}
	for i := done; i < len(dst); i++ {
		dst[i] = src[len(src)-1-i]
	}
}
