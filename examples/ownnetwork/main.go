// Ownnetwork trains a custom network as a flow model, stops halfway, resumes from the
// checkpoint, and guides the result.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/flow/mixture"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/tensor"
)

const timeFeatures = 16

type network struct{ layers nn.Sequential[float32] }

func (n network) Forward(in flow.Input) flow.Var {
	return n.layers.Forward(autograd.Concat(1, in.X(), in.Clock(timeFeatures), in.Y()))
}

var design = flow.Design{Name: "dropout-mlp", New: func(c flow.Config, rng *tensor.RNG) flow.Network {
	return network{nn.Sequential[float32]{
		nn.NewLinear[float32](rng, c.Dim+timeFeatures+c.Embedding, 64), nn.GELU[float32](),
		nn.NewLinear[float32](rng, 64, 64), nn.GELU[float32](), nn.NewDropout[float32](rng, 0.05),
		nn.NewLinear[float32](rng, 64, c.Dim),
	}}
}}

func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	exitOnError(err)
	return value
}

func main() {
	ctx, gaussians := context.Background(), mixture.ThreeGaussians(flow.Linear)
	data := gaussians.Draw(10_000, 1)
	config, plan := design.For(data)
	plan.Steps = 1000

	// The reference run is uninterrupted.
	reference := must(flow.NewTrainer(must(design.NewModel(config, 1)), data, plan))
	exitOnError(reference.Train(ctx, plan.Steps))

	// Another stops halfway.
	dir := must(os.MkdirTemp("", "ownnetwork"))
	path, model := filepath.Join(dir, "checkpoint.safetensors"), must(design.NewModel(config, 1))
	trainer := must(flow.NewTrainer(model, data, plan))
	exitOnError(trainer.Train(ctx, plan.Steps/2))
	exitOnError(checkpoint.SaveTraining(path, checkpoint.Training{Learner: model, Plan: plan, StepsDone: trainer.StepsDone(), State: trainer.State()}))

	// It resumes from the file alone.
	saved := must(checkpoint.LoadTraining(path, design))
	exitOnError(os.RemoveAll(dir))
	model = saved.Learner.(*flow.Model)
	trainer = must(flow.NewTrainer(model, data, saved.Plan))
	exitOnError(trainer.Restore(saved.State, saved.StepsDone))
	exitOnError(trainer.Train(ctx, plan.Steps))
	const name = "layers.0.weight"
	fmt.Println("the resumed run has the same bits:", slices.Equal(trainer.Averaged()[name].Data(), reference.Averaged()[name].Data()))

	// Class 0 is centered on (0, 1), and guidance moves it away from the others.
	exitOnError(model.Params().Assign(trainer.Averaged()))
	for _, w := range []float64{0, 1, 3} {
		samples := must(flow.Sampler{Field: model, Guidance: flow.CFG{W: w}}.Sample(ctx, make([]int, 4000)))
		fmt.Printf("at w = %v the mean of x₂ is about %.0f\n", w, max(samples.X.Mean(0).At(1), 0))
	}
}
