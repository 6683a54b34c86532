package main

import (
	"math"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/docs/tutorial/plots"
	"github.com/flowgrad/flowgrad/tensor"
)

// plotTrajectories plots the first lineCount particles against time.
func plotTrajectories(title string, trajectory []Tensor, lineCount int) *plots.Panel {
	panel := &plots.Panel{Title: title, XLabel: "t", YLabel: "x", XRange: [2]float64{0, stepSize * float64(len(trajectory)-1)}, YRange: [2]float64{-3, 3}}
	for particle := range lineCount {
		panel.AddLine(plots.Simulated, len(trajectory), func(step int) (t, x float64) { return stepSize * float64(step), trajectory[step].At(particle) })
	}
	return panel
}

func saveFigure(path string, process ouProcess, ouTrajectory, langevinTrajectory []Tensor) error {
	ou := plotTrajectories("Ornstein–Uhlenbeck, mean ± 2 std", ouTrajectory, 12)
	for _, stdCount := range []float64{-2, 0, 2} {
		ou.AddLine(plots.Exact, len(ouTrajectory), func(step int) (t, x float64) {
			mean, variance := process.computeMoments(stepSize * float64(step))
			return stepSize * float64(step), mean + stdCount*math.Sqrt(variance)
		})
	}

	histogram := &plots.Panel{Title: "Langevin at t = 10, and p(x)", XLabel: "x", YLabel: "density", XRange: [2]float64{-3, 3}, YRange: [2]float64{0, 0.6}}
	histogram.AddHistogram(langevinTrajectory[len(langevinTrajectory)-1].Data(), 40)
	xs := tensor.Linspace(-3.0, 3, 200)
	density := autograd.Func[float64](computeLogDensity).At(xs).Exp().Scale(1 / (0.5 * math.Sqrt(2*math.Pi)))
	histogram.AddLine(plots.Exact, xs.Size(), func(i int) (x, y float64) { return xs.At(i), density.At(i) })

	return plots.SavePNG(path, 3, ou, plotTrajectories("Langevin, two particles", langevinTrajectory, 2), histogram)
}
