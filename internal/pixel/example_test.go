package pixel_test

import (
	"fmt"

	"github.com/flowgrad/flowgrad/internal/pixel"
)

func Example() {
	pixels := make([]uint8, 3)
	pixel.Quantize(pixels, []float32{-2, 0, 1})
	fmt.Println(pixel.Image(pixels, 1, 3).At(1, 0), pixel.Image(pixels, 1, 1).At(0, 0))
	// Output: {128} {0 128 255 255}
}
