package main

import (
	"image"
	"image/color"
	"image/draw"
	"math"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

// computeTwoSampleAccuracy returns how often the nearest neighbor of a point is from its own set.
// That is 0.5 for two equally large samples of one distribution, and 1 for two that do not overlap.
func computeTwoSampleAccuracy(a, b flow.Tensor) float64 {
	points, correctCount := tensor.Concat(0, a, b).Data(), 0
	for i := 0; i < len(points); i += 2 {
		nearest, minDistance := 0, float32(math.Inf(1))
		for j := 0; j < len(points); j += 2 {
			if dx, dy := points[i]-points[j], points[i+1]-points[j+1]; j != i && dx*dx+dy*dy < minDistance {
				nearest, minDistance = j, dx*dx+dy*dy
			}
		}
		if (i < a.Size()) == (nearest < a.Size()) {
			correctCount++
		}
	}
	return float64(correctCount) / float64(len(points)/2)
}

// renderScatterPlot plots the points that lie in the square [−0.5, 0.5]².
func renderScatterPlot(points flow.Tensor) image.Image {
	const side = 398
	plot := image.NewRGBA(image.Rect(0, 0, side, side))
	draw.Draw(plot, plot.Rect, image.White, image.Point{}, draw.Src)
	for i := range points.Dim(0) {
		plot.Set(int(side*(0.5+points.At(i, 0))), int(side*(0.5-points.At(i, 1))), color.RGBA{R: 20, G: 70, B: 160, A: 255})
	}
	return plot
}
