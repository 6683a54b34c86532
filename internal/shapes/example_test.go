package shapes_test

import (
	"fmt"

	"github.com/flowgrad/flowgrad/internal/shapes"
)

func Example() {
	shape := []int{2, 3, 4}
	fmt.Println(shapes.Axis("Sum", shape, -1), shapes.Reduced(shape, []int{0, -1}))
	fmt.Println(shapes.Bounds(4, -3, 9))
	// Output:
	// 2 [1 3 1]
	// 1 4
}
