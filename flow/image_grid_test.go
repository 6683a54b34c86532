package flow_test

import (
	"fmt"
	"image"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

func ExampleImageSize_MakeGrid() {
	samples := tensor.New([]float32{-1, 1, 0, -5}, 2, 2)
	grid := flow.ImageSize{Height: 1, Width: 2, Channels: 1}.MakeGrid(samples, 2) // grid.SavePNG(path) writes it
	rendered := grid.Render().(*image.Gray)
	fmt.Printf("%v %d\n", rendered.Rect.Size(), rendered.Pix[rendered.Stride:][:rendered.Stride])
	// Output: (8,3) [204 0 255 204 204 128 0 204]
}
