package solutions

import "github.com/flowgrad/flowgrad/docs/tutorial/tiny"

// Div solves exercise 1.1.
func Div(a, b tiny.Var) tiny.Var {
	return tiny.Record(a.Value/b.Value, []tiny.Var{a, b}, func(g float64, i int) float64 {
		if i == 0 {
			return g / b.Value
		}
		return -g * a.Value / (b.Value * b.Value)
	})
}

// Power solves exercise 1.2.
func Power(x tiny.Var, n int) tiny.Var {
	if n == 1 {
		return x
	}
	half := Power(x, n/2)
	if n%2 == 0 {
		return half.Mul(half)
	}
	return half.Mul(half).Mul(x)
}

// Descend solves exercise 1.3.
func Descend(f func(tiny.Var) tiny.Var, x, learningRate float64, stepCount int) float64 {
	for range stepCount {
		var tape tiny.Tape
		v := tape.Var(x)
		x -= learningRate * tiny.Backward(f(v))[v.ID]
	}
	return x
}
