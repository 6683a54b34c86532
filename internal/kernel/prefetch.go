package kernel

// A prefetcher is a matrix in memory that tiles prefetch, down one panel after another.
type prefetcher[T Float] struct {
	data                  []T
	stride, rows, columns int
	row, column           int // where the next tile goes on
}

// newContiguousPrefetcher returns a prefetcher of one panel. Its rows overlap, so that the traffic is spread over
// nearly all the prefetches and does not come in a burst that the tiles would wait behind.
func newContiguousPrefetcher[T Float](data []T, width, prefetches int) prefetcher[T] {
	stride := min(ceilDiv(len(data), 1+prefetches*7/8), width)
	return prefetcher[T]{data: data, stride: stride, rows: len(data) / stride, columns: width}
}

// next returns where a tile with the given number of steps should prefetch: at dummy, if nothing is left.
func (l *prefetcher[T]) next(steps, width int, dummy *T) (first *T, stride int) {
	if l.row >= l.rows {
		l.row, l.column = 0, l.column+width
	}
	if l.column >= l.columns {
		return dummy, 0
	}
	first = &l.data[l.row*l.stride+l.column]
	l.row += steps / stepsPerPrefetch
	return first, l.stride
}
