package autograd

import (
	"math"

	"github.com/flowgrad/flowgrad/internal/kernel"
)

// Pow returns x raised to the power p. At x = 0, the derivative of x⁰ in x and of 0ᵖ in p is 0.
func (x Var[T]) Pow(p Var[T]) Var[T] {
	return record(operator{name: "Pow"}, x.View().Pow(p.View()), []Var[T]{x, p}, func(g, y Var[T], i int) Var[T] {
		// In those cases the formulas meet 0·∞, so they use a base of 1 instead.
		zero := g.Tape().Scalar(0)
		if i == 0 {
			base := Where(p.Equal(zero).Greater(x.Abs().Greater(zero)), g.Tape().Scalar(1), x) // p is 0, and x is 0 or NaN
			return g.Mul(p).Mul(base.Pow(p.Shift(-1)))
		}
		base := x.Add(x.Equal(zero).Mul(p.GreaterEqual(zero)))
		return g.Mul(y).Mul(base.Log())
	})
}

// PowScalar returns x raised to one power.
func (x Var[T]) PowScalar(exponent T) Var[T] {
	return record(operator{name: "PowScalar", attributes: struct{ Exponent T }{exponent}}, x.View().PowScalar(exponent), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		if exponent == 0 {
			return x.fullLike(0)
		}
		return g.Mul(x.PowScalar(exponent - 1)).Scale(exponent)
	})
}

// NormalCDF returns the probability that a standard normal number is below x.
func (x Var[T]) NormalCDF() Var[T] {
	return record(operator{name: "NormalCDF"}, x.View().NormalCDF(), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Mul(x.normalDensity())
	})
}

// normalDensity returns exp(−x²/2)/√(2π).
func (x Var[T]) normalDensity() Var[T] {
	return x.Square().Scale(-0.5).Exp().Scale(1 / (math.Sqrt2 * math.SqrtPi))
}

// GELU returns x·NormalCDF(x): the exact form, not the approximation by Tanh.
func (x Var[T]) GELU() Var[T] {
	return record(operator{name: "GELU"}, x.View().GELU(), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Mul(x.NormalCDF().Add(x.Mul(x.normalDensity())))
	}).withFusedVJP(func(g, _ Var[T], _ int) Var[T] {
		return mapElements("GELUGrad", kernel.For[T]().GELUGrad, g, x)
	})
}
