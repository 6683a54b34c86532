package judge_test

import (
	"context"
	"fmt"
	"log"

	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/flow/metrics/judge"
	"github.com/flowgrad/flowgrad/tensor"
)

// This scores pure noise beside real digits. A model's samples for the labels take its place.
func Example() {
	ctx := context.Background()
	set, err := dataset.MNIST(ctx)
	if err != nil {
		log.Fatal(err)
	}
	j, err := judge.For(ctx, set, nil)
	if err != nil {
		log.Fatal(err)
	}
	reference, err := j.Reference()
	if err != nil {
		log.Fatal(err)
	}
	labels := reference.Labels(5000)
	noise, err := reference.Score(tensor.Normal[float32](tensor.NewRNG(1), len(labels), set.Train.Dim()), labels)
	if err != nil {
		log.Fatal(err)
	}
	floor, err := reference.Floor(len(labels))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("noise: %+v\nreal: %+v\n", noise, floor)
}
