package main

import (
	"testing"

	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
	"github.com/flowgrad/flowgrad/tensor/safetensors"
)

func Example() {
	main()
	// Output: loss: 27 at first, 0.0 at last
}

func TestLossesMatchPyTorch(t *testing.T) {
	field := newField(tensor.NewRNG(0))
	if err := nn.ParamsOf[float32](field).Load("testdata/initial.safetensors"); err != nil {
		t.Fatal(err)
	}
	run, err := safetensors.ReadFile[float32]("testdata/run.safetensors")
	if err != nil {
		t.Fatal(err)
	}
	expected := run.Tensors["losses"]
	losses := tensor.New(trainField(field, run.Tensors["starts"], expected.Size()))
	if !(losses.Div(expected).Shift(-1).Abs().Max().Item() < 1e-4) {
		t.Errorf("losses=%v, expected %v", losses, expected)
	}
}
