package autograd_test

import (
	"math"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/autograd/linalg"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// A product with a triangle of ones would give 0·∞ = NaN before the infinity.
func TestCumSumKeepsNegativeInfinity(t *testing.T) {
	x := autograd.NewTape[float64]().Var(vector(0, 0, math.Inf(-1), 1))
	sums := x.CumSum(0)
	requireClose(t, "CumSum", sums.Value(), vector(0, 0, math.Inf(-1), math.Inf(-1)), 0)
	requireClose(t, "the gradient", autograd.Backward(sums.Exp().Sum()).Of(x), vector(2, 1, 0, 0), 0)
}

func TestNormAndStdHaveZeroDerivativesAtZero(t *testing.T) {
	functions := []func(Var) Var{func(x Var) Var { return x.Std(1) }}
	for _, p := range []float64{-1, 0.5, 1, 1.5, 2, 3, math.Inf(1)} {
		functions = append(functions, func(x Var) Var { return x.Norm(p, 1) })
	}
	for _, f := range functions {
		x := autograd.NewTape[float64]().Var(tensor.New([]float64{0, 0, 3, 4}, 2, 2))
		y := f(x)
		requireClose(t, "the gradient from Backward", autograd.Backward(y.Sum()).Of(x).Rows(0, 1), tensor.Zeros[float64](1, 2), 0)
		for range 3 {
			y = autograd.Grad(y.Sum(), x)[0]
			requireClose(t, "a derivative", y.Value().Rows(0, 1), tensor.Zeros[float64](1, 2), 0)
		}
	}
}

// On a square matrix, a reduction that drops axis 1 broadcasts along the other axis without an error.
func TestKeepDimsBroadcastsAlongTheReducedAxis(t *testing.T) {
	value := tensor.Normal[float64](tensor.NewRNG(1), 3, 3)
	x := autograd.NewTape[float64]().Var(value)
	requireClose(t, "the means of centered rows", x.Sub(x.KeepDims().Mean(1)).Mean(1).Value(), vector(0, 0, 0), 1e-15)

	type varReducer = autograd.Reducer[float64]
	type tensorReducer = tensor.Reducer[float64]
	for name, c := range map[string]struct {
		dropping  func(Var, ...int) Var
		onVar     func(varReducer, ...int) Var
		onTensors func(tensorReducer, ...int) Tensor
	}{
		"Sum": {Var.Sum, varReducer.Sum, tensorReducer.Sum}, "Mean": {Var.Mean, varReducer.Mean, tensorReducer.Mean},
		"Prod": {Var.Prod, varReducer.Prod, tensorReducer.Prod}, "Std": {Var.Std, varReducer.Std, tensorReducer.Std},
		"Max": {Var.Max, varReducer.Max, tensorReducer.Max}, "Min": {Var.Min, varReducer.Min, tensorReducer.Min},
		"Variance":       {Var.Variance, varReducer.Variance, tensorReducer.Variance},
		"SampleVariance": {Var.SampleVariance, varReducer.SampleVariance, tensorReducer.SampleVariance},
		"LogSumExp":      {Var.LogSumExp, varReducer.LogSumExp, tensorReducer.LogSumExp},
	} {
		requireClose(t, name, c.onVar(x.KeepDims(), -1).Value(), c.dropping(x, 1).Value().Reshape(3, 1), 0)
		requireClose(t, name+" of a tensor", c.onTensors(value.KeepDims()), c.dropping(x).Value().Reshape(1, 1), 1e-15)
	}
}

func TestKLDivIgnoresClassesOfZeroProbability(t *testing.T) {
	tape := autograd.NewTape[float64]()
	logProbabilities, target := tape.Var(vector(math.Inf(-1), -1, -2)), tape.Var(vector(0, 0, 1))
	loss := nn.KLDiv(logProbabilities, target, nn.ReduceSum)
	grads := autograd.Backward(loss)
	requireClose(t, "the loss", loss.Value(), tensor.Scalar(2.0), 0)
	requireClose(t, "the gradient of logProbabilities", grads.Of(logProbabilities), vector(0, 0, -1), 0)
	requireClose(t, "the gradient of target", grads.Of(target), vector(0, 0, 3), 0)
}

func TestCrossEntropySkipsIgnoredLabels(t *testing.T) {
	logits := autograd.NewTape[float64]().Var(tensor.New([]float64{math.Inf(-1), 0, 0, 0}, 2, 2))
	loss := nn.CrossEntropyWith(logits, []int{-100, 1}, nn.CrossEntropyOptions{IgnoreIndex: new(-100), LabelSmoothing: 0.5})
	requireClose(t, "the loss", loss.Value(), tensor.Scalar(math.Ln2), 1e-15)
	requireClose(t, "the gradient", autograd.Backward(loss).Of(logits), tensor.New([]float64{0, 0, 0.25, -0.25}, 2, 2), 1e-15)
}

func TestInvalidLossArgumentsPanic(t *testing.T) {
	x := autograd.NewTape[float64]().Var(tensor.Zeros[float64](2, 3))
	callCrossEntropy := func(options nn.CrossEntropyOptions) func() {
		return func() { nn.CrossEntropyWith(x, []int{0, 1}, options) }
	}
	for message, call := range map[string]func(){
		"shapes [2 3] and [3] differ": func() { nn.L1(x, x.Sum(0)) },
		"delta=0":                     func() { nn.Huber(x, x, 0) },
		"reduction=[7]":               func() { nn.MSE(x, x, 7) },
		"reduction=[1 2]":             func() { nn.MSE(x, x, nn.ReduceSum, nn.ReduceNone) },
		"positiveWeight.shape=[2]":    func() { nn.WeightedBCEWithLogits(x, x, x.Sum(1)) },
		"label -1":                    func() { nn.CrossEntropyWith(x, []int{0, -1}, nn.CrossEntropyOptions{IgnoreIndex: new(-100)}) },
		"LabelSmoothing=2":            callCrossEntropy(nn.CrossEntropyOptions{LabelSmoothing: 2}),
		"ClassWeights has 1":          callCrossEntropy(nn.CrossEntropyOptions{ClassWeights: []float64{1}}),
		"ClassWeights[1]=-1":          callCrossEntropy(nn.CrossEntropyOptions{ClassWeights: []float64{1, -1, 1}}),
	} {
		requirePanic(t, call, message)
	}
}

// listBatchOperations returns functions of a [rows, 6, n] input, for any rows and n.
func listBatchOperations() map[string]func(x Var) Var {
	computeGram := func(x Var) Var { return x.MatMul(x.Transpose()).Add(x.Tape().Const(tensor.Eye[float64](x.Dim(1)))) }
	return map[string]func(x Var) Var{
		"element-wise": func(x Var) Var {
			return x.Expm1().Log1p().Erf().Atan2(x).LeakyReLU(0.1).ELU(1).Exp().Lgamma().MaskedFill(x.Floor(), 2).Add(x.Round())
		},
		"within rows": func(x Var) Var { return x.CumSum(1).Flip(1, 2).Roll(2, 5).CumSum(2).Scale(0.01) },
		"across rows": func(x Var) Var { return x.CumSum(0).Flip(0).Roll(0, 1).Mul(x.KeepDims().Prod(0)) },
		"reductions": func(x Var) Var {
			return x.Norm(2, 2).Add(x.Norm(3, 2)).Add(x.Scale(0.01).Exp().Prod(2)).Mul(x.Std(1).KeepDims().Sum(1))
		},
		"sort": func(x Var) Var {
			values, _ := x.Sort(2, tensor.Descending)
			return values.Mul(x)
		},
		"losses": func(x Var) Var {
			target := x.Sigmoid()
			return nn.Huber(x, target, 1, nn.ReduceSum).Add(nn.BCEWithLogits(x, target, nn.ReduceNone)).Add(nn.KLDiv(x, target, nn.ReduceNone))
		},
		"cross-entropy": func(x Var) Var {
			return nn.CrossEntropyWith(x.Transpose(), make([]int, x.Dim(0)*x.Dim(2)), nn.CrossEntropyOptions{LabelSmoothing: 0.1, Reduction: nn.ReduceNone})
		},
		"Cholesky": func(x Var) Var {
			return requireNoError(linalg.CholeskySolve(requireNoError(linalg.Cholesky(computeGram(x))), x))
		},
		"LU": func(x Var) Var {
			gram := computeGram(x)
			return requireNoError(linalg.Solve(gram, x)).Sum(1, 2).Add(requireNoError(linalg.LogDet(gram))).Add(linalg.Trace(requireNoError(linalg.Inverse(gram))))
		},
		"Einsum": func(x Var) Var { return linalg.Einsum("bik,bjk,cjk->bi", x, x, x).Scale(0.01) },
	}
}

// The values are large enough for their kernels to be deferred, and for their memory to be freed and reused.
func TestMathOperationsInParallelBatchesAndUnderTidy(t *testing.T) {
	input := tensor.Normal[float64](tensor.NewRNG(1), 6, 6, 300)
	for name, f := range listBatchOperations() {
		t.Run(name, func(t *testing.T) {
			requireSameBitsInParallel(t, 6, tensor.F32, func(tape *autograd.Tape[float64]) (Var, []Var) {
				x := tape.Var(input)
				withTidy := tape.Tidy(func() Var { return f(x.StopGradient().Tanh()) })
				y := tape.Tidy(func() Var { return f(x.Tanh()) })
				loss := y.Mul(withTidy.Cos()).Sum()
				requireClose(t, "the result of Tidy", withTidy.Value(), y.Value(), 0)
				return loss, []Var{x}
			})
		})
	}
}

func TestMathOperationsAcceptEmptyInputs(t *testing.T) {
	for name, f := range listBatchOperations() {
		for _, shape := range [][]int{{0, 6, 4}, {2, 6, 0}} {
			t.Run(name, func(t *testing.T) {
				x := autograd.NewTape[float64]().Var(tensor.Zeros[float64](shape...))
				loss := f(x).Sum()
				requireClose(t, "the gradient from Backward", autograd.Backward(loss).Of(x), x.Value(), 0)
				requireClose(t, "the gradient from Grad", autograd.Grad(loss, x)[0].Value(), x.Value(), 0)
				if math.IsNaN(loss.Item()) {
					t.Errorf("shape %v: the sum of the result is NaN", shape)
				}
			})
		}
	}
}
