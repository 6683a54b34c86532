// Ch9 measures what guidance does, on a mixture whose field is exact, and what it costs, on a network.
// It then distills the guidance into a student.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/mixture"
	"github.com/flowgrad/flowgrad/tensor"
)

var gaussians = mixture.ThreeGaussians(flow.Linear)

func newEulerSampler(field flow.Field, guidance flow.Guidance) flow.Sampler {
	return flow.Sampler{Field: field, Guidance: guidance, Solver: flow.Euler{}, Steps: 20}
}

// mustSample returns n samples of class 0, always from the same noise, and exits on an error.
func mustSample(sampler flow.Sampler, n int) flow.Samples {
	samples, err := sampler.Sample(context.Background(), make([]int, n))
	if err != nil {
		log.Fatal(err)
	}
	return samples
}

// computeMeanX2 returns the mean of the second coordinate.
func computeMeanX2(x flow.Tensor) float32 { return x.Mean(0).At(1) }

// computeStd returns the standard deviation per axis.
func computeStd(x flow.Tensor) float32 { return x.Variance(0).Mean().Sqrt().Item() }

func checkBayesIdentity() {
	const t = 0.5
	x := autograd.NewTape[float32]().Var(tensor.New([]float32{0.3, -0.2}, 1, 2))
	logPosterior := gaussians.Logits(x, []float64{t}).LogSoftmax(-1).Slice(1, 0, 1) // of class 0
	fmt.Printf("a·∇log p(y|x)   = %.3f\n", autograd.Grad(logPosterior, x)[0].Scale((1-t)/t))
	fmt.Printf("u(x|y) − u(x|∅) = %.3f\n", gaussians.Velocity(x, t, []int{0}).Sub(gaussians.Velocity(x, t, []int{flow.Null})))
}

func printGuidanceEffect() {
	fmt.Println("w  p(y|x)  mean x₂   std")
	for _, w := range []float64{0, 1, 2, 4} {
		x := mustSample(newEulerSampler(gaussians, flow.CFG{W: w}), 4000).X
		posterior := gaussians.Logits(autograd.NewInferenceTape[float32]().Const(x), []float64{1}).View().Softmax(-1)
		fmt.Printf("%v  %6.2f  %7.2f  %4.2f\n", w, posterior.Mean(0).At(0), computeMeanX2(x), computeStd(x))
	}
}

func main() {
	fmt.Println("# Bayes")
	checkBayesIdentity()
	fmt.Println("\n# Effect")
	printGuidanceEffect()
	fmt.Println("\n# NFE")
	printNFE()
	fmt.Println("\n# Time")
	printTimes()
	fmt.Println("\n# Distillation")
	compareWithTeacher(trainStudent())
}
