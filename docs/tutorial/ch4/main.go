// Ch4 defines a custom operation, and runs the gradient check on one correct VJP function and two incorrect ones.
package main

import (
	"fmt"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// V is a float64 tensor on a tape.
type V = autograd.Var[float64]

func composedHypot(a, b V) V { return a.Square().Add(b.Square()).Sqrt() }

// computeHypot returns √(a² + b²), scaled so that the squares cannot overflow.
func computeHypot(a, b tensor.Tensor[float64]) tensor.Tensor[float64] {
	scale := a.Abs().Maximum(b.Abs()).Maximum(tensor.Scalar(1e-300))
	a, b = a.Div(scale), b.Div(scale)
	return a.Mul(a).Add(b.Mul(b)).Sqrt().Mul(scale)
}

func hypot(a, b V) V {
	inputs := []V{a, b}
	return autograd.Record("Hypot", computeHypot(a.View(), b.View()), inputs, func(g, y V, i int) V {
		return g.Mul(inputs[i].Div(y))
	})
}

func hypotWithoutG(a, b V) V {
	inputs := []V{a, b}
	return autograd.Record("Hypot", computeHypot(a.View(), b.View()), inputs, func(_, y V, i int) V {
		return inputs[i].Div(y) // omits the factor g
	})
}

func detachedHypot(a, b V) V {
	inputs := []V{a, b}
	return autograd.Record("Hypot", computeHypot(a.View(), b.View()), inputs, func(g, y V, i int) V {
		derivative := inputs[i].View().Div(y.View()) // a tensor: the division is not recorded
		return g.Mul(g.Tape().Const(derivative))
	})
}

func printOverflow(name string, op func(a, b V) V) {
	tape := autograd.NewTape[float64]()
	a, b := tape.Var(tensor.Scalar(3e200)), tape.Var(tensor.Scalar(4e200))
	y := op(a, b)
	fmt.Printf("%-13s  value %v, gradients %v\n", name, y, autograd.Grad(y, a, b))
}

func checkGradients(name string, op func(a, b V) V) {
	a, b := tensor.New([]float64{3, -1, 0.5}), tensor.Scalar(4.0) // b is broadcast
	err := autograd.CheckGradients(func(xs ...V) V { return op(xs[0], xs[1]) }, 3, a, b)
	fmt.Printf("%-13s  %v\n", name, err)
}

func main() {
	fmt.Println("# Overflow")
	printOverflow("composedHypot", composedHypot)
	printOverflow("hypot", hypot)
	fmt.Println("\n# Gradient check")
	checkGradients("hypot", hypot)
	checkGradients("hypotWithoutG", hypotWithoutG)
	checkGradients("detachedHypot", detachedHypot)
}
