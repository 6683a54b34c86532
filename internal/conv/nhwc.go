package conv

import (
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// Plan returns the plan of WindowLinear.
func (w NHWC) Plan[T kernel.Float](precision kernel.Precision) Plan[T] {
	k, sizes := kernel.For[T](), w.sizes(precision)
	if w.isPointwise() || !sizes.SupportsDirect() {
		return newIm2colPlan(w, precision, false, func(j im2colJob[T]) { workerpool.Split(j.lines(), j.linesPerBand(), j) })
	}
	return Plan[T]{
		IsDirect: true, imageCount: w.images, packedSize: k.PackedSizeNHWC(sizes), fanIn: w.patchSize(),
		pack: func(packed, weight []T) { k.PackNHWC(sizes, packed, weight) },
		run: func(imageCount int, out, input, packed, bias []T, fusion kernel.Fusion[T]) {
			shard := sizes
			shard.Images = imageCount
			k.ConvolveNHWC(shard, out, input, packed, bias, fusion)
		},
	}
}

// TransposedPlan returns the plan that computes the gradient of WindowLinear's images from that of its result.
func (w NHWC) TransposedPlan[T kernel.Float](precision kernel.Precision) Plan[T] {
	p := w.padding
	if w.stride > 1 || max(p.Top, p.Bottom) >= w.kernelHeight || max(p.Left, p.Right) >= w.kernelWidth {
		return newIm2colPlan(w, precision, true, func(j im2colJob[T]) { workerpool.Split(j.images, j.imageGrain(), col2imJob[T](j)) })
	}
	// Each pixel gathers from the windows that cover it, which is faster than scattering each window to its pixels.
	// That is a convolution by the weight with its taps reversed, and its channels and filters swapped.
	gather := w
	gather.channels, gather.height, gather.width, gather.filters, gather.outHeight, gather.outWidth = w.filters, w.outHeight, w.outWidth, w.channels, w.height, w.width
	gather.padding = Padding{w.kernelHeight - 1 - p.Top, w.kernelHeight - 1 - p.Bottom, w.kernelWidth - 1 - p.Left, w.kernelWidth - 1 - p.Right}
	plan, taps := gather.Plan[T](precision), w.kernelHeight*w.kernelWidth
	packFlipped := plan.pack
	plan.pack = func(packed, weight []T) {
		flipped := kernel.GetScratch[T](len(weight))
		defer flipped.Release()
		for tap := range taps {
			kernel.For[T]().Transpose(flipped.Data[(taps-1-tap)*w.filters:], taps*w.filters, weight[tap*w.channels:], taps*w.channels, w.filters, w.channels)
		}
		packFlipped(packed, flipped.Data)
	}
	return plan
}

// newIm2colPlan returns a plan that packs the weight as the B of a GEMM: [patch, filters], or its transpose.
func newIm2colPlan[T kernel.Float](w NHWC, precision kernel.Precision, transposed bool, run func(im2colJob[T])) Plan[T] {
	k, depth, columns := kernel.For[T](), w.patchSize(), w.filters
	if transposed {
		depth, columns = columns, depth
	}
	newPackJob := func(packed, weight []T) kernel.PackJob[T] {
		b := kernel.Matrix[T]{Data: weight, Stride: w.patchSize(), Transposed: !transposed}
		return k.NewPackJob(b, depth, columns, precision, func(int) []T { return packed })
	}
	return Plan[T]{
		imageCount: w.images, packedSize: k.PackedSize(depth, columns, precision), fanIn: depth,
		pack: func(packed, weight []T) {
			if job := newPackJob(packed, weight); len(weight) > 0 {
				job.Run(0, job.PanelCount())
			}
		},
		run: func(imageCount int, out, input, packed, bias []T, fusion kernel.Fusion[T]) {
			job := im2colJob[T]{w, precision, newPackJob(packed, nil).Packed, input, bias, out, fusion}
			job.images = imageCount
			run(job)
		},
	}
}

// An im2colJob computes out = windows·weightᵀ + bias, a band of lines at a time.
type im2colJob[T kernel.Float] struct {
	NHWC
	precision        kernel.Precision
	packed           *kernel.Packed[T]
	input, bias, out []T
	fusion           kernel.Fusion[T]
}

func (j im2colJob[T]) Run(lo, hi int) {
	size := j.patchSize()
	forEachBand(&j.NHWC, lo, hi, func(band []T, first, end int) {
		kernel.For[T]().MatMul(kernel.GEMM[T]{
			M: (end - first) * j.outWidth, K: size, N: j.filters, C: j.out[first*j.outWidth*j.filters:], CStride: j.filters, Bias: j.bias,
			A: kernel.Matrix[T]{Data: im2col(&j.NHWC, band, j.input, first, end), Stride: size}, Packed: j.packed, Precision: j.precision,
			Fusion: j.fusion.From(first * j.outWidth * j.filters),
		})
	})
}

// A col2imJob is the transpose of an im2colJob: it adds input·weight to the pixels of each window of out.
type col2imJob[T kernel.Float] im2colJob[T]

func (j col2imJob[T]) Run(lo, hi int) {
	size, out := j.patchSize(), j.out[lo*j.imageSize():hi*j.imageSize()]
	clear(out)
	forEachBand(&j.NHWC, lo*j.outHeight, hi*j.outHeight, func(band []T, first, end int) {
		kernel.For[T]().MatMul(kernel.GEMM[T]{
			M: (end - first) * j.outWidth, K: j.filters, N: size, C: band, CStride: size, Precision: j.precision,
			A: kernel.Matrix[T]{Data: j.input[first*j.outWidth*j.filters:], Stride: j.filters}, Packed: j.packed,
		})
		col2im(&j.NHWC, band, j.out, first, end)
	})
	if x := j.fusion.Preactivation; x != nil {
		kernel.For[T]().ActivationGrad(j.fusion.Activation, j.precision, out, out, x[lo*j.imageSize():])
	}
}

// hasDirectWeightGrad reports whether the gradient of the weight reads the windows in place.
func (w *NHWC) hasDirectWeightGrad() bool {
	sizes := w.sizes(kernel.F32)
	return !w.isPointwise() && sizes.SupportsDirectWeightGrad()
}

// linesPerGradBand returns the lines in one GEMM of the im2col weight gradient: about two integer groups of whole words.
func (w *NHWC) linesPerGradBand() int { return max(64/w.outWidth, 1) * 4 }

func (w *NHWC) gradBandCount() int {
	return (w.lines() + w.linesPerGradBand() - 1) / w.linesPerGradBand()
}

// PartialSumCount returns the number of partial sums that LaunchParameterGrads computes.
func (w NHWC) PartialSumCount() int {
	taskCount := w.gradBandCount()
	if sizes := w.sizes(kernel.F32); w.hasDirectWeightGrad() {
		taskCount = sizes.CellCount()
	}
	return partialSumCount(taskCount, w.filters*(w.patchSize()+1))
}

// LaunchParameterGrads fills sums with partial sums, each the gradient of the weight followed by that of the bias.
func (w NHWC) LaunchParameterGrads[T kernel.Float](precision kernel.Precision, activation kernel.Activation, sums, input, g *storage.View[T]) {
	var loop workerpool.Loop
	if w.hasDirectWeightGrad() {
		loop = kernel.For[T]().WeightGradNHWC(w.sizes(precision), sums.Data, g.Data, input.Data, activation)
	} else {
		sumCount := w.PartialSumCount()
		loop = workerpool.Loop{Job: im2colWeightGradJob[T]{w, precision, activation, input.Data, sums.Data, g.Data, sumCount}, IterationCount: sumCount, Grain: 1}
	}
	launchWeightGrad(loop, w.patchSize(), sums, input, g)
}

// An im2colWeightGradJob adds up gᵀ·windows over some bands of lines in each iteration.
type im2colWeightGradJob[T kernel.Float] struct {
	NHWC
	precision      kernel.Precision
	activation     kernel.Activation
	input, sums, g []T
	sumCount       int
}

func (j im2colWeightGradJob[T]) Run(lo, hi int) {
	k, size, bandLines := kernel.For[T](), j.patchSize(), j.linesPerGradBand()
	scratch := kernel.GetScratch[T](min(bandLines, j.lines())*j.outWidth*size + 4*j.filters)
	defer scratch.Release()
	biasSums := scratch.Next(4 * j.filters) // of every fourth row, as a wider row hides the latency of the additions
	for i := lo; i < hi; i++ {
		sum, firstBand := j.sums[i*j.filters*(size+1):][:j.filters*(size+1)], i*j.gradBandCount()/j.sumCount
		clear(biasSums)
		for band := firstBand; band < (i+1)*j.gradBandCount()/j.sumCount; band++ {
			first, end := band*bandLines, min((band+1)*bandLines, j.lines())
			windows, g := im2col(&j.NHWC, scratch.Data, j.input, first, end), j.g[first*j.outWidth*j.filters:end*j.outWidth*j.filters]
			if j.activation != kernel.NoActivation {
				k.Activate(j.activation, j.precision, scratch.Data[:len(windows)], windows)
				windows = scratch.Data
			}
			whole := len(g) - len(g)%len(biasSums)
			k.SumRows(g[:whole], biasSums)
			k.Add(biasSums[:len(g)-whole], biasSums, g[whole:])
			k.MatMul(kernel.GEMM[T]{
				M: j.filters, K: (end - first) * j.outWidth, N: size, C: sum, CStride: size, Accumulate: band > firstBand, Precision: j.precision,
				A: kernel.Matrix[T]{Data: g, Stride: j.filters, Transposed: true}, B: kernel.Matrix[T]{Data: windows, Stride: size},
			})
		}
		clear(sum[j.filters*size:])
		k.SumRows(biasSums, sum[j.filters*size:])
	}
}
