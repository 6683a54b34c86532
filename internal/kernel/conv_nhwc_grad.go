package kernel

import "github.com/flowgrad/flowgrad/internal/workerpool"

// The gradient of a weight sums over images and pixels. Here a group is one channel of one pixel in
// several images, so a line of pixels is a run of groups, whichever tap of the window it serves.

// SupportsDirectWeightGrad reports whether WeightGradNHWC serves these sizes.
func (w *ConvNHWC) SupportsDirectWeightGrad() bool {
	return w.Stride == 1 && min(w.Images, w.Channels) >= minGroupSize && min(w.Height, w.Width) > 0
}

// chunkCount returns the number of chunks that partition the images. A chunk's pixel is one group.
func (w *ConvNHWC) chunkCount() int { return ceilDiv(w.Images, 4*minGroupSize) }

// CellCount returns the most partial sums that WeightGradNHWC can use: one for each line of each chunk.
func (w *ConvNHWC) CellCount() int { return w.chunkCount() * w.OutHeight }

// filtersPerTask limits the filters in one iteration, so that a large weight with few partial sums has enough iterations.
const filtersPerTask = 128

// WeightGradNHWC returns the loop that fills sums with partial sums of the gradients of ConvolveNHWC's parameters, given the gradient g of
// its result. Each is a weight followed by a bias, and depends on their number but not on the workers.
func (s *Set[T]) WeightGradNHWC(w ConvNHWC, sums, g, images []T, activation Activation) workerpool.Loop {
	patchSize := w.KernelHeight * w.KernelWidth * w.Channels
	sumCount := len(sums) / (w.Filters * (patchSize + 1))
	work := w.Images * w.OutHeight * w.OutWidth / sumCount * patchSize * min(w.Filters, filtersPerTask)
	return workerpool.Loop{
		Job:            nhwcWeightGradJob[T]{w, s.packer(w.Precision), sums, g, images, sumCount, activation},
		IterationCount: sumCount * ceilDiv(w.Filters, filtersPerTask), Grain: 1 + 2*grainMultiplyAdds/work,
	}
}

// A nhwcWeightGradJob computes some filters of one partial sum in each iteration.
type nhwcWeightGradJob[T Float] struct {
	ConvNHWC
	set             packer[T]
	sums, g, images []T
	sumCount        int
	activation      Activation
}

// A span is the numbers from lo up to hi.
type span struct{ lo, hi int }

func partitionRange(i, parts, n int) span { return span{i * n / parts, (i + 1) * n / parts} }

// A lineCache is a ring of packed lines of the input, which consecutive lines of the result share.
type lineCache[T Float] struct {
	panels                             []T
	lineSize, chunk, firstUnpackedLine int
}

func (j nhwcWeightGradJob[T]) Run(lo, hi int) {
	w, width, patchSize := getWorkspace[T](), j.set.panelWidth, j.KernelHeight*j.KernelWidth*j.Channels
	defer w.Release()
	words := j.set.words(ceilDiv(j.Images, j.chunkCount()))
	cache := lineCache[T]{lineSize: roundUp(j.Channels, width) * j.Width * words, chunk: -1}
	gradSize := roundUp(min(j.Filters, filtersPerTask), width) * j.OutWidth * words
	memory := GetScratch[T](gradSize + j.KernelHeight*cache.lineSize + j.OutWidth*j.Filters)
	defer memory.Release()
	gradPanels := memory.Next(gradSize)
	cache.panels = memory.Next(j.KernelHeight * cache.lineSize)
	lineSum := memory.Data
	for i := lo; i < hi; i++ {
		first, sum := i/j.sumCount*filtersPerTask, j.sums[i%j.sumCount*j.Filters*(patchSize+1):][:j.Filters*(patchSize+1)]
		filters, biasSum := span{first, min(first+filtersPerTask, j.Filters)}, sum[j.Filters*patchSize:]
		if i%j.sumCount == 0 {
			cache.chunk = -1
		}
		clear(sum[filters.lo*patchSize : filters.hi*patchSize])
		clear(lineSum)
		cells := partitionRange(i%j.sumCount, j.sumCount, j.CellCount())
		for cell := cells.lo; cell < cells.hi; cell++ {
			chunk, y := cell/j.OutHeight, cell%j.OutHeight
			if chunk != cache.chunk {
				cache.chunk, cache.firstUnpackedLine = chunk, 0
			}
			images := partitionRange(chunk, j.chunkCount(), j.Images)
			g := Matrix[T]{Data: j.g[(images.lo*j.OutHeight+y)*len(lineSum):], Stride: j.OutHeight * len(lineSum)}
			for n := 0; n < images.hi-images.lo && first == 0; n++ { // in memory order, which also fetches g for the packing
				j.set.Add(lineSum, lineSum, g.from(n, 0).Data)
			}
			j.packLine(&w, gradPanels, g.from(0, first), images.hi-images.lo, j.OutWidth, j.Filters, filters.hi-first, true)
			if w.prefetch = (prefetcher[T]{}); y+1 < j.OutHeight {
				w.prefetch = prefetcher[T]{data: g.Data[len(lineSum):], stride: g.Stride, rows: images.hi - images.lo, columns: len(lineSum)}
			}
			j.addLine(&w, sum[first*patchSize:], gradPanels, &cache, images, y, filters.hi-first)
		}
		if first == 0 {
			clear(biasSum)
			j.set.SumRows(lineSum, biasSum)
		}
	}
}

// addLine adds to some filters of sum the products of line y of their packed gradient with the lines of the input that it meets.
func (j *nhwcWeightGradJob[T]) addLine(w *workspace[T], sum, gradPanels []T, cache *lineCache[T], images span, y, filterCount int) {
	depth := images.hi - images.lo
	words, steps := j.set.words(depth), j.set.steps(depth)
	groupSize := words * j.set.panelWidth
	p := gemmJob[T]{set: j.set, CStride: j.KernelHeight * j.KernelWidth * j.Channels, Accumulate: true}
	top, bottom := j.validTaps(y, j.KernelHeight, j.Height, j.Top)
	for i := top; i < bottom; i++ {
		line := y + i - j.Top
		panels := cache.panels[line%j.KernelHeight*cache.lineSize:]
		if line >= cache.firstUnpackedLine {
			j.packInputLine(w, panels, images, line)
			cache.firstUnpackedLine = line + 1
		}
		for tap := range j.KernelWidth {
			if left, right := max(j.Left-tap, 0), min(j.Width+j.Left-tap, j.OutWidth); left < right {
				b := j.set.run(panels[(left+tap-j.Left)*groupSize:], j.Width*words, right-left, steps, j.Channels)
				p.C = sum[(i*j.KernelWidth+tap)*j.Channels:]
				p.multiplyBlock(w, band[T]{data: gradPanels[left*groupSize:], stride: j.OutWidth * groupSize, bottom: filterCount, transposed: true}, &b)
			}
		}
	}
}

func (j *nhwcWeightGradJob[T]) packInputLine(w *workspace[T], panels []T, images span, line int) {
	depth, lineSize := images.hi-images.lo, j.Width*j.Channels
	pixels := Matrix[T]{Data: j.images[(images.lo*j.Height+line)*lineSize:], Stride: j.Height * lineSize}
	if j.activation != NoActivation {
		activated := GetScratch[T](depth * bandStride(lineSize))
		defer activated.Release()
		j.set.packer(F32).packActivatedRows(w, activated.Data, bandStride(lineSize), pixels, depth, lineSize, j.activation, j.Precision)
		pixels = Matrix[T]{Data: activated.Data, Stride: bandStride(lineSize)}
	}
	j.packLine(w, panels, pixels, depth, j.Width, j.Channels, j.Channels, false)
}

// packLine packs the first channelCount channels of a line of depth images into panels of channels, with a group for each pixel.
func (j *nhwcWeightGradJob[T]) packLine(w *workspace[T], panels []T, line Matrix[T], depth, pixelCount, pixelSize, channelCount int, isLeft bool) {
	width, words := j.set.panelWidth, j.set.words(depth)
	for x := range pixelCount {
		for c := 0; c < channelCount; c += width {
			dst, src, columns := panels[(c*pixelCount+x*width)*words:], line.from(0, x*pixelSize+c), min(width, channelCount-c)
			if isLeft {
				j.set.packColumns(w, dst, src, depth, columns)
			} else {
				j.set.packPanels(w, dst, src, depth, columns)
			}
		}
	}
}
