package autograd

import "github.com/flowgrad/flowgrad/internal/kernel"

// Exp returns eˣ.
func (x Var[T]) Exp() Var[T] {
	return record(operator{name: "Exp"}, x.View().Exp(), []Var[T]{x}, func(g, y Var[T], _ int) Var[T] {
		return g.Mul(y)
	})
}

// Log returns the natural logarithm of x.
func (x Var[T]) Log() Var[T] {
	return record(operator{name: "Log"}, x.View().Log(), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Div(x)
	})
}

// Sqrt returns √x.
func (x Var[T]) Sqrt() Var[T] {
	return record(operator{name: "Sqrt"}, x.View().Sqrt(), []Var[T]{x}, func(g, y Var[T], _ int) Var[T] {
		return g.Div(y.Scale(2))
	})
}

// Sin returns the sine of x.
func (x Var[T]) Sin() Var[T] {
	return record(operator{name: "Sin"}, x.View().Sin(), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Mul(x.Cos())
	})
}

// Cos returns the cosine of x.
func (x Var[T]) Cos() Var[T] {
	return record(operator{name: "Cos"}, x.View().Cos(), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Mul(x.Sin()).Neg()
	})
}

// Tanh returns the hyperbolic tangent of x.
func (x Var[T]) Tanh() Var[T] {
	return record(operator{name: "Tanh"}, x.View().Tanh(), []Var[T]{x}, func(g, y Var[T], _ int) Var[T] {
		return g.Mul(y.Square().oneMinus())
	}).withFusedVJP(func(g, y Var[T], _ int) Var[T] {
		return mapElements("TanhGrad", kernel.For[T]().TanhGrad, g, y)
	})
}

// Sigmoid returns 1/(1 + e⁻ˣ).
func (x Var[T]) Sigmoid() Var[T] {
	return record(operator{name: "Sigmoid"}, x.View().Sigmoid(), []Var[T]{x}, func(g, y Var[T], _ int) Var[T] {
		return g.Mul(y).Mul(y.oneMinus())
	})
}

// Softplus returns log(1 + eˣ), without overflow.
func (x Var[T]) Softplus() Var[T] {
	return record(operator{name: "Softplus"}, x.View().Softplus(), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Mul(x.Sigmoid())
	})
}

// ReLU returns max(x, 0). Its derivative is 0 at 0, and 1 at NaN.
func (x Var[T]) ReLU() Var[T] {
	return record(operator{name: "ReLU"}, x.View().ReLU(), []Var[T]{x}, func(g, y Var[T], _ int) Var[T] {
		return g.masked(y)
	})
}

// SiLU returns x·Sigmoid(x).
func (x Var[T]) SiLU() Var[T] {
	return record(operator{name: "SiLU"}, x.View().SiLU(), []Var[T]{x}, func(g, _ Var[T], _ int) Var[T] {
		return g.Mul(x.siluSlope())
	}).withFusedVJP(func(g, _ Var[T], _ int) Var[T] {
		return mapElements("SiLUGrad", kernel.For[T]().SiLUGrad, g, x)
	})
}

// siluSlope returns s·(1 + x·(1 − s)), where s = Sigmoid(x).
func (x Var[T]) siluSlope() Var[T] {
	s := x.Sigmoid()
	return s.Mul(x.Mul(s.oneMinus()).Shift(1))
}
