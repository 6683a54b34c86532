package ops

import (
	"slices"

	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/internal/stream"
)

// GroupNorm holds the sizes of a group normalization of a non-empty x, of shape [Images, Channels, Pixels].
type GroupNorm[T kernel.Float] struct {
	Images, Channels, Pixels, Groups int
	Epsilon                          T
}

// Forward launches the kernel that sets dst to the result.
func (n GroupNorm[T]) Forward(dst, x, weight, bias *storage.View[T]) {
	job := groupNormJob[T]{n, dst.Data, x.Data, weight.Data, bias.Data}
	stream.Split(n.Images, n.Images*n.Groups, RowGrain(n.Channels/n.Groups*n.Pixels), job,
		dst.Operand(stream.WriteRows), x.Operand(stream.ReadRows), weight.Operand(stream.ReadAll), bias.Operand(stream.ReadAll))
}

type groupNormJob[T kernel.Float] struct {
	GroupNorm[T]
	dst, x, weight, bias []T
}

func (j groupNormJob[T]) Run(lo, hi int) {
	k, channels := kernel.For[T](), j.Channels/j.Groups
	size := channels * j.Pixels
	for i := lo; i < hi; i++ {
		dst, first := j.dst[i*size:][:size], i%j.Groups*channels
		if standardize(k, dst, j.x[i*size:][:size], j.Epsilon); j.Pixels == 1 {
			k.MulAdd(dst, dst, j.weight[first:], j.bias[first:])
			continue
		}
		for c := range channels {
			plane := dst[c*j.Pixels:][:j.Pixels]
			k.Affine(plane, plane, j.weight[first+c], j.bias[first+c])
		}
	}
}

// blockSize returns the number of images in one partial sum, which does not depend on the worker count.
func (n GroupNorm[T]) blockSize() int {
	if n.Pixels > 1 {
		return 1
	}
	return RowGrain(n.Channels)
}

// PartialSumCount returns the size of the first axis of Backward's sums.
func (n GroupNorm[T]) PartialSumCount() int { return (n.Images + n.blockSize() - 1) / n.blockSize() }

// Backward launches the kernels that set dx, and add the gradients of the weight and the bias to sums, of
// shape [PartialSumCount, 2, Channels]. In a sharded batch, a partial sum may span shards, and so gets its own kernel.
func (n GroupNorm[T]) Backward(dx, sums, g, x, weight *storage.View[T], sharded bool) {
	launch := func(dx, sums *storage.View[T], blockSize int) {
		job := groupNormGradJob[T]{GroupNorm: n, g: g.Data, x: x.Data, weight: weight.Data, imagesPerBlock: blockSize}
		operands := []stream.Operand{g.Operand(stream.ReadRows), x.Operand(stream.ReadRows), weight.Operand(stream.ReadAll)}
		if dx != nil {
			job.dx, operands = dx.Data, slices.Insert(operands, 0, dx.Operand(stream.WriteRows))
		}
		if sums != nil {
			job.sums, operands = sums.Data, slices.Insert(operands, 0, sums.Operand(stream.WriteRows))
		}
		rowCount, blockCount := n.Images, (n.Images+blockSize-1)/blockSize
		if blockSize > 1 {
			rowCount = 1
		}
		stream.Split(rowCount, blockCount*n.Groups, RowGrain(2*blockSize*n.Channels/n.Groups*n.Pixels), job, operands...)
	}
	if sharded && n.blockSize() > 1 {
		launch(dx, nil, 1)
		launch(nil, sums, n.blockSize())
	} else {
		launch(dx, sums, n.blockSize())
	}
}

// A groupNormGradJob has an iteration for each group of each block of images. With one pixel, dx or sums may be nil.
type groupNormGradJob[T kernel.Float] struct {
	GroupNorm[T]
	dx, sums, g, x, weight []T
	imagesPerBlock         int
}

func (j groupNormGradJob[T]) Run(lo, hi int) {
	k, channels := kernel.For[T](), j.Channels/j.Groups
	size, scratch := channels*j.Pixels, kernel.GetScratch[T](channels)
	defer scratch.Release()
	for i := lo; i < hi; i++ {
		block, group := i/j.Groups, i%j.Groups
		weight := j.weight[group*channels:][:channels]
		var weightGrad, biasGrad []T
		if j.sums != nil {
			sums := j.sums[2*block*j.Channels+group*channels:]
			weightGrad, biasGrad = sums[:channels], sums[j.Channels:][:channels]
		}
		for image := block * j.imagesPerBlock; image < min((block+1)*j.imagesPerBlock, j.Images); image++ {
			offset := (image*j.Groups + group) * size
			y, g := scratch.Data, j.g[offset:][:size]
			if j.dx != nil {
				y = j.dx[offset:][:size]
			}
			scale := standardize(k, y, j.x[offset:][:size], j.Epsilon)
			if j.Pixels > 1 {
				j.backwardPlanes(k, y, g, weight, weightGrad, biasGrad, scale)
				continue
			}
			if j.sums != nil {
				k.MulAdd(weightGrad, g, y, weightGrad)
				k.Add(biasGrad, biasGrad, g)
			}
			if j.dx != nil {
				k.Mul(scratch.Data, g, weight)
				standardizeGrad(k, y, scratch.Data, scale)
			}
		}
	}
}

// backwardPlanes overwrites y, a standardized group with a plane for each channel, with the gradient of its x.
func (j *groupNormGradJob[T]) backwardPlanes(k *kernel.Set[T], y, g, weight, weightGrad, biasGrad []T, scale T) {
	var dot, sum T // Σ g·weight·y and Σ g·weight
	for c, w := range weight {
		plane := g[c*j.Pixels:][:j.Pixels]
		d, s := k.Dot(plane, y[c*j.Pixels:]), k.Sum(plane)
		weightGrad[c], biasGrad[c], dot, sum = weightGrad[c]+d, biasGrad[c]+s, dot+w*d, sum+w*s
	}
	factor := -scale / T(len(y))
	for c, w := range weight {
		plane := y[c*j.Pixels:][:j.Pixels]
		k.Mix(plane, g[c*j.Pixels:], plane, scale*w, factor*dot, factor*sum)
	}
}
