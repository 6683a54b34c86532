package autograd

import (
	"math"

	"github.com/flowgrad/flowgrad/internal/ops"
)

// Log1p returns log(1 + x), and is accurate near zero.
func (x Var[T]) Log1p() Var[T] {
	return record(operator{name: "Log1p"}, x.View().Log1p(), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Div(x.Shift(1))
	})
}

// Expm1 returns eˣ − 1, and is accurate near zero.
func (x Var[T]) Expm1() Var[T] {
	return record(operator{name: "Expm1"}, x.View().Expm1(), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Mul(x.Exp())
	})
}

// Erf returns the error function of x.
func (x Var[T]) Erf() Var[T] {
	return record(operator{name: "Erf"}, x.View().Erf(), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Mul(x.Square().Neg().Exp()).Scale(2 / math.SqrtPi)
	})
}

// Lgamma returns log |Γ(x)|.
func (x Var[T]) Lgamma() Var[T] {
	return record(operator{name: "Lgamma"}, x.View().Lgamma(), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Mul(x.Digamma())
	})
}

// Digamma returns the derivative of Lgamma.
func (x Var[T]) Digamma() Var[T] { return x.Polygamma(0) }

// Polygamma returns the derivative of Digamma of the given order, from 0 to 64.
func (x Var[T]) Polygamma(order int) Var[T] {
	return record(operator{name: "Polygamma", attributes: struct{ Order int }{order}}, x.View().Polygamma(order), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Mul(x.Polygamma(order + 1))
	})
}

// Atan2 returns the arctangent of x/u, in the quadrant of the point (u, x). At the origin its gradient is 0.
func (x Var[T]) Atan2(u Var[T]) Var[T] {
	return record(operator{name: "Atan2"}, x.View().Atan2(u.View()), []Var[T]{x, u}, func(g, _ Var[T], i int) Var[T] {
		scaled := g.Div(x.Square().Add(u.Square()).replaceZeros(T(math.Inf(1))))
		if i == 0 {
			return scaled.Mul(u)
		}
		return scaled.Mul(x).Neg()
	})
}

// Floor returns a constant: the largest integer that is at most x.
func (x Var[T]) Floor() Var[T] { return constant("Floor", x.View().Floor(), x) }

// Round returns a constant: the nearest integer, and at a tie the even one.
func (x Var[T]) Round() Var[T] { return constant("Round", x.View().Round(), x) }

// LeakyReLU returns x where it is positive, and slope·x elsewhere. PyTorch's default slope is 0.01.
func (x Var[T]) LeakyReLU(slope T) Var[T] {
	return record(operator{name: "LeakyReLU", attributes: struct{ Slope T }{slope}}, x.View().LeakyReLU(slope), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return Where(x.Greater(x.Tape().Scalar(0)), g, g.Scale(slope))
	}).withFusedVJP(func(g, _ Var[T], _ int) Var[T] {
		return mapElements("LeakyReLUGrad", ops.LeakyReLU[T]{Slope: slope}.Backward, g, x)
	})
}

// ELU returns x where it is positive, and alpha·(eˣ − 1) elsewhere. PyTorch's default alpha is 1.
func (x Var[T]) ELU(alpha T) Var[T] {
	return record(operator{name: "ELU", attributes: struct{ Alpha T }{alpha}}, x.View().ELU(alpha), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		isPositive := x.Greater(x.Tape().Scalar(0))
		return Where(isPositive, g, g.Mul(x.MaskedFill(isPositive, 0).Exp()).Scale(alpha)) // the mask prevents an overflow
	}).withFusedVJP(func(g, _ Var[T], _ int) Var[T] {
		return mapElements("ELUGrad", ops.ELU[T]{Alpha: alpha}.Backward, g, x)
	})
}

// Huber returns x²/2 where |x| ≤ delta, and delta·(|x| − delta/2) elsewhere.
func (x Var[T]) Huber(delta T) Var[T] {
	return record(operator{name: "Huber", attributes: struct{ Delta T }{delta}}, x.View().Huber(delta), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Mul(x.Clamp(-delta, delta))
	}).withFusedVJP(func(g, _ Var[T], _ int) Var[T] {
		return mapElements("HuberGrad", ops.Huber[T]{Delta: delta}.Backward, g, x)
	})
}
