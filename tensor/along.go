package tensor

import (
	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/stream"
)

// GatherAlong selects elements along an axis, like NumPy's take_along_axis and PyTorch's gather. indices holds, in
// row-major order, one index for each element of the result, whose shape differs from the input's only on that
// axis. So m.GatherAlong(1, columns) selects one column in each row of m.
func (t Tensor[T]) GatherAlong(axis int, indices []int) Tensor[T] {
	axis = t.axis("GatherAlong", axis)
	outer, _, inner := t.shape.around(axis)
	count := len(indices) / max(outer*inner, 1)
	if count*outer*inner != len(indices) {
		fail("GatherAlong", "%d indices do not divide among the %d lines along axis %d of shape %v", len(indices), outer*inner, axis, t.shape)
	}
	out := t.result("GatherAlong", new(shapeBuffer).with(t.shape, axis, count)...)
	job := alongJob[T](newIndexJob("GatherAlong", t, out, axis, indices))
	if len(indices) > 0 {
		stream.Split(outer, outer, ops.RowGrain(4*count*inner), job, out.operand(writeRows), t.operand(readRows))
	}
	return out
}

// ScatterAddAlong is the transpose of GatherAlong. It returns a tensor of the given size along the
// axis, in which each element of t has been added at its index.
func (t Tensor[T]) ScatterAddAlong(axis int, indices []int, size int) Tensor[T] {
	if axis = t.axis("ScatterAddAlong", axis); len(indices) != len(t.data()) {
		fail("ScatterAddAlong", "%d indices for the %d elements of shape %v", len(indices), len(t.data()), t.shape)
	}
	out := t.result("ScatterAddAlong", new(shapeBuffer).with(t.shape, axis, size)...)
	out.fill(0)
	out.addAlong("ScatterAddAlong", axis, indices, t)
	return out
}

// AddAlong is ScatterAddAlong in place: it adds each element of u to t at its index.
func (t Tensor[T]) AddAlong(axis int, indices []int, u Tensor[T]) {
	axis = t.axis("AddAlong", axis)
	if t.requireAddend("AddAlong", axis, u.Dim(axis), u); len(indices) != len(u.data()) {
		fail("AddAlong", "%d indices for the %d elements of shape %v", len(indices), len(u.data()), u.shape)
	}
	t.incrementVersion()
	t.addAlong("AddAlong", axis, indices, u)
}

func (t Tensor[T]) addAlong(op string, axis int, indices []int, u Tensor[T]) {
	job, outer := alongJob[T](newIndexJob(op, t, u, axis, indices)), t.shape[:axis].Size()
	if job.scatter = true; len(indices) > 0 {
		stream.Split(outer, outer, ops.RowGrain(4*len(indices)/outer), job, t.operand(writeRows), u.operand(readRows))
	}
}

// An alongJob is an indexJob with one index for each element of picked. It iterates over the outer axis.
type alongJob[T Float] indexJob[T]

func (j alongJob[T]) Run(lo, hi int) {
	perOuter := len(j.indices) / (len(j.table) / (j.n * j.inner))
	for outer := lo; outer < hi; outer++ {
		for start := outer * perOuter; start < (outer+1)*perOuter; start += j.inner {
			for i, index := range j.indices[start:][:j.inner] {
				if index < 0 {
					index += j.n
				}
				if entry := &j.table[(outer*j.n+index)*j.inner+i]; j.scatter {
					*entry += j.picked[start+i]
				} else {
					j.picked[start+i] = *entry
				}
			}
		}
	}
}
