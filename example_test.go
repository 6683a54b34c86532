package flowgrad_test

import (
	"fmt"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

func Example() {
	tape := autograd.NewTape[float64]()
	x := tape.Var(tensor.New([]float64{1, 2, 3}))
	y := x.Mul(x).Mul(x).Sum() // Σ x³

	slope := autograd.Grad(y, x)[0]               // 3x², itself on the tape
	curvature := autograd.Grad(slope.Sum(), x)[0] // 6x

	fmt.Println(y.Item(), slope.Value().Data(), curvature.Value().Data())
	// Output: 36 [3 12 27] [6 12 18]
}
