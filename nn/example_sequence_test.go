package nn_test

import (
	"fmt"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

func ExampleLSTM_ForwardWithState() {
	rng, tape := tensor.NewRNG(1), autograd.NewTape[float32]()
	lstm := nn.NewLSTM[float32](rng, 8, 16, nn.RecurrentOptions{Layers: 2, Bidirectional: true})
	x, lengths := tape.Const(tensor.Normal[float32](rng, 3, 10, 8)), []int{10, 4, 7}
	var zeros autograd.Var[float32]
	output, hidden, cell := lstm.ForwardWithState(x, zeros, zeros, lengths...)
	fmt.Println(output.Shape(), hidden.Shape(), cell.Shape())
	// Output: [3 10 32] [4 3 16] [4 3 16]
}

// Differentially private training sums the examples' gradients, each clipped to a maximum norm.
func Example_perExampleClipping() {
	const maxNorm = 0.01
	rng, tape := tensor.NewRNG(1), autograd.NewTape[float64]()
	net := nn.NewLinear[float64](rng, 4, 2)
	params, inputs, labels := nn.ParamsOf[float64](net), tensor.Normal[float64](rng, 3, 4), []int{0, 1, 1}

	computeLoss := func(i int) autograd.Var[float64] {
		return nn.CrossEntropy(net.Forward(tape.Const(inputs.Rows(i, i+1))), labels[i:i+1])
	}
	var sum autograd.Gradients[float64]
	for _, grads := range autograd.PerExampleGradients(tape, len(labels), computeLoss) {
		sum.AddScaled(min(1, maxNorm/optim.Norm(params, grads)), grads)
	}

	fmt.Println(optim.Norm(params, sum) <= 3*maxNorm)
	// Output: true
}

func ExamplePadSequences() {
	tokens, lengths := nn.PadSequences([][]int{{5, 6, 7}, {8}}, 0)
	fmt.Println(tokens, lengths, nn.LengthMask[float32](lengths, 3).Data())
	// Output: [5 6 7 8 0 0] [3 1] [1 1 1 1 0 0]
}
