package exercises

import "github.com/flowgrad/flowgrad/docs/tutorial/tiny"

// Div returns a/b. Record it as one operation.
func Div(a, b tiny.Var) tiny.Var {
	panic(ErrUnwritten) // exercise 1.1
}

// Power returns xⁿ for n ≥ 1. Use only Mul, at most 2·log₂ n times, and write no VJP function.
func Power(x tiny.Var, n int) tiny.Var {
	panic(ErrUnwritten) // exercise 1.2
}

// Descend is gradient descent. It returns x after stepCount steps of x ← x − learningRate·f′(x).
func Descend(f func(tiny.Var) tiny.Var, x, learningRate float64, stepCount int) float64 {
	panic(ErrUnwritten) // exercise 1.3
}
