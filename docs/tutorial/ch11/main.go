// Ch11 learns a score by denoising score matching and samples with it, checks the derivation of classifier guidance
// and CFG on an exact mixture, and trains a flow from a ring to a checkerboard.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"slices"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/mixture"
)

const sampleCount = 4000

var gaussians = mixture.ThreeGaussians(flow.Linear)

// mustSample returns sampleCount samples for one label, and exits on an error.
func mustSample(sampler flow.Sampler, label int) flow.Samples {
	samples, err := sampler.Sample(context.Background(), slices.Repeat([]int{label}, sampleCount))
	if err != nil {
		log.Fatal(err)
	}
	return samples
}

func main() {
	stepCount := flag.Int("steps", 4000, "training steps for each of the two networks")
	path := flag.String("out", "scores.png", "the PNG file to write")
	if flag.Parse(); *stepCount < 1 {
		log.Fatalf("-steps is %d, but must be at least 1", *stepCount)
	}

	fmt.Println("# Score matching")
	model := trainScoreModel(*stepCount)
	printErrors(model)
	exact := mustSample(flow.Sampler{Field: gaussians, Solver: flow.Heun{}}, flow.Null).X
	learned := mustSample(flow.Sampler{Field: model, Solver: flow.Heun{}}, flow.Null).X
	fmt.Printf("samples differ from the exact field's by %.3f\n", computeRMS(learned.Sub(exact)))

	fmt.Println("\n# Guided score")
	printGuidedScores()
	fmt.Println("\n# Tilted density")
	compareWithTiltedDensity()

	fmt.Println("\n# Transport")
	transport, err := trainTransport(*stepCount)
	if err != nil {
		log.Fatal(err)
	}
	samples := mustSample(flow.Sampler{Field: transport, Solver: flow.Heun{}, Steps: 24, Trajectory: true}, 0)
	fmt.Printf("%.1f%% of the samples are on the checkerboard\n", 100*measureFractionOnBoard(samples.X))

	if err := saveFigure(*path, model, exact, learned, samples); err != nil {
		log.Fatal(err)
	}
	fmt.Println("\n# Figure\nwrote", *path)
}
