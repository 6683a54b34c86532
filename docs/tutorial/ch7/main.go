// Ch7 trains the network of package handmade to classify digits, with each of its two optimizers.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/docs/tutorial/handmade"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/tensor"
)

const pixelCount, classCount = 28 * 28, 10

// computeLoss returns the cross-entropy of a new batch: the mean of −log p(label).
func computeLoss(tape *autograd.Tape[float32], network handmade.MLP, digits *dataset.Images, rng *tensor.RNG) handmade.Var {
	const batchSize = 128
	x, oneHot := tensor.Zeros[float32](batchSize, pixelCount), tensor.Zeros[float32](batchSize, classCount)
	for i := range batchSize {
		label := digits.Example(rng.IntN(digits.Len()), x.Row(i))
		oneHot.Set(1, i, label)
	}
	logP := network.Forward(tape.Const(x)).LogSoftmax(1)
	return logP.Mul(tape.Const(oneHot)).Sum(1).Mean().Neg()
}

// measureAccuracy returns the percentage of digits whose label gets the largest logit.
func measureAccuracy(network handmade.MLP, digits *dataset.Images) (percent float64) {
	x, labels := tensor.Zeros[float32](digits.Len(), pixelCount), make([]int, digits.Len())
	for i := range labels {
		labels[i] = digits.Example(i, x.Row(i))
	}
	for i, predicted := range network.Forward(autograd.NewInferenceTape[float32]().Const(x)).View().ArgMax(1) {
		if predicted == labels[i] {
			percent += 100 / float64(len(labels))
		}
	}
	return percent
}

func main() {
	steps := flag.Int("steps", 600, "training steps")
	if flag.Parse(); *steps < 1 {
		log.Fatalf("-steps is %d, but must be at least 1", *steps)
	}
	mnist, err := dataset.MNIST(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(dataset.MNISTCredit)
	fmt.Println("optimizer  learning rate  first loss  last loss  test accuracy")
	for _, run := range []struct {
		name         string
		optimizer    handmade.Optimizer
		learningRate float32
	}{
		{"SGD", handmade.Descent, 0.003}, {"SGD", handmade.Descent, 0.03}, {"SGD", handmade.Descent, 0.3},
		{"Adam", handmade.Adam, 0.0003}, {"Adam", handmade.Adam, 0.003}, {"Adam", handmade.Adam, 0.03},
	} {
		rng := tensor.NewRNG(1)
		network := handmade.NewMLP(rng, pixelCount, 128, 128, classCount)
		losses := handmade.Train(network.Params(), run.optimizer, run.learningRate, *steps, func(tape *autograd.Tape[float32]) handmade.Var {
			return computeLoss(tape, network, mnist.Train, rng)
		})
		fmt.Printf("%-9s  %13v  %10.2f  %9.2f  %12.1f%%\n", run.name, run.learningRate, losses[0], losses[*steps-1], measureAccuracy(network, mnist.Test))
	}
}
