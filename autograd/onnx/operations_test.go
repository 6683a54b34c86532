package onnx

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/internal/onnxtest"
	"github.com/flowgrad/flowgrad/tensor"
)

const noOperator = "ONNX has no such operator"

// unexportable gives the reason for each operation that has no converter.
var unexportable = map[string]string{
	"AddPart":    "the sparse gradient of Slice or Gather, which is accumulated in place",
	"Checkpoint": "it hides its operations, and is recorded only where a gradient can flow",
	"Lgamma":     noOperator, "Polygamma": noOperator,
	"Cholesky": noOperator, "LU": noOperator, "LogAbsDet": noOperator, "Solve": noOperator, "SolveTriangular": noOperator,
	"BatchNormMean":     "it serves to update running statistics, which a graph cannot do",
	"BatchNormVariance": "as BatchNormMean",
}

// isGradientKernel matches the operations that only a backward pass records.
var isGradientKernel = regexp.MustCompile(`Grad(Input|Weight)?$`).MatchString

const n = Batch

// A testCase is a function of float32 inputs of the given shapes.
type testCase struct {
	shapes  [][]int
	forward func(x ...Var) Var
}

func newCase(forward func(x ...Var) Var, shapes ...[]int) testCase { return testCase{shapes, forward} }

func shape(sizes ...int) []int { return sizes }

// newWeight returns a random constant that is the same in every trace.
func newWeight(x Var, shape ...int) Var {
	return x.Tape().Const(tensor.Normal[float32](tensor.NewRNG(uint64(len(shape))), shape...))
}

func (c testCase) newFunction() Function {
	f := Function{Outputs: []string{"y"}, Forward: func(inputs []Var) ([]Var, error) { return []Var{c.forward(inputs...)}, nil }}
	for i, shape := range c.shapes {
		f.Inputs = append(f.Inputs, Input{Name: "x" + strconv.Itoa(i), Shape: shape})
	}
	return f
}

// expectSameAsGo compares ONNX Runtime with f, at the batch size 1 and at two that no trace has.
func expectSameAsGo(t *testing.T, f Function) {
	t.Helper()
	model := onnxtest.Save(t, func(w io.Writer) error { return Export(w, f) })
	for _, batchSize := range []int{1, 4, 12} {
		tape, feeds, rng := autograd.NewInferenceTape[float32](), onnxtest.Inputs{}, tensor.NewRNG(99)
		var inputs []Var
		for _, in := range f.Inputs {
			feeds[in.Name] = in.sample(rng, batchSize)
			inputs = append(inputs, tape.Const(feeds[in.Name]))
		}
		outputs, err := f.Forward(inputs)
		if err != nil {
			t.Fatal(err)
		}
		var expected []tensor.Tensor[float32]
		for _, output := range outputs {
			expected = append(expected, output.Value())
		}
		model.ExpectOutputs(t, feeds, expected...)
	}
}

func TestOperationsMatchONNXRuntime(t *testing.T) {
	cases := listOperationCases()
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		t.Run(name, func(t *testing.T) { expectSameAsGo(t, cases[name].newFunction()) })
	}
}

func TestEveryConverterHasATestCase(t *testing.T) {
	reached := map[string]bool{}
	for _, c := range listOperationCases() {
		f := c.newFunction()
		for _, node := range generalize(f.trace(fitBatchSizes[0]), f.trace(fitBatchSizes[1])).nodes {
			reached[node.step.op] = true
		}
	}
	for name := range findRecordedOperations(t) {
		if converters[name] != nil && !reached[name] {
			t.Errorf("no test case records %s", name)
		}
	}
}

// findRecordedOperations searches the source of autograd and linalg for the names that they record.
func findRecordedOperations(t *testing.T) map[string]bool {
	recordsName := regexp.MustCompile(`(^|\.)(constant|extreme|recur|record\w+|\w+Operator)$`)
	paths, _ := filepath.Glob("../*.go")
	linalgPaths, _ := filepath.Glob("../linalg/*.go")
	paths = append(paths, linalgPaths...)
	recorded := map[string]bool{}
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			var name ast.Expr
			if pair, ok := node.(*ast.KeyValueExpr); ok && strings.EqualFold(types.ExprString(pair.Key), "name") {
				name = pair.Value
			} else if call, ok := node.(*ast.CallExpr); ok && len(call.Args) > 0 && recordsName.MatchString(types.ExprString(call.Fun)) {
				name = call.Args[0]
			}
			if literal, ok := name.(*ast.BasicLit); ok && literal.Kind == token.STRING {
				recorded[strings.Trim(literal.Value, `"`)] = true
			}
		}
	}
	if len(recorded) < 70 {
		t.Errorf("the search found only %d operations", len(recorded))
	}
	return recorded
}

func TestEveryOperationIsExportedOrDeclaredUnexportable(t *testing.T) {
	for name := range findRecordedOperations(t) {
		_, isExported := converters[name]
		isDeclared := unexportable[name] != "" || isGradientKernel(name) || slices.Contains([]string{"Var", constantOp, paramOp}, name)
		if isExported == isDeclared {
			t.Errorf("%s needs either a converter in op_*.go or an entry in unexportable", name)
		}
	}
}

func listOperationCases() map[string]testCase {
	rows, cube, images := shape(n, 6), shape(n, 3, 4), shape(n, 4, 7, 6)
	options := tensor.ConvOptions{Stride: [2]int{2, 1}, Padding: [2]int{1, 0}, Dilation: [2]int{1, 2}, OutputPadding: [2]int{1, 0}, Groups: 2}
	cases := map[string]testCase{
		"Log":            newCase(func(x ...Var) Var { return x[0].Abs().Log() }, rows),
		"Sqrt":           newCase(func(x ...Var) Var { return x[0].Abs().Sqrt() }, rows),
		"Pow":            newCase(func(x ...Var) Var { return x[0].Abs().Pow(x[1]) }, rows, shape(6)),
		"PowScalar":      newCase(func(x ...Var) Var { return x[0].PowScalar(3).Add(x[0].Abs().PowScalar(-0.25)) }, rows),
		"Scale":          newCase(func(x ...Var) Var { return x[0].Scale(-1.5).Shift(0.75) }, rows),
		"Clamp":          newCase(func(x ...Var) Var { return x[0].Clamp(-0.5, 0.75) }, rows),
		"SoftClamp":      newCase(func(x ...Var) Var { return x[0].Scale(3).SoftClamp(x[1].Scale(2).Exp().Shift(0.1)) }, rows, shape(n, 1)),
		"Softplus/large": newCase(func(x ...Var) Var { return x[0].Scale(200).Softplus() }, rows),
		"Mix":            newCase(func(x ...Var) Var { return autograd.Mix(0.5, x[0], -2, x[1]) }, rows, shape()),
		"Where":          newCase(func(x ...Var) Var { return autograd.Where(x[0].ReLU(), x[1], x[2]) }, rows, shape(6), shape(n, 1)),
		"AddProduct":     newCase(func(x ...Var) Var { return x[0].AddProduct(x[1], x[2]) }, rows, shape(n, 1), shape(6)),
		"Require":        newCase(func(x ...Var) Var { return Require(x[0], x[0].Exp(), "never") }, rows),
		"Modulate":       newCase(func(x ...Var) Var { return x[0].Modulate(x[1]) }, images, shape(n, 12)),

		"SumTo":            newCase(func(x ...Var) Var { return x[0].SumTo(3, 1) }, cube),
		"SumTo/batch":      newCase(func(x ...Var) Var { return x[0].SumTo(x[0].Dim(0), 1, 4) }, cube),
		"LogSumExp/large":  newCase(func(x ...Var) Var { return x[0].Scale(1000).LogSumExp(1) }, rows),
		"Softmax":          newCase(func(x ...Var) Var { return x[0].Softmax(0).Add(x[0].Softmax(-1)) }, cube),
		"LogSoftmax":       newCase(func(x ...Var) Var { return x[0].LogSoftmax(1) }, cube),
		"LayerNorm":        newCase(func(x ...Var) Var { return x[0].LayerNorm(1e-3) }, cube),
		"RMSNorm":          newCase(func(x ...Var) Var { return x[0].RMSNorm(1e-3) }, cube),
		"ModulatedNorm":    newCase(func(x ...Var) Var { return x[0].ModulatedNorm(x[1], 1e-3) }, rows, shape(n, 12)),
		"GroupNorm/images": newCase(func(x ...Var) Var { return x[0].GroupNorm(2, x[1], x[2], 1e-3) }, images, shape(4), shape(4)),
		"GroupNorm/rows":   newCase(func(x ...Var) Var { return x[0].GroupNorm(2, x[1], Var{}, 1e-3) }, rows, shape(6)),
		"GroupNorm/layer":  newCase(func(x ...Var) Var { return x[0].GroupNorm(1, x[1], x[2], 1e-3) }, rows, shape(6), shape(6)),
		"BatchNorm":        newCase(func(x ...Var) Var { return x[0].BatchNorm(x[1], x[2], 1e-3) }, images, shape(4), shape(4)),

		"Reshape":         newCase(func(x ...Var) Var { return x[0].Reshape(-1, 2) }, cube),
		"Reshape/pairs":   newCase(func(x ...Var) Var { return x[0].MatMul(x[0].Transpose()).Unsqueeze(1) }, rows),
		"BroadcastTo":     newCase(func(x ...Var) Var { return x[1].BroadcastTo(2, x[0].Dim(0), 6) }, rows, shape(6)),
		"Permute":         newCase(func(x ...Var) Var { return x[0].Permute(-1, 0, 1) }, cube),
		"Slice":           newCase(func(x ...Var) Var { return x[0].Slice(1, -2, 9) }, cube),
		"Slice/batch":     newCase(func(x ...Var) Var { return x[0].Slice(0, 1, math.MaxInt).Sub(x[0].Slice(0, 0, -1)) }, rows),
		"Slice/half":      newCase(func(x ...Var) Var { return autograd.Concat(0, x[0], x[1]).Chunk(0, 2)[1] }, rows, rows),
		"Pad":             newCase(func(x ...Var) Var { return x[0].Pad(-1, 1, 2).Pad(0, x[0].Dim(0), 1) }, cube),
		"Stack":           newCase(func(x ...Var) Var { return autograd.Stack(-2, x[0], x[1], x[0]) }, rows, rows),
		"Triangles":       newCase(func(x ...Var) Var { return x[0].Tril(-1).Sub(x[0].Triu(1)) }, cube),
		"Gather":          newCase(func(x ...Var) Var { return x[0].Gather(1, []int{2, 0, -1, 2}) }, cube),
		"GatherBy":        newCase(func(x ...Var) Var { return x[0].GatherBy(-1, x[1].Sign()) }, shape(2, 3), rows),
		"GatherAlong":     newCase(func(x ...Var) Var { return x[0].GatherAlong(1, slices.Repeat([]int{-2}, x[0].Dim(0))) }, rows),
		"ScatterAdd":      newCase(func(x ...Var) Var { return x[0].ScatterAdd(1, []int{4, 0, -1}, 5) }, cube),
		"ScatterAddAlong": newCase(func(x ...Var) Var { return x[0].ScatterAddAlong(1, []int{2, 0, -1, 1}, 3) }, shape(2, 2)),

		"MatMul/batches": newCase(func(x ...Var) Var { return x[0].MatMul(x[1]) }, cube, shape(2, 1, 4, 5)),
		"MatMul/vectors": newCase(func(x ...Var) Var { return x[1].MatMul(x[0]).MatMul(x[2]) }, cube, shape(3), shape(4)),
		"Linear":         newCase(func(x ...Var) Var { return x[0].Linear(newWeight(x[0], 5, 4), newWeight(x[0], 5)) }, cube),
		"Linear/vector":  newCase(func(x ...Var) Var { return x[0].Linear(x[1], Var{}) }, shape(6), rows),
		"Attention/plain": newCase(func(x ...Var) Var {
			return x[0].Attention(x[1], x[2], Var{}, tensor.AttentionOptions{})
		}, cube, shape(n, 5, 4), shape(n, 5, 2)),
		"Attention/causal": newCase(func(x ...Var) Var {
			return x[0].Attention(x[1], x[2], Var{}, tensor.AttentionOptions{Heads: 2, Causal: true})
		}, rows, rows, shape(n, 4)),
		"Attention/masked": newCase(func(x ...Var) Var { // the first query sees no key
			return x[0].Attention(x[1], x[2], x[0].Tape().Const(tensor.Full[float32](2, 3, 3).Tril(-1).Log()), tensor.AttentionOptions{Heads: 2})
		}, cube, cube, cube),

		"Conv2D":           newCase(func(x ...Var) Var { return x[0].Conv2DWith(x[1], x[2], options) }, images, shape(6, 2, 3, 2), shape(6)),
		"ConvTranspose2D":  newCase(func(x ...Var) Var { return x[0].ConvTranspose2D(x[1], x[2], options) }, images, shape(4, 3, 3, 2), shape(6)),
		"WindowLinear":     newCase(func(x ...Var) Var { return x[0].WindowLinear(x[1], x[2], 2, 1) }, images, shape(5, 3, 2, 6), shape(5)),
		"WindowLinear/1x1": newCase(func(x ...Var) Var { return x[0].WindowLinear(x[1], x[2], 1, 0) }, images, shape(5, 1, 1, 6), shape(5)),
		"MaxPool2D":        newCase(func(x ...Var) Var { return x[0].MaxPool2D(3, 2) }, images),
		"AvgPool2D":        newCase(func(x ...Var) Var { return x[0].AvgPool2D(2, 1) }, cube),
		"Upsample":         newCase(func(x ...Var) Var { return x[0].Upsample(3) }, rows),
		"UpsampleBilinear": newCase(func(x ...Var) Var { return x[0].UpsampleBilinear(3) }, images),

		"Log1p":     newCase(func(x ...Var) Var { return x[0].Scale(4).Exp().Log1p().Log() }, rows), // the logarithm tests the relative error
		"Expm1":     newCase(func(x ...Var) Var { return x[0].PowScalar(3).Expm1().Abs().Log() }, rows),
		"Atan2":     newCase(func(x ...Var) Var { return x[0].Round().Atan2(x[1].Round()) }, cube, shape(4)),
		"LeakyReLU": newCase(func(x ...Var) Var { return x[0].LeakyReLU(0.2) }, rows),
		"ELU":       newCase(func(x ...Var) Var { return x[0].ELU(0.7) }, rows),
		"Huber":     newCase(func(x ...Var) Var { return x[0].Huber(0.7) }, rows),
		"CumSum":    newCase(func(x ...Var) Var { return x[0].CumSum(0).CumSum(-1) }, cube),
		"Flip":      newCase(func(x ...Var) Var { return x[0].Flip().Add(x[0].Flip(-2)) }, cube),
		"Roll":      newCase(func(x ...Var) Var { return x[0].Roll(0, 3).Roll(-1, -9) }, cube),
		"TopK":      newCase(func(x ...Var) Var { values, _ := x[0].TopK(-1, 2); return values }, cube),
		"Sort": newCase(func(x ...Var) Var {
			ascending, _ := x[0].Sort(0, tensor.Ascending)
			descending, _ := ascending.Sort(1, tensor.Descending)
			return descending
		}, cube),
		"LSTM": newCase(func(x ...Var) Var {
			return x[0].LSTM(x[1], autograd.RecurrentWeights[float32]{WeightIH: x[2], WeightHH: x[3], BiasIH: x[4], BiasHH: x[5]})
		}, cube, rows, shape(12, 4), shape(12, 3), shape(12), shape(12)),
		"LSTM/hidden": newCase(func(x ...Var) Var { // of any length
			return x[0].LSTM(x[1], autograd.RecurrentWeights[float32]{WeightIH: x[2], WeightHH: x[3]}).Slice(-1, 0, 3)
		}, shape(2, n, 4), shape(2, 6), shape(12, 4), shape(12, 3)),
		"GRU": newCase(func(x ...Var) Var {
			return x[0].GRU(x[1], autograd.RecurrentWeights[float32]{WeightIH: x[2], WeightHH: x[3], BiasIH: x[4], BiasHH: x[5]})
		}, cube, shape(n, 2), shape(6, 4), shape(6, 2), shape(6), shape(6)),
		"LinearWith": newCase(func(x ...Var) Var {
			y := x[0].LinearWith(x[1], x[2], autograd.Fusion[float32]{InputActivation: tensor.GELU, Residual: x[0]})
			return y.LinearWith(x[1], Var{}, autograd.Fusion[float32]{InputActivation: tensor.ReLU, Residual: x[0]})
		}, cube, shape(4, 4), shape(4)),
		"WindowLinearWith": newCase(func(x ...Var) Var {
			padding := tensor.Padding2D{Top: 1, Right: 1}
			return x[0].WindowLinearWith(x[1], x[2], 1, padding, autograd.Fusion[float32]{InputActivation: tensor.SiLU, Residual: x[0]})
		}, images, shape(6, 2, 2, 6), shape(6)),

		"Hessian": newCase(func(x ...Var) Var {
			energy := func(x Var) Var { return x.Linear(newWeight(x, 5, 6), Var{}).Tanh().Sum() }
			return autograd.Gradient(func(x Var) Var { return autograd.Gradient(energy)(x).Square().Sum() })(x[0])
		}, rows),
	}
	for name, f := range map[string]func(Var) Var{
		"Neg": Var.Neg, "Square": Var.Square, "Sign": Var.Sign, "Exp": Var.Exp, "Sin": Var.Sin, "Cos": Var.Cos, "Tanh": Var.Tanh,
		"Sigmoid": Var.Sigmoid, "Softplus": Var.Softplus, "SiLU": Var.SiLU, "GELU": Var.GELU, "NormalCDF": Var.NormalCDF,
		"Erf": Var.Erf, "Floor": Var.Floor, "StopGradient": Var.StopGradient, "Transpose": Var.Transpose, "SwiGLU": Var.SwiGLU,
	} {
		cases[name] = newCase(func(x ...Var) Var { return f(x[0].Scale(3)) }, cube)
	}
	for name, f := range map[string]func(Var, Var) Var{
		"Add": Var.Add, "Sub": Var.Sub, "Mul": Var.Mul, "Div": Var.Div, "Maximum": Var.Maximum, "Minimum": Var.Minimum,
		"Dot": Var.Dot, "SquaredDistance": Var.SquaredDistance,
	} {
		cases[name] = newCase(func(x ...Var) Var { return f(x[0], x[1]) }, cube, cube)
	}
	for name, f := range map[string]func(Var, Var) Var{
		"Equal": Var.Equal, "NotEqual": Var.NotEqual, "Less": Var.Less, "LessEqual": Var.LessEqual, "Greater": Var.Greater, "GreaterEqual": Var.GreaterEqual,
	} {
		cases[name] = newCase(func(x ...Var) Var { return f(x[0].Sign(), x[1].Sign()) }, rows, shape(6)) // signs are often equal
	}
	for name, f := range map[string]func(Var, ...int) Var{
		"Sum": Var.Sum, "Mean": Var.Mean, "Max": Var.Max, "Min": Var.Min, "LogSumExp": Var.LogSumExp, "Variance": Var.Variance,
		"Prod": Var.Prod, "L2Norm": func(x Var, axes ...int) Var { return x.Norm(2, axes...) },
	} {
		for variant, axes := range map[string][]int{"all": nil, "middle": {1}, "ends": {-1, 0}} {
			cases[name+"/"+variant] = newCase(func(x ...Var) Var { return f(x[0], axes...) }, cube)
		}
	}
	return cases
}
