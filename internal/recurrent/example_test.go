package recurrent_test

import (
	"fmt"

	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/recurrent"
	"github.com/flowgrad/flowgrad/internal/storage"
)

// With zero weights and inputs, a GRU's update gate is 1/2 and its candidate is 0, so each step halves the state.
func Example() {
	newZeros := func(size int) *storage.View[float32] { return &storage.View[float32]{Data: make([]float32, size)} }
	layer := recurrent.Layer[float32]{
		Cell: recurrent.NewGRU[float32](), BatchSize: 1, Length: 3, HiddenSize: 1,
		Weight: newZeros(3), Initial: &storage.View[float32]{Data: []float32{8}}, States: newZeros(3), Gates: newZeros(9), Saved: newZeros(3),
	}
	layer.Forward(new(storage.Pool[float32]), kernel.F32, nil)
	fmt.Println(layer.States.Data)
	// Output: [4 2 1]
}
