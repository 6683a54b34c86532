package judge

import (
	"context"
	"math/rand/v2"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/internal/workerpool"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

// Version is part of a cached judge's name. It changes with anything that changes the weights,
// because the scores of two judges cannot be compared.
const Version = 1

// Features is the width of the last hidden layer, in which images are compared.
const Features = 128

// Batch is the number of images in a training step.
const Batch = 64

const (
	maxSide  = 32 // larger images are averaged down to this height and width
	epochs   = 30 // unless that is outside the next two limits
	minSteps = 60
	maxSteps = 8000
	peakRate = 3e-3
)

type matrix = tensor.Tensor[float32]

// A network is three convolutions that each halve the image, then the features, then the logits.
type network struct {
	body nn.Sequential[float32]
	head *nn.Linear[float32]
}

// newNetwork returns an untrained network for images like these.
func newNetwork(images *dataset.Images) *network {
	rng, relu := tensor.NewRNG(1), nn.ReLU[float32]()
	eighth := func(side int) int { return (min(side, maxSide) + 7) / 8 }
	return &network{
		body: nn.Sequential[float32]{
			nn.NewConv2D[float32](rng, images.Channels, 24, 5, 2, 2), relu,
			nn.NewConv2D[float32](rng, 24, 48, 3, 2, 1), relu,
			nn.NewConv2D[float32](rng, 48, 64, 3, 2, 1), relu,
			nn.Flatten[float32](),
			nn.NewLinear[float32](rng, 64*eighth(images.Height)*eighth(images.Width), Features), relu,
		},
		head: nn.NewLinear[float32](rng, Features, images.Classes()),
	}
}

func (n *network) params() nn.Params[float32] { return nn.ParamsOf[float32](n) }

// train fits the network with AdamW, on images shifted at random by up to a fourteenth of each side.
func (n *network) train(ctx context.Context, images *dataset.Images, progress func(done, steps int)) error {
	images = shrink(images)
	steps := min(max(epochs*images.Len()/Batch, minSteps), maxSteps)
	schedule := optim.Trapezoid(peakRate, steps/20, steps*7/10, steps)
	optimizer := optim.NewAdamW(n.params(), peakRate)
	optimizer.Beta2, optimizer.WeightDecay = 0.99, 0.05

	random, tape := rand.New(tensor.NewRNG(2)), autograd.NewTape[float32]()
	jitter := func(side int) int { return random.IntN(2*(side/14)+1) - side/14 }
	var queue []int
	labels := make([]int, min(Batch, images.Len()))
	for step := range steps {
		if err := ctx.Err(); err != nil {
			return err
		}
		tape.Reset()
		x := tape.Arena().Empty(len(labels), images.Channels, images.Height, images.Width)
		for row := range labels {
			if len(queue) == 0 {
				queue = random.Perm(images.Len())
			}
			writePlanes(x.Row(row), images, queue[0], jitter(images.Height), jitter(images.Width))
			labels[row], queue = images.Labels[queue[0]], queue[1:]
		}
		optimizer.Rate = schedule(step)
		optim.TrainBatch(optimizer, tape, len(labels), func() autograd.Var[float32] {
			return nn.CrossEntropy(n.head.Forward(n.body.Forward(tape.Const(x))), labels)
		})
		if progress != nil {
			progress(step+1, steps)
		}
	}
	return nil
}

// computeOutputs returns the features and the logits of images, one row for each.
func (n *network) computeOutputs(images *dataset.Images) (features, logits matrix) {
	const chunk = 24 // images whose activations fit a core's cache
	images = shrink(images)
	features = tensor.Zeros[float32](images.Len(), Features)
	workerpool.Split(images.Len(), chunk, workerpool.Func(func(lo, hi int) {
		tape := autograd.NewInferenceTape[float32]()
		for ; lo < hi; lo += chunk {
			tape.Reset()
			x := tape.Arena().Empty(min(chunk, hi-lo), images.Channels, images.Height, images.Width)
			for row := range x.Dim(0) {
				writePlanes(x.Row(row), images, lo+row, 0, 0)
			}
			copy(features.Data()[lo*Features:], n.body.Forward(tape.Const(x)).View().Data())
		}
	}))
	return features, nn.Predict(n.head, features)
}
