package autograd_test

import (
	"math"
	"runtime"
	"testing"
	"weak"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

func TestTransformsMatchClosedForms(t *testing.T) {
	rng := tensor.NewRNG(1)
	a, x, v := tensor.Normal[float64](rng, 4, 3), tensor.Normal[float64](rng, 3), tensor.Normal[float64](rng, 3)
	f := func(x Var) Var { return x.Tape().Const(a).MatMul(x).Sin() }
	total := func(x Var) Var { return f(x).Sum() }
	jacobian := a.MatMul(x).Cos().Unsqueeze(1).Mul(a)
	hessian := a.Transpose().MatMul(a.MatMul(x).Sin().Neg().Unsqueeze(1).Mul(a))

	requireClose(t, "Jacobian", autograd.Jacobian(f).At(x), jacobian, 1e-14)
	requireClose(t, "JVP", autograd.JVP(f, v).At(x), jacobian.MatMul(v), 1e-14)
	requireClose(t, "Gradient", autograd.Gradient(total).At(x), jacobian.Sum(0), 1e-14)
	requireClose(t, "Hessian", autograd.Hessian(total).At(x), hessian, 1e-14)
	requireClose(t, "HVP", autograd.HVP(total, v).At(x), hessian.MatMul(v), 1e-14)
	requireClose(t, "JVP of Gradient", autograd.JVP(autograd.Gradient(total), v).At(x), hessian.MatMul(v), 1e-14)
	requireClose(t, "Gradient of JVP", autograd.Gradient(autograd.JVP(total, v)).At(x), hessian.MatMul(v), 1e-14)
	requireClose(t, "Jacobian of Jacobian", autograd.Jacobian(autograd.Jacobian(f)).At(x).Sum(0), hessian, 1e-14)

	tape, u := autograd.NewTape[float64](), tensor.Normal[float64](rng, 4)
	input := tape.Var(x)
	requireClose(t, "VJP", autograd.VJP(f(input), tape.Const(u), input)[0].View(), u.MatMul(jacobian), 1e-14)
}

func TestJVPOfEveryOperation(t *testing.T) {
	table := operations[float64]()
	forEachOperation(t, func(t *testing.T, name string, inputs []Tensor, want results[float64]) {
		f := func(x Var) Var {
			xs := []Var{x}
			for _, input := range inputs[1:] {
				xs = append(xs, x.Tape().Const(input))
			}
			return table[name](xs...)
		}
		x := inputs[0]
		v := tensor.Normal[float64](tensor.NewRNG(1), x.Shape()...)
		product := autograd.Jacobian(f).At(x).Reshape(want.y.Size(), x.Size()).MatMul(v.Reshape(-1))
		requireClose(t, "the JVP", autograd.JVP(f, v).At(x), product.Reshape(want.y.Shape()...), 1e-13)
	})
}

func TestHighOrders(t *testing.T) {
	f := autograd.Func[float64](func(x Var) Var { return x.Scale(2).Sin() })
	for order := range 9 {
		want := math.Pow(2, float64(order)) * math.Sin(0.6+float64(order)*math.Pi/2)
		requireClose(t, "a derivative", f.At(tensor.Scalar(0.3)), tensor.Scalar(want), 1e-13)
		f = autograd.Gradient(f)
	}
}

// d/dx [x·(d/dy (x + y) at y = x)] is 1. It comes out as 2 if the inner derivative takes x for y.
func TestNestedTransformsKeepTheirVariablesApart(t *testing.T) {
	f := func(x Var) Var { return x.Mul(autograd.Gradient(x.Add)(x)) }
	requireClose(t, "the derivative", autograd.Gradient(f).At(tensor.Scalar(3.0)), tensor.Scalar(1.0), 0)
}

func TestTransformsOfConstantAndIdentityFunctions(t *testing.T) {
	constant, identity := func(x Var) Var { return x.Tape().Scalar(7) }, func(x Var) Var { return x }
	x := vector(1, 2)
	requireClose(t, "a constant's Hessian", autograd.Hessian(constant).At(x), tensor.Zeros[float64](2, 2), 0)
	requireClose(t, "a constant's JVP", autograd.JVP(constant, x).At(x), tensor.Scalar(0.0), 0)
	requireClose(t, "the identity's Jacobian", autograd.Jacobian(identity).At(x), tensor.Eye[float64](2), 0)
	requireClose(t, "the identity's JVP", autograd.JVP(identity, vector(3, 4)).At(x), vector(3, 4), 0)
}

func TestARuleMayUseATransform(t *testing.T) {
	sine := func(xs ...Var) Var {
		return autograd.Record("Sine", xs[0].View().Sin(), xs, func(g, _ Var, _ int) Var {
			return g.Mul(autograd.Gradient(func(x Var) Var { return x.Sin().Sum() })(xs[0]))
		})
	}
	if err := autograd.CheckGradients(sine, 2, vector(1, 2)); err != nil {
		t.Error(err)
	}
}

func TestResultsDoNotKeepTapesAlive(t *testing.T) {
	var tape weak.Pointer[autograd.Tape[float64]]
	hessian := autograd.Hessian(func(x Var) Var {
		tape = weak.Make(x.Tape())
		return x.Square().Sum()
	})
	result := hessian.At(vector(1, 2))
	if runtime.GC(); tape.Value() != nil {
		t.Error("the tape is still alive")
	}
	requireClose(t, "the Hessian", result, tensor.Eye[float64](2).Scale(2), 0)
	runtime.KeepAlive(hessian)
}
