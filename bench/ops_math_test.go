package bench_test

import (
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/autograd/linalg"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// benchmarkMathOps has the cases of BenchmarkOps whose twins are in peers/ops_math.py.
func benchmarkMathOps(b *testing.B, s opSize) {
	type V = autograd.Var[float32]
	matrix, labels := []int{s.rows, s.width}, cycle(s.rows, s.width)
	run := func(family string, f func(x []V) V, shapes ...[]int) {
		b.Run(family+"/"+s.name, timeGradient(f, shapes...))
	}
	run("log1pexpm1", func(x []V) V { return x[0].Expm1().Log1p() }, matrix)
	run("erf", func(x []V) V { return x[0].Erf() }, matrix)
	run("lgamma", func(x []V) V { return x[0].Exp().Lgamma() }, matrix)
	run("atan2", func(x []V) V { return x[0].Atan2(x[1]) }, matrix, matrix)
	run("rounding", func(x []V) V { return x[0].Floor().Mul(x[0]).Add(x[0].Round()) }, matrix)
	run("rectifiers", func(x []V) V { return x[0].LeakyReLU(0.1).ELU(1) }, matrix)
	run("maskedfill", func(x []V) V { return x[0].MaskedFill(x[0].Less(x[0].Tape().Scalar(0)), 1) }, matrix)

	run("keepdims", func(x []V) V { return x[0].Sub(x[0].KeepDims().Mean(1)).Div(x[0].KeepDims().Std(1)) }, matrix)
	run("norm", func(x []V) V { return x[0].Norm(2, 1) }, matrix)
	run("cumsum", func(x []V) V { return x[0].CumSum(1) }, matrix)
	run("prod", func(x []V) V { return x[0].Scale(0.01).Shift(1).Prod(1) }, matrix)
	run("fliproll", func(x []V) V { return x[0].Flip(1).Roll(1, 3) }, matrix)
	run("sort", func(x []V) V {
		values, _ := x[0].Sort(1, tensor.Ascending)
		return values
	}, matrix)
	run("argmin", func(x []V) V { return x[0].GatherAlong(1, x[0].ArgMin(1)) }, matrix)

	options := nn.CrossEntropyOptions{ClassWeights: tensor.Linspace(1, 2.0, s.width).Data(), LabelSmoothing: 0.1, IgnoreIndex: new(0)}
	run("smoothedce", func(x []V) V { return nn.CrossEntropyWith(x[0], labels, options) }, matrix)
	target := autograd.NewParam(tensor.Uniform[float32](tensor.NewRNG(1), 0, 1, matrix...))
	target.Frozen = true // which is on the tape without a copy
	run("bce", func(x []V) V { return nn.BCEWithLogits(x[0], x[0].Tape().Param(target)) }, matrix)
	run("l1", func(x []V) V { return nn.L1(x[0], x[0].Tape().Param(target)) }, matrix)
	run("huber", func(x []V) V { return nn.Huber(x[0], x[0].Tape().Param(target), 1) }, matrix)
	run("kldiv", func(x []V) V { return nn.KLDiv(x[0], x[0].Tape().Param(target), nn.ReduceBatchMean) }, matrix)

	b.Run("constructors/"+s.name, func(b *testing.B) {
		rng, size := tensor.NewRNG(0), s.rows*s.width
		timeWarm(b, func() {
			tensor.Ones[float32](matrix...)
			tensor.Arange[float32](0, float64(size), 1)
			tensor.OneHot[float32](labels, s.width)
			tensor.RandPerm(rng, size)
		})
	})

	batch := []int{s.images, s.side, s.side}
	run("einsum", func(x []V) V { return linalg.Einsum("bik,bjk,bjl->bil", x...) }, batch, batch, batch)
	run("diagtrace", func(x []V) V { return linalg.Trace(linalg.Diag(linalg.Diag(x[0]))) }, matrix)
	benchmarkFactorizations(b, "", s.name, []int{s.width, s.width}, []int{s.width, s.rows})
	benchmarkFactorizations(b, "batch", s.name, batch, batch)
}

// benchmarkFactorizations adds a multiple of the identity to each random matrix, which makes it positive definite.
func benchmarkFactorizations(b *testing.B, prefix, sizeName string, square, rightSide []int) {
	type V = autograd.Var[float32]
	n := square[len(square)-1]
	diagonal := autograd.NewParam(tensor.Eye[float32](n).Scale(2 * float32(n)))
	diagonal.Frozen = true
	run := func(family string, f func(a V, x []V) (V, error), shapes ...[]int) {
		b.Run(prefix+family+"/"+sizeName, func(b *testing.B) {
			timeGradient(func(x []V) V {
				y, err := f(x[0].Add(x[0].Tape().Param(diagonal)), x)
				if err != nil {
					b.Fatal(err)
				}
				return y
			}, shapes...)(b)
		})
	}
	run("cholesky", func(a V, _ []V) (V, error) { return linalg.Cholesky(a) }, square)
	run("triangular", func(a V, x []V) (V, error) { return linalg.SolveTriangular(a, x[1], linalg.TriangularOptions{}) }, square, rightSide)
	run("solve", func(a V, x []V) (V, error) { return linalg.Solve(a, x[1]) }, square, rightSide)
	run("inverse", func(a V, _ []V) (V, error) { return linalg.Inverse(a) }, square)
	run("logdet", func(a V, _ []V) (V, error) { return linalg.LogDet(a) }, square)
}
