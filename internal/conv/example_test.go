package conv_test

import (
	"fmt"

	"github.com/flowgrad/flowgrad/internal/conv"
	"github.com/flowgrad/flowgrad/internal/kernel"
	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/storage"
)

func Example() {
	image, filter, result := []float32{1, 2, 4, 8}, []float32{-1, 1}, make([]float32, 3)
	c := conv.NewConvolution("Conv2D", []int{1, 1, 1, 4}, []int{1, 1, 1, 2}, conv.Options{})
	type view = storage.View[float32]
	c.Plan[float32](kernel.F32).Launch(&ops.Operands[float32]{Out: &view{Data: result}, Input: &view{Data: image}, Weight: &view{Data: filter}})
	fmt.Println(result)
	// Output: [1 2 4]
}
