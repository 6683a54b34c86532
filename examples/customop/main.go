// Customop defines a custom operation: Lambert's W, the solution w of w·eʷ = x. The value
// comes from an iteration that is not recorded, and the VJP function from implicit differentiation.
package main

import (
	"fmt"
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

type vector = autograd.Var[float64]

// lambertW returns W(x), for x ≥ 0.
func lambertW(x vector) vector {
	value := x.Value()
	for i, target := range value.Data() {
		w := math.Log1p(target)
		for range 20 { // Newton's method
			w -= (w - target*math.Exp(-w)) / (1 + w)
		}
		value.Data()[i] = w
	}
	// dw/dx = e⁻ʷ/(1 + w). A VJP function composed of differentiable operations gives higher derivatives too.
	return autograd.Record("LambertW", value, []vector{x}, func(g, w vector, _ int) vector {
		return g.Mul(w.Neg().Exp()).Div(w.Shift(1))
	})
}

func main() {
	f := autograd.Func[float64](lambertW)
	for order := range 5 { // the n-th derivative at 0 is (−n)ⁿ⁻¹
		fmt.Printf("derivative %d at 0: %v\n", order, f.At(tensor.Scalar(0.0)))
		f = autograd.Gradient(f)
	}

	err := autograd.CheckGradients(func(xs ...vector) vector { return lambertW(xs[0]) }, 3, tensor.New([]float64{0.5, 1, 10}))
	fmt.Println("agrees with finite differences:", err == nil)
}
