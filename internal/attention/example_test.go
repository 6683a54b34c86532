package attention_test

import (
	"fmt"

	"github.com/flowgrad/flowgrad/internal/attention"
)

// With equal scores, causal attention is a running mean.
func Example() {
	shape, zeros, means := []int{4, 1}, make([]float32, 4), make([]float32, 4)
	sizes := attention.Check("Attention", shape, shape, shape, nil, 0, true)
	loop := attention.Attend(attention.Operands[float32]{Sizes: sizes, Q: zeros, K: zeros, V: []float32{2, 4, 6, 8}}, means)
	loop.Run(0, loop.IterationCount)
	fmt.Printf("%.1f\n", means)
	// Output: [2.0 3.0 4.0 5.0]
}
