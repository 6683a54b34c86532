package main

import (
	"context"
	"math"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/mixture"
	"github.com/flowgrad/flowgrad/tensor"
)

const (
	classes        = 3   // sample i has class i mod 3
	tracedPerClass = 24  // samples whose trajectories are drawn
	cells          = 201 // along each side of the grid on which densities are computed
	gridExtent     = 3.0 // of that grid from the origin: four standard deviations past the means
)

// A column is everything that the figure and the table show for one weight.
type column struct {
	w               float64
	densities       [classes]density
	samples         flow.Samples
	trajectories    []flow.Tensor
	tilted, sampled classMoments
	accuracy        float64 // how often a sample's own class is the likeliest under the data
}

// classMoments are a class mean's distance from the origin and the standard deviation per axis, averaged over the classes.
type classMoments struct{ radius, std float64 }

func measure(ctx context.Context, truth *mixture.Mixture, sampler flow.Sampler, w float64, perClass int) (column, error) {
	labels := slices.Repeat([]int{0, 1, 2}, perClass)
	samples, err := sampler.Sample(ctx, labels)
	if err != nil {
		return column{}, err
	}
	sampler.Trajectory = true
	traced, err := sampler.Sample(ctx, labels[:classes*min(perClass, tracedPerClass)])
	if err != nil {
		return column{}, err
	}
	c := column{w: w, samples: samples, trajectories: traced.Trajectory}

	tape, grid := autograd.NewInferenceTape[float32](), gridPoints()
	for class := range classes {
		tape.Reset()
		c.densities[class] = truth.LogTilted(tape.Const(grid), 1, slices.Repeat([]int{class}, cells*cells), w).Softmax(0).Value().Data()
		c.tilted.add(grid, c.densities[class])
		c.sampled.add(ofClass(samples.X, class), slices.Repeat([]float32{1 / float32(perClass)}, perClass))
	}
	logits := truth.Logits(tape.Const(samples.X), []float64{1}).View()
	for i, y := range labels {
		if logits.At(i, y) == slices.Max(logits.Row(i)) {
			c.accuracy += 1 / float64(len(labels))
		}
	}
	return c, nil
}

func ofClass(points flow.Tensor, class int) flow.Tensor {
	return points.Reshape(-1, 2*classes).Slice(1, 2*class, 2*class+2)
}

// add accumulates one class, given as points whose masses add up to 1.
func (s *classMoments) add(points flow.Tensor, masses []float32) {
	var x, y, squares float64
	for i, mass := range masses {
		m, px, py := float64(mass), float64(points.At(i, 0)), float64(points.At(i, 1))
		x, y, squares = x+m*px, y+m*py, squares+m*(px*px+py*py)
	}
	s.radius += math.Hypot(x, y) / classes
	s.std += math.Sqrt(max(squares-x*x-y*y, 0)/2) / classes
}

// A density is the mass of each cell of the grid, row by row from the bottom. It is a plotter.GridXYZ.
type density []float32

func coordinate(cell int) float64 { return gridExtent * (2*float64(cell)/(cells-1) - 1) }

func gridPoints() flow.Tensor {
	points := tensor.Zeros[float32](cells*cells, 2)
	for i := range cells * cells {
		points.Row(i)[0], points.Row(i)[1] = float32(coordinate(i%cells)), float32(coordinate(i/cells))
	}
	return points
}

func (density) Dims() (columns, rows int)   { return cells, cells }
func (density) X(column int) float64        { return coordinate(column) }
func (density) Y(row int) float64           { return coordinate(row) }
func (d density) Z(column, row int) float64 { return float64(d[row*cells+column]) }

// findContourLevel returns the height of the contour that encloses a fraction of the mass.
func (d density) findContourLevel(fraction float64) (height float64) {
	outside := 0.0
	for _, mass := range slices.Sorted(slices.Values(d)) {
		if height, outside = float64(mass), outside+float64(mass); outside >= 1-fraction {
			break
		}
	}
	return height
}
