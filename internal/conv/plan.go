package conv

import (
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/internal/stream"
	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// A Plan is a convolution, or its transpose, in either layout. Its weight is packed once for all the images.
type Plan[T kernel.Float] struct {
	// Packed, unless it is nil, is the result of Pack for a plan with the same weight, precision and IsDirect.
	Packed []T
	// IsDirect reports whether an NHWC convolution reads its windows in place, and not through im2col.
	IsDirect bool

	imageCount, packedSize int
	fanIn                  int // multiply-adds for each element of the result
	pack                   func(packed, weight []T)
	// run convolves imageCount images. The bias may be nil. Only the NHWC plans take a fusion.
	run func(imageCount int, out, input, packed, bias []T, fusion kernel.Fusion[T])
}

// Pack returns the weight in the plan's layout.
func (p Plan[T]) Pack(weight []T) []T {
	packed := kernel.Aligned[T](p.packedSize)
	p.pack(packed, weight)
	return packed
}

// Launch computes the result.
func (p Plan[T]) Launch(o *ops.Operands[T]) {
	if len(o.Out.Data) == 0 {
		return
	}
	packed := storage.View[T]{Data: p.Packed}
	if p.Packed == nil {
		if o.Recording() {
			packed.Data, packed.Allocation = o.Pool.AllocateUntilReset(max(p.packedSize, 1))
		} else {
			scratch := kernel.GetScratch[T](p.packedSize)
			defer scratch.Release()
			packed.Data = scratch.Data
		}
		pack, dst, weight := p.pack, packed.Data, o.Weight.Data
		stream.Call(1, 1, 4*len(weight), workerpool.Func(func(_, _ int) { pack(dst, weight) }), packed.Operand(stream.WriteAll), o.Weight.Operand(stream.ReadAll))
	}
	job := convJob[T]{p.run, p.imageCount, o.Out.Data, o.Input.Data, packed.Data, o.Bias.OptionalData(), o.Fusion()}
	accesses := o.Accesses(packed.Operand(stream.ReadAll))
	stream.Call(p.imageCount, p.imageCount, len(job.out)*(1+p.fanIn/stream.MultiplyAddsPerCost), job, accesses[:]...)
}

// A convJob runs a plan on a range of its images.
type convJob[T kernel.Float] struct {
	run                      func(imageCount int, out, input, packed, bias []T, fusion kernel.Fusion[T])
	imageCount               int
	out, input, packed, bias []T
	fusion                   kernel.Fusion[T]
}

func (j convJob[T]) Run(lo, hi int) {
	outSize, inputSize := len(j.out)/j.imageCount, len(j.input)/j.imageCount
	j.run(hi-lo, j.out[lo*outSize:hi*outSize], j.input[lo*inputSize:hi*inputSize], j.packed, j.bias, j.fusion.From(lo*outSize))
}

// launchWeightGrad launches a loop that fills sums from the input and the gradient g, with fanIn multiply-adds
// for each element of g.
func launchWeightGrad[T kernel.Float](loop workerpool.Loop, fanIn int, sums, input, g *storage.View[T]) {
	stream.LaunchWithCost(1, len(g.Data)*(1+fanIn/stream.MultiplyAddsPerCost), loop,
		sums.Operand(stream.WriteAll), input.Operand(stream.ReadAll), g.Operand(stream.ReadAll))
}
