// Guidancerule defines a guidance method outside package flow, and scores it against CFG on three
// Gaussians, whose field and posterior are exact.
package main

import (
	"context"
	"fmt"
	"log"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/mixture"
)

// Ramp is CFG whose weight rises from 1 to W. At early times every class is still plausible, so CFG moves
// all samples outward; later it moves only those whose class is uncertain.
type Ramp struct{ W float64 }

// Velocity returns c + (w − 1)·t²·(c − n).
func (g Ramp) Velocity(q *flow.Query) flow.Var {
	c, n := q.Both()
	return autograd.Mix(1, c, float32((g.W-1)*q.T*q.T), c.Sub(n))
}

// evaluateGuidance returns the fraction of samples whose own class is the most probable, and their mean distance
// from the unguided samples of the same noise. A good method gains accuracy at a small distance.
func evaluateGuidance(gaussians *mixture.Mixture, guidance flow.Guidance) (accuracy, distance float64) {
	labels := slices.Repeat([]int{0, 1, 2}, 1000)
	sampleWith := func(guidance flow.Guidance) flow.Tensor {
		samples, err := flow.Sampler{Field: gaussians, Guidance: guidance, Solver: flow.Heun{}}.Sample(context.Background(), labels)
		if err != nil {
			log.Fatal(err)
		}
		return samples.X
	}
	x := sampleWith(guidance)
	logits := gaussians.Logits(autograd.NewInferenceTape[float32]().Const(x), []float64{1}).View()
	for i, y := range labels {
		if logits.At(i, y) == slices.Max(logits.Row(i)) {
			accuracy++
		}
	}
	shift := x.Sub(sampleWith(flow.Vanilla{}))
	return accuracy / float64(len(labels)), float64(shift.Dot(shift).Sqrt().Mean().Item())
}

func main() {
	gaussians := mixture.ThreeGaussians(flow.Linear)
	printRow := func(name string, w float64, guidance flow.Guidance) {
		accuracy, distance := evaluateGuidance(gaussians, guidance)
		fmt.Printf("%-4s w = %-3v accuracy %5.1f%%, moved %.2f\n", name, w, 100*accuracy, distance)
	}
	for _, w := range []float64{1, 1.1, 1.2, 1.4} {
		printRow("CFG", w, flow.CFG{W: w})
	}
	for _, w := range []float64{1.5, 2, 3} {
		printRow("Ramp", w, Ramp{W: w})
	}
}
