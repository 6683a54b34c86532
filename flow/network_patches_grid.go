package flow

const (
	patchSide = 4
	patchArea = patchSide * patchSide
	maxCells  = 8 // along a side
)

// A cellGrid covers an image with cells of cellHeight×cellWidth patches. A larger image has larger
// cells and not more of them, so the layers that see all the cells keep their size.
type cellGrid struct {
	ImageSize
	rows, columns, cellHeight, cellWidth int
}

func newCellGrid(c Config) cellGrid {
	side := divideRoundingUp(max(c.Image.Height, c.Image.Width), maxCells*patchSide)
	g := cellGrid{ImageSize: c.Image, cellHeight: side, cellWidth: side}
	if trimCells.Get(c) {
		g.cellHeight, g.cellWidth = min(side, divideRoundingUp(g.Height, patchSide)), min(side, divideRoundingUp(g.Width, patchSide))
	}
	g.rows, g.columns = divideRoundingUp(g.Height, g.cellHeight*patchSide), divideRoundingUp(g.Width, g.cellWidth*patchSide)
	return g
}

func (g cellGrid) countCells() int { return g.rows * g.columns }

// pad returns points as NHWC images, with zeros to fill their last cells.
func (g cellGrid) pad(points Var) Var {
	return padImages(points.Reshape(-1, g.Height, g.Width, g.Channels), 1, g.cellHeight*patchSide, g.cellWidth*patchSide)
}

// crop undoes pad.
func (g cellGrid) crop(images Var) Var {
	return cropImages(images, 1, g.Height, g.Width).Reshape(images.Dim(0), -1)
}

// downsample returns a point for each padded image, with the mean of each cellHeight×cellWidth pixels.
func (g cellGrid) downsample(images Var) Var {
	n := images.Dim(0)
	switch {
	case g.cellHeight != g.cellWidth:
		images = images.Reshape(n, g.rows*patchSide, g.cellHeight, g.columns*patchSide, g.cellWidth, g.Channels).Mean(2, 4)
	case g.cellHeight > 1:
		images = images.Permute(0, 3, 1, 2).AvgPool2D(g.cellHeight, g.cellHeight).Permute(0, 2, 3, 1)
	}
	return images.Reshape(n, -1)
}

// upsample returns padded images from points in the layout of downsample, by nearest neighbor.
func (g cellGrid) upsample(points Var) Var {
	n, height, width := points.Dim(0), g.rows*patchSide, g.columns*patchSide
	if g.cellHeight*g.cellWidth > 1 {
		points = points.Reshape(n, height, 1, width, 1, g.Channels).BroadcastTo(n, height, g.cellHeight, width, g.cellWidth, g.Channels)
	}
	return points.Reshape(n, height*g.cellHeight, width*g.cellWidth, g.Channels)
}

// getKernelSide returns the side of the square convolution that reads one cell of the result of groupCells.
func (g cellGrid) getKernelSide() int {
	if g.cellHeight != g.cellWidth {
		return 1
	}
	return g.cellHeight
}

// groupCells moves the patches of a cell that is not square into its channels.
func (g cellGrid) groupCells(patches Var) Var {
	if g.cellHeight == g.cellWidth {
		return patches
	}
	n := patches.Dim(0)
	return patches.Reshape(n, g.rows, g.cellHeight, g.columns, -1).Permute(0, 1, 3, 2, 4).Reshape(n, g.rows, g.columns, -1)
}
