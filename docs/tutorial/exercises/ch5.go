package exercises

import "github.com/flowgrad/flowgrad/autograd"

// Taylor returns the first n Taylor coefficients of a scalar function at x: f⁽ᵏ⁾(x)/k! for k from 0.
func Taylor(f autograd.Func[float64], x float64, n int) []float64 {
	panic(ErrUnwritten) // exercise 5.1
}

// Laplacian returns Σ ∂²y/∂xᵢ² for a scalar y of a vector x. Use Grad, and keep the result
// differentiable.
func Laplacian(y, x V) V {
	panic(ErrUnwritten) // exercise 5.2
}
