// Ch1 differentiates two functions on the scalar tape of package tiny.
package main

import (
	"fmt"
	"math"

	"github.com/flowgrad/flowgrad/docs/tutorial/tiny"
)

func differentiateFormula() {
	var tape tiny.Tape
	x, y := tape.Var(2), tape.Var(3)
	f := x.Mul(y).Add(x.Sin())

	grads := tiny.Backward(f)
	fmt.Printf("f = %.4f\n", f.Value)
	fmt.Printf("∂f/∂x = %.4f, and y + cos x = %.4f\n", grads[x.ID], y.Value+math.Cos(x.Value))
	fmt.Printf("∂f/∂y = %.4f\n", grads[y.ID])
}

func differentiateLoop() {
	var tape tiny.Tape
	x := tape.Var(1)
	y := x
	for y.Value < 1e12 {
		y = y.Add(y)
	}
	fmt.Printf("%d additions, dy/dx = %.0f\n", y.ID, tiny.Backward(y)[x.ID])
}

func main() {
	fmt.Println("# Formula")
	differentiateFormula()
	fmt.Println("\n# Loop")
	differentiateLoop()
}
