package autograd_test

import (
	"flag"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// A step appends one node to a graph, from two earlier nodes and an axis.
type step struct {
	op         string
	a, b, axis int
}

// moves are smooth, keep values moderate, and keep every node broadcastable with every other.
func moves[T tensor.Float]() map[string]func(a, b autograd.Var[T], axis int) autograd.Var[T] {
	type V = autograd.Var[T]
	reduction := func(f func(V, ...int) V) func(a, _ V, axis int) V {
		return func(a, _ V, axis int) V { return f(a, axis).Unsqueeze(axis) }
	}
	return map[string]func(a, b V, axis int) V{
		"Add":        func(a, b V, _ int) V { return a.Add(b).Scale(0.5) },
		"Sub":        func(a, b V, _ int) V { return a.Sub(b) },
		"Mul":        func(a, b V, _ int) V { return a.Mul(b.Tanh()) },
		"Div":        func(a, b V, _ int) V { return a.Div(b.Square().Shift(1)) },
		"Pow":        func(a, b V, _ int) V { return a.Sigmoid().Shift(0.5).Pow(b.Sin()) },
		"Where":      func(a, b V, _ int) V { return autograd.Where(alternating(a), a, b) },
		"Log":        func(a, _ V, _ int) V { return a.Softplus().Shift(1).Log() },
		"Sqrt":       func(a, _ V, _ int) V { return a.Cos().Exp().Sqrt() },
		"SiLU":       func(a, _ V, _ int) V { return a.SiLU() },
		"GELU":       func(a, _ V, _ int) V { return a.GELU() },
		"LayerNorm":  func(a, _ V, _ int) V { return a.LayerNorm(1) },
		"Softmax":    func(a, _ V, axis int) V { return a.Softmax(axis) },
		"LogSoftmax": func(a, _ V, axis int) V { return a.LogSoftmax(axis) },
		"Mean":       reduction(V.Mean),
		"LogSumExp":  reduction(V.LogSumExp),
		"Variance":   reduction(func(a V, axes ...int) V { return a.Sin().Variance(axes...) }),
		"Roll": func(a, _ V, axis int) V {
			return autograd.Concat(axis, a.Slice(axis, 1, a.Dim(axis)), a.Slice(axis, 0, 1))
		},
		"Attend": func(a, b V, _ int) V {
			x := a.Add(b).Tanh().Unsqueeze(0)
			return x.MatMul(x.Transpose()).Scale(1 / T(x.Dim(-1))).Softmax(-1).MatMul(x).Squeeze(0)
		},
	}
}

// alternating returns a constant of x's shape that holds 0, 1, 0, 1 and so on.
func alternating[T tensor.Float](x autograd.Var[T]) autograd.Var[T] {
	mask := tensor.Zeros[T](x.Shape()...)
	for i := range mask.Data() {
		mask.Data()[i] = T(i % 2)
	}
	return x.Tape().Const(mask)
}

// graph returns the mean of all nodes, so that each is used, and most more than once.
func graph[T tensor.Float](steps []step) operation[T] {
	table := moves[T]()
	return func(inputs ...autograd.Var[T]) autograd.Var[T] {
		nodes, sum := slices.Clone(inputs), inputs[0]
		for _, s := range steps {
			a, b := nodes[s.a%len(nodes)], nodes[s.b%len(nodes)]
			if a.Rank() == 0 {
				a = a.Unsqueeze(0)
			}
			nodes = append(nodes, table[s.op](a, b, s.axis%(2*a.Rank())-a.Rank()))
			sum = sum.Add(nodes[len(nodes)-1])
		}
		return sum.Scale(1 / T(len(steps)))
	}
}

func drawGraph(t *rapid.T, sizes ...int) (steps []step, inputs []Tensor) {
	full := rapid.SliceOfN(rapid.SampledFrom(sizes), 1, 3).Draw(t, "shape")
	rng := tensor.NewRNG(rapid.Uint64().Draw(t, "seed"))
	for range rapid.IntRange(1, 3).Draw(t, "inputs") {
		shape := slices.Clone(full[rapid.IntRange(0, len(full)).Draw(t, "dropped axes"):])
		for axis := range shape {
			if rapid.IntRange(0, 2).Draw(t, "stretched") == 2 {
				shape[axis] = 1
			}
		}
		inputs = append(inputs, tensor.Normal[float64](rng, shape...))
	}
	names, index := rapid.SampledFrom(slices.Sorted(maps.Keys(moves[float64]()))), rapid.IntRange(0, 11)
	for range rapid.IntRange(1, 8).Draw(t, "steps") {
		steps = append(steps, step{names.Draw(t, "op"), index.Draw(t, "a"), index.Draw(t, "b"), index.Draw(t, "axis")})
	}
	return steps, inputs
}

// checkProperty runs a property under every kernel, with a fixed seed unless -rapid.seed gives one.
func checkProperty(t *testing.T, property func(*rapid.T)) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	underEveryKernel(t, rapid.MakeCheck(property))
}

func TestRandomGraphsMatchFiniteDifferences(t *testing.T) {
	checkProperty(t, func(t *rapid.T) {
		steps, inputs := drawGraph(t, 2, 3, 1)
		if err := autograd.CheckGradients(graph[float64](steps), 2, inputs...); err != nil {
			t.Fatal(err)
		}
	})
}

func TestRandomGraphsAgreeInBothTypes(t *testing.T) {
	checkProperty(t, func(t *rapid.T) {
		steps, inputs := drawGraph(t, 17, 5, 8, 1)
		want := differentiate(autograd.NewTape[float64](), graph[float64](steps), inputs)
		requireResults(t, differentiateInPoison(graph[float32](steps), inputs), want, 2e-4)
	})
}
