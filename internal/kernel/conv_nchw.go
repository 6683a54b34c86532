package kernel

import (
	"slices"

	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// newNCHWJob returns the job of p, without its operands.
func (s *Set[T]) newNCHWJob(p ConvNCHW) nchwJob[T] {
	if p.lineRows() == 0 { // the result is the bias, as for images of no lines
		p.Y.In, p.Y.Taps, p.X.Taps, p.Channels = 0, 0, 1, 1
	}
	job, maxGroupSize := nchwJob[T]{ConvNCHW: p, set: s.packerNCHW(&p)}, maxDepthBytes/sizeOf[T]()
	if p.isDepthwise() {
		job.set = s.packer(F32)
	} else if k := job.set.integers; k != nil {
		maxGroupSize = k.group
	}
	job.groupCount = ceilDiv(p.lineRows(), maxGroupSize)
	job.groupSize = ceilDiv(p.lineRows(), job.groupCount)
	return job
}

// PackedSizeNCHW returns the length of the dst of PackNCHW.
func (s *Set[T]) PackedSizeNCHW(p ConvNCHW) int {
	j := s.newNCHWJob(p)
	return j.Groups*j.Filters*j.Y.Taps*j.groupCount*j.set.words(j.groupSize) + s.lanes
}

// PackNCHW quantizes and packs a weight, of shape [Groups, Filters, Y.Taps, X.Taps, Channels], for ConvolveNCHW.
func (s *Set[T]) PackNCHW(p ConvNCHW, dst, weight []T) {
	j := s.newNCHWJob(p)
	lines, padded := j.Groups*j.Filters*j.Y.Taps, j.groupCount*j.groupSize
	if padded > j.lineRows() && !j.isDepthwise() {
		even := GetScratch[T](lines * padded)
		defer even.Release()
		clear(even.Data)
		s.copyBlock(even.Data, padded, weight, j.lineRows(), lines, j.lineRows())
		weight = even.Data
	}
	if j.set.precision == F32 || lines == 0 {
		copy(dst, weight)
		return
	}
	w := getWorkspace[T]()
	defer w.Release()
	j.set.packRows(&w, dst, j.set.words(j.groupSize), Matrix[T]{Data: weight, Stride: j.groupSize}, lines*j.groupCount, j.groupSize)
}

// ConvolveNCHW sets out, [Images, Groups, Filters, Y.Length, X.Length], to the convolution of the
// images with a packed weight, plus the bias unless that is nil.
//
// It is ConvolveNHWC with the operands swapped. A strip is one panel wide, each of its lines is packed once,
// and the lines under a filter are a run of groups that the micro-kernels read in place.
func (s *Set[T]) ConvolveNCHW(p ConvNCHW, out, images, packed, bias []T) {
	job := s.newNCHWJob(p)
	if p = job.ConvNCHW; p.isDepthwise() {
		loop := depthwiseJob[T]{ConvNCHW: p, set: s, result: out, images: images, weight: packed, bias: bias}.loop(p.Images*p.Groups, 1)
		workerpool.Split(loop.IterationCount, loop.Grain, loop.Job)
		return
	}
	job.out, job.images, job.weight, job.bias = out, images, packed, bias
	work := (p.Y.Taps*p.lineRows() + 16) * (p.Filters + 4) * s.panelWidth // with the copies
	workerpool.Split(ceilDiv(p.columns(), s.panelWidth)*p.Groups*p.Y.Out, 1+2*grainMultiplyAdds/work, job)
}

// A nchwJob computes lines of the result, down one strip of one group after another.
type nchwJob[T Float] struct {
	ConvNCHW
	set                       packer[T]
	out, images, weight, bias []T
	groupCount, groupSize     int // a line is packed as groupCount groups of groupSize rows
}

func (j nchwJob[T]) Run(lo, hi int) {
	w, width := getWorkspace[T](), j.set.panelWidth
	defer w.Release()
	slots := max(min((j.Y.Taps-1)*j.Y.Dilation+1, j.Y.In), 1)
	lineSize, plainSize := j.groupCount*j.set.words(j.groupSize)*width, j.groupCount*j.groupSize*width
	memory := GetScratch[T](slots*lineSize + plainSize + (2*j.Filters+j.X.Taps)*width)
	defer memory.Release()
	ring := memory.Next(slots * lineSize) // the packed lines that a filter covers
	plain, start, sums := memory.Next(plainSize), memory.Next(j.Filters*width), memory.Next(j.Filters*width)
	lineInSlot := slices.Grow(make([]int, 0, 16), slots)[:slots] // the line in each slot, plus 1
	in, out := newStripCopier(j.set.Set, width, memory.Data), newStripCopier(j.set.Set, width, nil)

	for at := lo; at < hi; {
		left, group := at/j.Y.Out/j.Groups*width, at/j.Y.Out%j.Groups
		strip := span{left, min(left+width, j.columns())}
		in.configureForInput(&j.ConvNCHW, group, strip)
		out.configureForResult(&j.ConvNCHW, group, strip)
		clear(lineInSlot)
		if j.set.precision != F32 {
			clear(plain)
		} else if j.groupCount*j.groupSize > j.lineRows() || !in.fillsMatrix() {
			clear(ring)
		}
		if at == lo || j.Groups > 1 {
			j.fillWithBias(start, group)
		}
		for y := at % j.Y.Out; y < j.Y.Out && at < hi; y, at = y+1, at+1 {
			taps := j.Y.validRange(j.Y.input(y, 0), j.Y.Dilation, j.Y.Taps)
			for i := taps.lo; i < taps.hi; i++ {
				if line := j.Y.input(y, i); lineInSlot[line%slots] != line+1 {
					j.packLine(&w, &in, ring[line%slots*lineSize:], plain, line)
					lineInSlot[line%slots] = line + 1
				}
			}
			switch copy(sums, start); {
			case j.Y.In == 1: // the next input is the next strip's
				w.prefetch = in.newPrefetcher(j.images[min(2*width*j.X.Stride, len(j.images)):], 0, 1)
			case y%2 == 0: // the input and the result take turns, each for two lines of the result
				w.prefetch = in.newPrefetcher(j.images, j.Y.input(y+1, j.Y.Taps-1)-j.Y.Stride+1, 2*j.Y.Stride)
			default:
				w.prefetch = out.newPrefetcher(j.out, j.Y.First+(y+1)*j.Y.Step, 2*j.Y.Step)
			}
			for i, lines := taps.lo, 1; i < taps.hi; i += lines {
				slot := j.Y.input(y, i) % slots
				if j.Y.Dilation == 1 {
					lines = min(taps.hi-i, slots-slot)
				}
				j.addLines(&w, sums, ring[slot*lineSize:], group, span{i, i + lines}, strip.hi-strip.lo)
			}
			out.put(sums, j.out, j.Y.First+y*j.Y.Step)
		}
	}
}

// fillWithBias sets each row of dst, which is a panel wide, to the bias of one of a group's filters.
func (j *nchwJob[T]) fillWithBias(dst []T, group int) {
	if clear(dst); j.bias != nil {
		for filter, bias := range j.bias[group*j.Filters:][:j.Filters] {
			j.set.Fill(dst[filter*j.set.panelWidth:][:j.set.panelWidth], bias)
		}
	}
}

// packLine packs a line of the images into dst, by way of plain if it must be quantized.
func (j *nchwJob[T]) packLine(w *workspace[T], in *stripCopier[T], dst, plain []T, line int) {
	if j.set.precision == F32 {
		in.take(dst, j.images, line)
		return
	}
	in.take(plain, j.images, line)
	width := j.set.panelWidth
	for i := range j.groupCount {
		j.set.packPanels(w, dst[i*j.set.words(j.groupSize)*width:], Matrix[T]{Data: plain[i*j.groupSize*width:], Stride: width}, j.groupSize, width)
	}
}

// addLines adds to sums some taps of a group's filters times their packed lines, which follow each other.
func (j *nchwJob[T]) addLines(w *workspace[T], sums, lines []T, group int, taps span, columns int) {
	words, width := j.set.words(j.groupSize), j.set.panelWidth
	stride, maxGroups := j.Y.Taps*j.groupCount*words, max(blockBytes/sizeOf[T]()/(words*width), 1)
	weight, groupCount := j.weight[group*j.Filters*stride+taps.lo*j.groupCount*words:], (taps.hi-taps.lo)*j.groupCount
	p := gemmJob[T]{set: j.set, C: sums, CStride: width, Accumulate: true}
	for i := 0; i < groupCount; i += maxGroups {
		b := j.set.run(lines[i*words*width:], 0, min(maxGroups, groupCount-i), j.set.steps(j.groupSize), roundUp(columns, j.set.lanes))
		p.multiplyBlock(w, band[T]{data: weight[i*words:], stride: stride, bottom: j.Filters}, &b)
	}
}
