package autograd_test

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

func TestUseAfterReset(t *testing.T) {
	tape, p := autograd.NewTape[float64](), autograd.NewParam(vector(1, 2))
	x := tape.Var(vector(3, 4))
	y := x.Mul(tape.Param(p)).Sum()
	grads := autograd.Backward(y)
	view, value, gradient := x.View(), x.Value(), grads.Of(x)
	tape.Reset()
	fresh := tape.Var(vector(7, 8)).Exp()
	for name, use := range map[string]func(){
		"value":        func() { x.Value() },
		"operand":      func() { fresh.Add(x) },
		"view":         func() { view.Data() },
		"view operand": func() { value.Add(view) },
		"backward":     func() { autograd.Backward(y) },
		"gradient":     func() { grads.Of(fresh) },
		"of parameter": func() { grads.OfParam(p) },
		"transform":    func() { autograd.Gradient(Var.Exp)(y) },
	} {
		t.Run(name, func(t *testing.T) { requirePanic(t, use, "reset") })
	}
	requireClose(t, "a kept value", value, vector(3, 4), 0)
	requireClose(t, "a kept gradient", gradient, vector(1, 2), 0)
	if text := fmt.Sprint(x, view); strings.Count(text, "<freed ") != 2 {
		t.Errorf("they print as %s", text)
	}
}

func TestInvalidArgumentsAreNamed(t *testing.T) {
	tape := autograd.NewTape[float64]()
	a, b := tape.Var(tensor.Zeros[float64](2, 3)), tape.Var(tensor.Zeros[float64](4, 5))
	other := autograd.NewTape[float64]().Var(vector(1))
	wrongRule := autograd.Record("Mine", a.View(), []Var{a}, func(_, _ Var, _ int) Var { return b })
	for want, mistake := range map[string]func(){
		"Add|[2 3]|[4 5]":             func() { a.Add(b) },
		"Pow|[2 3]|[4 5]":             func() { a.Pow(b) },
		"MatMul|[2 3]|[4 5]":          func() { a.MatMul(b) },
		"Linear|[2 3]|[4 5]":          func() { a.Linear(b, Var{}) },
		"Conv2D|[2 3]|[4 5]":          func() { a.Conv2D(b, Var{}, 1, 0) },
		"Stack|[2 3]|[4 5]":           func() { autograd.Stack(0, a, b) },
		"VJP|[2 3]|[4 5]":             func() { autograd.VJP(a, b, a) },
		"JVP|[2 3]|[4 5]":             func() { autograd.JVP(Var.Exp, b.View())(a) },
		"Pushforward|[2 3]|[4 5]":     func() { autograd.Pushforward(a.Exp(), a, b) },
		"Mine|[2 3]|[4 5]":            func() { autograd.Backward(wrongRule.Sum()) },
		"Variance|[2 3]|axis 2":       func() { a.Variance(2) },
		"Backward|[2 3]|one":          func() { autograd.Backward(a) },
		"Mul|different tapes":         func() { a.Mul(other) },
		"Grad|different tapes":        func() { autograd.Grad(a.Sum(), other) },
		"Grad|constant":               func() { autograd.Grad(a.Sum(), tape.Scalar(1)) },
		"Param|nil":                   func() { tape.Param(nil) },
		"Param|NewParam":              func() { tape.Param(new(autograd.Param[float64])) },
		"zero Var":                    func() { a.Add(Var{}) },
		"Jacobian|exceeds the limit ": func() { autograd.Jacobian(Var.Neg).At(tensor.Zeros[float64](1 << 16)) },
	} {
		t.Run(want, func(t *testing.T) { requirePanic(t, mistake, strings.Split(want, "|")...) })
	}
	requireClose(t, "a gradient after all that", autograd.Grad(a.Sum(), a)[0].View(), tensor.Full(1.0, 2, 3), 0)
}

func TestOnlyNeededRulesRun(t *testing.T) {
	tape := autograd.NewTape[float64]()
	var asked []int
	add := func(a, b Var) Var {
		return autograd.Record("Spy", a.View().Add(b.View()), []Var{a, b}, func(g, _ Var, i int) Var {
			asked = append(asked, i)
			return g
		})
	}
	a, b, unused := tape.Var(vector(1)), tape.Var(vector(2)), tape.Var(vector(3, 4))
	y := add(add(a, a), b)
	grads := autograd.Grad(y, b, unused)
	if !slices.Equal(asked, []int{1}) {
		t.Errorf("Grad asked for inputs %v", asked)
	}
	requireClose(t, "the unused variable's gradient", grads[1].View(), vector(0, 0), 0)

	asked = nil
	if autograd.Backward(add(b, a.StopGradient())); !slices.Equal(asked, []int{0}) {
		t.Errorf("Backward asked for inputs %v", asked)
	}
}

func TestInferenceTracksOnlyVariables(t *testing.T) {
	tape, p := autograd.NewInferenceTape[float64](), autograd.NewParam(tensor.Full(2.0, 1, 1))
	if tape.Const(vector(3)).Linear(tape.Param(p), Var{}).Tracked() {
		t.Error("a parameter is tracked")
	}
	for _, weight := range []float64{2, 5} { // the packed copy must follow the change
		tape.Reset()
		p.Set(tensor.Full(weight, 1, 1))
		x := tape.Var(vector(3))
		y := x.Linear(tape.Param(p), Var{})
		grads := autograd.Backward(y)
		if _, ok := grads.OfParam(p); ok || y.Item() != 3*weight || grads.Of(x).Item() != weight {
			t.Errorf("weight %v: the value is %v, the input's gradient %v, and the parameter has one: %v", weight, y, grads.Of(x), ok)
		}
	}
}

// nextLine returns the position of the line after its call.
func nextLine() string {
	_, file, line, _ := runtime.Caller(1)
	return fmt.Sprintf("%s:%d", file, line+1)
}

func TestDetectNaN(t *testing.T) {
	tape, log := autograd.NewTape[float64](), &journal{}
	tape.Observe(log)
	tape.DetectNaN()
	x := tape.Var(vector(0, 1))

	line := nextLine()
	requirePanic(t, func() { x.Shift(-1).Log().Exp() }, "Log: its value", line)
	line = nextLine()
	requirePanic(t, func() { tape.Const(vector(math.NaN())) }, "Const", line)
	infinite := tape.Const(vector(inf))
	line = nextLine()
	requirePanic(t, func() { nn.MSE(infinite, infinite) }, "Sub", line)

	line = nextLine()
	root := x.Sqrt()
	loss := root.Square().Sum() // its gradient at 0 is 0/0
	requirePanic(t, func() { autograd.Backward(loss) }, "Sqrt: the gradient", line)
	requirePanic(t, func() { autograd.Grad(loss, x) }, "Sqrt: the gradient", line)

	requireClose(t, "a sound gradient", autograd.Backward(x.Square().Sum()).Of(x), vector(0, 2), 0)
	if len(log.vars) != tape.Len() {
		t.Errorf("the earlier observer saw %d of %d nodes", len(log.vars), tape.Len())
	}
}

func TestCheckGradientsFindsWrongRules(t *testing.T) {
	cube := func(slope func(g, x Var) Var) operation[float64] {
		return func(xs ...Var) Var {
			return autograd.Record("Cube", xs[0].View().PowScalar(3), xs, func(g, _ Var, _ int) Var { return slope(g, xs[0]) })
		}
	}
	for want, slope := range map[string]func(g, x Var) Var{
		"<nil>":                             func(g, x Var) Var { return g.Mul(x.Square()).Scale(3) },
		"order 1: at element 0 of input 0":  func(g, x Var) Var { return g.Mul(x.Square()).Scale(3.001) },
		"order 1: at element 0 of input 0,": func(_, x Var) Var { return x.Square().Scale(3) },
		"VJP functions give NaN":            func(g, _ Var) Var { return g.Scale(math.NaN()) },
		"order 2: at element 0 of input 0":  func(g, x Var) Var { return g.Mul(x.Square().StopGradient()).Scale(3) },
		"of the incoming gradient":          func(g, x Var) Var { return g.StopGradient().Mul(x.Square()).Scale(3) },
	} {
		if got := fmt.Sprint(autograd.CheckGradients(cube(slope), 2, vector(1, 2))); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
