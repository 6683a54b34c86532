package autograd_test

import (
	"fmt"
	"math"
	"strings"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/autograd/linalg"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

// The entries of the table that testdata/more_cases.py has the reference values for.

func addElementwiseOperations[T tensor.Float](table map[string]operation[T]) {
	type V = autograd.Var[T]
	for name, f := range map[string]func(V) V{"Log1p": V.Log1p, "Expm1": V.Expm1, "Erf": V.Erf, "Floor": V.Floor, "Round": V.Round, "LogSigmoid": V.LogSigmoid} {
		table[name] = func(x ...V) V { return f(x[0]) }
	}
	for name, f := range map[string]func(V) V{"Lgamma": V.Lgamma, "Digamma": V.Digamma, "Polygamma": func(x V) V { return x.Polygamma(1) }} {
		table[name] = func(x ...V) V { // at least 0.25 from a pole
			centers := tensor.Arange[T](0, float64(x[0].Dim(0)), 1).Affine(3, -6.5)
			return f(x[0].Sin().Scale(0.25).Add(x[0].Tape().Const(centers))).Scale(0.125)
		}
	}
	table["LeakyReLU"] = func(x ...V) V { return x[0].LeakyReLU(0.25) }
	table["ELU"] = func(x ...V) V { return x[0].ELU(1.5) }
	table["Atan2"] = func(x ...V) V { return x[0].Atan2(x[1]) }
	table["MaskedFill"] = func(x ...V) V { return x[0].MaskedFill(x[1].ReLU(), 0.5) }
}

func addAxisOperations[T tensor.Float](table map[string]operation[T]) {
	type V = autograd.Var[T]
	for _, p := range []float64{0, 0.5, 1, 2, 3, math.Inf(1), math.Inf(-1)} {
		table[fmt.Sprint("Norm/", p)] = func(x ...V) V { return x[0].Norm(T(p), 1) }
	}
	table["SwapAxes"] = func(x ...V) V { return x[0].SwapAxes(-1, 0) }
	table["Flatten"] = func(x ...V) V { return x[0].Flatten(0, -2) }
	table["Select"] = func(x ...V) V { return x[0].Select(1, -1) }
	table["Tile"] = func(x ...V) V { return x[0].Tile(-2, 2) }
	table["Normalize"] = func(x ...V) V { return x[0].Normalize(1) }
	table["Norm/ends"] = func(x ...V) V { return x[0].Norm(2, -1, 0) }
	table["Prod/last"] = func(x ...V) V { return x[0].Prod(-1) }
	table["Prod/empty"] = func(x ...V) V { return x[0].Prod(0) }
	table["Prod/zeros"] = func(x ...V) V { return x[0].Sub(x[0].ReLU().StopGradient()).Prod(1) }
	table["KeepDims"] = func(x ...V) V { return x[0].Sub(x[0].KeepDims().Mean(1)).Div(x[0].KeepDims().Std(0)) }
	table["CumSum/middle"] = func(x ...V) V { return x[0].CumSum(1) }
	table["CumSum/last"] = func(x ...V) V { return x[0].CumSum(-1) }
	table["Flip/ends"] = func(x ...V) V { return x[0].Flip(-1, 0) }
	table["Roll/middle"] = func(x ...V) V { return x[0].Roll(1, -4) }
	table["Roll/first"] = func(x ...V) V { return x[0].Roll(0, 1) }
	for variant, order := range map[string]tensor.SortOrder{"ascending": tensor.Ascending, "descending": tensor.Descending} {
		table["Sort/"+variant] = func(x ...V) V {
			values, _ := x[0].Sort(1, order)
			return values
		}
	}
}

func requireNoError[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

func addLinalgOperations[T tensor.Float](table map[string]operation[T]) {
	type V = autograd.Var[T]
	addDiagonal := func(a V) V { return a.Add(a.Tape().Const(tensor.Eye[T](a.Dim(-1)).Scale(4))) }
	requirePivoting := func(a V) V { return addDiagonal(a).Flip(-1) }
	computeCholesky := func(a V) V { return requireNoError(linalg.Cholesky(addDiagonal(a.MatMul(a.Transpose())))) }
	table["Cholesky"] = func(x ...V) V { return computeCholesky(x[0]) }
	table["CholeskySolve"] = func(x ...V) V { return requireNoError(linalg.CholeskySolve(computeCholesky(x[0]), x[1])) }
	for _, variant := range []string{"lower", "upper", "unit", "transpose", "upper unit transpose"} {
		options := linalg.TriangularOptions{
			Upper: strings.Contains(variant, "upper"), UnitDiagonal: strings.Contains(variant, "unit"), Transpose: strings.Contains(variant, "transpose"),
		}
		table["SolveTriangular/"+variant] = func(x ...V) V { return requireNoError(linalg.SolveTriangular(addDiagonal(x[0]), x[1], options)) }
	}
	for _, variant := range []string{"vector", "vectors", "shared", "broadcast", "empty"} {
		table["Solve/"+variant] = func(x ...V) V { return requireNoError(linalg.Solve(requirePivoting(x[0]), x[1])) }
	}
	table["Inverse"] = func(x ...V) V { return requireNoError(linalg.Inverse(requirePivoting(x[0]))) }
	table["LogDet"] = func(x ...V) V { return requireNoError(linalg.LogDet(addDiagonal(x[0]))) }
	table["SlogDet"] = func(x ...V) V {
		sign, logAbsDet, err := linalg.SlogDet(requirePivoting(x[0]))
		return requireNoError(sign, err).Mul(logAbsDet)
	}
	table["Diag/vector"] = func(x ...V) V { return linalg.Diag(x[0]) }
	table["Diag/matrix"] = table["Diag/vector"]
	table["Diagonal"] = func(x ...V) V { return linalg.Diagonal(x[0], 2) }
	table["DiagEmbed"] = func(x ...V) V { return linalg.DiagEmbed(x[0], -1) }
	table["Trace"] = func(x ...V) V { return linalg.Trace(x[0]) }
	for _, equation := range []string{
		"bij,bjk->bik", "bhqd,bhkd->bhqk", "i,ij,j", "ij,jk,k->i", "i,j", "ij,ij->i", "ii", "iji->ji", "iii->i", "bA",
		"...ij,...j->...i", "i...,i...", "...i->i", "ijk,jl->li", ",i->i", "ij,jk",
	} {
		table["Einsum/"+equation] = func(x ...V) V { return linalg.Einsum(equation, x...) }
	}
}

func addLosses[T tensor.Float](table map[string]operation[T]) {
	type V = autograd.Var[T]
	labels, classWeights := []int{2, 0, 3, 1, 1, 2}, []float64{0.5, 2, 1, 0.25}
	table["MSE"] = func(x ...V) V { return nn.MSE(x[0], x[1], nn.ReduceSum) }
	table["L1"] = func(x ...V) V { return nn.L1(x[0], x[1]) }
	table["Huber"] = func(x ...V) V { return nn.Huber(x[0], x[1], 0.75) }
	table["BCEWithLogits"] = func(x ...V) V { return nn.BCEWithLogits(x[0], x[1].Sigmoid()) }
	table["WeightedBCEWithLogits"] = func(x ...V) V {
		return nn.WeightedBCEWithLogits(x[0], x[1].Sigmoid(), x[0].Tape().Const(tensor.Convert[T](tensor.New(classWeights))), nn.ReduceNone)
	}
	table["KLDiv"] = func(x ...V) V { return nn.KLDiv(x[0].LogSoftmax(1), x[1].Softmax(1), nn.ReduceBatchMean) }
	table["CrossEntropy"] = func(x ...V) V { return nn.CrossEntropy(x[0], labels) }
	for variant, reduction := range map[string]nn.Reduction{"mean": nn.ReduceMean, "sum": nn.ReduceSum, "none": nn.ReduceNone} {
		options := nn.CrossEntropyOptions{ClassWeights: classWeights, LabelSmoothing: 0.2, IgnoreIndex: new(1), Reduction: reduction}
		table["CrossEntropyWith/"+variant] = func(x ...V) V { return nn.CrossEntropyWith(x[0], labels, options) }
	}
}

// addKinkVariants adds the operations as add_kink_cases in testdata/more_cases.py calls them.
func addKinkVariants[T tensor.Float](table map[string]operation[T]) {
	type V = autograd.Var[T]
	table["Lgamma"] = func(x ...V) V { return x[0].Lgamma() }
	table["Digamma"] = func(x ...V) V { return x[0].Digamma() }
	table["MaskedFill"] = func(x ...V) V { return x[0].MaskedFill(x[1], 0.5) }
	table["Huber"] = func(x ...V) V { return nn.Huber(x[0], x[1], 1, nn.ReduceNone) }
	for name, loss := range map[string]func(V, V, ...nn.Reduction) V{"L1": nn.L1[T], "BCEWithLogits": nn.BCEWithLogits[T], "KLDiv": nn.KLDiv[T]} {
		table[name] = func(x ...V) V { return loss(x[0], x[1], nn.ReduceNone) }
	}
	table["Flip"] = func(x ...V) V { return x[0].Flip(1) }
	table["Roll"] = func(x ...V) V { return x[0].Roll(1, 1) }
	table["CumSum"], table["Prod"], table["Std"], table["Sort"] = table["CumSum/last"], table["Prod/middle"], table["Std/middle"], table["Sort/ascending"]
}
