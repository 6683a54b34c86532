package autograd

import (
	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/tensor"
)

// RMSNorm returns x/√(mean(x²) + epsilon) along the last axis.
func (x Var[T]) RMSNorm(epsilon T) Var[T] {
	return record(operator{name: "RMSNorm", attributes: struct{ Epsilon T }{epsilon}}, x.View().RMSNorm(epsilon), []Var[T]{x}, func(g, y Var[T], _ int) Var[T] {
		perElement := 1 / T(x.Dim(-1))
		return g.Sub(y.Mul(g.Dot(y).Scale(perElement))).Div(x.Dot(x).Scale(perElement).Shift(epsilon).Sqrt())
	}).withFusedVJP(func(g, _ Var[T], _ int) Var[T] {
		return mapRows("RMSNormGrad", ops.RMSNormGrad[T]{Epsilon: epsilon}, x.Shape(), g, x)
	})
}

// GroupNorm is LayerNorm over each group of the channels of each image, as PyTorch's group_norm is.
// Each channel is then scaled by its weight and shifted by its bias. The shape of x is [images,
// channels, ...], and that of the weight is [channels]. So is the bias's, or it is the zero Var.
func (x Var[T]) GroupNorm(groups int, weight, bias Var[T], epsilon T) Var[T] {
	inputs, biasValue := splitOptional([]Var[T]{x, weight, bias})
	op := operator{name: "GroupNorm", attributes: struct {
		Groups  int
		Epsilon T
	}{groups, epsilon}}
	return record(op, x.View().GroupNorm(groups, weight.View(), biasValue, epsilon), inputs, func(g, _ Var[T], i int) Var[T] {
		images, channels, pixels := x.Dim(0), x.Dim(1), x.Shape()[2:].Size()
		byChannel := func(v Var[T]) Var[T] { return v.Reshape(images, channels, pixels) }
		byGroup := func(v Var[T]) Var[T] { return v.Reshape(images, groups, channels/groups*pixels) }
		standard := byGroup(x).LayerNorm(epsilon)
		switch g = byChannel(g); i {
		case 0:
			return layerNormGrad(byGroup(g.Mul(weight.Unsqueeze(1))), byGroup(x), standard, epsilon).Reshape(x.Shape()...)
		case 1:
			return g.Mul(byChannel(standard)).Sum(0, 2)
		default:
			return g.Sum(0, 2)
		}
	}).withJointVJP("GroupNormGrad", func(g Var[T]) [3]tensor.Tensor[T] {
		sizes := ops.GroupNorm[T]{Images: x.Dim(0), Channels: x.Dim(1), Pixels: x.Shape()[2:].Size(), Groups: groups, Epsilon: epsilon}
		dx, sums := g.arena().Empty(x.Shape()...), g.arena().Full(0, sizes.PartialSumCount(), 2, sizes.Channels)
		if dx.Size() > 0 {
			sizes.Backward(viewOf(dx), viewOf(sums), viewOf(g.View()), viewOf(x.View()), viewOf(weight.View()), g.Tape().stream.Recording())
		}
		sums = sums.Sum(0)
		return [...]tensor.Tensor[T]{dx, sums.Rows(0, 1).Reshape(sizes.Channels), sums.Rows(1, 2).Reshape(sizes.Channels)}
	})
}

// BatchNorm is GroupNorm with a group for each channel that spans all the images, as PyTorch's
// batch_norm is in training.
func (x Var[T]) BatchNorm(weight, bias Var[T], epsilon T) Var[T] {
	y, _ := x.normalizeBatch(weight, bias, epsilon)
	return y
}

// BatchNormWithStatistics is BatchNorm that also returns each channel's mean and biased variance, as constants.
func (x Var[T]) BatchNormWithStatistics(weight, bias Var[T], epsilon T) (y, mean, variance Var[T]) {
	y, statistics := x.normalizeBatch(weight, bias, epsilon)
	return y, constant("BatchNormMean", statistics.Rows(0, 1).Squeeze(0), x), constant("BatchNormVariance", statistics.Rows(1, 2).Squeeze(0), x)
}

// normalizeBatch returns the result of BatchNorm, and the Statistics of [ops.BatchNorm].
func (x Var[T]) normalizeBatch(weight, bias Var[T], epsilon T) (y Var[T], statistics tensor.Tensor[T]) {
	const minPlaneSize = 32 // below which it is faster to permute each channel's planes into one
	if x.Rank() < 2 || !weight.Shape().Equal(x.Shape()[1:2]) || !bias.IsZero() && !bias.Shape().Equal(weight.Shape()) {
		panic(tensor.Errorf("BatchNorm", "x.shape=%v must be [images, channels, ...], and weight.shape=%v and the bias's shape must be [channels]", x.Shape(), weight.Shape()))
	}
	images, channels, pixels := x.Dim(0), x.Dim(1), x.Shape()[2:].Size()
	asOneImage := func(normalize Func[T]) Var[T] {
		return normalize(x.Reshape(1, images, channels, pixels).Permute(0, 2, 1, 3)).Permute(0, 2, 1, 3).Reshape(x.Shape()...)
	}
	if images > 1 && pixels < minPlaneSize {
		y = asOneImage(func(image Var[T]) Var[T] {
			image, statistics = image.normalizeBatch(weight, bias, epsilon)
			return image
		})
		return y, statistics
	}

	inputs, biasValue := splitOptional([]Var[T]{x, weight, bias})
	t, isEmpty := requireSameTape("BatchNorm", inputs), x.View().Size() == 0
	value, statistics := t.arena.Empty(x.Shape()...), t.arena.Full(0, 3, channels)
	norm := ops.BatchNorm[T]{Images: images, Channels: channels, Pixels: pixels, Epsilon: epsilon, X: viewOf(x.View()), Weight: viewOf(weight.View()), Statistics: viewOf(statistics)}
	if !isEmpty {
		norm.Forward(viewOf(value), viewOf(t.arena.Empty(images, channels, ops.PlaneSumCount)), viewOf(biasValue))
	}
	y = record(operator{name: "BatchNorm", attributes: struct{ Epsilon T }{epsilon}}, value, inputs, jointVJP(func(g Var[T]) []Var[T] {
		return recomputeGradients(g, inputs, t.arena.Precision, func() Var[T] {
			return asOneImage(func(image Var[T]) Var[T] { return image.GroupNorm(max(channels, 1), weight, bias, epsilon) })
		})
	})).withJointVJP("BatchNormGrad", func(g Var[T]) [3]tensor.Tensor[T] {
		dx, paramGrads := t.arena.Empty(x.Shape()...), t.arena.Full(0, 2, channels)
		if !isEmpty {
			norm.Backward(viewOf(dx), viewOf(paramGrads), viewOf(t.arena.Empty(images, channels, ops.PlaneSumCount)), viewOf(g.View()))
		}
		return [...]tensor.Tensor[T]{dx, paramGrads.Rows(0, 1).Reshape(channels), paramGrads.Rows(1, 2).Reshape(channels)}
	})
	return y, statistics
}
