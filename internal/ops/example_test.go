package ops_test

import (
	"fmt"

	"github.com/flowgrad/flowgrad/internal/ops"
	"github.com/flowgrad/flowgrad/internal/storage"
)

func ExampleMapRows() {
	x := &storage.View[float64]{Data: []float64{1, 3, 50, 10}}
	ops.MapRows(ops.LayerNorm[float64]{}, x, 2, [3]*storage.View[float64]{x})
	fmt.Println(x.Data)
	// Output: [-1 1 1 -1]
}
