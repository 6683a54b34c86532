package autograd_test

import (
	"fmt"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

func Example() {
	tape := autograd.NewTape[float32]()
	x := tape.Var(tensor.New([]float32{1, 2, 3}))
	y := x.Square().Sum()
	fmt.Println(y, autograd.Backward(y).Of(x))
	// Output: 14 [2 4 6]
}

func ExampleGrad() {
	x := autograd.NewTape[float64]().Var(tensor.Scalar(2.0))
	slope := autograd.Grad(x.PowScalar(4), x)[0]
	curvature := autograd.Grad(slope, x)[0]
	fmt.Println(slope, curvature)
	// Output: 32 48
}

func ExampleHessian() {
	f := func(x autograd.Var[float64]) autograd.Var[float64] { return x.LogSumExp() }
	fmt.Println(autograd.Hessian(f).At(tensor.Zeros[float64](2)))
	// Output:
	// [[ 0.25 -0.25]
	//  [-0.25  0.25]]
}
