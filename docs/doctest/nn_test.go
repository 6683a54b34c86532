package doctest_test

import (
	"fmt"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

// inputs and labels are the XOR problem.
var inputs, labels = tensor.New([]float32{0, 0, 0, 1, 1, 0, 1, 1}, 4, 2), []int{0, 1, 1, 0}

func Example_training() {
	rng := tensor.NewRNG(1)
	net := nn.Sequential[float32]{nn.NewLinear[float32](rng, 2, 8), nn.Tanh[float32](), nn.NewLinear[float32](rng, 8, 2)}
	adam, tape := optim.NewAdam(nn.ParamsOf[float32](net), 0.05), autograd.NewTape[float32]()
	for range 100 {
		tape.Reset()
		loss := nn.CrossEntropy(net.Forward(tape.Const(inputs)), labels)
		adam.Step(autograd.Backward(loss))
	}
	classes := nn.Predict(net, inputs).ArgMax(1)

	fmt.Println(classes)
	// Output: [0 1 1 0]
}

func Example_trainingSteps() {
	net, batchSize, microBatchCount := nn.NewZeroLinear[float32](2, 2), len(labels), 2
	adam, tape := optim.NewAdam(nn.ParamsOf[float32](net), 0.05), autograd.NewTape[float32]()
	computeLoss := func(int) autograd.Var[float32] { return nn.CrossEntropy(net.Forward(tape.Const(inputs)), labels) }

	tape.Reset()                                                     // frees the last step's graph
	loss := nn.CrossEntropy(net.Forward(tape.Const(inputs)), labels) // loss = F.cross_entropy(net(inputs), labels)
	adam.Step(autograd.Backward(loss))                               // zero_grad(); loss.backward(); step()

	var mean autograd.Gradients[float32]
	for i := range microBatchCount {
		tape.Reset()
		mean.AddScaled(1/float32(microBatchCount), autograd.Backward(computeLoss(i)))
	}
	adam.Step(mean)

	tape.Reset() // before every step
	batchLoss := optim.TrainBatch(adam, tape, batchSize, func() autograd.Var[float32] {
		return nn.CrossEntropy(net.Forward(tape.Const(inputs)), labels)
	})

	fmt.Printf("%.2f\n", batchLoss) // log 2, as a linear model cannot learn XOR
	// Output: 0.69
}

func Example_transformerBlock() {
	rng, width, heads := tensor.NewRNG(1), 8, 2

	block := nn.Sequential[float32]{
		nn.Residual[float32]{nn.NewRMSNorm[float32](width), nn.NewMultiheadAttention[float32](rng, width, heads, true)},
		nn.Residual[float32]{nn.NewRMSNorm[float32](width), nn.NewLinear[float32](rng, width, 4*width), nn.GELU[float32](), nn.NewLinear[float32](rng, 4*width, width)}}

	fmt.Println(nn.Predict(block, tensor.Normal[float32](rng, 3, 5, width)).Shape())
	// Output: [3 5 8]
}

type model struct {
	Blocks    []*nn.Linear[float32]    // blocks.0.weight, blocks.0.bias, ...
	TimeScale *autograd.Param[float32] // time_scale
	Head      *nn.Linear[float32]      `nn:"fc"` // fc.weight, fc.bias
	Teacher   *nn.Linear[float32]      `nn:"-"`  // skipped
}

func Example_parameterNames() {
	newLayer := func() *nn.Linear[float32] { return nn.NewZeroLinear[float32](1, 1) }
	m := model{[]*nn.Linear[float32]{newLayer()}, autograd.NewParam(tensor.Scalar[float32](1)), newLayer(), newLayer()}
	for _, p := range nn.ParamsOf[float32](&m) {
		fmt.Print(p.Name, " ")
	}
	// Output: blocks.0.weight blocks.0.bias time_scale fc.weight fc.bias
}
