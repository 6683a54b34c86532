package autograd_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// A fusedCase is a fused operation, and the same function composed of primitive operations.
type fusedCase[T tensor.Float] struct {
	shapes          [][]int
	fused, composed operation[T]
}

func normalizeRows[T tensor.Float](x autograd.Var[T]) autograd.Var[T] {
	centered := x.Sub(x.Mean(-1).Unsqueeze(-1))
	return centered.Div(centered.Square().Mean(-1).Unsqueeze(-1).Shift(1e-5).Sqrt())
}

// composeConvolution is a 3×3 convolution of NHWC images with padding 1, as im2col and MatMul.
func composeConvolution[T tensor.Float](images, weight autograd.Var[T], stride int) autograd.Var[T] {
	padded := images.Pad(1, 1, 1).Pad(2, 1, 1)
	var taps []autograd.Var[T]
	for tap := range 9 {
		shifted := padded
		for axis, first := range []int{tap / 3, tap % 3} {
			var indices []int
			for i := 0; i < images.Dim(axis+1); i += stride {
				indices = append(indices, first+i)
			}
			shifted = shifted.Gather(axis+1, indices)
		}
		taps = append(taps, shifted)
	}
	return autograd.Concat(-1, taps...).MatMul(weight.Reshape(weight.Dim(0), -1).Transpose())
}

func composeConv2D[T tensor.Float](images, weight autograd.Var[T], stride, groups int) autograd.Var[T] {
	parts, weights := images.Permute(0, 2, 3, 1).Chunk(-1, groups), weight.Permute(0, 2, 3, 1).Chunk(0, groups)
	for i := range parts {
		parts[i] = composeConvolution(parts[i], weights[i], stride)
	}
	return autograd.Concat(-1, parts...).Permute(0, 3, 1, 2)
}

// newAttentionCase has two sequences, so that a worker moves from one head to another.
func newAttentionCase[T tensor.Float](mask Tensor, causal bool) fusedCase[T] {
	const length, width = 100, 64
	offsets := tensor.Zeros[float64](length, length)
	if causal {
		offsets = offsets.Shift(1).Tril(0).Log()
	}
	if !mask.IsZero() {
		offsets = offsets.Add(mask)
	}
	return fusedCase[T]{slices.Repeat([][]int{{2, length, width}}, 3), attend[T](mask, tensor.AttentionOptions{Causal: causal}), func(x ...autograd.Var[T]) autograd.Var[T] {
		scores := x[0].MatMul(x[1].Transpose()).Scale(T(1 / math.Sqrt(width)))
		return scores.Add(x[0].Tape().Const(tensor.Convert[T](offsets))).Softmax(-1).MatMul(x[2])
	}}
}

func listFusedCases[T tensor.Float]() map[string]fusedCase[T] {
	type V = autograd.Var[T]
	rows, pair, normalized := [][]int{{9, 70}}, [][]int{{9, 70}, {9, 70}}, [][]int{{3, 4, 35}, {4}, {4}}
	applyAffine := func(y V, x []V) V { return y.Mul(x[1].Unsqueeze(1)).Add(x[2].Unsqueeze(1)) }
	logSoftmax := func(x V) V { return x.Sub(x.LogSumExp(-1).Unsqueeze(-1)) }
	newConvCase := func(channels, filters, stride, groups int) fusedCase[T] {
		options := tensor.ConvOptions{Stride: [2]int{stride, stride}, Padding: [2]int{1, 1}, Groups: groups}
		return fusedCase[T]{[][]int{{3, channels, 5, 7}, {filters, channels / groups, 3, 3}},
			func(x ...V) V { return x[0].Conv2DWith(x[1], V{}, options) },
			func(x ...V) V { return composeConv2D(x[0], x[1], stride, groups) }}
	}
	newWindowCase := func(images, channels, stride int) fusedCase[T] {
		return fusedCase[T]{[][]int{{images, 3, 4, channels}, {32, 3, 3, channels}},
			func(x ...V) V { return x[0].WindowLinear(x[1], V{}, stride, 1) },
			func(x ...V) V { return composeConvolution(x[0], x[1], stride) }}
	}
	return map[string]fusedCase[T]{
		"Attention":        newAttentionCase[T](Tensor{}, false),
		"Attention/causal": newAttentionCase[T](Tensor{}, true),
		"Attention/masked": newAttentionCase[T](tensor.Uniform[float64](tensor.NewRNG(1), 0, 1, 100, 100).Greater(tensor.Scalar(0.5)).Log(), false),
		"Conv2D":           newConvCase(32, 32, 1, 1),
		"Conv2D/groups":    newConvCase(64, 64, 2, 2),
		"Conv2D/depthwise": newConvCase(4, 4, 1, 4),
		"ConvTranspose2D": {[][]int{{3, 32, 4, 5}, {32, 16, 2, 2}},
			func(x ...V) V { return x[0].ConvTranspose2D(x[1], V{}, tensor.ConvOptions{Stride: [2]int{2, 2}}) },
			func(x ...V) V {
				return x[0].Permute(0, 2, 3, 1).MatMul(x[1].Reshape(32, -1)).Reshape(3, 4, 5, 16, 2, 2).Permute(0, 3, 1, 4, 2, 5).Reshape(3, 16, 8, 10)
			}},
		"WindowLinear":        newWindowCase(16, 32, 1),
		"WindowLinear/im2col": newWindowCase(9, 5, 2),
		"Linear": {[][]int{{40, 70}, {33, 70}, {33}},
			func(x ...V) V { return x[0].Linear(x[1], x[2]) }, func(x ...V) V { return x[0].MatMul(x[1].Transpose()).Add(x[2]) }},
		"LayerNorm": {rows, func(x ...V) V { return x[0].LayerNorm(1e-5) }, func(x ...V) V { return normalizeRows(x[0]) }},
		"RMSNorm": {rows, func(x ...V) V { return x[0].RMSNorm(1e-5) },
			func(x ...V) V { return x[0].Div(x[0].Square().Mean(-1).Unsqueeze(-1).Shift(1e-5).Sqrt()) }},
		"ModulatedNorm": {[][]int{{9, 70}, {9, 140}}, func(x ...V) V { return x[0].ModulatedNorm(x[1], 1e-5) },
			func(x ...V) V {
				return normalizeRows(x[0]).Mul(x[1].Slice(1, 0, 70).Shift(1)).Add(x[1].Slice(1, 70, 140))
			}},
		"GroupNorm": {normalized, func(x ...V) V { return x[0].GroupNorm(2, x[1], x[2], 1e-5) },
			func(x ...V) V { return applyAffine(normalizeRows(x[0].Reshape(6, -1)).Reshape(3, 4, -1), x) }},
		"BatchNorm": {normalized, func(x ...V) V { return x[0].BatchNorm(x[1], x[2], 1e-5) },
			func(x ...V) V {
				return applyAffine(normalizeRows(x[0].Permute(1, 0, 2).Reshape(4, -1)).Reshape(4, 3, -1).Permute(1, 0, 2), x)
			}},
		"Softmax":    {rows, func(x ...V) V { return x[0].Softmax(-1) }, func(x ...V) V { return logSoftmax(x[0]).Exp() }},
		"LogSoftmax": {rows, func(x ...V) V { return x[0].LogSoftmax(-1) }, func(x ...V) V { return logSoftmax(x[0]) }},
		"SiLU":       {rows, func(x ...V) V { return x[0].SiLU() }, func(x ...V) V { return x[0].Mul(x[0].Sigmoid()) }},
		"GELU":       {rows, func(x ...V) V { return x[0].GELU() }, func(x ...V) V { return x[0].Mul(x[0].NormalCDF()) }},
		"SwiGLU": {rows, func(x ...V) V { return x[0].SwiGLU() },
			func(x ...V) V { h := x[0].Chunk(1, 2); return h[0].Mul(h[0].Sigmoid()).Mul(h[1]) }},
		"Dot": {pair, func(x ...V) V { return x[0].Dot(x[1]) }, func(x ...V) V { return x[0].Mul(x[1]).Sum(1).Unsqueeze(1) }},
		"SquaredDistance": {pair, func(x ...V) V { return x[0].SquaredDistance(x[1]) },
			func(x ...V) V { return x[0].Sub(x[1]).Square().Sum(1).Unsqueeze(1) }},
		"AddProduct": {[][]int{{9, 70}, {70}, {9, 70}}, func(x ...V) V { return x[0].AddProduct(x[1], x[2]) }, func(x ...V) V { return x[0].Add(x[1].Mul(x[2])) }},
	}
}

// inputDistributions transform inputs that were drawn from N(0, 1).
var inputDistributions = map[string]func(x []Tensor){
	"normal": func([]Tensor) {},
	"sharp": func(x []Tensor) { // in attention, each query has most of its weight on one key
		if len(x) > 1 && x[0].Shape().Equal(x[1].Shape()) {
			x[0] = x[1].Scale(1.5)
		} else {
			x[0] = x[0].Scale(20)
		}
	},
	"first offset": func(x []Tensor) { x[0] = x[0].Shift(10) },
	"last offset":  func(x []Tensor) { x[len(x)-1] = x[len(x)-1].Shift(10) },
	"heavy tails":  func(x []Tensor) { x[0] = x[0].PowScalar(3) },
	"sparse":       func(x []Tensor) { x[0] = x[0].Shift(-1).ReLU() },
}

// evaluateWithGradients returns f's value, and then each input's gradient for a fixed random cotangent.
// The gradients are those of Backward, which uses the fused VJPs, or else of Grad.
func evaluateWithGradients[T tensor.Float](f operation[T], inputs []Tensor, precision tensor.Precision, useGrad bool) []Tensor {
	tape := autograd.NewTape[T]()
	tape.SetPrecision(precision)
	var xs []autograd.Var[T]
	for _, input := range inputs {
		xs = append(xs, tape.Var(tensor.Convert[T](input)))
	}
	y := f(xs...)
	loss := y.Mul(tape.Const(tensor.Convert[T](tensor.Normal[float64](tensor.NewRNG(99), y.Shape()...)))).Sum()
	outputs := []Tensor{tensor.Convert[float64](y.Value())}
	if useGrad {
		for _, gradient := range autograd.Grad(loss, xs...) {
			outputs = append(outputs, tensor.Convert[float64](gradient.Value()))
		}
		return outputs
	}
	gradients := autograd.Backward(loss)
	for _, x := range xs {
		outputs = append(outputs, tensor.Convert[float64](gradients.Of(x)))
	}
	return outputs
}

func computeRelativeError(actual, expected Tensor) float64 {
	return math.Sqrt(actual.Sub(expected).PowScalar(2).Sum().Item() / expected.PowScalar(2).Sum().Item())
}

func drawNormalInputs(seed uint64, shapes ...[]int) (inputs []Tensor) {
	rng := tensor.NewRNG(seed)
	for _, shape := range shapes {
		inputs = append(inputs, tensor.Convert[float64](tensor.Normal[float32](rng, shape...)))
	}
	return inputs
}

// Against the float64 composition, a fused operation may have twice the error of the composition at the
// same precision, plus one rounding error of that precision.
func TestFusedOperationsAreAsAccurateAsTheirCompositions(t *testing.T) {
	if testing.Short() {
		t.Skip("too slow to emulate")
	}
	roundingErrors := map[tensor.Precision]float64{tensor.F32: 2e-6, tensor.BF16: 3e-3, tensor.I16: 3e-4, tensor.I8: 2e-2}
	cases, references := listFusedCases[float32](), listFusedCases[float64]()
	for seed, name := range slices.Sorted(maps.Keys(cases)) {
		for distribution, transform := range inputDistributions {
			c, inputs := cases[name], drawNormalInputs(uint64(seed), cases[name].shapes...)
			transform(inputs)
			for i, input := range inputs {
				inputs[i] = tensor.Convert[float64](tensor.Convert[float32](input))
			}
			expected := evaluateWithGradients(references[name].composed, inputs, tensor.F32, false)
			for _, precision := range tensor.Precisions() {
				composed := evaluateWithGradients(c.composed, inputs, precision, false)
				for _, useGrad := range []bool{false, true} {
					for i, actual := range evaluateWithGradients(c.fused, inputs, precision, useGrad) {
						floor := roundingErrors[precision.Backward()]
						if i == 0 && precision == tensor.Mixed {
							floor = roundingErrors[tensor.I16]
						}
						if i == 2 && precision == tensor.Mixed && strings.HasPrefix(name, "Attention") {
							floor *= 2 // dk is in int8, which the composition avoids for any logits
						}
						fusedError, composedError := computeRelativeError(actual, expected[i]), computeRelativeError(composed[i], expected[i])
						if !(fusedError <= 2*composedError+floor) {
							t.Errorf("%s, %s, %v, useGrad=%v: output %d has error %.2g, and that of the composition %.2g", name, distribution, precision, useGrad, i, fusedError, composedError)
						}
					}
				}
			}
		}
	}
}

// forEachPrecision runs a test under every kernel at every precision.
func forEachPrecision(t *testing.T, test func(t *testing.T, precision tensor.Precision)) {
	if testing.Short() {
		t.Skip("too slow to emulate")
	}
	underEveryKernel(t, func(t *testing.T) {
		for _, precision := range tensor.Precisions() {
			t.Run(precision.String(), func(t *testing.T) { test(t, precision) })
		}
	})
}

// One input element is replaced by an outlier, and so is one element of the cotangent. Every element
// of the value or a gradient that does not depend on them must keep its bits.
func TestOutlierAffectsOnlyDependentElements(t *testing.T) {
	cases, references := listFusedCases[float32](), listFusedCases[float64]()
	for seed, name := range slices.Sorted(maps.Keys(cases)) {
		inputs, rng := drawNormalInputs(uint64(seed), cases[name].shapes...), tensor.NewRNG(uint64(seed))
		inputPosition, outputPosition := rng.Uint64()>>33, rng.Uint64()>>33
		// NaN marks the dependent elements exactly, where a finite change could round away.
		dependent := evaluateWithOutlier(references[name].composed, inputs, tensor.F32, inputPosition, outputPosition, math.NaN())
		t.Run(name, func(t *testing.T) {
			forEachPrecision(t, func(t *testing.T, precision tensor.Precision) {
				expected := evaluateWithOutlier(cases[name].fused, inputs, precision, inputPosition, outputPosition, 0)
				for _, outlier := range []float64{1e4, math.NaN()} {
					for i, actual := range evaluateWithOutlier(cases[name].fused, inputs, precision, inputPosition, outputPosition, outlier) {
						for index, value := range actual.Data() {
							if !math.IsNaN(dependent[i].Data()[index]) && value != expected[i].Data()[index] {
								t.Fatalf("outlier=%v: element %d of output %d is %v, expected %v", outlier, index, i, value, expected[i].Data()[index])
							}
						}
					}
				}
			})
		})
	}
}

// evaluateWithOutlier returns f's value and each input's gradient. It adds the outlier to one element
// of the first input and one of the cotangent, at the given positions modulo their sizes.
func evaluateWithOutlier[T tensor.Float](f operation[T], inputs []Tensor, precision tensor.Precision, inputPosition, outputPosition uint64, outlier float64) []Tensor {
	tape := autograd.NewTape[T]()
	tape.SetPrecision(precision)
	addOutlier := func(x Tensor, position uint64) tensor.Tensor[T] {
		x = x.Clone()
		x.Data()[position%uint64(x.Size())] += outlier
		return tensor.Convert[T](x)
	}
	xs := []autograd.Var[T]{tape.Var(addOutlier(inputs[0], inputPosition))}
	for _, input := range inputs[1:] {
		xs = append(xs, tape.Var(tensor.Convert[T](input)))
	}
	y := f(xs...)
	loss := y.Mul(tape.Const(addOutlier(tensor.Normal[float64](tensor.NewRNG(99), y.Shape()...), outputPosition))).Sum()
	outputs, gradients := []Tensor{tensor.Convert[float64](y.Value())}, autograd.Backward(loss)
	for _, x := range xs {
		outputs = append(outputs, tensor.Convert[float64](gradients.Of(x)))
	}
	return outputs
}

func TestMixedAttentionGradientIsAccurateOnSharpScores(t *testing.T) {
	inputs := drawNormalInputs(1, slices.Repeat([][]int{{128, 64}}, 3)...)
	inputs[0] = inputs[1].Scale(1.5)
	expected := evaluateWithGradients(attend[float64](Tensor{}, tensor.AttentionOptions{}), inputs, tensor.F32, true)
	underEveryKernel(t, func(t *testing.T) {
		for i, actual := range evaluateWithGradients(attend[float32](Tensor{}, tensor.AttentionOptions{}), inputs, tensor.Mixed, false) {
			if relativeError := computeRelativeError(actual, expected[i]); !(relativeError < 0.04) {
				t.Errorf("output %d has error %.2g, expected below 0.04", i, relativeError)
			}
		}
	})
}

// fillRows returns a copy of x whose rows from firstRow on are filled with value.
func fillRows(x Tensor, firstRow int, value float64) Tensor {
	return tensor.Concat(0, x.Rows(0, firstRow), tensor.Full(value, x.Dim(0)-firstRow, x.Dim(1)))
}

func TestMaskedKeysDoNotAffectAttention(t *testing.T) {
	const visibleKeys = 48
	inputs := drawNormalInputs(1, []int{20, 64}, []int{64, 64}, []int{64, 64})
	forEachPrecision(t, func(t *testing.T, precision tensor.Precision) {
		for _, c := range []struct{ mask, padding float64 }{{math.Inf(-1), 100}, {-1e9, 100}, {math.Inf(-1), 3e38}, {math.Inf(-1), math.Inf(1)}, {math.Inf(-1), math.NaN()}} {
			f := attend[float32](fillRows(tensor.Zeros[float64](64, 1), visibleKeys, c.mask).Reshape(64), tensor.AttentionOptions{})
			for _, useGrad := range []bool{false, true} {
				evaluate := func(padding float64) []Tensor {
					return evaluateWithGradients(f, []Tensor{inputs[0], fillRows(inputs[1], visibleKeys, padding), fillRows(inputs[2], visibleKeys, padding)}, precision, useGrad)
				}
				expected := evaluate(0)
				for i, actual := range evaluate(c.padding) {
					requireClose(t, fmt.Sprintf("output %d with %+v, useGrad=%v", i, c, useGrad), actual, expected[i], 0)
				}
			}
		}
	})
}

func TestFutureTokensDoNotAffectCausalAttention(t *testing.T) {
	const length, prefixLength = 140, 110
	inputs, causal := drawNormalInputs(1, slices.Repeat([][]int{{length, 48}}, 3)...), attend[float32](Tensor{}, tensor.AttentionOptions{Causal: true})
	attendToPrefix := func(x ...autograd.Var[float32]) autograd.Var[float32] { return causal(x...).Slice(0, 0, prefixLength) }
	forEachPrecision(t, func(t *testing.T, precision tensor.Precision) {
		for _, useGrad := range []bool{false, true} {
			expected := evaluateWithGradients(attendToPrefix, inputs, precision, useGrad)
			for _, future := range []float64{100, math.NaN()} {
				changed := []Tensor{fillRows(inputs[0], prefixLength, future), fillRows(inputs[1], prefixLength, future), fillRows(inputs[2], prefixLength, future)}
				outputs := evaluateWithGradients(attendToPrefix, changed, precision, useGrad)
				if math.IsNaN(future) && useGrad { // the later queries' weights are NaN, and they reach dk and dv as 0·NaN
					outputs = outputs[:2]
				}
				for i, actual := range outputs {
					requireClose(t, fmt.Sprintf("output %d with future=%v, useGrad=%v", i, future, useGrad), actual.Rows(0, prefixLength), expected[i].Rows(0, prefixLength), 0)
				}
			}
		}
	})
}

func TestVisibleNonFiniteValuePropagatesThroughAttention(t *testing.T) {
	zeros := tensor.Zeros[float64](3, 1)
	y := zeros.Attention(zeros, tensor.New([]float64{1, math.Inf(1), math.NaN()}, 3, 1), Tensor{}, tensor.AttentionOptions{Causal: true})
	if actual := fmt.Sprint(y.Data()); actual != "[1 +Inf NaN]" {
		t.Errorf("got %s, expected [1 +Inf NaN]", actual)
	}
}

func TestAttentionMaskBroadcastsOnEveryAxis(t *testing.T) {
	inputs, options := drawNormalInputs(1, []int{2, 70, 6}, []int{2, 5, 6}, []int{2, 5, 6}), tensor.AttentionOptions{Heads: 3}
	for _, shape := range [][]int{{}, {1}, {1, 1}, {70, 1}, {3, 1, 1}, {2, 1, 70, 1}, {2, 3, 1, 5}} {
		mask := tensor.Uniform[float64](tensor.NewRNG(2), -0.3, 1, shape...).ReLU().Log()
		expected := differentiate(autograd.NewTape[float64](), attend[float64](mask.BroadcastTo(2, 3, 70, 5), options), inputs)
		requireResults(t, differentiate(autograd.NewTape[float64](), attend[float64](mask, options), inputs), expected, 0)
	}
}

func TestLowestFiniteMaskAveragesValues(t *testing.T) {
	q, k, v := tensor.Zeros[float64](1, 1), tensor.Zeros[float64](2, 1), tensor.New([]float64{1, 3}, 2, 1)
	if y := q.Attention(k, v, tensor.Full(-math.MaxFloat64, 1, 2), tensor.AttentionOptions{}).Item(); y != 2 {
		t.Errorf("float64: got %v, expected 2", y)
	}
	convert := tensor.Convert[float32, float64]
	if y := convert(q).Attention(convert(k), convert(v), tensor.Full[float32](-math.MaxFloat32, 1, 2), tensor.AttentionOptions{}).Item(); y != 2 {
		t.Errorf("float32: got %v, expected 2", y)
	}
}
