package autograd_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
	"github.com/flowgrad/flowgrad/tensor/safetensors"
)

// forEachOperation runs a test on each entry of the table, with its inputs and PyTorch's results.
func forEachOperation(t *testing.T, test func(t *testing.T, name string, inputs []Tensor, want results[float64])) {
	file, err := safetensors.ReadFile[float64]("testdata/reference.safetensors")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range slices.Sorted(maps.Keys(operations[float64]())) {
		t.Run(name, func(t *testing.T) {
			get := func(key string) Tensor { return file.Tensors[name+":"+key] }
			if get("y").IsZero() {
				t.Fatal("there are no reference values; add the case to testdata/reference.py and run it")
			}
			var inputs []Tensor
			for x := get("x0"); !x.IsZero(); x = get(fmt.Sprint("x", len(inputs))) {
				inputs = append(inputs, x)
			}
			test(t, name, inputs, results[float64]{get("y"), get("first"), get("second"), get("first")})
		})
	}
}

func TestOperationsMatchFiniteDifferences(t *testing.T) {
	order, table := 3, operations[float64]()
	if testing.Short() {
		order = 2
	}
	forEachOperation(t, func(t *testing.T, name string, inputs []Tensor, _ results[float64]) {
		err := autograd.CheckGradients(table[name], order, inputs...)
		if lies := name == "StopGradient" || name == "Prod/zeros"; (err != nil) != lies {
			t.Errorf("got %v", err)
		}
	})
}

// The tapes' memory is full of NaN, which shows any element that an operation fails to set.
func TestOperationsMatchPyTorch(t *testing.T) {
	single, double := operations[float32](), operations[float64]()
	underEveryKernel(t, func(t *testing.T) {
		forEachOperation(t, func(t *testing.T, name string, inputs []Tensor, want results[float64]) {
			got := differentiateInPoison(double[name], inputs)
			requireResults(t, got, want, 1e-12)
			requireResults(t, differentiateInPoison(single[name], inputs), got, 2e-5)
		})
	})
}

func differentiateInPoison[T tensor.Float](f operation[T], inputs []Tensor) results[T] {
	return differentiate(poisoned(func(tape *autograd.Tape[T]) { differentiate(tape, f, inputs) }), f, inputs)
}

func TestOperationsLeaveEarlierValuesAlone(t *testing.T) {
	table := operations[float64]()
	forEachOperation(t, func(t *testing.T, name string, inputs []Tensor, _ results[float64]) {
		tape, log := autograd.NewTape[float64](), &journal{}
		tape.Observe(log)
		differentiate(tape, table[name], inputs)
		for i, v := range log.vars {
			if !log.sums[v] && !v.Freed() {
				requireClose(t, v.Op(), v.View(), log.values[i], 0)
			}
		}
	})
}

// A journal keeps every Var with a copy of its value when it was new.
type journal struct {
	vars   []Var
	values []Tensor
	sums   map[Var]bool // that a backward pass made, and may add to
}

func (j *journal) Computed(v Var) { j.vars, j.values = append(j.vars, v), append(j.values, v.Value()) }
func (j *journal) Propagated(_, _, share, total Var) {
	if j.sums == nil {
		j.sums = map[Var]bool{}
	}
	j.sums[total] = j.sums[total] || total != share
}

// The package's source is searched for exported functions that return a Var, each of which needs
// an entry in the table, and for the names that it records, each of which the table must reach.
func TestEveryOperationIsInTheTable(t *testing.T) {
	listed, reached, table := map[string]bool{}, map[string]bool{}, operations[float64]()
	forEachOperation(t, func(_ *testing.T, name string, inputs []Tensor, _ results[float64]) {
		listed[strings.Split(name, "/")[0]] = true
		tape := autograd.NewTape[float64]()
		differentiate(tape, table[name], inputs)
		for v := range tape.All() {
			reached[v.Op()] = true
		}
	})
	for _, name := range []string{"Var", "Const", "Scalar", "Param", "Record", "RecordPrimitive", "Inputs", "Grad", "VJP", "Pushforward", "Argument", "Tidy", "AddPart", "BackwardParallel", "GatherBy"} {
		listed[name], reached[name] = true, true // leaves, transforms and sparse gradients, which have tests of their own
	}

	recordingCall := regexp.MustCompile(`^(constant|mapRows|mapElements|\w+Operator)$`)
	requireReached := func(name ast.Expr, isOperationName bool, path string) {
		if literal, ok := name.(*ast.BasicLit); ok && isOperationName && !reached[strings.Trim(literal.Value, `"`)] {
			t.Errorf("no entry in table_test.go reaches %s in %s", literal.Value, path)
		}
	}
	paths, _ := filepath.Glob("*.go")
	linalgPaths, _ := filepath.Glob("linalg/*.go")
	paths = append(append(paths, linalgPaths...), "../nn/loss.go")
	found := 0
	for _, path := range slices.DeleteFunc(paths, func(p string) bool { return strings.HasSuffix(p, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			switch n := node.(type) {
			case *ast.FuncDecl:
				if n.Name.IsExported() && n.Type.Results != nil && strings.HasSuffix(types.ExprString(n.Type.Results.List[0].Type), "Var[T]") {
					if found++; !listed[n.Name.Name] {
						t.Errorf("%s in %s has no entry in table_test.go", n.Name, path)
					}
				}
			case *ast.KeyValueExpr:
				requireReached(n.Value, types.ExprString(n.Key) == "name", path)
			case *ast.CallExpr:
				if len(n.Args) > 0 {
					requireReached(n.Args[0], recordingCall.MatchString(types.ExprString(n.Fun)), path)
				}
			}
		}
	}
	if found < 50 {
		t.Errorf("the search found only %d operations", found)
	}
}

// The shapes are ragged, and large enough for whole vectors and for several workers.
func TestFusedOperationsMatchTheirCompositions(t *testing.T) {
	rows, width := 67, 301
	if testing.Short() {
		rows = 3
	}
	shapes := map[string][][]int{
		"Linear": {{rows, width}, {19, width}, {19}}, "SwiGLU": {{rows, 2 * width}},
		"ModulatedNorm": {{rows, width}, {rows, 2 * width}}, "Dot": {{rows, width}, {rows, width}},
		"SquaredDistance": {{rows, width}, {rows, width}}, "AddProduct": {{2, rows, width}, {2, rows, 1}, {rows, width}},
		"GroupNorm/images": {{rows, 6, 7, 5}, {6}, {6}}, "GroupNorm/rows": {{rows, 2 * width}, {2 * width}},
	}
	byGroup := func(x Var) Var { return x.Reshape(rows, 2, -1).LayerNorm(1e-3).Reshape(x.Shape()...) }
	mean := func(x Var) Var { return x.Mean(-1).Unsqueeze(-1) }
	total := func(x Var) Var { return x.Sum(-1).Unsqueeze(-1) }
	compositions := map[string]operation[float64]{
		"Linear": func(x ...Var) Var { return x[0].MatMul(x[1].Transpose()).Add(x[2]) },
		"LayerNorm": func(x ...Var) Var {
			centred := x[0].Sub(mean(x[0]))
			return centred.Div(mean(centred.Square()).Shift(1e-3).Sqrt())
		},
		"SwiGLU": func(x ...Var) Var {
			half := x[0].Split(1, width, width)
			return half[0].Mul(half[0].Sigmoid()).Mul(half[1])
		},
		"ModulatedNorm": func(x ...Var) Var {
			half := x[1].Split(1, width, width)
			return x[0].LayerNorm(1e-3).Mul(half[0].Shift(1)).Add(half[1])
		},
		"GroupNorm/images": func(x ...Var) Var { return byGroup(x[0]).Mul(x[1].Reshape(-1, 1, 1)).Add(x[2].Reshape(-1, 1, 1)) },
		"GroupNorm/rows":   func(x ...Var) Var { return byGroup(x[0]).Mul(x[1]) },
		"RMSNorm":          func(x ...Var) Var { return x[0].Div(mean(x[0].Square()).Shift(1e-3).Sqrt()) },
		"Dot":              func(x ...Var) Var { return total(x[0].Mul(x[1])) },
		"SquaredDistance":  func(x ...Var) Var { return total(x[0].Sub(x[1]).Square()) },
		"AddProduct":       func(x ...Var) Var { return x[0].Add(x[1].Mul(x[2])) },
		"SiLU":             func(x ...Var) Var { return x[0].Div(x[0].Neg().Exp().Shift(1)) },
		"Tanh":             func(x ...Var) Var { return x[0].Scale(2).Sigmoid().Scale(2).Shift(-1) },
		"GELU":             func(x ...Var) Var { return x[0].Mul(x[0].NormalCDF()) },
		"Softmax/last":     func(x ...Var) Var { return x[0].Exp().Div(total(x[0].Exp())) },
		"LogSoftmax/last":  func(x ...Var) Var { return x[0].Sub(total(x[0].Exp()).Log()) },
		"Variance/middle":  func(x ...Var) Var { return x[0].Sub(mean(x[0])).Square().Mean(1) },
	}
	underEveryKernel(t, func(t *testing.T) {
		for name, composition := range compositions {
			t.Run(name, func(t *testing.T) {
				rng := tensor.NewRNG(1)
				inputs := []Tensor{tensor.Normal[float64](rng, rows, width)}
				for i, shape := range shapes[name] {
					inputs = append(inputs[:i], tensor.Normal[float64](rng, shape...))
				}
				want := differentiate(autograd.NewTape[float64](), composition, inputs)
				requireResults(t, differentiate(autograd.NewTape[float64](), operations[float64]()[name], inputs), want, 1e-11)
				requireResults(t, differentiate(autograd.NewTape[float32](), operations[float32]()[name], inputs), want, 3e-4)
			})
		}
	})
}
