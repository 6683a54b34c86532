// Ch6 profiles a network, to show why matmul matters, and checks that seven GEMM implementations agree.
// Its benchmarks time them.
package main

import (
	"fmt"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/autograd/inspect"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

func profile() {
	rng := tensor.NewRNG(1)
	model := nn.Sequential[float32]{nn.NewLinear[float32](rng, 784, 512), nn.SiLU[float32](), nn.NewLinear[float32](rng, 512, 784)}
	batch := tensor.Normal[float32](rng, 256, 784)

	var profile inspect.Profile[float32]
	tape := autograd.NewTape[float32]()
	for range 20 {
		tape.Reset()
		loss := profile.Forward(tape, func() autograd.Var[float32] {
			x := tape.Const(batch)
			return model.Forward(x).Sub(x).Square().Mean()
		})
		profile.Backward(loss)
	}
	fmt.Print(profile)
}

// generateOperands returns matrices of small integers, whose products float32 holds exactly.
func generateOperands(n int) (a, b []float32) {
	rng, values := tensor.NewRNG(1), make([]float32, 2*n*n)
	for i := range values {
		values[i] = float32(rng.IntN(9) - 4)
	}
	return values[:n*n], values[n*n:]
}

func checkAgreement() {
	const n = 252 // more than one block
	a, b := generateOperands(n)
	expected := make([]float32, n*n)
	multiplyNaive(expected, a, b, n)
	for _, s := range stages[1:] {
		actual := make([]float32, n*n)
		s.multiply(actual, a, b, n)
		fmt.Printf("%-9s equals naive: %t\n", s.name, slices.Equal(actual, expected))
	}
}

func main() {
	fmt.Println("# Profile")
	profile()
	fmt.Println("\n# Agreement")
	checkAgreement()
}
