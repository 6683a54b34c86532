package solutions

import (
	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// Taylor solves exercise 5.1.
func Taylor(f autograd.Func[float64], x float64, n int) []float64 {
	coefficients, factorial := make([]float64, n), 1.0
	for k := range coefficients {
		coefficients[k] = f.At(tensor.Scalar(x)).Item() / factorial
		f, factorial = autograd.Gradient(f), factorial*float64(k+1)
	}
	return coefficients
}

// Laplacian solves exercise 5.2.
func Laplacian(y, x V) V {
	gradient, sum := autograd.Grad(y, x)[0], x.Tape().Scalar(0)
	for i := range x.Dim(0) {
		row := autograd.Grad(gradient.Slice(0, i, i+1), x)[0]
		sum = sum.Add(row.Slice(0, i, i+1).Sum())
	}
	return sum
}
