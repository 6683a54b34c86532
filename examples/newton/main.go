// Newton minimizes Rosenbrock's function by Newton's method, with its exact gradient and Hessian.
package main

import (
	"fmt"

	"gonum.org/v1/gonum/mat"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// rosenbrock returns Σ 100·(xᵢ₊₁ − xᵢ²)² + (xᵢ − 1)², whose minimum is where every xᵢ is 1.
func rosenbrock(x autograd.Var[float64]) autograd.Var[float64] {
	current, next := x.Slice(0, 0, -1), x.Slice(0, 1, x.Dim(0))
	return next.Sub(current.Square()).Square().Scale(100).Add(current.Shift(-1).Square()).Sum()
}

func main() {
	gradient, hessian := autograd.Gradient(rosenbrock), autograd.Hessian(rosenbrock)
	x := tensor.New([]float64{-1.2, 1})
	for n := x.Size(); gradient.At(x).Abs().Max().Item() > 1e-6; {
		var step mat.VecDense
		if err := step.SolveVec(mat.NewDense(n, n, hessian.At(x).Data()), mat.NewVecDense(n, gradient.At(x).Data())); err != nil {
			panic(err)
		}
		x = x.Sub(tensor.New(step.RawVector().Data))
		fmt.Printf("%7.4f\n", x)
	}
	fmt.Printf("Hessian at the minimum:\n%.0f\n", hessian.At(x))
}
