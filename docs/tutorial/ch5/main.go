// Ch5 differentiates gradients, and gets forward mode from two backward passes.
package main

import (
	"flag"
	"fmt"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/autograd/inspect"
	"github.com/flowgrad/flowgrad/tensor"
)

// V is a float64 tensor on a tape.
type V = autograd.Var[float64]

func traceSecondDerivative() inspect.Trace {
	var names inspect.Names[float64]
	x := names.Var("x", autograd.NewTape[float64]().Var(tensor.Scalar(1.0)))
	y := names.Var("y", x.Sin())
	dy := names.Var("dy", autograd.Grad(y, x)[0])
	return inspect.TraceBackward(dy, &names)
}

func printHigherOrders() {
	f := autograd.Func[float64](func(x V) V { return x.Mul(x.Exp()) }) // the n-th derivative at 0 is n
	for n := range 5 {
		tape := autograd.NewTape[float64]()
		y := f(tape.Var(tensor.Scalar(0.0)))
		fmt.Printf("derivative %d is %v, from %d nodes\n", n, y, tape.Len())
		f = autograd.Gradient(f)
	}
}

func printJVP() {
	f := func(x V) V { return autograd.Concat(0, x.Square(), x.Sum().Reshape(1)) } // (x₀², x₁², x₀ + x₁)
	x, v := tensor.New([]float64{1, 2}), tensor.New([]float64{1, 10})
	fmt.Printf("J =\n%v\n", autograd.Jacobian(f).At(x))
	fmt.Println("J·v =", autograd.JVP(f, v).At(x))
}

func printHVP() {
	const n = 1_000_000
	f := func(x V) V { return x.Sum().Square().Add(x.Square().Sum()) } // H has 4 on its diagonal, and 2 elsewhere
	v := tensor.Zeros[float64](n)
	v.Set(1, 0)
	fmt.Println("H·v =", autograd.HVP(f, v).At(tensor.Zeros[float64](n)))
}

func main() {
	mermaid := flag.Bool("mermaid", false, "print only the graph of the second derivative")
	if flag.Parse(); *mermaid {
		fmt.Print(traceSecondDerivative().Graph.Mermaid())
		return
	}
	fmt.Print("# Second derivative\n", traceSecondDerivative())
	fmt.Println("\n# Higher orders")
	printHigherOrders()
	fmt.Println("\n# JVP")
	printJVP()
	fmt.Println("\n# HVP")
	printHVP()
}
