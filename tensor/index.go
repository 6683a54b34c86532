package tensor

import (
	"slices"

	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/internal/stream"
)

// Gather returns the slices of t at the given indices along an axis, like PyTorch's index_select.
// Indices may repeat, and negative ones count from the end.
func (t Tensor[T]) Gather(axis int, indices []int) Tensor[T] {
	axis = t.axis("Gather", axis)
	out := t.result("Gather", new(shapeBuffer).with(t.shape, axis, len(indices))...)
	job := newIndexJob("Gather", t, out, axis, indices)
	if len(out.data()) > 0 {
		rowCount, mode := t.shape[:axis].Size(), readRows
		if rowCount == 1 { // an embedding lookup
			rowCount, mode = len(indices), readAll
		}
		stream.Split(rowCount, len(out.data())/job.inner, ops.RowGrain(job.inner), job, out.operand(writeRows), t.operand(mode))
	}
	return out
}

// ScatterAdd is the transpose of Gather. It returns a tensor of the given size along the axis, in
// which slice i of t has been added at position indices[i].
func (t Tensor[T]) ScatterAdd(axis int, indices []int, size int) Tensor[T] {
	if axis = t.axis("ScatterAdd", axis); t.shape[axis] != len(indices) {
		fail("ScatterAdd", "%d indices for axis %d of shape %v", len(indices), axis, t.shape)
	}
	out := t.result("ScatterAdd", new(shapeBuffer).with(t.shape, axis, size)...)
	out.fill(0)
	out.addAt("ScatterAdd", axis, indices, t)
	return out
}

// AddAt is ScatterAdd in place: it adds slice i of u to t at position indices[i] along an axis.
func (t Tensor[T]) AddAt(axis int, indices []int, u Tensor[T]) {
	axis = t.axis("AddAt", axis)
	t.requireAddend("AddAt", axis, len(indices), u)
	t.addAt("AddAt", axis, indices, u)
	t.incrementVersion()
}

func (t Tensor[T]) addAt(op string, axis int, indices []int, u Tensor[T]) {
	job := newIndexJob(op, t, u, axis, indices)
	if job.scatter = true; len(u.data()) > 0 {
		// Workers take whole outer blocks, since positions within one may repeat.
		outer := t.shape[:axis].Size()
		stream.Split(outer, outer, ops.RowGrain(len(indices)*job.inner), job, t.operand(writeRows), u.operand(readRows))
	}
}

// requireAddend panics unless u has t's shape but for n positions along an axis, and elements of its own.
func (t Tensor[T]) requireAddend(op string, axis, n int, u Tensor[T]) {
	if !new(shapeBuffer).with(t.shape, axis, n).Equal(u.dims()) {
		fail(op, "shape %v must be %v with size %d on axis %d", u.shape, t.shape, n, axis)
	}
	if storage.Overlap(t.data(), u.data()) {
		fail(op, "the destination overlaps an operand")
	}
}

// An indexJob moves slices between table, of shape [outer, n, inner], and picked, of shape
// [outer, len(indices), inner].
type indexJob[T Float] struct {
	table, picked []T
	indices       []int
	n, inner      int
	scatter       bool
}

func newIndexJob[T Float](op string, table, picked Tensor[T], axis int, indices []int) indexJob[T] {
	_, n, inner := table.shape.around(axis)
	return indexJob[T]{table: table.data(), picked: picked.data(), indices: table.checkIndices(op, axis, indices, picked), n: n, inner: inner}
}

// checkIndices panics if an index is out of range for an axis of t. It returns the indices, or a copy
// if a kernel on t and other may be deferred, as the caller may then modify its slice first.
func (t Tensor[T]) checkIndices(op string, axis int, indices []int, other Tensor[T]) []int {
	for _, index := range indices {
		if index < 0 || index >= t.shape[axis] {
			t.shape.index(op, axis, index)
		}
	}
	if t.arena.recording() || other.arena.recording() {
		return slices.Clone(indices)
	}
	return indices
}

func (j indexJob[T]) Run(lo, hi int) {
	if j.scatter {
		lo, hi = lo*len(j.indices), hi*len(j.indices)
	}
	add := kernels[T]().Add
	outer, i := lo/len(j.indices), lo%len(j.indices)
	for at := lo; at < hi; at++ {
		index := j.indices[i]
		if index < 0 {
			index += j.n
		}
		entry, picked := j.table[(outer*j.n+index)*j.inner:][:j.inner], j.picked[at*j.inner:][:j.inner]
		switch {
		case j.inner == 1 && j.scatter:
			entry[0] += picked[0]
		case j.inner == 1:
			picked[0] = entry[0]
		case j.scatter:
			add(entry, entry, picked)
		default:
			copy(picked, entry)
		}
		if i++; i == len(j.indices) {
			outer, i = outer+1, 0
		}
	}
}
