// A program in another module, which trains, saves, loads and samples with the public packages.
package main

import (
	"context"
	"fmt"

	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/checkpoint"
	"github.com/flowgrad/flowgrad/flow/dataset"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func main() {
	ctx := context.Background()
	digits := must(dataset.MNIST(ctx)).Train
	config, plan := flow.ConfigFor(digits), flow.DefaultPlan()
	config.Width, config.Inner, config.Depth, plan.Steps, plan.Batch = 32, 32, 1, 300, 32
	model := must(flow.NewModel(config, 1))
	trainer := must(flow.NewTrainer(model, digits, plan))
	first, last := must(trainer.Step()), 0.0
	for trainer.StepsDone() < plan.Steps {
		last = must(trainer.Step())
	}
	must(0, model.Params().Assign(trainer.Averaged()))
	must(0, checkpoint.SaveModel("model.safetensors", model, checkpoint.Info{Height: 28, Width: 28, Channels: 1}))
	loaded, _, err := checkpoint.LoadModel("model.safetensors")
	samples := must(flow.Sampler{Field: must(loaded, err), Guidance: flow.CFG{W: 2}}.Sample(ctx, []int{2, 0, 7}))
	fmt.Printf("learned: %v, samples: %d×%d\n", last < 0.8*first, samples.X.Dim(0), samples.X.Dim(1))
}
