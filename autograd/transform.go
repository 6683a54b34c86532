package autograd

import (
	"slices"

	"github.com/flowgrad/flowgrad/internal/shapes"
	"github.com/flowgrad/flowgrad/tensor"
)

// A Func is a differentiable function. Each transform here takes one and returns another, which
// works on its argument's tape, so transforms nest and their results can be trained on.
type Func[T tensor.Float] func(x Var[T]) Var[T]

// At evaluates f on an inference tape of its own. The result does not keep that tape alive.
func (f Func[T]) At(x tensor.Tensor[T]) tensor.Tensor[T] {
	return f(NewInferenceTape[T]().Const(x)).Value()
}

// Gradient returns the function ∇f, for an f whose result has one element.
func Gradient[T tensor.Float](f Func[T]) Func[T] {
	return derive(f, func(x, y Var[T]) Var[T] { return Grad(y, x)[0] })
}

// Jacobian returns the function ∂f/∂x, whose shape is that of f's result followed by that of x.
// It runs f once, and a backward pass for each element of the result.
func Jacobian[T tensor.Float](f Func[T]) Func[T] {
	return derive(f, func(x, y Var[T]) Var[T] {
		shape := slices.Concat(y.Shape(), x.Shape())
		if shapes.Size("Jacobian", shape) == 0 {
			return x.Tape().Const(tensor.Zeros[T](shape...))
		}
		rows := make([]Var[T], y.View().Size())
		for i := range rows {
			unit := x.Tape().arena.Full(0, y.Shape()...)
			unit.Data()[i] = 1
			rows[i] = VJP(y, x.Tape().Const(unit), x)[0].Reshape(-1)
		}
		return Concat(0, rows...).Reshape(shape...)
	})
}

// Hessian returns the function ∇²f, for an f whose result has one element. Its shape is x's twice.
func Hessian[T tensor.Float](f Func[T]) Func[T] { return Jacobian(Gradient(f)) }

// JVP returns the Jacobian-vector product (∂f/∂x)·v as a function: the derivative of f in the direction v, which has x's shape.
func JVP[T tensor.Float](f Func[T], v tensor.Tensor[T]) Func[T] {
	return derive(f, func(x, y Var[T]) Var[T] { return Pushforward(y, x, direction("JVP", x, v)) })
}

// HVP returns the Hessian-vector product (∇²f)·v as a function. It costs a few gradients, and does not form the Hessian.
func HVP[T tensor.Float](f Func[T], v tensor.Tensor[T]) Func[T] {
	return derive(Gradient(f), func(x, gradient Var[T]) Var[T] { return VJP(gradient, direction("HVP", x, v), x)[0] })
}

// Pushforward is JVP for a y that is already on the tape: it returns (∂y/∂x)·v.
//
// The product uᵀ·∂y/∂x is linear in u, so its own VJP with respect to u is the transpose.
func Pushforward[T tensor.Float](y, x, v Var[T]) Var[T] {
	if !v.Shape().Equal(x.Shape()) {
		panic(tensor.Errorf("Pushforward", "shapes %v and %v differ", x.Shape(), v.Shape()))
	}
	u := y.Tape().Var(y.Tape().arena.Full(1, y.Shape()...))
	return VJP(VJP(y, u, x)[0], v, u)[0]
}

func direction[T tensor.Float](op string, x Var[T], v tensor.Tensor[T]) Var[T] {
	if !v.Shape().Equal(x.Shape()) {
		panic(tensor.Errorf(op, "the direction has shape %v, but the input has shape %v", v.Shape(), x.Shape()))
	}
	return x.Tape().Const(v)
}

// derive returns the function that computes y = f(x), and then a derivative of y with respect to x.
func derive[T tensor.Float](f Func[T], derivative func(x, y Var[T]) Var[T]) Func[T] {
	return func(x Var[T]) Var[T] {
		x.node() // panics after a reset
		// A VJP function may use a transform, which must record even where the pass around it does not.
		defer func(t *Tape[T], noGrad bool) { t.noGrad = noGrad }(x.Tape(), x.Tape().noGrad)
		x.Tape().noGrad = false
		x = x.argument()
		return derivative(x, f(x))
	}
}

// argument returns a new variable with x's value. Differentiating with respect to it leaves out
// any use that a function makes of x itself, which it may have captured.
func (x Var[T]) argument() Var[T] {
	if !x.Tracked() {
		return x.Tape().Var(x.View())
	}
	return record(operator{name: "Argument", movesData: true}, x.View(), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g
	})
}
