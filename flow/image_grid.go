package flow

import (
	"github.com/flowgrad/flowgrad/flow/imagegrid"
	"github.com/flowgrad/flowgrad/tensor"
)

// MakeGrid returns a sample grid, like torchvision's make_grid, with one image for each row of points, such as
// [Samples.X]. With 0 columns the grid is about square. It panics unless each row is a [ImageSize.Picture].
func (s ImageSize) MakeGrid(points Tensor, columns int) imagegrid.Grid {
	if points.Rank() != 2 {
		panic(tensor.Errorf("MakeGrid", "points.shape=%v, expected a matrix with one image of %v in each row", points.Shape(), s))
	}
	grid := imagegrid.Grid{Columns: columns}
	for i := range points.Dim(0) {
		grid.Images = append(grid.Images, s.Picture(points.Row(i)))
	}
	return grid
}
