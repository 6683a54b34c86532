// Mnistcnn trains a small convolutional network to classify handwritten digits. With -o, it also writes
// the test digits that it misclassifies as a sample grid.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"time"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/nn"
	"github.com/flowgrad/flowgrad/nn/optim"
	"github.com/flowgrad/flowgrad/tensor"
)

const batchSize = 64

func newNetwork(rng *tensor.RNG) nn.Sequential[float32] {
	return nn.Sequential[float32]{
		nn.NewConv2D[float32](rng, 1, 16, 5, 1, 0), nn.MaxPool2D[float32](2), nn.ReLU[float32](), // 16×12×12
		nn.NewConv2D[float32](rng, 16, 32, 5, 1, 0), nn.MaxPool2D[float32](2), nn.ReLU[float32](), // 32×4×4
		nn.Flatten[float32](), nn.NewDropout[float32](rng, 0.25),
		nn.NewLinear[float32](rng, 32*4*4, 128), nn.ReLU[float32](),
		nn.NewLinear[float32](rng, 128, 10),
	}
}

// readBatch returns the images at the indices, of shape [n, 1, height, width], and their labels.
func readBatch(data *dataset.Images, indices []int) (tensor.Tensor[float32], []int) {
	images, labels := tensor.Zeros[float32](len(indices), 1, data.Height, data.Width), make([]int, len(indices))
	for row, i := range indices {
		labels[row] = data.Example(i, images.Row(row))
	}
	return images, labels
}

func trainNetwork(data *dataset.Images, steps int) nn.Layer[float32] {
	rng := tensor.NewRNG(1)
	net := newNetwork(rng)
	adam, schedule := optim.NewAdamW(nn.ParamsOf[float32](net), 0), optim.Cosine(3e-3, 0, steps).WithWarmup(50)
	tape := autograd.NewTape[float32]()
	var order []int
	for step := range steps {
		if len(order) < batchSize {
			order = rand.New(rng).Perm(data.Len())
		}
		images, labels := readBatch(data, order[:batchSize])
		order = order[batchSize:]

		tape.Reset()
		adam.Rate = schedule(step)
		loss := optim.TrainBatch(adam, tape, batchSize, func() autograd.Var[float32] {
			return nn.CrossEntropy(net.Forward(tape.Const(images)), labels)
		})
		if step%500 == 0 {
			fmt.Printf("step %4d  loss %.4f\n", step, loss)
		}
	}
	return net
}

// findErrors returns the indices of the images that the network misclassifies.
func findErrors(net nn.Layer[float32], data *dataset.Images) (misclassified []int) {
	for indices := range nn.Minibatches(nil, data.Len(), batchSize) {
		images, labels := readBatch(data, indices)
		for i, predicted := range nn.Predict(net, images).ArgMax(1) {
			if predicted != labels[i] {
				misclassified = append(misclassified, indices[i])
			}
		}
	}
	return misclassified
}

func saveImages(path string, data *dataset.Images, indices []int) error {
	images, _ := readBatch(data, indices)
	return flow.ImageSize{Height: data.Height, Width: data.Width, Channels: 1}.MakeGrid(images.Flatten(1, -1), 0).SavePNG(path)
}

func main() {
	path := flag.String("o", "", "a PNG `file` for the misclassified test digits")
	flag.Parse()
	mnist, err := dataset.MNIST(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(dataset.MNISTCredit)
	const epochs = 6
	start := time.Now()
	net := trainNetwork(mnist.Train, epochs*mnist.Train.Len()/batchSize)
	misclassified := findErrors(net, mnist.Test)
	fmt.Printf("test accuracy %.2f%% after %.0f s\n", 100-100*float64(len(misclassified))/float64(mnist.Test.Len()), time.Since(start).Seconds())
	if *path != "" {
		if err := saveImages(*path, mnist.Test, misclassified); err != nil {
			log.Fatal(err)
		}
	}
}
