package kernel

import (
	"math"

	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// A depthwise convolution gives each channel a filter of its own, so no GEMM would use a copy
// twice. Each plane is padded instead, and a tap then reads the whole of it from an offset.
// The passes visit every position, also those between strides and beyond the end of a line.

func (p *ConvNCHW) isDepthwise() bool {
	return p.Channels == 1 && p.Filters == 1 && p.Y.Taps > 0 && p.Y.Stride*p.X.Stride <= 4
}

// extent returns the length of the padded axis that the taps read.
func (a *Axis) extent() int { return a.input(a.Out-1, a.Taps-1) + a.Padding + 1 }

// A depthwiseJob computes planes of the result, or partial sums of the gradient of groups.
type depthwiseJob[T Float] struct {
	ConvNCHW
	set            *Set[T]
	result, images []T // the result's gradient, if there are sums
	weight, bias   []T
	sums           []T
}

func (j depthwiseJob[T]) loop(n, planes int) workerpool.Loop {
	return workerpool.Loop{Job: j, IterationCount: n, Grain: 1 + grainMultiplyAdds/(planes*j.Y.Out*j.X.Out*j.Y.Taps*j.X.Taps)}
}

func (j depthwiseJob[T]) Run(lo, hi int) {
	down, across := &j.Y, &j.X
	width, tapCount := across.extent(), down.Taps*across.Taps
	positionCount := (down.Out-1)*down.Stride*width + (across.Out-1)*across.Stride + 1
	length := roundUp(positionCount, tapVectors*j.set.lanes)
	paddedSize := down.extent()*width + length - positionCount
	memory := GetScratch[T](length + paddedSize + tapCount*j.set.lanes)
	defer memory.Release()
	clear(memory.Data)
	b := depthwiseBuffers[T]{
		outputs: Lattice[T]{memory.Next(length)[:positionCount], down.Stride * width, across.Stride},
		padded:  memory.Next(paddedSize), taps: memory.Data, offsets: make([]int, tapCount),
	}
	for tap := range b.offsets {
		b.offsets[tap] = tap/across.Taps*down.Dilation*width + tap%across.Taps*across.Dilation
	}
	for index := lo; index < hi; index++ {
		if j.sums == nil {
			j.convolvePlane(&b, index)
			continue
		}
		sum, images := j.sums[index*tapCount:][:tapCount], partitionRange(index/j.Groups, len(j.sums)/tapCount/j.Groups, j.Images)
		clear(sum)
		for image := images.lo; image < images.hi; image++ {
			plane, nextPlane := image*j.Groups+index%j.Groups, (image+1)*j.Groups+index%j.Groups
			if image+1 == images.hi {
				nextPlane = images.lo*j.Groups + index%j.Groups + 1
			}
			j.addWeightGrad(&b, sum, plane, nextPlane)
		}
	}
}

// depthwiseBuffers are one worker's scratch memory.
type depthwiseBuffers[T Float] struct {
	outputs Lattice[T] // of a plane, among all the positions of the padded plane
	padded  []T
	taps    []T   // a filter, or a vector of partial sums for each tap
	offsets []int // of each tap, in padded
}

func (j *depthwiseJob[T]) getResult(plane int) Lattice[T] {
	return Lattice[T]{j.result[(plane*j.Y.Length+j.Y.First)*j.X.Length+j.X.First:], j.Y.Step * j.X.Length, j.X.Step}
}

// getPlaneStart returns the address of a plane to prefetch, or fallback if there is no such plane.
func getPlaneStart[T Float](planes []T, index, size int, fallback *T) *T {
	if index*size < len(planes) {
		return &planes[index*size]
	}
	return fallback
}

func (j *depthwiseJob[T]) convolvePlane(b *depthwiseBuffers[T], plane int) {
	group, result, weight, padded := plane%j.Groups, j.getResult(plane), b.taps[:len(b.offsets)], &b.padded[0]
	var bias T
	if j.bias != nil {
		bias = j.bias[group]
	}
	j.pad(b.padded, plane)
	j.round(weight[:copy(weight, j.weight[group*len(weight):])])
	nextInput := getPlaneStart(j.images, plane+1, j.Y.In*j.X.In, padded)
	j.set.sumTaps(bias, &b.outputs.Data[0], padded, &weight[0], nextInput, &result.Data[0], &b.offsets[0], len(b.offsets), cap(b.outputs.Data))
	j.set.CopyLattice(&result, &b.outputs, j.Y.Out, j.X.Out)
}

// addWeightGrad adds a plane's part of the weight's gradient to sum, in the order that WeightGradNCHW gives.
func (j *depthwiseJob[T]) addWeightGrad(b *depthwiseBuffers[T], sum []T, plane, nextPlane int) {
	g, padded, lanes := &b.outputs, &b.padded[0], j.set.lanes
	j.pad(b.padded, plane)
	j.set.CopyLattice(g, new(j.getResult(plane)), j.Y.Out, j.X.Out)
	j.round(g.Data)
	clear(b.taps)
	nextInput, nextResult := getPlaneStart(j.images, nextPlane, j.Y.In*j.X.In, padded), getPlaneStart(j.result, nextPlane, j.Y.Length*j.X.Length, padded)
	j.set.dotTaps(&g.Data[0], padded, &b.taps[0], nextInput, nextResult, &b.offsets[0], len(b.offsets), cap(g.Data))
	for i := range sum {
		tap := (j.Y.Taps-1-i%j.Y.Taps)*j.X.Taps + i/j.Y.Taps
		dot := j.set.Sum(b.taps[tap*lanes:][:lanes])
		if math.IsNaN(float64(dot)) { // perhaps from 0·NaN or 0·∞ at a position that is not an output
			dot = 0
			for output := range j.Y.Out * j.X.Out {
				position := output/j.X.Out*g.Stride + output%j.X.Out*g.Step
				dot += g.Data[position] * b.padded[b.offsets[tap]+position]
			}
		}
		sum[i] += dot
	}
}

// pad copies a plane of the images into the middle of dst.
func (j *depthwiseJob[T]) pad(dst []T, plane int) {
	down, across := &j.Y, &j.X
	lines, columns := down.validRange(-down.Padding, 1, down.extent()), across.validRange(-across.Padding, 1, across.extent())
	if lines.lo < lines.hi && columns.lo < columns.hi {
		from := j.images[(plane*down.In+lines.lo-down.Padding)*across.In+columns.lo-across.Padding:]
		j.set.copyBlock(dst[lines.lo*across.extent()+columns.lo:], across.extent(), from, across.In, lines.hi-lines.lo, columns.hi-columns.lo)
	}
	j.round(dst)
}

func (j *depthwiseJob[T]) round(x []T) {
	if j.set.resolve(j.Precision) == BF16 {
		j.set.RoundBF16(x, x)
	}
}
