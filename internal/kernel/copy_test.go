package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestCopiesMoveOnlyTheirElements(t *testing.T) { forEachSet(t, copies[float32], copies[float64]) }

func copies[T Float](t *testing.T, s *Set[T]) {
	const rows, room = 3, 500
	rng, to, from := rand.New(rand.NewPCG(1, 2)), fenced[T](t, room), fenced[T](t, room)
	for i := range from {
		from[i] = T(i + 1)
	}
	// block ends at the guard page, or one element before it.
	block := func(memory []T, columns, step int) *Lattice[T] {
		stride := columns*step + rng.IntN(3)
		return &Lattice[T]{memory[room-(rows-1)*stride-(columns-1)*step-1-rng.IntN(2):], stride, step}
	}
	check := func(name string, dst *Lattice[T], columns int, source func(i, j int) T, move func()) {
		clear(to)
		for i := range rows * columns {
			dst.Data[i/columns*dst.Stride+i%columns*dst.Step] = source(i/columns, i%columns)
		}
		want := slices.Clone(to)
		clear(to)
		if move(); !slices.Equal(to, want) {
			t.Fatalf("%s of %d columns: got %v, want %v", name, columns, to, want)
		}
	}
	for columns := 1; columns < 40; columns++ {
		for steps := range 9 {
			dst, src := block(to, columns, 1+steps/3), block(from, columns, 1+steps%3)
			check("CopyLattice", dst, columns, func(i, j int) T { return src.Data[i*src.Stride+j*src.Step] }, func() {
				s.CopyLattice(dst, src, rows, columns)
			})
		}
		for blocks := 1; blocks <= 3; blocks++ {
			apart := rng.IntN(columns + 1)
			dst, src := block(to, blocks*columns, 1), block(from, columns+(blocks-1)*apart, 1)
			check("Interleave", dst, blocks*columns, func(i, j int) T { return src.Data[i*src.Stride+j%blocks*apart+j/blocks] }, func() {
				s.Interleave(dst.Data, dst.Stride, src.Data, src.Stride, rows, columns, blocks, apart)
			})
		}
	}
}
