package nn

import (
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// A BatchNormMode selects the statistics that a [BatchNorm] normalizes by.
type BatchNormMode uint8

const (
	// BatchNormAuto is BatchNormEval if the layer is frozen or the tape is an inference tape, and
	// otherwise BatchNormTrain. The layer is frozen if its buffers are, or if all its parameters are.
	BatchNormAuto BatchNormMode = iota
	// BatchNormTrain uses the batch's statistics, and updates the running statistics unless they are frozen.
	BatchNormTrain
	// BatchNormEval uses the running statistics, and does not update them.
	BatchNormEval
)

// BatchNorm standardizes each channel of a batch of shape [images, channels, ...], then scales it by
// Weight and shifts it by Bias. Gradients flow through it in every mode. Goroutines must not share
// it while it updates its running statistics.
type BatchNorm[T tensor.Float] struct {
	Weight, Bias            *autograd.Param[T] // [channels]; Bias may be nil
	RunningMean, RunningVar *Buffer[T]         // [channels]
	NumBatchesTracked       *Buffer[T]         // a scalar

	Momentum T // the fraction of the running statistics that each batch replaces
	Epsilon  T
	Mode     BatchNormMode
}

// NewBatchNorm returns a layer that starts with scale 1 and shift 0, and has momentum 0.1 and epsilon 1e-5.
func NewBatchNorm[T tensor.Float](channels int) *BatchNorm[T] {
	return &BatchNorm[T]{
		Weight: filled[T](1, channels), Bias: filled[T](0, channels),
		RunningMean: NewBuffer(tensor.Zeros[T](channels)), RunningVar: NewBuffer(tensor.Full[T](1, channels)),
		NumBatchesTracked: NewBuffer(tensor.Zeros[T]()), Momentum: 0.1, Epsilon: 1e-5,
	}
}

// Forward applies the layer.
func (b *BatchNorm[T]) Forward(x autograd.Var[T]) autograd.Var[T] {
	tape := x.Tape()
	weight, bias := tape.Param(b.Weight), optional(tape, b.Bias)
	requireSize("BatchNorm", x, 1, weight)
	pixels := x.Shape()[2:].Size()
	if b.Mode == BatchNormTrain || b.Mode == BatchNormAuto && !tape.Inference() && !b.isFrozen() {
		count := x.Dim(0) * pixels
		if count < 2 {
			panic(tensor.Errorf("BatchNorm", "batch statistics need at least two values in each channel, but x.shape=%v has %d; to use the running statistics, freeze the layer or use an inference tape", x.Shape(), count))
		}
		if b.hasFrozenStatistics() || tape.Recomputing() {
			return x.BatchNorm(weight, bias, b.Epsilon)
		}
		y, mean, variance := x.BatchNormWithStatistics(weight, bias, b.Epsilon)
		b.updateStatistics(mean.Value(), variance.Value().Scale(T(count)/T(count-1)))
		return y
	}
	flat := x.Reshape(x.Dim(0), x.Dim(1), pixels)
	mean, variance := tape.Const(b.RunningMean.View()), tape.Const(b.RunningVar.View())
	y := flat.Sub(mean.Unsqueeze(1)).Mul(weight.Div(variance.Shift(b.Epsilon).Sqrt()).Unsqueeze(1))
	if !bias.IsZero() {
		y = y.Add(bias.Unsqueeze(1))
	}
	return y.Reshape(x.Shape()...)
}

func (b *BatchNorm[T]) isFrozen() bool {
	return b.hasFrozenStatistics() || b.Weight.Frozen && (b.Bias == nil || b.Bias.Frozen)
}

func (b *BatchNorm[T]) hasFrozenStatistics() bool { return b.RunningMean.Frozen || b.RunningVar.Frozen }

// updateStatistics moves the running statistics toward a batch's mean and unbiased variance.
// It ignores a batch that is not finite, which would corrupt them permanently.
func (b *BatchNorm[T]) updateStatistics(mean, variance tensor.Tensor[T]) {
	if total := float64(variance.Sum().Item()); math.IsNaN(total) || math.IsInf(total, 0) {
		return
	}
	b.RunningMean.Set(tensor.Mix(1-b.Momentum, b.RunningMean.View(), b.Momentum, mean))
	b.RunningVar.Set(tensor.Mix(1-b.Momentum, b.RunningVar.View(), b.Momentum, variance))
	b.NumBatchesTracked.Set(b.NumBatchesTracked.View().Shift(1))
}
