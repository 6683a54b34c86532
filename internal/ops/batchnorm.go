package ops

import (
	"math"

	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/storage"
	"github.com/flowgrad/flowgrad/internal/stream"
	"github.com/flowgrad/flowgrad/internal/workerpool"
)

// BatchNorm is the batch normalization of a non-empty X, of shape [Images, Channels, Pixels].
//
// Each direction sums over every plane, combines the planes' sums by channel, and then maps every plane.
// So it reads X twice in memory order, and only the small second step waits for all the shards of a batch.
type BatchNorm[T kernel.Float] struct {
	Images, Channels, Pixels int
	Epsilon                  T
	X, Weight                *storage.View[T]
	// Statistics has shape [3, Channels]: the mean, the biased variance, and the mean's rounding error.
	Statistics *storage.View[T]
}

// PlaneSumCount is the size of the last axis of the scratch tensor planeSums, of shape [Images, Channels, PlaneSumCount].
const PlaneSumCount = 3

// Forward launches the kernels that set Statistics and dst. The bias may be nil.
func (n BatchNorm[T]) Forward(dst, planeSums, bias *storage.View[T]) {
	k, x, y, sums, statistics := kernel.For[T](), n.X.Data, dst.Data, planeSums.Data, n.Statistics.Data
	n.launchPlanes(func(plane, _ int, scratch []T) {
		values, pixelCount := n.getPlane(x, plane), T(n.Pixels)
		mean, meanError := k.Sum(values)/pixelCount, T(0)
		squares := k.SquaredDeviation(values, mean)
		if mean*mean*pixelCount > 16*squares { // the rounding of so large a mean would show
			k.Standardize(scratch, values, mean, 1)
			meanError = k.Sum(scratch) / pixelCount
			squares = k.SquaredDeviation(scratch, meanError)
		}
		copy(sums[PlaneSumCount*plane:], []T{mean, meanError, squares})
	}, planeSums.Operand(stream.WriteRows), n.X.Operand(stream.ReadRows))

	n.launchChannels(func(channel int) { // by the law of total variance
		mean := n.sumOverImages(sums, channel, func(s []T) float64 { return float64(s[0]) + float64(s[1]) }) / float64(n.Images)
		variance := n.sumOverImages(sums, channel, func(s []T) float64 {
			offset := float64(s[0]) - mean + float64(s[1])
			return float64(s[2])/float64(n.Pixels) + offset*offset
		}) / float64(n.Images)
		meanError := n.sumOverImages(sums, channel, func(s []T) float64 { return float64(s[0]) - float64(T(mean)) + float64(s[1]) }) / float64(n.Images)
		statistics[channel], statistics[n.Channels+channel], statistics[2*n.Channels+channel] = T(mean), T(variance), T(meanError)
	}, n.Statistics.Operand(stream.WriteAll), planeSums.Operand(stream.ReadAll))

	weight, shifts := n.Weight.Data, []T(nil)
	if bias != nil {
		shifts = bias.Data
	}
	n.launchPlanes(func(plane, channel int, _ []T) {
		mean, meanError, scale := n.getStatistics(statistics, channel)
		out, shift := n.getPlane(y, plane), -meanError*scale*weight[channel]
		if shifts != nil {
			shift += shifts[channel]
		}
		k.Standardize(out, n.getPlane(x, plane), mean, scale)
		k.Affine(out, out, weight[channel], shift)
	}, dst.Operand(stream.WriteRows), n.X.Operand(stream.ReadRows), n.Statistics.Operand(stream.ReadAll), n.Weight.Operand(stream.ReadAll), bias.Operand(stream.ReadAll))
}

// Backward launches the kernels that set dx, and paramGrads, of shape [2, Channels], to the gradients of the weight and the bias.
// With z for the standardized x, those are Σ g·z and Σ g, and dx = weight·scale·(g − mean(g) − z·mean(g·z)).
func (n BatchNorm[T]) Backward(dx, paramGrads, planeSums, grad *storage.View[T]) {
	k, x, g, out := kernel.For[T](), n.X.Data, grad.Data, dx.Data
	weight, sums, statistics, totals := n.Weight.Data, planeSums.Data, n.Statistics.Data, paramGrads.Data
	n.launchPlanes(func(plane, channel int, z []T) {
		mean, meanError, scale := n.getStatistics(statistics, channel)
		k.Standardize(z, n.getPlane(x, plane), mean, scale)
		sum := k.Sum(n.getPlane(g, plane))
		sums[PlaneSumCount*plane], sums[PlaneSumCount*plane+1] = k.Dot(z, n.getPlane(g, plane))-meanError*scale*sum, sum
	}, planeSums.Operand(stream.WriteRows), grad.Operand(stream.ReadRows), n.X.Operand(stream.ReadRows), n.Statistics.Operand(stream.ReadAll))

	n.launchChannels(func(channel int) {
		for i := range 2 {
			totals[i*n.Channels+channel] = T(n.sumOverImages(sums, channel, func(s []T) float64 { return float64(s[i]) }))
		}
	}, paramGrads.Operand(stream.WriteAll), planeSums.Operand(stream.ReadAll))

	n.launchPlanes(func(plane, channel int, z []T) {
		mean, meanError, scale := n.getStatistics(statistics, channel)
		factor := -weight[channel] * scale / T(n.Images*n.Pixels)
		k.Standardize(z, n.getPlane(x, plane), mean, scale)
		k.Mix(n.getPlane(out, plane), n.getPlane(g, plane), z, weight[channel]*scale, factor*totals[channel], factor*(totals[n.Channels+channel]-meanError*scale*totals[channel]))
	}, dx.Operand(stream.WriteRows), grad.Operand(stream.ReadRows), n.X.Operand(stream.ReadRows),
		n.Statistics.Operand(stream.ReadAll), n.Weight.Operand(stream.ReadAll), paramGrads.Operand(stream.ReadAll))
}

func (n *BatchNorm[T]) getPlane(images []T, plane int) []T { return images[plane*n.Pixels:][:n.Pixels] }

// getStatistics returns a channel's mean as two terms, and its scale 1/√(variance + Epsilon).
func (n *BatchNorm[T]) getStatistics(statistics []T, channel int) (mean, meanError, scale T) {
	return statistics[channel], statistics[2*n.Channels+channel], 1 / T(math.Sqrt(float64(statistics[n.Channels+channel]+n.Epsilon)))
}

func (n *BatchNorm[T]) sumOverImages(planeSums []T, channel int, getTerm func(sums []T) float64) (total float64) {
	for image := range n.Images {
		total += getTerm(planeSums[PlaneSumCount*(image*n.Channels+channel):])
	}
	return total
}

// launchPlanes launches visit on every plane, with scratch memory of a plane's size.
func (n *BatchNorm[T]) launchPlanes(visit func(plane, channel int, scratch []T), operands ...stream.Operand) {
	stream.Split(n.Images, n.Images*n.Channels, RowGrain(n.Pixels), workerpool.Func(func(lo, hi int) {
		scratch := kernel.GetScratch[T](n.Pixels)
		defer scratch.Release()
		for plane := lo; plane < hi; plane++ {
			visit(plane, plane%n.Channels, scratch.Data)
		}
	}), operands...)
}

func (n *BatchNorm[T]) launchChannels(visit func(channel int), operands ...stream.Operand) {
	stream.Split(1, n.Channels, RowGrain(8*n.Images), workerpool.Func(func(lo, hi int) {
		for channel := lo; channel < hi; channel++ {
			visit(channel)
		}
	}), operands...)
}
