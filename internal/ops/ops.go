// Package ops holds the kernels of fused operations. The forward and the backward kernel of an
// operation share a file: package tensor launches the first, and package autograd the second.
// The caller has checked the shapes.
package ops

import (
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/internal/stream"
)

const (
	// Grain is the least number of elements that is worth another worker.
	Grain = stream.GrainCost
	// MaxRunLength keeps a run of elements in the L1 cache, and assembly calls, which cannot be preempted, short.
	MaxRunLength = 2048
)

// RowGrain is Grain in rows of the given width.
func RowGrain(width int) int { return 1 + Grain/max(width, 1) }

// A RowKernel computes one row of a result from the same row of up to three inputs.
type RowKernel[T kernel.Float] interface {
	Row(k *kernel.Set[T], dst, a, b, c []T)
}

// MapRows launches f on each row of dst, whose rows have the given width. Each input has as many rows, or is nil.
func MapRows[T kernel.Float, F RowKernel[T]](f F, dst *storage.View[T], width int, inputs [3]*storage.View[T]) {
	if len(dst.Data) == 0 {
		return
	}
	j, rowCount := rowJob[T, F]{f: f, dst: dst.Data, width: width}, len(dst.Data)/width
	operands, maxWidth := [4]stream.Operand{dst.Operand(stream.WriteRows)}, 0
	for i, input := range inputs {
		if input != nil {
			j.inputs[i], j.widths[i], operands[1+i] = input.Data, len(input.Data)/rowCount, input.Operand(stream.ReadRows)
			maxWidth = max(maxWidth, j.widths[i])
		}
	}
	stream.Split(rowCount, rowCount, RowGrain(maxWidth), j, operands[:]...)
}

type rowJob[T kernel.Float, F RowKernel[T]] struct {
	f      F
	dst    []T
	width  int
	inputs [3][]T
	widths [3]int
}

func (j rowJob[T, F]) Run(lo, hi int) {
	k := kernel.For[T]()
	for i := lo; i < hi; i++ {
		row := func(input int) []T { return j.inputs[input][i*j.widths[input]:][:j.widths[input]] }
		j.f.Row(k, j.dst[i*j.width:][:j.width], row(0), row(1), row(2))
	}
}

// MapElements launches an element-wise kernel on views of equal length.
func MapElements[T kernel.Float](f func(dst, a, b []T), dst, a, b *storage.View[T]) {
	n := len(dst.Data)
	stream.Split(n, n, Grain, elementJob[T]{f, dst.Data, a.Data, b.Data}, dst.Operand(stream.WriteRows), a.Operand(stream.ReadRows), b.Operand(stream.ReadRows))
}

type elementJob[T kernel.Float] struct {
	f         func(dst, a, b []T)
	dst, a, b []T
}

func (j elementJob[T]) Run(lo, hi int) {
	for ; lo < hi; lo += MaxRunLength {
		j.f(j.dst[lo:min(lo+MaxRunLength, hi)], j.a[lo:], j.b[lo:])
	}
}
