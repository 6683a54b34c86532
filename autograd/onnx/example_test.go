package onnx_test

import (
	"bytes"
	"fmt"

	"github.com/flowgrad/flowgrad/autograd/onnx"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

func ExampleExportLayer() {
	var file bytes.Buffer
	rng := tensor.NewRNG(1)
	network := nn.Sequential[float32]{nn.NewLinear[float32](rng, 784, 64), nn.GELU[float32](), nn.NewLinear[float32](rng, 64, 10)}
	err := onnx.ExportLayer(&file, network, onnx.Batch, 784)
	fmt.Println(err, file.Len()/1000, "kB")
	// Output: <nil> 204 kB
}

func Example() {
	var file bytes.Buffer
	embedding := nn.NewEmbedding[float32](tensor.NewRNG(1), 100, 8)
	err := onnx.Export(&file, onnx.Function{
		Inputs: []onnx.Input{
			{Name: "query", Shape: []int{onnx.Batch, 8}},
			{Name: "item", Shape: []int{onnx.Batch}, Integer: true, Max: 99},
		},
		Outputs: []string{"score"},
		Forward: func(inputs []onnx.Var) ([]onnx.Var, error) {
			query, items := inputs[0], onnx.Indices(inputs[1])
			return []onnx.Var{embedding.Lookup(query.Tape(), items).Dot(query).Sigmoid()}, nil
		},
	})
	fmt.Println(err)
	// Output: <nil>
}
