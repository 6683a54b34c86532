// Ch8 trains the network of chapter 7 as a flow-matching model of handwritten digits, and renders
// its sampling trajectories. From package flow it uses only type names and the sample grid.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"image"
	"log"
	"slices"

	"github.com/flowgrad/flowgrad/autograd"
	"github.com/flowgrad/flowgrad/docs/tutorial/exercises"
	"github.com/flowgrad/flowgrad/docs/tutorial/handmade"
	"github.com/flowgrad/flowgrad/flow"
	"github.com/flowgrad/flowgrad/flow/dataset"
	"github.com/flowgrad/flowgrad/flow/imagegrid"
	"github.com/flowgrad/flowgrad/tensor"
)

const pixelCount, classCount = 28 * 28, 10

// A denoiser predicts the clean digit z from a noisy one.
type denoiser struct {
	layers  handmade.MLP
	forward func(handmade.MLP, flow.Var) flow.Var // the MLP's own, or yours from exercise 7.1
}

// predict takes a row for each digit: its noisy pixels x, its time t and its one-hot label y.
func (d denoiser) predict(tape *flow.Tape, x, t, y flow.Tensor) flow.Var {
	input := tensor.Concat(1, x.Scale(0.1), t, y) // at full scale, 784 noisy pixels would dominate t and y
	return d.forward(d.layers, tape.Const(input)).Tanh()
}

// computeLoss samples a batch of digits z, interpolates each with noise, and returns the MSE of the predicted z.
func (d denoiser) computeLoss(tape *flow.Tape, digits flow.Dataset, rng *tensor.RNG) flow.Var {
	const batchSize = 128
	z, y := tensor.Zeros[float32](batchSize, pixelCount), tensor.Zeros[float32](batchSize, classCount)
	for i := range batchSize {
		label := digits.Example(rng.IntN(digits.Len()), z.Row(i))
		if rng.Float64() >= 0.1 { // label dropout with probability 0.1, for chapter 9
			y.Set(1, i, label)
		}
	}
	t := tensor.Uniform[float32](rng, 0, 1, batchSize, 1).PowScalar(2) // biased toward early times, which determine the digit's shape
	noise := tensor.Normal[float32](rng, batchSize, pixelCount)
	x := noise.Add(t.Mul(z.Sub(noise))) // t·z + (1 − t)·ε
	return d.predict(tape, x, t, y).Sub(tape.Const(z)).Square().Mean()
}

func trainDenoiser(forward func(handmade.MLP, flow.Var) flow.Var, digits flow.Dataset, steps int) (denoiser, []float32) {
	rng := tensor.NewRNG(1)
	d := denoiser{handmade.NewMLP(rng, pixelCount+1+classCount, 256, 256, 256, pixelCount), forward}
	return d, handmade.Train(d.layers.Params(), handmade.Adam, 4e-3, steps, func(tape *flow.Tape) flow.Var {
		return d.computeLoss(tape, digits, rng)
	})
}

// A predictor is a trained denoiser as a function of tensors.
type predictor func(x, t, y flow.Tensor) flow.Tensor

func (d denoiser) runInference(x, t, y flow.Tensor) flow.Tensor {
	return d.predict(autograd.NewInferenceTape[float32](), x, t, y).Value()
}

// sampleEuler integrates from noise to one digit for each row of y. It returns every x, and the prediction at each.
func sampleEuler(predict predictor, y flow.Tensor, steps int) (xs, predictions []flow.Tensor) {
	x, h := tensor.Normal[float32](tensor.NewRNG(2), y.Dim(0), pixelCount), 1/float32(steps)
	for step := range steps {
		t := float32(step) * h
		z := predict(x, tensor.Full(t, y.Dim(0), 1), y)
		xs, predictions = append(xs, x), append(predictions, z)
		velocity := z.Sub(x).Scale(1 / (1 - t))
		x = x.Add(velocity.Scale(h))
	}
	return append(xs, x), append(predictions, x) // at t = 1, x is the clean digit
}

// applyCFG returns the predictor with classifier-free guidance of weight w.
func applyCFG(predict predictor, w float32) predictor {
	return func(x, t, y flow.Tensor) flow.Tensor {
		conditional, unconditional := predict(x, t, y), predict(x, t, y.Scale(0))
		return unconditional.Add(conditional.Sub(unconditional).Scale(w))
	}
}

// saveFigure writes two sample grids side by side, each with a row for every fourth step.
func saveFigure(path string, trajectories ...[]flow.Tensor) error {
	figure := imagegrid.Grid{Columns: len(trajectories), Gap: image.Pt(30, 0)}
	for _, trajectory := range trajectories {
		var rows []flow.Tensor
		for step := 0; step < len(trajectory); step += 4 {
			rows = append(rows, trajectory[step])
		}
		grid := flow.ImageSize{Height: 28, Width: 28, Channels: 1}.MakeGrid(tensor.Concat(0, rows...), classCount)
		figure.Images = append(figure.Images, grid.Render())
	}
	return figure.SavePNG(path)
}

func run(forward func(handmade.MLP, flow.Var) flow.Var, steps int, w float32, path string) error {
	mnist, err := dataset.MNIST(context.Background())
	if err != nil {
		return err
	}
	fmt.Println(dataset.MNISTCredit)
	d, losses := trainDenoiser(forward, mnist.Train, steps)
	for part := range slices.Chunk(losses, (steps+3)/4) {
		fmt.Printf("%d steps with a mean loss of %.3f\n", len(part), tensor.New(part).Mean())
	}

	predict := d.runInference
	if w != 1 {
		predict = applyCFG(predict, w)
	}
	xs, predictions := sampleEuler(predict, tensor.Eye[float32](classCount), 20)
	if err := saveFigure(path, xs, predictions); err != nil {
		return err
	}
	fmt.Println("wrote", path)
	return nil
}

func reportUnwrittenExercise() {
	cause := recover()
	if err, ok := cause.(error); ok && errors.Is(err, exercises.ErrUnwritten) {
		log.Fatal("-mine needs your answer to exercise 7.1; write Residual in docs/tutorial/exercises/ch7.go")
	} else if cause != nil {
		panic(cause)
	}
}

func main() {
	steps := flag.Int("steps", 4000, "training steps")
	path := flag.String("out", "noise-to-digits.png", "the PNG file to write")
	w := flag.Float64("w", 1, "the guidance weight, which chapter 9 explains")
	mine := flag.Bool("mine", false, "train your own network from exercise 7.1")
	if flag.Parse(); *steps < 1 {
		log.Fatalf("-steps is %d, but must be at least 1", *steps)
	}
	forward := handmade.MLP.Forward
	if *mine {
		forward = exercises.Residual
		defer reportUnwrittenExercise()
	}
	if err := run(forward, *steps, float32(*w), *path); err != nil {
		log.Fatal(err)
	}
}
