package main

import (
	"context"
	"math"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

// sampleRing writes a point whose distance from the origin is from 2 to 2.5.
func sampleRing(rng *tensor.RNG, point []float32) {
	sin, cos := math.Sincos(2 * math.Pi * rng.Float64())
	radius := 2 + 0.5*rng.Float64()
	point[0], point[1] = float32(radius*cos), float32(radius*sin)
}

// isOnBoard reports whether a point is on a dark square of a 4×4 checkerboard that is centered on the origin.
func isOnBoard(point []float32) bool {
	column, row := math.Floor(float64(point[0])+2), math.Floor(float64(point[1])+2)
	return min(column, row) >= 0 && max(column, row) < 4 && int(column+row)%2 == 0
}

// sampleBoard returns uniform points on the dark squares, by rejection sampling.
func sampleBoard(rng *tensor.RNG, pointCount int) flow.Tensor {
	var coordinates []float32
	for len(coordinates) < 2*pointCount {
		if point := tensor.Uniform[float32](rng, -2, 2, 2).Data(); isOnBoard(point) {
			coordinates = append(coordinates, point...)
		}
	}
	return tensor.New(coordinates, pointCount, 2)
}

func measureFractionOnBoard(points flow.Tensor) float64 {
	count := 0
	for i := range points.Dim(0) {
		if isOnBoard(points.Row(i)) {
			count++
		}
	}
	return float64(count) / float64(points.Dim(0))
}

// trainTransport learns a flow from the ring to the checkerboard.
func trainTransport(stepCount int) (*flow.Model, error) {
	data := flow.Points{X: sampleBoard(tensor.NewRNG(1), 50_000)}
	model, _, err := flow.Fit(context.Background(), data, flow.FitOptions{
		Source:    flow.NewSource(sampleRing),
		Configure: func(_ *flow.Config, plan *flow.Plan) { plan.Steps = stepCount },
	})
	return model, err
}
