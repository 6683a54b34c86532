package autograd_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

var inf = math.Inf(1)

// An edgeCase gives the value of f, and the gradients of its sum, where these are easy to get wrong.
type edgeCase[T tensor.Float] struct {
	f      operation[T]
	inputs []Tensor
	value  Tensor
	grads  []Tensor
}

func edgeCases[T tensor.Float]() map[string]edgeCase[T] {
	type V = autograd.Var[T]
	list := func(tensors ...Tensor) []Tensor { return tensors }
	scalar := tensor.Scalar[float64]
	return map[string]edgeCase[T]{
		"both sides broadcast": {
			func(x ...V) V { return x[0].Add(x[1]).Sum() },
			list(tensor.Full(1.0, 2, 1), tensor.Full(1.0, 1, 3)), scalar(12), list(tensor.Full(3.0, 2, 1), tensor.Full(2.0, 1, 3)),
		},
		"one gradient buffer for both parents": {
			func(x ...V) V { b := x[0].Add(x[0]); return b.Add(b) }, list(vector(1)), vector(4), list(vector(4)),
		},
		"a row gathered twice": {
			func(x ...V) V {
				return x[0].Gather(0, []int{0, 0}).Mul(x[0].Tape().Const(tensor.New([]T{0.2, 0.3})))
			},
			list(vector(1, 7)), vector(0.2, 0.3), list(vector(0.5, 0)),
		},
		"max pool of equals": {
			func(x ...V) V { return x[0].Reshape(2, 2).MaxPool2D(2, 2).Sum() }, list(vector(1, 2, 2, 2)), scalar(2), list(vector(0, 1, 0, 0)),
		},
		"logsumexp of a row of −∞ that the loss does not read": {
			func(x ...V) V { return x[0].Reshape(2, 2).LogSumExp(1).Slice(0, 1, 2) },
			list(vector(-inf, -inf, 0, 0)), vector(math.Ln2), list(vector(0, 0, 0.5, 0.5)),
		},
		"logsumexp of large numbers": {
			func(x ...V) V { return x[0].LogSumExp() }, list(vector(1e6, 1e6)), scalar(1e6 + math.Ln2), list(vector(0.5, 0.5)),
		},
		"softmax with a mask": {
			func(x ...V) V { return x[0].Softmax(0).Slice(0, 0, 2) },
			list(vector(-inf, 1e4, 1e4)), vector(0, 0.5), list(vector(0, 0.25, -0.25)),
		},
		"log-softmax of large numbers": {
			func(x ...V) V { return x[0].LogSoftmax(0).Slice(0, 0, 1) },
			list(vector(1e6, 1e6, -inf)), vector(-math.Ln2), list(vector(0.5, -0.5, 0)),
		},
		"sigmoid far out":  {func(x ...V) V { return x[0].Sigmoid() }, list(vector(-90, -800, 90)), vector(0, 0, 1), list(vector(0, 0, 0))},
		"SiLU far out":     {func(x ...V) V { return x[0].SiLU() }, list(vector(-90, -800, 90)), vector(0, 0, 90), list(vector(0, 0, 1))},
		"GELU far out":     {func(x ...V) V { return x[0].GELU() }, list(vector(-90, 90)), vector(0, 90), list(vector(0, 1))},
		"softplus far out": {func(x ...V) V { return x[0].Softplus() }, list(vector(100, 800, -100)), vector(100, 800, 0), list(vector(1, 1, 0))},
		"layer norm with a large mean": {
			func(x ...V) V { return x[0].LayerNorm(1e-5) },
			list(vector(40000, 40001, 40002, 40003)), vector(-1.341635, -0.447212, 0.447212, 1.341635), list(vector(0, 0, 0, 0)),
		},
		"variance with a large mean": {
			func(x ...V) V { return x[0].Variance() },
			list(vector(40000, 40001, 40002, 40003)), scalar(1.25), list(vector(-0.75, -0.25, 0.25, 0.75)),
		},
		"a slice of a slice": {
			func(x ...V) V { return x[0].Reshape(4, 4).Slice(0, 1, 4).Slice(1, 1, 4).Sum() },
			list(tensor.Linspace(0.0, 15, 16)), scalar(90), list(vector(0, 0, 0, 0, 0, 1, 1, 1, 0, 1, 1, 1, 0, 1, 1, 1)),
		},
	}
}

func checkEdgeCases[T tensor.Float](t *testing.T) {
	for name, c := range edgeCases[T]() {
		t.Run(name, func(t *testing.T) {
			tape := autograd.NewTape[T]()
			var xs []autograd.Var[T]
			for _, input := range c.inputs {
				xs = append(xs, tape.Var(tensor.Convert[T](input)))
			}
			y := c.f(xs...)
			requireClose(t, "the value", y.View(), c.value, 1e-6)
			for i, want := range c.grads {
				requireClose(t, "the gradient from Backward", autograd.Backward(y.Sum()).Of(xs[i]), want, 1e-6)
				requireClose(t, "the gradient from Grad", autograd.Grad(y.Sum(), xs[i])[0].View(), want, 1e-6)
			}
		})
	}
}

func TestEdgeCases(t *testing.T) {
	underEveryKernel(t, func(t *testing.T) {
		t.Run("float32", checkEdgeCases[float32])
		t.Run("float64", checkEdgeCases[float64])
	})
}

func TestBackwardTwiceGivesTheSameGradient(t *testing.T) {
	tape := autograd.NewTape[float64]()
	a, b := tape.Var(vector(2)), tape.Var(vector(3))
	y := a.Add(b).Mul(tape.Scalar(1))
	first, second := autograd.Backward(y), autograd.Backward(y)
	requireClose(t, "the first gradient", first.Of(a), vector(1), 0)
	requireClose(t, "the second gradient", second.Of(a), vector(1), 0)
}

// Recursion would overflow the stack, and quadratic work would not end.
func TestLongChain(t *testing.T) {
	length := 1_000_000
	if testing.Short() {
		length = 10_000
	}
	tape := autograd.NewTape[float64]()
	x, one := tape.Var(tensor.Scalar(0.0)), tape.Scalar(1)
	y := x
	for range length {
		y = y.Add(one)
	}
	if g := autograd.Backward(y).Of(x).Item(); g != 1 || y.Item() != float64(length) {
		t.Errorf("the value is %v and the gradient %v", y, g)
	}
	if tape.Len() > 3*length {
		t.Errorf("%d additions took %d nodes", length, tape.Len())
	}
}

func TestChangingAnInputAfterTheForwardPass(t *testing.T) {
	tape, w := autograd.NewTape[float64](), vector(3)
	x := tape.Var(w)
	y := x.Square()
	w.Set(5, 0)
	requireClose(t, "a variable's gradient", autograd.Backward(y).Of(x), vector(6), 0)

	p := autograd.NewParam(vector(3))
	y = tape.Param(p).Square()
	p.Set(vector(5))
	requirePanic(t, func() { autograd.Backward(y) }, "parameter has changed")
	requirePanic(t, func() { tape.Param(p) }, "parameter has changed")

	tape.Reset()
	x, indices := tape.Var(vector(1, 2)), []int{0}
	y = x.Gather(0, indices).Add(x.GatherAlong(0, indices))
	indices[0] = 1
	requireClose(t, "a gathered gradient", autograd.Backward(y).Of(x), vector(2, 0), 0)
}

func TestConstantRowsHaveNoSpread(t *testing.T) {
	underEveryKernel(t, func(t *testing.T) {
		for _, width := range []int{3, 100, 784, 5000} {
			for _, value := range []float32{0.1, 1234.567, 1234567.8, -3e12} {
				tape, zeros := autograd.NewTape[float32](), tensor.Zeros[float64](2, width)
				x, what := tape.Var(tensor.Full(value, 2, width)), fmt.Sprint(" of ", width, " × ", value)
				requireClose(t, "LayerNorm"+what, x.LayerNorm(1e-5).View(), zeros, 0)
				requireClose(t, "ModulatedNorm"+what, x.ModulatedNorm(tape.Const(tensor.Zeros[float32](2, 2*width)), 1e-5).View(), zeros, 0)
				requireClose(t, "Variance"+what, x.Variance(1).View(), vector(0, 0), 0)
				requireClose(t, "Variance's gradient"+what, autograd.Backward(x.Variance(1).Sum()).Of(x), zeros, 0)
			}
		}
	})
}

// The offset is exact in both types, so the float64 results without it are the truth.
func TestLayerNormIgnoresALargeOffset(t *testing.T) {
	x, rng := tensor.Zeros[float64](3, 784), tensor.NewRNG(1)
	for i := range x.Data() {
		x.Data()[i] = float64(rng.IntN(8)) / 4
	}
	want := differentiate(autograd.NewTape[float64](), operations[float64]()["LayerNorm"], []Tensor{x})
	underEveryKernel(t, func(t *testing.T) {
		requireResults(t, differentiate(autograd.NewTape[float32](), operations[float32]()["LayerNorm"], []Tensor{x.Shift(1234567)}), want, 1e-4)
	})
}
