package autograd_test

import (
	"fmt"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// A layerCase is a LinearWith if its weight has two axes, and otherwise a WindowLinearWith.
type layerCase struct {
	input, weight []int
	stride        int
	padding       tensor.Padding2D
}

// The cases reach each kernel path: direct, im2col, col2im and split-K, with ragged and with several bands.
var layerCases = []layerCase{
	{[]int{18, 3, 4, 32}, []int{40, 2, 2, 32}, 1, tensor.Padding2D{Top: 1, Left: 1}},
	{[]int{3, 4, 9, 32}, []int{32, 3, 2, 32}, 1, tensor.Padding2D{Bottom: 2, Right: 1}},
	{[]int{2, 20, 120, 16}, []int{3, 3, 1, 16}, 2, tensor.Padding2D{Top: 1}},
	{[]int{12, 28, 28, 1}, []int{32, 8, 8, 1}, 4, tensor.Padding2D{}.Add(2)},
	{[]int{6, 3, 2, 5}, []int{7, 2, 1, 5}, 1, tensor.Padding2D{Top: 3, Right: 2}},
	{[]int{6, 7, 7, 33}, []int{8, 1, 1, 33}, 1, tensor.Padding2D{}},
	{input: []int{21, 49, 36}, weight: []int{33, 36}},
	{input: []int{9, 530}, weight: []int{70, 530}},
	{input: []int{2, 40}, weight: []int{300, 40}},
}

func (c layerCase) applyFused[T tensor.Float](x, weight, bias autograd.Var[T], fusion autograd.Fusion[T]) autograd.Var[T] {
	if len(c.weight) == 2 {
		return x.LinearWith(weight, bias, fusion)
	}
	return x.WindowLinearWith(weight, bias, c.stride, c.padding, fusion)
}

// applyComposed is the layer without its bias, as im2col and MatMul.
func (c layerCase) applyComposed(x, weight Var) Var {
	if len(c.weight) == 4 {
		padded := x.Pad(1, c.padding.Top, c.padding.Bottom).Pad(2, c.padding.Left, c.padding.Right)
		gatherTap := func(images Var, axis, tap int) Var {
			var indices []int
			for first := 0; first+c.weight[axis] <= images.Dim(axis); first += c.stride {
				indices = append(indices, first+tap)
			}
			return images.Gather(axis, indices)
		}
		var taps []Var
		for tap := range c.weight[1] * c.weight[2] {
			taps = append(taps, gatherTap(gatherTap(padded, 1, tap/c.weight[2]), 2, tap%c.weight[2]))
		}
		x = autograd.Concat(-1, taps...)
	}
	return x.MatMul(weight.Reshape(c.weight[0], -1).Transpose())
}

func TestFusedLayersMatchTheirCompositions(t *testing.T) {
	activations := []func(Var) Var{tensor.NoActivation: func(x Var) Var { return x }, tensor.ReLU: Var.ReLU, tensor.SiLU: Var.SiLU, tensor.GELU: Var.GELU}
	tolerances := map[tensor.Precision]float64{tensor.F32: 3e-6, tensor.BF16: 6e-3, tensor.I16: 6e-4, tensor.I8: 4e-2}
	for index, c := range layerCases {
		for _, activation := range []tensor.Activation{tensor.Activation((index + 2) % 4), tensor.Activation((index + 3) % 4)} {
			t.Run(fmt.Sprint(c, activation), func(t *testing.T) {
				if testing.Short() && activation != tensor.SiLU {
					t.Skip("too slow to emulate")
				}
				inputs, tape := drawNormalInputs(1, c.input, c.weight, c.weight[:1]), autograd.NewTape[float64]()
				inputs = append(inputs, drawNormalInputs(2, c.applyComposed(tape.Const(inputs[0]), tape.Const(inputs[1])).Shape())...)
				expected := evaluateWithGradients(func(x ...Var) Var {
					return c.applyComposed(activations[activation](x[0]), x[1]).Add(x[2]).Add(x[3])
				}, inputs, tensor.F32, false)
				fused := func(x ...autograd.Var[float32]) autograd.Var[float32] {
					return c.applyFused(x[0], x[1], x[2], autograd.Fusion[float32]{InputActivation: activation, Residual: x[3]})
				}
				for precision, tolerance := range tolerances {
					for i, actual := range evaluateWithGradients(fused, inputs, precision, false) {
						if relativeError := computeRelativeError(actual, expected[i]); !(relativeError < tolerance) {
							t.Errorf("precision=%v: output %d has relative error %.2g", precision, i, relativeError)
						}
					}
				}
				requireSameBitsInParallel(t, c.input[0], tensor.Mixed, func(tape *autograd.Tape[float32]) (autograd.Var[float32], []autograd.Var[float32]) {
					var variables []autograd.Var[float32]
					for _, input := range inputs {
						variables = append(variables, tape.Var(tensor.Convert[float32](input)))
					}
					return fused(variables...).Sin().Sum(), variables
				})
			})
		}
	}
}

func TestInferenceRepacksAChangedWindowWeight(t *testing.T) {
	for _, c := range layerCases[:4] {
		inputs := drawNormalInputs(1, c.input, c.weight)
		weight := autograd.NewParam(inputs[1])
		for range 2 {
			tape := autograd.NewInferenceTape[float64]()
			x, w := tape.Const(inputs[0]), tape.Param(weight)
			requireClose(t, "the result", c.applyFused(x, w, Var{}, autograd.Fusion[float64]{}).View(), c.applyComposed(x, w).View(), 1e-12)
			weight.Set(weight.Value().Shift(1))
		}
	}
}

func TestFusionRejectsInvalidArguments(t *testing.T) {
	tape := autograd.NewTape[float64]()
	x := tape.Var(tensor.Zeros[float64](2, 3))
	requirePanic(t, func() { x.LinearWith(x, Var{}, autograd.Fusion[float64]{Residual: x}) }, "residual.shape=[2 3]", "result.shape=[2 2]")
	requirePanic(t, func() { x.LinearWith(x, Var{}, autograd.Fusion[float64]{InputActivation: 9}) }, "Activation(9)")
	requirePanic(t, func() { x.Modulate(x) }, "by.shape=[2 3]")
	images := x.Reshape(1, 1, 2, 3)
	requirePanic(t, func() {
		images.WindowLinearWith(images, Var{}, 1, tensor.Padding2D{Left: -1}, autograd.Fusion[float64]{})
	}, "Left:-1")
}

// An identity matrix is quantized exactly, so its product shows the rounded weights themselves.
func TestDitherPhasesCancelTheRoundingErrorOfWeights(t *testing.T) {
	underEveryKernel(t, func(t *testing.T) {
		for _, c := range []layerCase{{weight: []int{35, 530}}, {weight: []int{33, 2, 1, 32}, stride: 1}, {weight: []int{32, 6, 6, 1}, stride: 4}} {
			size := tensor.Shape(c.weight[1:]).Size()
			weight, identity := autograd.NewParam(tensor.Normal[float32](tensor.NewRNG(1), c.weight...)), tensor.Full[float32](1, size, size).Tril(0).Triu(0)
			expected := tensor.Convert[float64](weight.Value().Reshape(-1, size).Transpose())
			round := func(phase int) Tensor {
				tape := autograd.NewInferenceTape[float32]()
				tape.SetPrecision(tensor.I8)
				tape.SetDitherPhase(phase)
				x := tape.Const(identity.Reshape(append([]int{size}, c.weight[1:]...)...))
				return tensor.Convert[float64](c.applyFused(x, tape.Param(weight), autograd.Var[float32]{}, autograd.Fusion[float32]{}).Value()).Reshape(size, -1)
			}
			nearest := round(0)
			mean := round(5).Add(round(6)).Add(round(7)).Add(round(8)).Scale(0.25)
			requireClose(t, "phase 0 after the others", round(0), nearest, 0)
			if meanError, nearestError := computeRelativeError(mean, expected), computeRelativeError(nearest, expected); !(meanError < 0.3*nearestError) {
				t.Errorf("weight.shape=%v: the mean of the phases has error %.2g, and phase 0 has %.2g", c.weight, meanError, nearestError)
			}
		}
	})
}
