package autograd_test

import (
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// nudged returns small whole numbers, and the same moved by less than bfloat16 can tell.
// Products of the whole numbers are exact in any order.
func nudged(shape ...int) (whole Tensor, moved tensor.Tensor[float32]) {
	whole, rng := tensor.Zeros[float64](shape...), tensor.NewRNG(uint64(shape[0]))
	for i := range whole.Data() {
		whole.Data()[i] = float64(rng.IntN(15) - 7)
	}
	return whole, tensor.Convert[float32](whole.Scale(1 + 1.0/1024))
}

func TestPrecisionAppliesForwardAndBackward(t *testing.T) {
	x, movedX := nudged(9, 37)
	w, movedW := nudged(70, 37)
	b, movedB := nudged(70)
	g, movedG := nudged(9, 70)
	underEveryKernel(t, func(t *testing.T) {
		weight := autograd.NewParam(movedW)
		// An inference tape packs the weight, which then holds both precisions at once.
		for _, tape := range []*autograd.Tape[float32]{autograd.NewTape[float32](), autograd.NewInferenceTape[float32]()} {
			for _, precision := range []tensor.Precision{tensor.BF16, tensor.F32, tensor.BF16} {
				tape.SetPrecision(precision)
				tape.Reset()
				const kept = 1 + 1.0/1024
				factor, name := kept*kept, precision.String()
				if precision == tensor.BF16 {
					factor = 1
				}
				input, bias := tape.Var(movedX), tape.Var(movedB)
				y := input.Linear(tape.Param(weight), bias)
				grads := autograd.Backward(y.Mul(tape.Const(movedG)).Sum())
				requireClose(t, name+" Linear", y.View(), x.MatMul(w.Transpose()).Scale(factor).Add(b.Scale(kept)), 1e-6)
				requireClose(t, name+" input's gradient", grads.Of(input), g.MatMul(w).Scale(factor), 1e-6)
				requireClose(t, name+" bias's gradient", grads.Of(bias), g.Sum(0).Scale(kept), 1e-6)
				if !tape.Inference() {
					grad, _ := grads.OfParam(weight)
					requireClose(t, name+" weight's gradient", grad, g.Transpose().MatMul(x).Scale(factor), 1e-6)
				}
			}
		}
	})
}

func TestPackedWeightsFollowAChangeAtEachPrecision(t *testing.T) {
	tape, weight := autograd.NewInferenceTape[float32](), autograd.NewParam(tensor.Zeros[float32](1, 1))
	for _, value := range []float32{2, 5} {
		weight.Set(tensor.Full(value, 1, 1))
		for _, precision := range []tensor.Precision{tensor.F32, tensor.BF16} {
			tape.Reset()
			tape.SetPrecision(precision)
			if y := tape.Const(tensor.Full[float32](3, 1)).Linear(tape.Param(weight), autograd.Var[float32]{}); y.Item() != 3*value {
				t.Errorf("3·%v is %v in %v", value, y, precision)
			}
		}
	}
}

func TestMixedPrecisionIsCoarseOnlyBackward(t *testing.T) {
	rng := tensor.NewRNG(1)
	x, weight, g := tensor.Normal[float32](rng, 40, 50), tensor.Normal[float32](rng, 60, 50), tensor.Normal[float32](rng, 40, 60)
	run := func(tape *autograd.Tape[float32]) (results [3]Tensor) {
		input, w := tape.Var(x), tape.Var(weight)
		y := input.Linear(w, autograd.Var[float32]{})
		for i, v := range append(autograd.VJP(y, tape.Const(g), input, w), y) {
			results[i] = tensor.Convert[float64](v.View())
		}
		return results
	}
	underEveryKernel(t, func(t *testing.T) {
		mixed, coarse := autograd.NewTape[float32](), autograd.NewTape[float32]()
		mixed.SetPrecision(tensor.Mixed)
		coarse.SetPrecision(tensor.I8)
		for range 2 { // a backward pass must leave the tape's precision as it was
			got, want := run(mixed), run(coarse)
			requireClose(t, "the input's gradient", got[0], want[0], 0)
			requireClose(t, "the weight's gradient", got[1], want[1], 0)
			requireClose(t, "the result", got[2], run(autograd.NewTape[float32]())[2], 5e-3)
		}
	})
}

// Adding a constant to every logit changes no cross-entropy, so the rows of the weight's gradient must sum to zero,
// even if the logits are sliced and scaled on their way.
func TestMixedPrecisionDoesNotBiasLogits(t *testing.T) {
	const rowCount, width, classCount = 128, 48, 200
	rng := tensor.NewRNG(1)
	x, weight := tensor.Normal[float32](rng, rowCount, width).Shift(1), tensor.Normal[float32](rng, classCount, width).Scale(0.1)
	labels := make([]int, rowCount)
	for i := range labels {
		labels[i] = rng.IntN(classCount - 1)
	}
	underEveryKernel(t, func(t *testing.T) {
		tape := autograd.NewTape[float32]()
		tape.SetPrecision(tensor.Mixed)
		w := tape.Var(weight)
		logits := tape.Const(x).Linear(w, autograd.Var[float32]{}).Slice(1, 1, classCount).Scale(0.5)
		grad := autograd.Backward(logits.LogSoftmax(1).GatherAlong(1, labels).Sum()).Of(w)
		if bias, largest := grad.Sum(0).Abs().Max().Item(), grad.Abs().Max().Item(); bias > 0.005*largest {
			t.Errorf("the rows of the gradient sum to %v, and its largest element is %v", bias, largest)
		}
	})
}
