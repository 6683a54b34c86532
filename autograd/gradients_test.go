package autograd_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

func ExampleGradients_AddScaled() {
	weight, tape := autograd.NewParam(vector(1, 2)), autograd.NewTape[float64]()
	var mean autograd.Gradients[float64]
	for _, microBatch := range []Tensor{vector(1, 0), vector(3, 8)} {
		tape.Reset()
		mean.AddScaled(0.5, autograd.Backward(tape.Param(weight).Mul(tape.Const(microBatch)).Sum()))
	}
	fmt.Println(mean.OfParam(weight))
	// Output: [2 4] true
}

func TestGradientArithmeticLeavesOperandsUnchanged(t *testing.T) {
	p, q, tape := autograd.NewParam(vector(1, 2)), autograd.NewParam(vector(3, 4)), autograd.NewTape[float64]()
	onTape := autograd.Backward(tape.Param(p).Add(tape.Param(q)).Sum()) // p and q share one gradient tensor
	var manual autograd.Gradients[float64]
	source := vector(10, 20)
	manual.Set(p, source)
	source.Set(0, 0)
	requireGradients := func(name string, grads autograd.Gradients[float64], expected map[*autograd.Param[float64]]Tensor) {
		t.Helper()
		actual := maps.Collect(grads.All())
		if len(actual) != len(expected) {
			t.Fatalf("%s has %d gradients, expected %d", name, len(actual), len(expected))
		}
		for param, grad := range expected {
			requireClose(t, name, actual[param], grad, 0)
		}
	}
	type byParam = map[*autograd.Param[float64]]Tensor
	sum, scaled, accumulated := manual.Add(onTape), onTape.Scale(-2), onTape
	accumulated.AddScaled(0.5, manual)
	requireGradients("onTape", onTape, byParam{p: vector(1, 1), q: vector(1, 1)})
	tape.Reset()
	requireGradients("manual", manual, byParam{p: vector(10, 20)})
	requireGradients("sum", sum, byParam{p: vector(11, 21), q: vector(1, 1)})
	requireGradients("scaled", scaled, byParam{p: vector(-2, -2), q: vector(-2, -2)})
	requireGradients("accumulated", accumulated, byParam{p: vector(6, 11), q: vector(1, 1)})
	q.Frozen = true
	requireGradients("sum with q frozen", sum, byParam{p: vector(11, 21)})

	requirePanic(t, func() { onTape.Clone() }, "reset")
	requirePanic(t, func() { manual.Set(p, vector(1)) }, "grad.shape=[1]", "param.shape=[2]")
	requirePanic(t, func() { manual.Set(nil, vector(1)) }, "nil")
	requirePanic(t, func() { manual.Of(tape.Var(vector(1))) }, "OfParam")
	requirePanic(t, func() { autograd.Backward(autograd.NewInferenceTape[float64]().Param(p).Sum()).Clone() }, "inference tape")
}

func TestOperatorDeclaresAttributesAndFLOPs(t *testing.T) {
	x := autograd.NewTape[float64]().Var(tensor.Zeros[float64](2, 3))
	for _, test := range []struct {
		v        Var
		expected string
	}{
		{x.Scale(2), "Scale map[Factor:2] 6 false"},
		{x.Slice(1, -2, 9), "Slice map[Axis:1 Hi:9 Lo:-2] 0 false"},
		{x.Sum(-1), "Sum map[Axes:[-1]] 6 false"},
		{x.Linear(x, Var{}), "Linear map[] 24 false"},
		{autograd.Record("Linear", x.View(), []Var{x}, nil), "Linear map[] 6 true"},
	} {
		if actual := fmt.Sprintf("%s %v %v %v", test.v.Op(), test.v.Attributes(), test.v.FLOPs(), test.v.Custom()); actual != test.expected {
			t.Errorf("got %q, expected %q", actual, test.expected)
		}
	}
}
