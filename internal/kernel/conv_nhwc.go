package kernel

import "github.com/flowgrad/flowgrad/internal/workerpool"

// ConvNHWC holds the sizes of a convolution over images with channels last.
//
// Its GEMMs copy no window. Each pixel is packed once, as one group, and a row of a window is then
// a run of consecutive groups that a tile reads in place. Runs stop at the image's edge, so
// the padding costs nothing.
type ConvNHWC struct {
	Images, Height, Width, Channels    int
	Filters, KernelHeight, KernelWidth int
	Stride, Top, Left                  int
	OutHeight, OutWidth                int
	Precision                          Precision
}

// Limits on the elements of a group. Fewer do not amortize its scale, and more would need two.
const minGroupSize, maxDirectGroupSize = 16, 128

// SupportsDirect reports whether ConvolveNHWC serves these sizes.
func (w *ConvNHWC) SupportsDirect() bool {
	fitsGroup := w.Precision == F32 || w.Channels <= maxDirectGroupSize && w.Channels%4 == 0
	return w.Channels >= minGroupSize && fitsGroup && w.Top < w.KernelHeight && w.Left < w.KernelWidth && (w.OutHeight-1)*w.Stride < w.Height+w.Top && (w.OutWidth-1)*w.Stride < w.Width+w.Left && min(w.Height, w.Width) > 0
}

// validTaps returns the taps of a window that lie on an axis of the given length,
// when the window is at output position at.
func (w *ConvNHWC) validTaps(at, taps, length, padding int) (lo, hi int) {
	return max(padding-at*w.Stride, 0), min(length+padding-at*w.Stride, taps)
}

func (s *Set[T]) packerNHWC(w *ConvNHWC) packer[T] {
	return s.packerFor(w.Precision, w.KernelHeight*w.KernelWidth*w.Channels, w.Filters)
}

// PackedSizeNHWC returns the length of the dst of PackNHWC.
func (s *Set[T]) PackedSizeNHWC(w ConvNHWC) int {
	return roundUp(w.Filters, s.panelWidth) * w.KernelHeight * w.KernelWidth * s.packerNHWC(&w).words(w.Channels)
}

// PackNHWC quantizes and packs a weight, of shape [Filters, KernelHeight, KernelWidth, Channels], for ConvolveNHWC.
func (s *Set[T]) PackNHWC(w ConvNHWC, dst, weight []T) {
	set, scratch := s.packerNHWC(&w), getWorkspace[T]()
	defer scratch.Release()
	words, taps, width := set.words(w.Channels), w.KernelHeight*w.KernelWidth, s.panelWidth
	for j := 0; j < w.Filters; j += width {
		for tap := range taps {
			b := Matrix[T]{weight[(j*taps+tap)*w.Channels:], taps * w.Channels, true}
			set.packPanels(&scratch, dst[(j*taps+tap*width)*words:], b, w.Channels, min(width, w.Filters-j))
		}
	}
}

// ConvolveNHWC sets out, [Images, OutHeight, OutWidth, Filters], to the convolution of the images with a
// packed weight, plus the bias unless that is nil.
func (s *Set[T]) ConvolveNHWC(w ConvNHWC, out, images, packed, bias []T, fusion Fusion[T]) {
	job := nhwcJob[T]{ConvNHWC: w, Fusion: fusion, set: s.packerNHWC(&w), out: out, images: images, panels: packed, bias: bias}
	lineCount := 1 + nhwcBandSize/(w.Width*w.Channels)
	// A band should be several windows high, since the lines at its edges are packed twice.
	job.chunkSize = min(w.Images, 3*tileRows, max(lineCount/(4*w.KernelHeight), 1))
	job.bandHeight = max(lineCount/job.chunkSize/w.Stride, 1)
	work := job.chunkSize * w.OutWidth * w.KernelHeight * w.KernelWidth * w.Channels * w.Filters
	workerpool.Split(ceilDiv(w.Images, job.chunkSize)*w.OutHeight, 1+2*grainMultiplyAdds/work, job)
}

const nhwcBandSize = 64 << 10 // elements of the input that are packed at once

// A nhwcJob computes lines of the result, for one chunk of the images at a time.
type nhwcJob[T Float] struct {
	ConvNHWC
	Fusion[T]
	set                       packer[T]
	out, images, panels, bias []T
	chunkSize, bandHeight     int
}

func (j nhwcJob[T]) Run(lo, hi int) {
	w := getWorkspace[T]()
	defer w.Release()
	for lo < hi {
		first, top := lo/j.OutHeight*j.chunkSize, lo%j.OutHeight
		lines := span{top, min(top+j.bandHeight, top+hi-lo, j.OutHeight)}
		j.convolveBand(&w, span{first, min(first+j.chunkSize, j.Images)}, lines)
		lo += lines.hi - lines.lo
	}
}

// convolveBand computes some lines of the result of some images.
func (j *nhwcJob[T]) convolveBand(w *workspace[T], images, lines span) {
	words, imageCount := j.set.words(j.Channels), images.hi-images.lo
	top, bottom := max(lines.lo*j.Stride-j.Top, 0), min((lines.hi-1)*j.Stride-j.Top+j.KernelHeight, j.Height)
	pixels := Matrix[T]{Data: j.images[(images.lo*j.Height+top)*j.Width*j.Channels:], Stride: j.Height * j.Width * j.Channels}
	if j.set.precision != F32 || j.activatesInput() {
		pixelCount := (bottom - top) * j.Width
		stride := bandStride(pixelCount*words + j.set.lanes) // packing a pixel may write up to a vector past it
		packed := w.band
		if imageCount*stride > len(packed) {
			scratch := GetScratch[T](imageCount * stride)
			defer scratch.Release()
			packed = scratch.Data
		}
		for n := range imageCount {
			if image := (Matrix[T]{Data: pixels.from(n, 0).Data, Stride: j.Channels}); j.activatesInput() {
				j.set.packActivatedRows(w, packed[n*stride:], words, image, pixelCount, j.Channels, j.Activation, j.Precision)
			} else {
				j.set.packRows(w, packed[n*stride:], words, image, pixelCount, j.Channels)
			}
		}
		pixels = Matrix[T]{Data: packed, Stride: stride}
	}
	lineSize := j.OutWidth * j.Filters
	for y := lines.lo; y < lines.hi; y++ {
		for n := images.lo; n < images.hi && j.Residual != nil; n++ {
			j.copyResidual(j.set.Set, j.out, (n*j.OutHeight+y)*lineSize, (n*j.OutHeight+y+1)*lineSize, j.bias)
		}
		lo, hi := j.validTaps(y, j.KernelHeight, j.Height, j.Top)
		j.convolveLine(w, j.out[(images.lo*j.OutHeight+y)*lineSize:], pixels.from(0, (y*j.Stride+lo-j.Top-top)*j.Width*words), imageCount, span{lo, hi})
		for n := images.lo; n < images.hi && j.Preactivation != nil; n++ {
			j.multiplyBySlope(j.set.Set, j.Precision, j.out, (n*j.OutHeight+y)*lineSize, (n*j.OutHeight+y+1)*lineSize)
		}
	}
}

// convolveLine applies some rows of the weight to as many packed lines of each image. The rows of a GEMM
// are the same window in every image, or else the whole windows of one image, if those are more.
func (j *nhwcJob[T]) convolveLine(w *workspace[T], out []T, pixels Matrix[T], imageCount int, rows span) {
	words, steps, outSize := j.set.words(j.Channels), j.set.steps(j.Channels), j.OutHeight*j.OutWidth*j.Filters
	p := gemmJob[T]{set: j.set, Bias: j.bias, Accumulate: j.Residual != nil}
	tapSize, wholeEnd := words*j.set.panelWidth, (j.Width+j.Left-j.KernelWidth)/j.Stride+1
	for x := 0; x < j.OutWidth; x++ {
		left, right := j.validTaps(x, j.KernelWidth, j.Width, j.Left)
		b := j.set.run(j.panels[(rows.lo*j.KernelWidth+left)*tapSize:], j.KernelHeight*j.KernelWidth*words, right-left, steps, j.Filters)
		b.extraRunCount, b.gap = rows.hi-rows.lo-1, (j.KernelWidth-right+left)*tapSize
		first := pixels.Data[(x*j.Stride+left-j.Left)*words:]
		a := band[T]{data: first, stride: pixels.Stride, bottom: imageCount, gap: (j.Width - right + left) * words}
		if right-left < j.KernelWidth || wholeEnd-x <= imageCount || imageCount%tileRows == 0 {
			p.C, p.CStride = out[x*j.Filters:], outSize
			p.multiplyBlock(w, a, &b)
			continue
		}
		a.stride, a.bottom, p.CStride = j.Stride*words, wholeEnd-x, j.Filters
		for n := range imageCount {
			a.data, p.C = first[n*pixels.Stride:], out[n*outSize+x*j.Filters:]
			p.multiplyBlock(w, a, &b)
		}
		x = wholeEnd - 1
	}
}

// run returns a block of consecutive groups, each of the given number of steps, in panels of the given length.
func (s packer[T]) run(panels []T, length, groups, steps, columns int) block[T] {
	b := block[T]{data: panels, rowStride: s.panelWidth, panelStride: length * s.panelWidth, steps: groups * steps, right: columns}
	if s.integers != nil {
		b.rowStride = steps
	}
	return b
}
