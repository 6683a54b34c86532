package main

import (
	"testing"

	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
	"github.com/flowgrad/flowgrad/tensor/safetensors"
)

func Example() {
	main()
	// Output: loss: 1.4 at first, 0.0 at last
}

func TestLossesMatchPyTorch(t *testing.T) {
	rng := tensor.NewRNG(0)
	model := newClassifier(rng)
	if err := nn.ParamsOf[float32](model).Load("testdata/initial.safetensors"); err != nil {
		t.Fatal(err)
	}
	run, err := safetensors.ReadFile[float32]("testdata/run.safetensors")
	if err != nil {
		t.Fatal(err)
	}
	waves, expected := run.Tensors["waves"], run.Tensors["losses"]
	_, labels := generateWaves(rng, waves.Dim(0))
	losses := tensor.New(trainModel(model, waves, labels, nn.Minibatches(nil, len(labels), batchSize), 10))
	if !(losses.Div(expected).Shift(-1).Abs().Max().Item() < 1e-4) {
		t.Errorf("losses=%v, expected %v", losses, expected)
	}
}
