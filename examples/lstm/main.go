// Lstm trains an LSTM to classify noisy sine waves by their frequency. testdata/train.py is the same program in PyTorch.
package main

import (
	"fmt"
	"iter"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

const classCount, length, hiddenSize, batchSize = 4, 24, 16, 32

// A classifier has the fields of the PyTorch module, so it loads that one's state_dict.
type classifier struct {
	LSTM *nn.LSTM[float32]
	Head *nn.Linear[float32]
}

func newClassifier(rng *tensor.RNG) classifier {
	return classifier{nn.NewLSTM[float32](rng, 1, hiddenSize, nn.RecurrentOptions{Layers: 2}), nn.NewLinear[float32](rng, hiddenSize, classCount)}
}

// Forward returns the logits of sequences of shape [batch, length, 1].
func (c classifier) Forward(x autograd.Var[float32]) autograd.Var[float32] {
	return c.Head.Forward(c.LSTM.Forward(x).Select(1, -1))
}

// generateWaves returns sequences with random phases, and a frequency of 0.3·(label + 1) radians per step.
func generateWaves(rng *tensor.RNG, count int) (waves tensor.Tensor[float32], labels []int) {
	frequencies := tensor.Zeros[float32](count, 1)
	for i := range count {
		labels = append(labels, i%classCount)
		frequencies.Set(0.3*float32(labels[i]+1), i, 0)
	}
	angles := frequencies.Mul(tensor.Linspace[float32](0, length-1, length)).Add(tensor.Uniform[float32](rng, 0, 7, count, 1))
	return angles.Sin().Add(tensor.Normal[float32](rng, count, length).Scale(0.3)).Unsqueeze(2), labels
}

// trainModel returns the loss of each step.
func trainModel(model classifier, waves tensor.Tensor[float32], labels []int, batches iter.Seq[nn.Minibatch], epochCount int) (losses []float32) {
	adam, tape := optim.NewAdam(nn.ParamsOf[float32](model), 0.01), autograd.NewTape[float32]()
	for range epochCount {
		for batch := range batches {
			tape.Reset()
			losses = append(losses, optim.TrainBatch(adam, tape, len(batch), func() autograd.Var[float32] {
				return nn.CrossEntropy(model.Forward(batch.Gather(tape, waves)), batch.Select(labels))
			}))
		}
	}
	return losses
}

func main() {
	rng := tensor.NewRNG(1)
	waves, labels := generateWaves(rng, 1024)
	losses := trainModel(newClassifier(rng), waves, labels, nn.Minibatches(rng, len(labels), batchSize), 10)
	fmt.Printf("loss: %.1f at first, %.1f at last\n", losses[0], losses[len(losses)-1])
}
