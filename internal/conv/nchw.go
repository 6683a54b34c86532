package conv

import (
	"slices"

	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/internal/stream"
	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// Plan returns the plan of Conv2D.
func (c Convolution) Plan[T kernel.Float](precision kernel.Precision) Plan[T] {
	k, size := kernel.For[T](), c.Channels*c.taps()
	c.Precision = precision
	return Plan[T]{
		imageCount: c.Images, packedSize: k.PackedSizeNCHW(c.ConvNCHW), fanIn: size,
		pack: func(packed, weight []T) {
			channelsLast := kernel.GetScratch[T](len(weight))
			defer channelsLast.Release()
			for offset := 0; offset < len(weight); offset += size {
				k.Transpose(channelsLast.Data[offset:], c.Channels, weight[offset:], c.taps(), c.Channels, c.taps())
			}
			k.PackNCHW(c.ConvNCHW, packed, channelsLast.Data)
		},
		run: func(imageCount int, out, input, packed, bias []T, _ kernel.Fusion[T]) {
			shard := c.ConvNCHW
			shard.Images = imageCount
			k.ConvolveNCHW(shard, out, input, packed, bias)
		},
	}
}

// TransposedPlan returns the plan of ConvTranspose2D, whose result has the shape of c's images.
//
// Each pixel gathers from the windows that cover it. Pixels that are a whole number of strides apart
// use the same taps, so each such phase is a convolution of its own, with stride 1.
func (c Convolution) TransposedPlan[T kernel.Float](precision kernel.Precision) Plan[T] {
	var phases []phaseConvolution
	k, size, packedSize := kernel.For[T](), c.Channels*c.taps(), 0
	for y := range min(c.Y.Stride, c.Y.In) {
		for x := range min(c.X.Stride, c.X.In) {
			down, across, lo := newPhase(c.Y, y), newPhase(c.X, x), packedSize
			sizes := kernel.ConvNCHW{Groups: c.Groups, Channels: c.Filters, Filters: c.Channels, Y: down.Axis, X: across.Axis, Precision: precision}
			if c.X.Stride > 1 { // its result is compact: see runPhases
				sizes.Y.First, sizes.Y.Step, sizes.Y.Length = 0, 1, down.Out
				sizes.X.First, sizes.X.Step, sizes.X.Length = 0, 1, newPhase(c.X, 0).Out
			}
			packedSize += k.PackedSizeNCHW(sizes)
			phases = append(phases, phaseConvolution{sizes, down, across, lo, packedSize})
		}
	}
	pack := func(packed, weight []T) {
		scratch := kernel.GetScratch[T](2 * len(weight))
		defer scratch.Release()
		filtersLast, selected := scratch.Next(len(weight)), scratch.Next(len(weight))
		for offset := 0; offset < len(weight); offset += c.Filters * size {
			k.Transpose(filtersLast[offset:], c.Filters, weight[offset:], size, c.Filters, size)
		}
		for _, p := range phases {
			length := 0
			for channel := range c.Groups * c.Channels {
				for i := range p.down.Taps {
					for j := range p.across.Taps {
						tap := (channel*c.Y.Taps+p.down.tap(i))*c.X.Taps + p.across.tap(j)
						length += copy(selected[length:], filtersLast[tap*c.Filters:][:c.Filters])
					}
				}
			}
			k.PackNCHW(p.ConvNCHW, packed[p.lo:p.hi], selected[:length])
		}
	}
	const cachedElements, minWorkerImages = 128 << 10, 4
	fanIn := c.Filters * c.taps() / max(len(phases), 1)
	run := func(imageCount int, out, input, packed, bias []T, _ kernel.Fusion[T]) {
		if c.X.Stride == 1 {
			for _, p := range phases {
				p.convolve(imageCount, out, input, packed, bias)
			}
			return
		}
		outSize, inputSize := len(out)/imageCount, len(input)/imageCount
		chunkSize, imageCost := max(cachedElements/outSize, 1), outSize*(1+fanIn/stream.MultiplyAddsPerCost)
		// With few images this is one chunk, and the workers partition each phase instead.
		workerpool.Split(imageCount, max(minWorkerImages, ops.Grain/imageCost), workerpool.Func(func(lo, hi int) {
			for ; lo < hi; lo += chunkSize {
				end := min(lo+chunkSize, hi)
				c.runPhases(phases, end-lo, out[lo*outSize:end*outSize], input[lo*inputSize:end*inputSize], packed, bias)
			}
		}))
	}
	return Plan[T]{imageCount: c.Images, packedSize: packedSize, fanIn: fanIn, pack: pack, run: run}
}

// A phaseConvolution computes one phase of a transposed convolution.
type phaseConvolution struct {
	kernel.ConvNCHW
	down, across phase
	lo, hi       int // its range of the packed weight
}

func (p phaseConvolution) convolve[T kernel.Float](imageCount int, out, input, packed, bias []T) {
	p.Images = imageCount
	kernel.For[T]().ConvolveNCHW(p.ConvNCHW, out, input, packed[p.lo:p.hi], bias)
}

// runPhases computes the phases that share lines of out as compact images, and then interleaves those.
// So it stores whole vectors, where each phase on its own would scatter single elements.
func (c *Convolution) runPhases[T kernel.Float](phases []phaseConvolution, imageCount int, out, input, packed, bias []T) {
	k, planeCount, stride, width := kernel.For[T](), imageCount*c.Groups*c.Channels, c.X.Stride, phases[0].X.Length
	scratch := kernel.GetScratch[T](min(stride, c.X.In) * planeCount * phases[0].Y.Length * width)
	defer scratch.Release()
	for across := range slices.Chunk(phases, min(stride, c.X.In)) {
		down := across[0].down
		planeSize, wholeColumns := down.Out*width, c.X.In/stride
		for i, p := range across {
			p.convolve(imageCount, scratch.Data[i*planeCount*planeSize:], input, packed, bias)
		}
		workerpool.Split(planeCount, ops.RowGrain(planeSize), workerpool.Func(func(lo, hi int) {
			for plane := lo; plane < hi; plane++ {
				dst, src := out[(plane*c.Y.In+down.First)*c.X.In:], scratch.Data[plane*planeSize:]
				if wholeColumns > 0 {
					k.Interleave(dst, down.Step*c.X.In, src, width, down.Out, wholeColumns, stride, planeCount*planeSize)
				}
				for i := range c.X.In % stride {
					k.CopyLattice(lattice(dst[wholeColumns*stride+i:], down.Step*c.X.In, 1), lattice(src[i*planeCount*planeSize+wholeColumns:], width, 1), down.Out, 1)
				}
			}
		}))
	}
}

// A phase is an axis of a transposed convolution, for the pixels from one on that are a stride apart.
type phase struct {
	kernel.Axis
	last, apart int // its taps are the weight's from last back, so far apart
}

func (p phase) tap(i int) int { return p.last - i*p.apart }

func newPhase(a kernel.Axis, first int) phase {
	common := a.Stride // becomes the greatest common divisor
	for rest := a.Dilation; rest > 0; {
		common, rest = rest, common%rest
	}
	p := phase{apart: a.Stride / common, Axis: kernel.Axis{
		In: a.Out, Out: (a.In-first-1)/a.Stride + 1, Stride: 1, Dilation: a.Dilation / common, First: first, Step: a.Stride, Length: a.In,
	}}
	for t := range a.Taps {
		if reach := first + a.Padding - t*a.Dilation; reach%a.Stride == 0 {
			p.Taps, p.last, p.Padding = p.Taps+1, t, -reach/a.Stride
		}
	}
	return p
}

// LaunchWeightGrad computes partial sums of the weight's gradient, in memory from allocate. Each is
// [groups, taps of a filter, filters], and order lists those taps as the weight has them.
func (c Convolution) LaunchWeightGrad[T kernel.Float](precision kernel.Precision, allocate func(sumCount int) *storage.View[T], input, g *storage.View[T]) (order []int) {
	c.Precision = precision
	sums := allocate(partialSumCount(c.CellCount(), c.Groups*c.Filters*c.Channels*c.taps()))
	launchWeightGrad(kernel.For[T]().WeightGradNCHW(c.ConvNCHW, sums.Data, g.Data, input.Data), c.Channels*c.taps(), sums, input, g)
	order = make([]int, 0, c.Channels*c.taps())
	for channel := range c.Channels {
		for i := range c.Y.Taps {
			for j := range c.X.Taps {
				order = append(order, (j*c.Channels+channel+1)*c.Y.Taps-1-i)
			}
		}
	}
	return order
}
