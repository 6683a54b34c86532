package tensor

import (
	"math"
	"unsafe"

	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// A SortOrder is the direction of Sort and ArgSort.
type SortOrder bool

// The sort orders.
const (
	Ascending  SortOrder = false
	Descending SortOrder = true
)

// Sort returns t sorted along an axis, and the indices of ArgSort.
func (t Tensor[T]) Sort(axis int, order SortOrder) (values Tensor[T], indices []int) {
	if indices = t.ArgSort(axis, order); len(indices) == 0 {
		return t.Scale(1), indices
	}
	return t.GatherAlong(axis, indices), indices
}

// ArgSort returns the indices that sort t along an axis, in the row-major order that GatherAlong takes.
// The sort is stable, and NaN is greater than any number.
func (t Tensor[T]) ArgSort(axis int, order SortOrder) []int {
	outer, n, inner := t.dims().around(t.axis("ArgSort", axis))
	indices := make([]int, len(t.data()))
	if len(indices) > 0 {
		workerpool.Split(outer*inner, ops.RowGrain(16*n), sortJob[T]{indices, t.elements(), n, inner, order})
	}
	return indices
}

// A sortJob sorts along the middle axis of src, of shape [outer, n, inner]. It iterates over the other two.
type sortJob[T Float] struct {
	indices  []int
	src      []T
	n, inner int
	order    SortOrder
}

type sortEntry struct {
	key   uint64
	index int
}

func (j sortJob[T]) Run(lo, hi int) {
	buffer := make([]sortEntry, 2*j.n)
	for line := lo; line < hi; line++ {
		offset, entries := line/j.inner*j.n*j.inner+line%j.inner, buffer[:j.n]
		for i := range entries {
			if entries[i] = (sortEntry{encodeSortKey(j.src[offset+i*j.inner]), i}); j.order == Descending {
				entries[i].key = ^entries[i].key
			}
		}
		for i, entry := range sortEntries(entries, buffer[j.n:], int(unsafe.Sizeof(T(0)))) {
			j.indices[offset+i*j.inner] = entry.index
		}
	}
}

// encodeSortKey returns an integer whose high bytes, as many as T has, are ordered as the numbers are.
func encodeSortKey[T Float](x T) uint64 {
	var bits uint64
	switch {
	case math.IsNaN(float64(x)):
		return math.MaxUint64
	case x == 0: // −0 equals +0
	case unsafe.Sizeof(x) == 4:
		bits = uint64(math.Float32bits(float32(x))) << 32
	default:
		bits = math.Float64bits(float64(x))
	}
	return bits ^ (uint64(int64(bits)>>63) | 1<<63)
}

// sortEntries is a stable radix sort on the high byteCount bytes of the keys, or an insertion sort of a
// few entries. It returns entries or spare, whichever holds the result.
func sortEntries(entries, spare []sortEntry, byteCount int) []sortEntry {
	if len(entries) <= 12*byteCount {
		for i, entry := range entries {
			for ; i > 0 && entries[i-1].key > entry.key; i-- {
				entries[i] = entries[i-1]
			}
			entries[i] = entry
		}
		return entries
	}
	for shift := uint(64 - 8*byteCount); shift < 64; shift += 8 {
		var offsets [256]int32
		for _, entry := range entries {
			offsets[byte(entry.key>>shift)]++
		}
		total := int32(0)
		for digit, count := range &offsets {
			offsets[digit], total = total, total+count
		}
		for _, entry := range entries {
			offset := &offsets[byte(entry.key>>shift)]
			spare[*offset] = entry
			*offset++
		}
		entries, spare = spare, entries
	}
	return entries
}
