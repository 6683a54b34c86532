package conv

import (
	"slices"

	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// Repeat returns the loop that sets large to each element of small factor×factor times. The lines of
// small have the given width.
func Repeat[T kernel.Float](large, small []T, width, factor int) workerpool.Loop {
	return workerpool.Loop{Job: repeatJob[T]{large, small, width, factor}, IterationCount: len(small) / width, Grain: ops.RowGrain(width * factor * factor)}
}

type repeatJob[T kernel.Float] struct {
	large, small  []T
	width, factor int
}

func (j repeatJob[T]) Run(lo, hi int) {
	k, outWidth, batch := kernel.For[T](), j.width*j.factor, max(ops.MaxRunLength/(j.width*j.factor*j.factor), 1)
	for ; lo < hi; lo += batch {
		lines, large := min(batch, hi-lo), j.large[lo*j.factor*outWidth:]
		k.Interleave(large, j.factor*outWidth, j.small[lo*j.width:], j.width, lines, j.width, j.factor, 0)
		for i := 1; i < j.factor; i++ {
			k.CopyLattice(lattice(large[i*outWidth:], j.factor*outWidth, 1), lattice(large, j.factor*outWidth, 1), lines, outWidth)
		}
	}
}

// Interpolate returns the loop that sets large to the bilinear enlargement of the planes of small, which have the given
// size. If back is set, it applies the transpose, and sets small from large.
func Interpolate[T kernel.Float](large, small []T, height, width, factor int, back bool) workerpool.Loop {
	return workerpool.Loop{Job: interpolateJob[T]{large, small, height, width, factor, back}, IterationCount: len(small) / (height * width), Grain: ops.RowGrain(height * width * factor * factor)}
}

// An interpolateJob widens the lines of a plane, and then blends whole lines. It first repeats the
// ends of each line, so that one phase of every pixel in the plane is one pass.
type interpolateJob[T kernel.Float] struct {
	large, small          []T
	height, width, factor int
	back                  bool
}

// locateNeighbor returns the side, −1 or 1, of the neighbor that a phase of a pixel blends in, and that neighbor's weight.
func (j *interpolateJob[T]) locateNeighbor(phase int) (side int, weight T) {
	offset := (T(phase)+0.5)/T(j.factor) - 0.5
	if offset < 0 {
		return -1, -offset
	}
	return 1, offset
}

func (j interpolateJob[T]) Run(lo, hi int) {
	area, paddedArea := j.height*j.width, j.height*(j.width+2)
	memory := kernel.GetScratch[T](2*paddedArea + area*j.factor)
	defer memory.Release()
	clear(memory.Data)
	padded, phase, widened := memory.Next(paddedArea), memory.Next(paddedArea-2), memory.Next(area*j.factor)
	for plane := lo; plane < hi; plane++ {
		if large, small := j.large[plane*area*j.factor*j.factor:], j.small[plane*area:]; j.back {
			j.shrink(large, widened, phase, padded, small)
		} else {
			j.enlarge(large, widened, phase, padded, small)
		}
	}
}

// forEachLine visits each line of large, with the two widened lines that it blends and the second one's weight.
func (j *interpolateJob[T]) forEachLine(large, widened []T, visit func(line, nearest, neighbor []T, weight T)) {
	outWidth := j.width * j.factor
	for i := range j.factor {
		side, weight := j.locateNeighbor(i)
		for y := range j.height {
			visit(large[(y*j.factor+i)*outWidth:][:outWidth], widened[y*outWidth:][:outWidth], widened[min(max(y+side, 0), j.height-1)*outWidth:][:outWidth], weight)
		}
	}
}

func (j *interpolateJob[T]) enlarge(large, widened, phase, padded, small []T) {
	k, stride := kernel.For[T](), j.width+2
	k.CopyLattice(lattice(padded[1:], stride, 1), lattice(small, j.width, 1), j.height, j.width)
	k.CopyLattice(lattice(padded, stride, stride-1), lattice(small, j.width, j.width-1), j.height, 2)
	for i := range j.factor {
		side, weight := j.locateNeighbor(i)
		k.Mix(phase, padded[1:], padded[1+side:], 1-weight, weight, 0)
		k.CopyLattice(lattice(widened[i:], j.width*j.factor, j.factor), lattice(phase, stride, 1), j.height, j.width)
	}
	j.forEachLine(large, widened, func(line, nearest, neighbor []T, weight T) { k.Mix(line, nearest, neighbor, 1-weight, weight, 0) })
}

func (j *interpolateJob[T]) shrink(large, widened, phase, padded, small []T) {
	k, stride := kernel.For[T](), j.width+2
	addBack := func(blended, nearest, neighbor []T, weight T) {
		k.Mix(nearest[:len(blended)], nearest, blended, 1, 1-weight, 0)
		k.Mix(neighbor[:len(blended)], neighbor, blended, 1, weight, 0)
	}
	clear(widened)
	j.forEachLine(large, widened, addBack)
	clear(padded)
	for i := range j.factor {
		side, weight := j.locateNeighbor(i)
		k.CopyLattice(lattice(phase, stride, 1), lattice(widened[i:], j.width*j.factor, j.factor), j.height, j.width)
		addBack(phase, padded[1:], padded[1+side:], weight)
	}
	for line := range slices.Chunk(padded, stride) {
		line[1] += line[0]
		line[j.width] += line[j.width+1]
	}
	k.CopyLattice(lattice(small, j.width, 1), lattice(padded[1:], stride, 1), j.height, j.width)
}
