package main

import (
	"fmt"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/docs/tutorial/plots"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

func plotPoints(title string, points flow.Tensor) *plots.Panel {
	panel := &plots.Panel{Title: title, XRange: [2]float64{-3, 3}, YRange: [2]float64{-3, 3}}
	panel.AddPoints(points.Data())
	return panel
}

// plotScore draws an arrow from each point of a lattice, along the score there.
func plotScore(title string, computeScore func(x flow.Var) flow.Var) *plots.Panel {
	const side, scale = 13, 0.04
	axis := tensor.Linspace[float32](-2, 2, side)
	starts := tensor.Stack(2, axis.BroadcastTo(side, side), axis.Unsqueeze(1).BroadcastTo(side, side)).Reshape(-1, 2)
	ends := starts.Add(computeScore(autograd.NewInferenceTape[float32]().Const(starts)).View().Scale(scale))
	segments := tensor.Convert[float64](tensor.Stack(1, starts, ends))
	panel := &plots.Panel{Title: title, XRange: [2]float64{-2, 2}, YRange: [2]float64{-2, 2}}
	for i := range segments.Dim(0) {
		panel.AddArrow(segments.At(i, 0, 0), segments.At(i, 0, 1), segments.At(i, 1, 0), segments.At(i, 1, 1))
	}
	return panel
}

func saveFigure(path string, model scoreModel, exact, learned flow.Tensor, transported flow.Samples) error {
	const t = 0.8
	panels := []*plots.Panel{
		plotScore(fmt.Sprint("Exact score at t = ", t), func(x flow.Var) flow.Var {
			return gaussians.Score(x, t, slices.Repeat([]int{flow.Null}, x.Dim(0)))
		}),
		plotScore(fmt.Sprint("Learned score at t = ", t), func(x flow.Var) flow.Var { return model.Score(x, t) }),
		plotPoints("Samples of the exact field", exact), plotPoints("Samples of the learned score", learned),
	}
	for i := range 4 {
		step := i * (len(transported.Times) - 1) / 3
		panels = append(panels, plotPoints(fmt.Sprintf("Ring to checkerboard, t = %.2f", transported.Times[step]), transported.Trajectory[step]))
	}
	return plots.SavePNG(path, 4, panels...)
}
