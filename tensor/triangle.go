package tensor

import (
	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/stream"
)

// Tril returns t with zeros above a diagonal of its last two axes: 0 is the main one, and 1 the next above.
func (t Tensor[T]) Tril(diagonal int) Tensor[T] { return t.triangle("Tril", diagonal, false) }

// Triu is Tril for zeros below the diagonal.
func (t Tensor[T]) Triu(diagonal int) Tensor[T] { return t.triangle("Triu", diagonal, true) }

func (t Tensor[T]) triangle(op string, diagonal int, upper bool) Tensor[T] {
	if t.check(op); len(t.shape) < 2 {
		fail(op, "shape %v has fewer than two axes", t.shape)
	}
	out, rows, columns := t.arena.like(t), t.Dim(-2), t.Dim(-1)
	if len(out.data()) > 0 {
		job, rowCount := triangleJob[T]{out.data(), t.data(), rows, columns, min(max(diagonal, -rows), columns), upper}, len(out.data())/columns
		stream.Split(rowCount, rowCount, ops.RowGrain(columns), job, out.operand(writeRows), t.operand(readRows))
	}
	return out
}

type triangleJob[T Float] struct {
	dst, src                []T
	rows, columns, diagonal int
	upper                   bool
}

func (j triangleJob[T]) Run(lo, hi int) {
	copy(j.dst[lo*j.columns:hi*j.columns], j.src[lo*j.columns:])
	for i := lo; i < hi; i++ {
		if row, on := j.dst[i*j.columns:][:j.columns], i%j.rows+j.diagonal; j.upper {
			clear(row[:min(max(on, 0), j.columns)])
		} else {
			clear(row[min(max(on+1, 0), j.columns):])
		}
	}
}
