// Posterior learns p(θ | observation) of the two-moons simulator from simulated pairs, with the
// observation as a vector condition. It compares the result with exact posterior samples, and plots
// both to posterior.png: the exact ones on the left.
package main

import (
	"context"
	"flag"
	"fmt"
	"image"
	"log"
	"math/rand/v2"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/imagegrid"
	"github.com/flowgrad/flowgrad/tensor"
)

const sampleCount = 5000

// inferPosterior returns samples of θ given one observation.
func inferPosterior(ctx context.Context, simulations flow.Points, observation [2]float32) (flow.Tensor, error) {
	model, _, err := flow.Fit(ctx, simulations, flow.FitOptions{Progress: func(p flow.Progress) {
		log.Printf("step %d of %d: held-out loss %.4f", p.Step, p.Steps, p.HeldOutLoss)
	}})
	if err != nil {
		return flow.Tensor{}, err
	}
	posterior, err := model.Given(tensor.New(observation[:], 1, 2)) // label 0 now stands for this observation
	if err != nil {
		return flow.Tensor{}, err
	}
	samples, err := flow.Sampler{Field: posterior}.Sample(ctx, make([]int, sampleCount))
	return samples.X, err
}

func run(ctx context.Context, simulationCount int, plotPath string) (accuracy float64, err error) {
	rng, observation := rand.New(tensor.NewRNG(1)), [2]float32{0, 0}
	learned, err := inferPosterior(ctx, simulate(rng, simulationCount), observation)
	if err != nil {
		return 0, err
	}
	exact := sampleExactPosterior(rng, observation, sampleCount)
	figure := imagegrid.Grid{Images: []image.Image{renderScatterPlot(exact), renderScatterPlot(learned)}}
	return computeTwoSampleAccuracy(exact, learned), figure.SavePNG(plotPath)
}

func main() {
	simulationCount := flag.Int("n", 100_000, "the number of simulations")
	plotPath := flag.String("o", "posterior.png", "the output file")
	flag.Parse()
	accuracy, err := run(context.Background(), *simulationCount, *plotPath)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("A nearest-neighbor test tells learned from exact samples %.1f%% of the time; 50%% is ideal. See %s.\n", 100*accuracy, *plotPath)
}
