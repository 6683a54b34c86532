package autograd_test

import (
	"testing"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/tensor"
)

// The sizes span several tiles and workers. Grad differentiates the unrolled steps, and Backward runs the kernels.
func TestRecurrentKernelsMatchUnrolledSteps(t *testing.T) {
	checkRecurrentKernels(t, 1)
	checkRecurrentKernels(t, 5)
}

func checkRecurrentKernels(t *testing.T, length int) {
	const batchSize, inputSize, hiddenSize = 19, 33, 37
	for name, counts := range map[string][2]int{"LSTM/biased": {4, 2}, "GRU/biased": {3, 1}} {
		var inputs []Tensor
		rng, gateSize := tensor.NewRNG(0), counts[0]*hiddenSize
		for _, shape := range [][]int{{batchSize, length, inputSize}, {batchSize, counts[1] * hiddenSize}, {gateSize, inputSize}, {gateSize, hiddenSize}, {gateSize}, {gateSize}} {
			inputs = append(inputs, tensor.Normal[float64](rng, shape...).Scale(0.3))
		}
		expected := differentiate(autograd.NewTape[float64](), operations[float64]()[name], inputs)
		requireClose(t, name, expected.final, expected.first, 1e-12)
		requireResults(t, differentiate(autograd.NewTape[float32](), operations[float32]()[name], inputs), expected, 1e-4)
		requireSameBitsInParallel(t, batchSize, tensor.Mixed, func(tape *autograd.Tape[float32]) (loss autograd.Var[float32], variables []autograd.Var[float32]) {
			for _, input := range inputs {
				variables = append(variables, tape.Var(tensor.Convert[float32](input)))
			}
			return operations[float32]()[name](variables...).Sin().Sum(), variables
		})
	}
}
