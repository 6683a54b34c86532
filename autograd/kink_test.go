package autograd_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
	"github.com/flowgrad/flowgrad/tensor/safetensors"
)

// kinked returns the operations as testdata/kinks.py calls them.
func kinked[T tensor.Float]() map[string]operation[T] {
	type V = autograd.Var[T]
	table := operations[T]()
	table["Clamp"] = func(x ...V) V { return x[0].Clamp(0, 1) }
	table["Where"] = func(x ...V) V { return autograd.Where(x[0], x[0], x[1]) }
	table["MaxPool2D"] = func(x ...V) V { return autograd.Stack(1, x[0], x[0]).MaxPool2D(2, 2) }
	for _, name := range []string{"Max", "Min", "LogSumExp", "Variance", "Softmax", "LogSoftmax"} {
		table[name] = table[name+"/middle"]
	}
	addKinkVariants(table)
	return table
}

// departure returns the gradient where the docs say that it is not PyTorch's. The row holds the
// operation's arguments, and the gradient is that of argument i for an incoming gradient of 1.
func departure(name string, row []float64, i int) (gradient float64, departs bool) {
	switch name {
	case "Clamp":
		return 1, row[0] == 0 || row[0] == 1
	case "ELU":
		return math.NaN(), math.IsNaN(row[0])
	case "Digamma":
		return math.Inf(1), row[0] < 0 && row[0] == math.Floor(row[0])
	case "Variance":
		return math.NaN(), math.IsInf(row[0]+row[1], 0)
	case "LogSumExp":
		peak := max(row[0], row[1])
		if row[0] == row[1] {
			return 0.5, math.IsInf(peak, 0)
		}
		return 1, math.IsInf(peak, 0) && row[i] == peak
	}
	return 0, false
}

func checkKinks[T tensor.Float](t *testing.T, reference map[string]Tensor) {
	table := kinked[T]()
	for key, wantY := range reference {
		name, ok := strings.CutSuffix(key, ":y")
		if !ok {
			continue
		}
		tape, xs := autograd.NewTape[T](), []autograd.Var[T]{}
		for x := reference[name+":x0"]; !x.IsZero(); x = reference[fmt.Sprint(name, ":x", len(xs))] {
			xs = append(xs, tape.Var(tensor.Convert[T](x)))
		}
		y := table[name](xs...)
		weights := tensor.Zeros[T](y.Shape()...)
		for i := range weights.Data() {
			weights.Data()[i] = T(i%3 + 1)
		}
		arguments := func(row int) (list []float64) {
			for i := range xs {
				list = append(list, reference[fmt.Sprint(name, ":x", i)].Row(row)...)
			}
			return list
		}
		compare := func(what string, row int, got T, want float64) {
			if g := float64(got); g != want && !(math.IsNaN(g) && math.IsNaN(want)) && !(math.Abs(g-want) <= 1e-4*max(math.Abs(want), 1) && !math.IsInf(want, 0)) {
				t.Errorf("%s of %v: %s is %v, want %v", name, arguments(row), what, got, want)
			}
		}
		loss := y.Mul(tape.Const(weights)).Sum()
		final, tracked := autograd.Backward(loss), autograd.Grad(loss, xs...)
		for row := range wantY.Dim(0) {
			for j, want := range wantY.Row(row) {
				compare("the value", row, y.View().Row(row)[j], want)
			}
			for i, x := range xs {
				for j, want := range reference[fmt.Sprint(name, ":g", i)].Row(row) {
					if ours, departs := departure(name, arguments(row), i+j); departs {
						want = ours * float64(weights.Row(row)[0])
					}
					compare(fmt.Sprint("Backward's gradient ", i+j), row, final.Of(x).Row(row)[j], want)
					compare(fmt.Sprint("Grad's gradient ", i+j), row, tracked[i].View().Row(row)[j], want)
				}
			}
		}
	}
}

func TestKinksAndNonFiniteInputsMatchPyTorch(t *testing.T) {
	file, err := safetensors.ReadFile[float64]("testdata/kinks.safetensors")
	if err != nil || len(file.Tensors) == 0 {
		t.Fatalf("there are no reference values: %v", err)
	}
	underEveryKernel(t, func(t *testing.T) {
		t.Run("float32", func(t *testing.T) { checkKinks[float32](t, file.Tensors) })
		t.Run("float64", func(t *testing.T) { checkKinks[float64](t, file.Tensors) })
	})
}
