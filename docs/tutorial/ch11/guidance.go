package main

import (
	"fmt"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/tensor"
)

// computeLogPosterior returns log p(y|x) of class 0, with shape [n, 1].
func computeLogPosterior(x flow.Var, t float64) flow.Var {
	return gaussians.Logits(x, []float64{t}).LogSoftmax(1).Slice(1, 0, 1)
}

func printGuidedScores() {
	const t, w = 0.5, 3
	x := autograd.NewTape[float32]().Var(tensor.New([]float32{0.3, -0.2}, 1, 2))
	conditional, unconditional := gaussians.Score(x, t, []int{0}), gaussians.Score(x, t, []int{flow.Null})
	classifierGradient := autograd.Grad(computeLogPosterior(x, t), x)[0]
	logTilted := gaussians.LogDensity(x, t, []int{0}).Add(computeLogPosterior(x, t).Scale(w - 1))

	fmt.Printf("classifier guidance  %.3f\n", unconditional.Add(classifierGradient.Scale(w)))
	fmt.Printf("CFG                  %.3f\n", autograd.Mix(1-w, unconditional, w, conditional))
	fmt.Printf("tilted density       %.3f\n", autograd.Grad(logTilted, x)[0])
}

// formatMoments returns the mean of x₂ and the standard deviation per axis, under weights that sum to 1.
func formatMoments(x, weights flow.Tensor) string {
	mean := x.Mul(weights).Sum(0)
	return fmt.Sprintf("%7.2f  %4.2f", mean.At(1), x.Sub(mean).Square().Mul(weights).Sum(0).Mean().Sqrt())
}

// compareWithTiltedDensity gets the tilted density's moments by importance sampling: samples of
// p(x|y) have the weights p(y|x)^(w − 1).
func compareWithTiltedDensity() {
	class := gaussians.Components()[0]
	x := tensor.Normal[float32](tensor.NewRNG(1), 100_000, 2).Scale(float32(class.Deviation)).Add(tensor.Convert[float32](tensor.New(class.Mean)))
	logPosterior := computeLogPosterior(autograd.NewInferenceTape[float32]().Const(x), 1).View()
	fmt.Println("                  tilted density  guided samples")
	fmt.Println("our w  paper's w   mean x₂   std   mean x₂   std")
	for _, w := range []float64{1, 2, 4, 8} {
		tilted := formatMoments(x, logPosterior.Scale(float32(w-1)).Softmax(0))
		samples := mustSample(flow.Sampler{Field: gaussians, Guidance: flow.CFG{W: w}, Solver: flow.Heun{}}, 0).X
		fmt.Printf("%5v  %9v   %s   %s\n", w, w-1, tilted, formatMoments(samples, tensor.Scalar[float32](1.0/sampleCount)))
	}
}
